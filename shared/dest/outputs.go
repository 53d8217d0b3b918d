package dest

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
)

// ListDataFiles returns the visible data files of a destination, by the id of their run.
func ListDataFiles(ctx context.Context, s store.Store) (map[string][]store.Object, error) {
	filesByRun := map[string][]store.Object{}
	return filesByRun, s.List(ctx, "", func(object store.Object) error {
		if id := runOf(object.Key); id != "" && !object.IsFolder() {
			filesByRun[id] = append(filesByRun[id], object)
		}
		return nil
	})
}

// CountRows returns the number of rows in some data files. A file that is damaged or has been removed has none.
func CountRows(ctx context.Context, s store.Store, files []store.Object) (int64, error) {
	var total atomic.Int64
	counter := newRowCounter(s)
	err := parallel.Each(ctx, len(files), store.SmallRequests, func(ctx context.Context, i int) error {
		rowCount, err := counter.countRows(ctx, files[i])
		total.Add(rowCount)
		if errors.As(err, new(*store.Error)) && !errors.Is(err, store.ErrChanged) {
			return err
		}
		return nil
	})
	return total.Load(), err
}

// footerMemory is how much the footers that are read at once may take.
const footerMemory = 16 << 20

// rowCounter reads footers concurrently, within footerMemory.
type rowCounter struct {
	store   store.Store
	schemas parquet.Schemas
	memory  *semaphore.Weighted
}

func newRowCounter(s store.Store) *rowCounter {
	return &rowCounter{store: s, memory: semaphore.NewWeighted(footerMemory)}
}

func (c *rowCounter) countRows(ctx context.Context, file store.Object) (int64, error) {
	heldBytes := int64(0)
	defer func() { c.memory.Release(heldBytes) }()
	footer, err := parquet.ReadFooter(file.Size, func(offset int64, dst []byte) error {
		return store.ReadAt(ctx, c.store, file, offset, dst)
	}, &c.schemas, func(n int) error {
		if heldBytes > 0 { // the first request is for nearly all, and waiting again could deadlock
			return nil
		}
		size := min(int64(n), footerMemory)
		err := c.memory.Acquire(ctx, size)
		if err == nil {
			heldBytes = size
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return footer.Rows(), nil
}
