// Package table finds a source's files, and reads their footers and chunks from the store.
package table

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Source is a folder, and which of the files below it are the table.
type Source struct {
	// Location is what the user wrote.
	Location string
	// Root is the folder that files' keys, and so the output's folders, are relative to.
	Root  string
	Store store.Store
	// At most one of these is set.
	glob string
	file *store.Object
}

func anything(store.Object) bool { return true }

// Folder returns the source that is all of a folder, whatever its name looks like.
func Folder(ctx context.Context, open store.Opener, location string) (*Source, error) {
	folder, err := open(ctx, location)
	return &Source{Location: location, Root: location, Store: folder}, err
}

// Locate works out whether a location is a folder, a file or a glob, in that order.
func Locate(ctx context.Context, open store.Opener, location string) (*Source, error) {
	source, err := Folder(ctx, open, location)
	if err != nil {
		return nil, err
	}
	if found, err := store.FindObject(ctx, source.Store, "", 1, anything); found != nil || err != nil && !errors.Is(err, store.ErrDenied) {
		return source, err
	}
	if parent, name := store.Split(location); name != "" && !strings.HasSuffix(location, "/") {
		parentStore, err := open(ctx, parent)
		if err != nil {
			return nil, err
		}
		if file, err := parentStore.Stat(ctx, name); err == nil {
			if file.Target, err = store.Canonical(location); err != nil {
				return nil, err
			}
			return &Source{Location: location, Root: parent, Store: parentStore, file: &file}, nil
		} else if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDenied) {
			return nil, err
		}
	}
	wildcard := strings.IndexAny(location, "*?[{")
	if wildcard < 0 {
		return source, nil
	}
	cut := strings.LastIndex(location[:wildcard], "/") + 1
	if source.Root, source.glob = location[:cut], path.Clean(location[cut:]); cut == 0 {
		source.Root = "."
	}
	if !doublestar.ValidatePattern(source.glob) || store.CheckLocation(source.Root) != nil {
		return nil, fmt.Errorf("source %s is not a valid glob", location)
	}
	source.Store, err = open(ctx, source.Root)
	return source, err
}

// Covers reports whether a file at this key would belong to the source, were it there.
func (s *Source) Covers(key string) bool {
	if s.file != nil {
		return key == s.file.Key
	}
	return s.glob == "" || job.MatchPath(s.glob, key)
}

// IsFolder reports whether the source is all of its root.
func (s *Source) IsFolder() bool { return s.file == nil && s.glob == "" }

// mayHold reports whether the glob can match anything in a folder.
func (s *Source) mayHold(folder string) bool {
	if folder == "" || s.glob == "" || strings.Contains(s.glob, "{") {
		return true
	}
	patterns := strings.Split(s.glob, "/")
	for i, name := range strings.Split(folder, "/") {
		if i == len(patterns) || patterns[i] == "**" {
			break
		} else if matched, err := doublestar.Match(patterns[i], name); !matched && err == nil {
			return false
		}
	}
	return true
}
