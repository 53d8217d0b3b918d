// Package store is the one way in which lakededup reaches bytes: a folder, an S3 prefix or memory.
package store

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

// Store holds objects under slash-separated keys, relative to its root.
type Store interface {
	// URL names a key for people. The empty key names the root.
	URL(key string) string
	// List visits everything below a folder ("" or ending in "/"), in any order. A missing
	// folder is empty. A key that ends in "/" is a folder; visit may answer it with SkipFolder,
	// which a store is free to ignore. folder may also end in the start of a name.
	List(ctx context.Context, folder string, visit func(Object) error) error
	// Stat describes one object, or fails with ErrNotFound.
	Stat(ctx context.Context, key string) (Object, error)
	// Open reads length bytes from offset. It fails with ErrChanged, now or while reading,
	// if object.Version is set and no longer current.
	Open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)
	// Put writes the parts as one object, all or nothing, and returns its version. It does not
	// keep the parts. Unless ifVersion is Any, it fails with ErrChanged on another version.
	Put(ctx context.Context, key, ifVersion string, parts ...[]byte) (string, error)
	// Delete removes the keys that exist.
	Delete(ctx context.Context, keys []string) error

	// Stage starts an object that stays invisible until Reveal.
	Stage(ctx context.Context, key string) (Upload, error)
	// ListStaged returns the uploads that were neither revealed nor discarded, of the keys that match.
	ListStaged(ctx context.Context, matches func(key string) bool) ([]Staged, error)
	// Reveal makes finished uploads visible and durable.
	Reveal(ctx context.Context, uploads []Staged) error
	// Discard removes the uploads that exist. They can no longer be revealed.
	Discard(ctx context.Context, uploads []Staged) error

	// Lock excludes other processes through key until unlock or the end of this process, or fails
	// with ErrLocked. Where nothing can notice that a process has ended, unlock is nil.
	Lock(ctx context.Context, key string) (unlock func(), err error)
}

// Object is an entry of a listing.
type Object struct {
	Key     string
	Size    int64
	Version string
	// Modified is in Unix seconds. Only S3's listing sets it.
	Modified int64
	// IsArchived says that the storage class needs a restore before a read, and IsRestored that one is complete. Only S3's listing sets them.
	IsArchived, IsRestored bool
	// Target is where a symbolic link on the way to the object leads, or "".
	Target string
	// IsBrokenLink is set for a symbolic link to nothing, which may have been a file or a directory.
	IsBrokenLink bool
	// Umask holds the permissions that a copy must not have: the group's or others', if they cannot read the object. Only Local sets it, for files.
	Umask uint16
}

// IsFolder reports whether the entry is a directory or a directory marker.
func (o Object) IsFolder() bool { return o.Key == "" || strings.HasSuffix(o.Key, "/") }

// Upload is an object being staged. Close releases it, whether it was finished or not.
type Upload interface {
	io.Writer
	Finish() error
	Close()
}

// Staged identifies an upload.
type Staged struct {
	Key      string
	ID       string
	Finished bool
}

// Conditions for Put.
const (
	Any    = ""
	Absent = "absent"
)

// Errors that callers act on.
var (
	ErrNotFound = errors.New("does not exist")
	ErrChanged  = errors.New("changed during the run")
	ErrLocked   = errors.New("is in use by another run")
	ErrDenied   = errors.New("access denied")
	SkipFolder  = errors.New("skip this folder") //nolint:staticcheck // a signal like fs.SkipDir, not a failure
)

// Error is a failure of the store, as opposed to a fault in what it holds.
type Error struct {
	Op  string
	URL string
	Err error
}

func (e *Error) Error() string { return e.Op + " " + e.URL + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// IsTransient reports whether a store or AWS failed in a way that may pass by itself.
func IsTransient(err error) bool {
	var failed *Error
	if !errors.As(err, &failed) || errors.Is(err, ErrDenied) || errors.As(err, new(*awsconfig.Refusal)) {
		return false
	}
	// What was to be read will not come back, but a write can start over.
	return failed.Op != "read" || !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrChanged)
}

// Requests is how many store calls one caller keeps in flight to hide latency.
const Requests = 16

// SmallRequests is Requests for calls that move next to no data.
const SmallRequests = 64

// section is a body that holds nothing between reads.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// ReadAt fills dst from an object.
func ReadAt(ctx context.Context, s Store, object Object, offset int64, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	body, err := s.Open(ctx, object, offset, int64(len(dst)))
	if err != nil {
		return err
	}
	_, err = io.ReadFull(body, dst)
	if closeErr := body.Close(); err == nil {
		err = closeErr
	}
	return err
}

// ReadAll returns an object and its version.
func ReadAll(ctx context.Context, s Store, key string) ([]byte, string, error) {
	object, err := s.Stat(ctx, key)
	if err != nil {
		return nil, "", err
	}
	data := make([]byte, object.Size)
	return data, object.Version, ReadAt(ctx, s, object, 0, data)
}

// errStopListing ends a listing early.
var errStopListing = errors.New("stop listing")

// FindObject returns the first entry that matches, among the first maxEntries that start with prefix. It need not look into subdirectories.
func FindObject(ctx context.Context, s Store, prefix string, maxEntries int, matches func(Object) bool) (found *Object, err error) {
	err = s.List(ctx, prefix, func(object Object) error {
		if matches(object) {
			found = &object
		}
		maxEntries--
		if found != nil || maxEntries == 0 {
			return errStopListing
		}
		return SkipFolder
	})
	if errors.Is(err, errStopListing) {
		err = nil
	}
	return found, err
}

// ListAll returns the whole listing of a folder.
func ListAll(ctx context.Context, s Store, folder string) ([]Object, error) {
	var objects []Object
	err := s.List(ctx, folder, func(object Object) error {
		objects = append(objects, object)
		return nil
	})
	return objects, err
}

// DeleteFolder removes every object below a folder.
func DeleteFolder(ctx context.Context, s Store, folder string) error {
	objects, err := ListAll(ctx, s, folder)
	if err != nil {
		return err
	}
	var keys []string
	for _, object := range objects {
		if !object.IsFolder() {
			keys = append(keys, object.Key)
		}
	}
	return s.Delete(ctx, keys)
}

// gone explains a missing object: one that was listed has changed.
func gone(object Object) error {
	if object.Version != "" {
		return ErrChanged
	}
	return ErrNotFound
}

// satisfies reports whether Put may replace the current version, which is Absent for no object.
func satisfies(current, ifVersion string) bool { return ifVersion == Any || ifVersion == current }

// TotalSize returns the size of the object that parts make.
func TotalSize(parts [][]byte) int {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	return size
}

// visitFlat is for stores whose listing cannot skip a folder.
func visitFlat(visit func(Object) error, object Object) error {
	if err := visit(object); !errors.Is(err, SkipFolder) {
		return err
	}
	return nil
}
