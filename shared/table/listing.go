package table

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// MaxFiles is the most files that a source may have.
const MaxFiles = 500_000

// Listing is the snapshot of a source.
type Listing struct {
	// Files are in the order of ComparePaths.
	Files []store.Object
	// Links are the canonical places that symbolic links bring into the source.
	Links []string
	// EmptyFileCount counts the files of zero bytes, which are skipped.
	EmptyFileCount int
	// UnmatchedExcludes are the exclude globs that matched nothing.
	UnmatchedExcludes []string
	// Umask holds the permissions that a copy must not have, by the files and directories below the root.
	Umask uint16
}

// lister builds a Listing.
type lister struct {
	*Source
	Listing
	excludes *excludeMatcher
	admit    func(store.Object) error
	outputs  dest.Markers
	metadata metadataIndex
}

// List returns the source's files as Athena would choose them, less the excluded ones. admit may refuse each.
func (s *Source) List(ctx context.Context, open store.Opener, exclude job.Globs, admit func(store.Object) error) (*Listing, error) {
	l := &lister{Source: s, excludes: newExcludeMatcher(exclude, s.Location), admit: admit, outputs: dest.Markers{}}
	if err := l.listFiles(ctx); err != nil {
		return nil, err
	}
	if folder, ok := l.outputs.Unfinished(); ok && !isHidden(folder) {
		return nil, unfinished(s.Store.URL(folder))
	}
	slices.SortFunc(l.Files, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	l.dropEmptyFiles()
	if len(l.Files) == 0 {
		return nil, fmt.Errorf("source %s does not exist or has no files (names that start with _ or . are skipped, as are files of 0 bytes)", s.Location)
	}
	root, err := store.Canonical(s.Root)
	if err != nil {
		return nil, err
	}
	if err := l.checkListedOnce(root); err != nil {
		return nil, err
	}
	if err := l.checkCommitted(ctx, open, root); err != nil {
		return nil, err
	}
	if err := l.checkMetadata(ctx, open, root); err != nil {
		return nil, err
	}
	slices.SortFunc(l.Files, func(a, b store.Object) int { return ComparePaths(a.Key, b.Key) })
	l.UnmatchedExcludes = l.excludes.getUnmatched()
	return &l.Listing, nil
}

func (l *lister) listFiles(ctx context.Context) error {
	if l.file == nil {
		return l.Store.List(ctx, l.listPrefix(), l.visit)
	}
	if l.excludes.match(l.file.Key) {
		return nil
	}
	return l.add(*l.file)
}

func (l *lister) visit(object store.Object) error {
	l.metadata.observe(object)
	if directory := visibleFolder(object.Key); !l.mayHold(directory) || l.excludes.match(directory) {
		return store.SkipFolder
	}
	l.outputs.Observe(object.Key)
	isExcluded := l.excludes.match(strings.TrimSuffix(object.Key, "/"))
	switch {
	case isExcluded || isHidden(object.Key):
		return store.SkipFolder
	case object.IsBrokenLink && (l.Covers(object.Key) || l.mayHold(object.Key)):
		return fmt.Errorf("%s is a link to a file or directory that does not exist: restore it, or leave it out with --exclude", l.Store.URL(object.Key))
	case !object.IsFolder() && !l.Covers(object.Key):
		return nil
	}
	return l.add(object)
}

func (l *lister) add(object store.Object) error {
	l.Umask |= object.Umask
	if object.Target != "" {
		l.Links = append(l.Links, object.Target)
	}
	if object.IsFolder() {
		l.Umask |= store.ReadUmask(l.Store.URL(object.Key))
		return nil
	}
	if len(l.Files) == MaxFiles {
		return fmt.Errorf("source %s has more than the limit of %d files", l.Location, MaxFiles)
	}
	l.Files = append(l.Files, object)
	return l.admit(object)
}

// listPrefix keeps a glob on S3 from listing what it cannot match, which may be a whole bucket.
func (s *Source) listPrefix() string {
	if s.glob == "" || !store.IsS3(s.Root) {
		return ""
	}
	return s.glob[:max(strings.IndexAny(s.glob, `*?[{\`), 0)]
}

func unfinished(folder string) error {
	return fmt.Errorf("source %s is the unfinished output of a lakededup run: finish that run first", folder)
}

// checkCommitted is for a source that is only a part of an output, and so has no markers of its own.
func (l *lister) checkCommitted(ctx context.Context, open store.Opener, root string) error {
	if len(l.outputs) > 0 {
		return nil
	}
	folder, err := dest.UnfinishedAround(ctx, open, root, l.Files[0].Key)
	if folder != "" {
		return unfinished(folder)
	}
	return err
}

// checkListedOnce refuses links that bring one file in twice: its winners would all move to one of the folders.
func (l *lister) checkListedOnce(root string) error {
	if len(l.Links) == 0 {
		return nil
	}
	byTarget := map[string]string{}
	for _, file := range l.Files {
		target := getCanonicalPath(root, file)
		if other, seen := byTarget[target]; seen {
			return fmt.Errorf("%s and %s are one file: leave one out with --exclude", l.Store.URL(other), l.Store.URL(file.Key))
		}
		byTarget[target] = file.Key
	}
	return nil
}

func getCanonicalPath(root string, file store.Object) string {
	return cmp.Or(file.Target, store.Join(root, file.Key))
}

// hasFileBelow reports whether a directory, which is "" or ends in a slash, holds any of the files. They must be in bytewise order.
func (l *Listing) hasFileBelow(directory string) bool {
	index, _ := slices.BinarySearchFunc(l.Files, directory, func(o store.Object, key string) int { return strings.Compare(o.Key, key) })
	return index < len(l.Files) && strings.HasPrefix(l.Files[index].Key, directory)
}

// dropEmptyFiles skips objects of zero bytes, as Trino and Spark do. Some S3 clients put one at a directory's own name, which is not counted.
func (l *Listing) dropEmptyFiles() {
	for _, file := range l.Files {
		if file.Size == 0 && !l.hasFileBelow(file.Key+"/") {
			l.EmptyFileCount++
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(file store.Object) bool { return file.Size == 0 })
}

// isHidden reports whether a key, or a folder above it, is skipped.
func isHidden(key string) bool { return hiddenFrom(key) < len(key) }

// hiddenFrom returns where the first skipped name of a key starts, or the key's length.
func hiddenFrom(key string) int {
	at := 0
	for name := range strings.SplitAfterSeq(key, "/") {
		isPartition := strings.HasSuffix(name, "/") && strings.Contains(name, "=")
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !isPartition || strings.HasSuffix(name, "_$folder$") {
			break
		}
		at += len(name)
	}
	return at
}

// visibleFolder returns the deepest folder of a key that is not skipped, without its last slash.
func visibleFolder(key string) string {
	folder, _ := path.Split(key[:hiddenFrom(key)])
	return strings.TrimSuffix(folder, "/")
}
