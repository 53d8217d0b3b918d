package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// Local is a folder. Its conditional writes hold between processes only under Lock.
type Local struct {
	root        string
	conditional sync.Mutex
	syncer      syncer
	// umask applies to new files and directories, together with the process's.
	umask fs.FileMode
}

// NewLocal returns the store rooted at a folder, which need not exist yet.
func NewLocal(root string) *Local { return &Local{root: filepath.Clean(root)} }

// URL implements Store.
func (l *Local) URL(key string) string { return filepath.Join(l.root, key) }

func (l *Local) fail(op, key string, err error) error {
	if err == nil {
		return nil
	}
	var errno syscall.Errno
	switch {
	case errors.Is(err, fs.ErrPermission):
		err = ErrDenied
	case errors.Is(err, syscall.EMFILE):
		err = fmt.Errorf("%w: raise `ulimit -n` to 256 or more", syscall.EMFILE)
	case errors.As(err, &errno):
		err = errno // without the path, which Error adds
	}
	return &Error{op, l.URL(key), err}
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func versionOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

// Stat implements Store.
func (l *Local) Stat(_ context.Context, key string) (Object, error) {
	info, err := os.Stat(l.URL(key))
	if missing(err) || err == nil && info.IsDir() {
		err = ErrNotFound
	}
	if err != nil {
		return Object{}, l.fail("read", key, err)
	}
	return Object{Key: key, Size: info.Size(), Version: versionOf(info), Umask: getUmask(info)}, nil
}

// briefFiles bounds the files that are open for one read or Put, however many columns and workers there are.
var briefFiles = semaphore.NewWeighted(64)

// Open implements Store.
func (l *Local) Open(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	return section{io.NewSectionReader(localRanges{ctx, l, object}, offset, length)}, ctx.Err()
}

// localRanges opens its file for each read. It checks the version afterwards, so no byte of a newer file gets through.
type localRanges struct {
	ctx    context.Context
	store  *Local
	object Object
}

func (r localRanges) ReadAt(p []byte, offset int64) (int, error) {
	if err := briefFiles.Acquire(r.ctx, 1); err != nil {
		return 0, err
	}
	defer briefFiles.Release(1)
	if err := r.fill(p, offset); err != nil {
		return 0, r.store.fail("read", r.object.Key, err)
	}
	return len(p), nil
}

func (r localRanges) fill(p []byte, offset int64) error {
	name := r.store.URL(r.object.Key)
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang us
	if missing(err) {
		if _, err := os.Readlink(name); err == nil {
			return errors.New("is a link to a file that does not exist")
		}
		return gone(r.object)
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.ReadAt(p, offset); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if r.object.Version != "" {
		if info, err := file.Stat(); err != nil {
			return err
		} else if versionOf(info) != r.object.Version {
			return ErrChanged
		}
	}
	return err
}

// Put implements Store. It survives the end of the process, but not a power cut.
func (l *Local) Put(ctx context.Context, key, ifVersion string, parts ...[]byte) (string, error) {
	if err := briefFiles.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer briefFiles.Release(1)
	if ifVersion != Any {
		l.conditional.Lock()
		defer l.conditional.Unlock()
		current := Absent
		if object, err := l.Stat(ctx, key); err == nil {
			current = object.Version
		}
		if !satisfies(current, ifVersion) {
			return "", l.fail("write", key, ErrChanged)
		}
	}
	temporary := stagedKey(Staged{Key: key, ID: rand.Text()})
	file, err := l.create(temporary)
	if err != nil {
		return "", l.fail("write", key, err)
	}
	if err = errors.Join(writeParts(file, parts), file.Close()); err == nil {
		err = os.Rename(file.Name(), l.URL(key))
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return "", l.fail("write", key, err)
	}
	object, err := l.Stat(ctx, key)
	return object.Version, err
}

// writeParts hands the system many parts at once, since the page cache takes large writes much faster.
func writeParts(file *os.File, parts [][]byte) error {
	const maxParts = 1024 // IOV_MAX
	for batch := range slices.Chunk(parts, maxParts) {
		written, _ := unix.Writev(int(file.Fd()), batch)
		// Write finishes what was cut short, or tells why it cannot.
		for _, part := range batch {
			done := min(max(written, 0), len(part))
			if written -= done; done == len(part) {
				continue
			} else if _, err := file.Write(part[done:]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Local) create(key string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(l.URL(key)), 0o777&^l.umask); err != nil {
		return nil, err
	}
	return os.OpenFile(l.URL(key), os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o666&^l.umask) // the last spares Go four calls
}

// Delete implements Store. Folders that it empties go too, as they would on S3.
func (l *Local) Delete(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := os.Remove(l.URL(key)); err != nil && !missing(err) {
			return l.fail("delete", key, err)
		}
		removeEmpty(l.URL(path.Dir(key)), l.root)
	}
	return nil
}

// removeEmpty removes dir and its parents while they are empty, up to but not including keep.
func removeEmpty(dir, keep string) {
	for ; dir != keep && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if err := syscall.Rmdir(dir); err != nil && !missing(err) {
			return
		}
	}
}

// Lock implements Store. Unlocking removes the lock file, and any folders made for it that are empty.
func (l *Local) Lock(_ context.Context, key string) (func(), error) {
	name := l.URL(key)
	existing := l.root
	for _, err := os.Stat(existing); missing(err) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777&^l.umask); err != nil {
		return nil, l.fail("create", "", err)
	}
	lock := flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666&^l.umask))
	locked, err := lock.TryLock()
	if err != nil && !missing(err) {
		return nil, l.fail("lock", "", err)
	}
	// The last holder may have removed the file between our opening and locking it.
	held, _ := lock.Stat()
	current, _ := os.Stat(name)
	if !locked || held == nil || current == nil || !os.SameFile(held, current) {
		_ = lock.Close()
		return nil, l.fail("lock", "", ErrLocked)
	}
	return func() {
		_ = os.Remove(name)
		removeEmpty(filepath.Dir(name), existing)
		_ = lock.Close()
	}, nil
}
