package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/store"
)

// workStore keeps intermediates in memory while they fit, and the rest in a folder of its own,
// which it makes only then.
type workStore struct {
	store.Store   // in memory
	inDestination string
	openFolder    func(context.Context) (store.Store, error)

	mutex   sync.Mutex
	room    int64
	folder  store.Store
	unlock  func()
	spilled map[string]bool
}

// smallObject is the size of a task's result, for which some room is saved.
const smallObject = 64 << 10

func newWorkStore(destination string, options *Options, memory int64) *workStore {
	w := &workStore{Store: store.NewMemory("intermediates"), room: memory, spilled: map[string]bool{}}
	if destination != "" && !store.IsS3(destination) {
		w.inDestination = store.Join(destination, dest.WorkFolder)
	}
	w.openFolder = func(ctx context.Context) (store.Store, error) {
		parent := options.Work
		if parent == "" && w.inDestination != "" {
			return openPrivate(ctx, options.Open, w.inDestination)
		} else if parent == "" {
			cache, err := os.UserCacheDir()
			if err != nil {
				return nil, fmt.Errorf("find a place for intermediates: %w: name one with --work", err)
			}
			parent = filepath.Join(cache, "lakededup")
		}
		if !store.IsS3(parent) {
			removeAbandoned(ctx, parent)
		}
		folder, err := openPrivate(ctx, options.Open, store.Join(parent, "_lakededup-work-"+rand.Text()))
		if err == nil {
			w.unlock, err = folder.Lock(ctx, workLock)
		}
		return folder, err
	}
	return w
}

// openPrivate opens a store that only its owner can read, since intermediates hold the source's values.
func openPrivate(ctx context.Context, open store.Opener, location string) (store.Store, error) {
	s, err := open(ctx, location)
	store.SetUmask(s, store.PrivateUmask)
	return s, err
}

const workLock = "lock"

var workFolderName = regexp.MustCompile(`^_lakededup-work-[A-Z2-7]{26}$`)

// removeAbandoned clears up after runs that were killed, whose locks are free.
func removeAbandoned(ctx context.Context, parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		folder := filepath.Join(parent, entry.Name())
		// A folder with nothing but a lock may be one that a run is about to lock.
		if contents, _ := os.ReadDir(folder); !workFolderName.MatchString(entry.Name()) || len(contents) < 2 {
			continue
		}
		if unlock, err := store.NewLocal(folder).Lock(ctx, workLock); err == nil {
			_ = os.RemoveAll(folder)
			unlock()
		}
	}
}

func (w *workStore) Put(ctx context.Context, key, ifVersion string, parts ...[]byte) (string, error) {
	target, err := w.place(ctx, key, int64(store.TotalSize(parts)))
	if err != nil {
		return "", err
	}
	return target.Put(ctx, key, ifVersion, parts...)
}

func (w *workStore) place(ctx context.Context, key string, size int64) (_ store.Store, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	// What replaces a spilled object must go where it is, to free its room.
	if !w.spilled[key] && (2*size <= w.room || size <= min(w.room, smallObject)) {
		w.room, w.spilled[key] = w.room-size, false
		return w.Store, nil
	}
	if w.folder == nil {
		folder, err := w.openFolder(ctx)
		if err != nil {
			return nil, err
		}
		w.folder = folder
	}
	w.spilled[key] = true
	return w.folder, nil
}

func (w *workStore) holder(key string) store.Store {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.spilled[key] {
		return w.folder
	}
	return w.Store
}

func (w *workStore) URL(key string) string { return w.holder(key).URL(key) }

func (w *workStore) Stat(ctx context.Context, key string) (store.Object, error) {
	return w.holder(key).Stat(ctx, key)
}

func (w *workStore) Open(ctx context.Context, object store.Object, offset, length int64) (io.ReadCloser, error) {
	return w.holder(object.Key).Open(ctx, object, offset, length)
}

func (w *workStore) remove(ctx context.Context) error {
	if w.inDestination != "" {
		defer os.RemoveAll(w.inDestination) // the folders, which the store leaves
	}
	if w.folder == nil {
		return nil
	}
	if w.unlock != nil {
		defer w.unlock()
	}
	return store.DeleteFolder(ctx, w.folder, "")
}
