package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/parallel"
)

// List implements Store. It follows symbolic links, except back to a folder that it is in.
func (l *Local) List(ctx context.Context, folder string, visit func(Object) error) error {
	return l.walk(ctx, folder, func(object Object) error {
		if _, staged := parseStaged(object.Key); staged {
			return nil
		} else if object.IsFolder() {
			return visit(object)
		}
		info, err := os.Stat(l.URL(object.Key))
		if err != nil {
			info, err = os.Lstat(l.URL(object.Key)) // a broken link is listed, so that reading it fails by name
			object.IsBrokenLink = true
		}
		if missing(err) {
			return nil
		} else if err != nil {
			return l.fail("list", object.Key, err)
		}
		object.Size, object.Version, object.Umask = info.Size(), versionOf(info), getUmask(info)
		return visit(object)
	})
}

// walk visits names without their sizes, which would take a system call each.
func (l *Local) walk(ctx context.Context, prefix string, visit func(Object) error) error {
	directory, namePrefix := path.Split(prefix)
	listing := l.readFolder(directory)
	listing.entries = slices.DeleteFunc(listing.entries, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), namePrefix) })
	return l.walkListing(ctx, Object{Key: directory}, listing, nil, visit)
}

type folderListing struct {
	entries []fs.DirEntry
	err     error
}

func (l *Local) readFolder(key string) *folderListing {
	entries, err := os.ReadDir(l.URL(key))
	if missing(err) {
		err = nil
	}
	return &folderListing{entries, l.fail("list", key, err)}
}

// foldersAhead is how many of a folder's folders are read together, on all cores.
const foldersAhead = 64

func (l *Local) walkListing(ctx context.Context, folder Object, listing *folderListing, ancestors []string, visit func(Object) error) error {
	if err := cmp.Or(ctx.Err(), listing.err); err != nil {
		return err
	}
	ancestors = append(ancestors, folder.Key)
	for entries := range slices.Chunk(listing.entries, foldersAhead) {
		inner, err := l.readFolders(ctx, folder.Key, entries)
		for i := 0; i < len(entries) && err == nil; i++ {
			object, isLoop := l.describe(folder, entries[i], ancestors)
			if err = visit(object); err == nil && object.IsFolder() && !isLoop {
				if inner[i] == nil {
					inner[i] = l.readFolder(object.Key)
				}
				err = l.walkListing(ctx, object, inner[i], ancestors, visit)
			}
			if errors.Is(err, SkipFolder) {
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readFolders reads ahead only in a run of folders, as of partitions. A link, which may lead anywhere, is none.
func (l *Local) readFolders(ctx context.Context, parent string, entries []fs.DirEntry) ([]*folderListing, error) {
	listings := make([]*folderListing, len(entries))
	if len(entries) < foldersAhead {
		return listings, nil
	}
	return listings, parallel.Each(ctx, len(entries), runtime.GOMAXPROCS(0), func(_ context.Context, i int) error {
		if entries[i].IsDir() {
			listings[i] = l.readFolder(parent + entries[i].Name() + "/")
		}
		return nil
	})
}

func (l *Local) describe(folder Object, entry fs.DirEntry, ancestors []string) (object Object, isLoop bool) {
	object, isFolder := Object{Key: folder.Key + entry.Name()}, entry.IsDir()
	if entry.Type()&fs.ModeSymlink != 0 || folder.Target != "" {
		object.Target, _ = Canonical(l.URL(object.Key))
		info, err := os.Stat(l.URL(object.Key))
		isFolder = err == nil && info.IsDir()
		isLoop = isFolder && slices.ContainsFunc(ancestors, func(key string) bool {
			ancestor, _ := os.Stat(l.URL(key))
			return os.SameFile(ancestor, info)
		})
	}
	if isFolder {
		object.Key += "/"
	}
	return object, isLoop
}
