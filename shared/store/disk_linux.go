package store

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"
)

// bypassCache is only a hint, which some file systems refuse.
func bypassCache(file *os.File, bypass bool) {
	flags := 0
	if bypass {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
}

func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// manyFiles is how many are synced one by one. Syncing a whole file system waits for other programs' writes too.
const manyFiles = 64

// These sync as a whole all that they would sync file by file. Network and FUSE file systems need not.
var wholeSyncers = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}

// syncer lets the files of a table of many share their waits for the disk.
type syncer struct {
	files, begun atomic.Int64
	running      singleflight.Group
	// done holds, by file system, the number of its last whole sync.
	done sync.Map
}

// moment is how many whole syncs have begun. Those may have missed a change that has just been made.
type moment = int64

func (s *syncer) now() moment { return s.begun.Load() }

// sync makes durable what was changed in a file before a moment.
func (s *syncer) sync(file *os.File, changed moment) error {
	var info unix.Statfs_t
	fd := int(file.Fd())
	if s.files.Add(1) <= manyFiles || unix.Fstatfs(fd, &info) != nil || !slices.Contains(wholeSyncers, uint32(info.Type)) {
		return file.Sync()
	}
	for !s.hasSynced(info.Fsid, changed) {
		if _, err, _ := s.running.Do(fmt.Sprint(info.Fsid), func() (any, error) {
			time.Sleep(2 * time.Millisecond) // for others to join
			number := s.begun.Add(1)
			// Older kernels report a failure of the journal or the device only to fsync.
			err := errors.Join(unix.Syncfs(fd), file.Sync())
			if err == nil {
				s.done.Store(info.Fsid, number)
			}
			return nil, err
		}); err != nil {
			return err
		}
	}
	// This tells of the file's own write errors, which syncfs did not before Linux 5.8.
	return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
}

func (s *syncer) hasSynced(fileSystem unix.Fsid, changed moment) bool {
	last, ok := s.done.Load(fileSystem)
	return ok && last.(moment) > changed
}
