package stage

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
)

const (
	// MinMemory is the least that a process can work in.
	MinMemory job.Size = 128 << 20
	// outsideHeap is what the binary's own pages and the runtime's bookkeeping take.
	outsideHeap  = 48 << 20
	minSlotShare = 24 << 20
)

// HeapLimit returns the limit for Go's collector under which a process stays within memory.
func HeapLimit(memory job.Size) int64 { return int64(memory-outsideHeap) * 15 / 16 }

// UploadsOutsideHeap bounds the memory that uploads to a disk map, which the collector does not see.
// It is at most half of what open files are charged.
func UploadsOutsideHeap(memory job.Size) int64 { return NewResources(memory, math.MaxInt).files / 2 }

// Resources divides a process's memory among the work that runs in it. It never affects output.
type Resources struct {
	// Slots is how many tasks, or chunks of Compact, run at once.
	Slots int
	// Intermediates is how many bytes of the work store may stay in memory.
	Intermediates int64
	// RequestSize is where neighbouring reads stop being joined, so that several connections share them.
	RequestSize int64
	// PartSize is what the stores must upload in.
	PartSize int64

	memory job.Size
	// share is each slot's own. One slot at a time may also use overflow, for a large page.
	share, overflow int64
	footers         int64
	// files is for open output files, of which each may hold ahead bytes of chunks. All preloads share preloadMemory.
	files, ahead, preload int64

	slots, overflowing, fileMemory, preloadMemory *semaphore.Weighted
	// records is what the running Partition tasks hold.
	records atomic.Int64
}

// NewResources plans for up to slots concurrent tasks.
func NewResources(memory job.Size, slots int) *Resources {
	live := HeapLimit(memory) * 3 / 4 // the rest is the collector's headroom
	slots = int(max(min(int64(slots), live/2/minSlotShare), 1))
	r := &Resources{
		Slots: slots, Intermediates: min(live/16, 32<<20), memory: memory,
		share: live / 2 / int64(slots), overflow: live / 2, footers: live / 16,
		files: min(live/4, int64(slots+1)*48<<20), ahead: min(live/16, 32<<20), preload: min(live/16, 128<<20),
		RequestSize: 8 << 20, PartSize: store.PartUnit,
	}
	r.slots, r.overflowing = semaphore.NewWeighted(int64(slots)), semaphore.NewWeighted(1)
	r.fileMemory, r.preloadMemory = semaphore.NewWeighted(r.files), semaphore.NewWeighted(min(live/8, 256<<20))
	return r
}

// ForFunction suits a Lambda function, whose network one connection fills.
func (r *Resources) ForFunction() *Resources {
	r.RequestSize, r.PartSize = r.preload, min(max(int64(r.memory)>>28, 1), 4)*store.PartUnit
	return r
}

// ForDisk suits a source on disk, where another read costs less than the memory that would spare it.
func (r *Resources) ForDisk() { r.preload = min(r.preload, 12<<20) }

// memoryFor returns a round size whose overflow holds some buffers.
func memoryFor(buffers int64) job.Size {
	const step = 256 << 20
	return job.Size(ceilDiv(buffers*3+outsideHeap, step) * step)
}

// lease is one slot's account of the buffers whose size the source dictates.
type lease struct {
	ctx       context.Context
	resources *Resources
	// beforeOverflow must make sure that the holder will wait for no other slot.
	beforeOverflow func() error
	overflowing    bool
}

func (r *Resources) newLease(ctx context.Context, beforeOverflow func() error) *lease {
	return &lease{ctx: ctx, resources: r, beforeOverflow: beforeOverflow}
}

// fresh starts the account from zero. The buffers of the last one must have been released.
func (l *lease) fresh() parquet.Reserve {
	r, used := l.resources, int64(0)
	return func(n int) error {
		used += int64(n)
		switch own := r.share / 2; {
		case used > own+r.overflow:
			// A page may go on to be held decompressed, and as a dictionary of the output too.
			return fmt.Errorf("cannot fit in --memory %s, which leaves %s for a page: it takes %s or more, so try %s",
				r.memory, job.Size(own+r.overflow), job.Size(used), memoryFor(used+2*int64(n)))
		case used <= own || l.overflowing:
			return nil
		}
		if l.beforeOverflow != nil {
			if err := l.beforeOverflow(); err != nil {
				return err
			}
		}
		err := r.overflowing.Acquire(l.ctx, 1)
		l.overflowing = err == nil
		return err
	}
}

func (l *lease) release() {
	if l.overflowing {
		l.overflowing = false
		l.resources.overflowing.Release(1)
	}
}

// Sizing is how finely a plan cuts the work. It never affects output.
type Sizing struct {
	// TaskBytes is the size of records that a Partition or Dedup task aims at, and MaxTaskBytes
	// how far that grows to keep a large table's tasks few.
	TaskBytes, MaxTaskBytes int64
	// Tasks is how many a large table should have at least, in each of the first two Maps; CompactTasks in the third.
	Tasks, CompactTasks int
	// WholeBytes is the size of records up to which a row group is never split between tasks.
	WholeBytes int64
	// MaxReadBytes bounds what a task reads of the source, and so its time.
	MaxReadBytes int64
	// BucketBytes is the size of records that one hash table aims at.
	BucketBytes int64
	// CompactBytes is the output that a Compact task aims at.
	CompactBytes int64
	// HashMask is the bits of a key's hash that are used. Fewer make collisions, which must not matter.
	HashMask uint64
}

// Sizing suits a run in this process: tasks small enough to share out, buckets that fit a cache.
func (r *Resources) Sizing() Sizing {
	most := min(r.share*5/8, 1<<30)
	return Sizing{
		TaskBytes: min(most, 4<<20), MaxTaskBytes: most, Tasks: 4 * r.Slots, CompactTasks: 1, MaxReadBytes: math.MaxInt64,
		BucketBytes: 1 << 20, CompactBytes: 1 << 30, HashMask: ^uint64(0),
	}
}

// CompactMemory is what Compact's function gets when the others have memory. It streams, and waits
// for a network that is the same at any size, so more would only be billed.
func CompactMemory(memory job.Size) job.Size { return max(memory>>20*3/5, 256) << 20 }

// mostFunctions keeps the requests between two Maps, which grow as the square of their tasks, within what one S3 prefix serves in a minute.
const mostFunctions = 512

// FunctionSizing suits functions of some memory, of which each runs one task, and concurrency run at once.
func FunctionSizing(memory job.Size, concurrency int) Sizing {
	sizing := NewResources(memory, 1).Sizing()
	// An object's limit is 5 GB, and Dedup takes a quarter more than planned.
	sizing.TaskBytes = min(HeapLimit(memory)*9/16, 3<<30)
	sizing.MaxTaskBytes, sizing.Tasks, sizing.CompactTasks = sizing.TaskBytes, min(concurrency, mostFunctions), min(concurrency, mostFunctions)
	sizing.WholeBytes = sizing.TaskBytes // on S3, each part would read all that lies before it
	// A function's processor grows with its memory and its network does not. These take two or three minutes.
	sizing.MaxReadBytes = min(3*int64(memory), 8<<30)
	sizing.CompactBytes = sizing.MaxReadBytes / 2
	return sizing
}
