package store

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lakededup/lakededup/shared/buffer"
)

const (
	// diskPart is a huge page, which lies in one piece of physical memory. A disk takes that much faster.
	diskPart          = 2 << 20
	diskPartsInFlight = 4
	// syncedParts is how many gather in the disk's own cache before it is flushed, so that Finish waits for little.
	syncedParts = 8
)

// localUpload sends a large file past the system's cache. It must reach the disk anyway, and finding
// pages for it in the cache takes a fifth of a run's time.
type localUpload struct {
	*partWriter
	ctx    context.Context
	store  *Local
	staged Staged
	file   *os.File
	// mapped is the memory of the parts after the first, and idle those of them that are not in use.
	mapped []byte
	idle   chan []byte
}

func newLocalUpload(ctx context.Context, store *Local, staged Staged, file *os.File) *localUpload {
	u := &localUpload{ctx: ctx, store: store, staged: staged, file: file}
	u.partWriter = newPartWriter(ctx, u, diskPart, diskPartsInFlight)
	return u
}

func (u *localUpload) newPart() ([]byte, error) {
	if u.mapped == nil {
		var err error
		if u.mapped, err = unix.Mmap(-1, 0, (diskPartsInFlight+1)*diskPart, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
			return nil, u.store.fail("write", u.staged.Key, err)
		}
		preferHugePages(u.mapped)
		bypassCache(u.file, true)
		u.idle = make(chan []byte, diskPartsInFlight+1)
		for part := range slices.Chunk(u.mapped, diskPart) {
			u.idle <- part
		}
	}
	return (<-u.idle)[:0], nil
}

func (u *localUpload) send(_ context.Context, number int, part []byte) error {
	_, err := u.file.WriteAt(part, int64(number)*diskPart)
	if errors.Is(err, syscall.EINVAL) { // not whole blocks, as at the end of the file
		bypassCache(u.file, false)
		_, err = u.file.WriteAt(part, int64(number)*diskPart)
	}
	if number == 0 {
		buffer.Put(part)
	} else if part != nil {
		u.idle <- part
	}
	if err == nil && (number+1)%syncedParts == 0 {
		err = u.file.Sync()
	}
	return u.store.fail("write", u.staged.Key, err)
}

func (u *localUpload) Finish() error {
	if err := u.sendRest(u.ctx); err != nil {
		return err
	}
	err := errors.Join(u.store.syncer.sync(u.file, u.store.syncer.now()), u.file.Close())
	if err == nil {
		u.staged.Finished = true
		err = os.Rename(u.file.Name(), u.store.URL(stagedKey(u.staged)))
	}
	return u.store.fail("write", u.staged.Key, err)
}

func (u *localUpload) Close() {
	u.partWriter.Close()
	_ = u.file.Close()
	_ = unix.Munmap(u.mapped)
	u.mapped = nil
}
