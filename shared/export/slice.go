package export

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/shred"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// progress is a slice up to a cursor. Each attempt writes files of its own and saves the whole list,
// so whichever attempt saved last, no document is in it twice.
type progress struct {
	Cursor search.Cursor
	Files  []spooled
	Lists  shred.Lists
	Extras shred.Counts
}

// latest returns a slice's result, or else its checkpoint, or else its start.
func latest(ctx context.Context, work store.Store, slice int) (*progress, error) {
	for _, key := range []string{resultKey(slice), checkpointKey(slice)} {
		if p, err := stage.Load[progress](ctx, work, key); !errors.Is(err, store.ErrNotFound) {
			return p, err
		}
	}
	return &progress{}, nil
}

// Budget is what one slice may use.
type Budget struct {
	// Memory is for all of it. BatchBytes is the size of a row group before it is encoded.
	Memory, BatchBytes int64
	// Until, if set, is when to stop after the page in hand.
	Until time.Time
}

const (
	pageBytes = 6 << 20
	batchRows = 1 << 20
	// maxSetbacks is how often a slice goes back without getting further than it had been.
	maxSetbacks = 5
)

// Slice reads a slice into Parquet files, from where the last attempt got to. If it is not done, it must be run again.
func Slice(ctx context.Context, env *Env, task int, budget Budget) (done bool, err error) {
	saved, err := latest(ctx, env.Work, task)
	if err != nil || saved.Cursor.Done {
		return err == nil, err
	}
	limits := search.Limits{PageBytes: int(min(pageBytes, budget.Memory/16)), DocumentBytes: int(min(budget.Memory/4, 1<<30))}
	s := &slicer{Env: env, task: task, budget: budget, saved: *saved, limiter: rate.NewLimiter(rate.Inf, 0)}
	if env.Export.Rate > 0 {
		share := float64(env.Export.Rate) / float64(env.Export.Readers)
		limits.Documents = int(max(share, 1))
		s.limiter = rate.NewLimiter(rate.Limit(share), limits.Documents)
	}
	s.isPlannedIndex = map[string]bool{}
	for _, name := range env.Export.RankedIndexes {
		s.isPlannedIndex[name] = true
	}
	s.batch = shred.NewBatch(&env.Export.Table, saved.Lists)
	s.reader = env.Client.NewReader(&env.Export.Snapshot, task, saved.Cursor, limits)
	defer s.reader.Close()
	defer s.batch.Clear()
	if err = s.run(ctx); err != nil || s.reader.Done {
		_ = s.reader.EndScroll(ctx) // a scroll that cannot be ended expires
	}
	return err == nil && s.reader.Done, err
}

type slicer struct {
	*Env
	task    int
	budget  Budget
	reader  *search.Reader
	limiter *rate.Limiter
	// isPlannedIndex is the set of the plan's RankedIndexes.
	isPlannedIndex map[string]bool
	// batch holds what has been read since saved.
	batch *shred.Batch
	saved progress
	// furthest is the most documents that have been read, and setbacks counts the returns since.
	furthest int64
	setbacks int
}

func (s *slicer) run(ctx context.Context) error {
	for s.furthest = s.reader.Read; ; {
		err := s.readPage(ctx)
		if errors.Is(err, search.ErrSpoilt) && s.setbacks < maxSetbacks {
			s.goBack(ctx)
			continue
		} else if err != nil {
			return err
		}
		stops := s.reader.Done || !s.budget.Until.IsZero() && time.Now().After(s.budget.Until)
		if stops || int64(s.batch.Size()) >= s.budget.BatchBytes || s.batch.Rows() >= batchRows {
			if err := s.save(ctx, stops); err != nil || stops {
				return err
			}
		}
	}
}

func (s *slicer) readPage(ctx context.Context) error {
	var unfit error
	documents, err := s.reader.Next(ctx, func(hit *search.Hit) {
		if unfit == nil {
			unfit = s.addHit(hit)
		}
	})
	if err != nil {
		return err
	} else if unfit != nil {
		return unfit
	}
	if rows, snapshot := s.batch.Rows(), &s.Export.Snapshot; rows == int64(documents) && rows > 0 && !s.reader.Done {
		left := snapshot.Documents/int64(len(snapshot.Slices)) - s.saved.Cursor.Read
		s.batch.Expect(min(left, rows*(s.budget.BatchBytes/int64(s.batch.Size())+1)))
	}
	if gained := s.reader.Read - s.furthest; gained > 0 {
		s.furthest, s.setbacks = s.reader.Read, 0
		s.Advanced(gained)
	}
	return s.limiter.WaitN(ctx, documents)
}

// addHit adds a document to the batch. Its index must be planned, or its date formats and rank would be unknown.
func (s *slicer) addHit(hit *search.Hit) error {
	if hit.Source == nil {
		return fmt.Errorf("document %s of index %s came without its _source, so it cannot be exported", hit.ID, hit.Index)
	}
	if !s.isPlannedIndex[string(hit.Index)] {
		return fmt.Errorf("document %s is in index %s, whose mapping the export has not read: "+
			"check that the user may read that mapping, and start the export again", hit.ID, hit.Index)
	}
	return s.batch.Add(hit.Index, hit.ID, hit.Routing, hit.Source)
}

// goBack returns to the last checkpoint. A scroll can only start again.
func (s *slicer) goBack(ctx context.Context) {
	if !s.Export.Snapshot.IsPointInTime() {
		_ = s.reader.EndScroll(ctx)
		s.saved = progress{}
	}
	s.batch.Clear()
	s.reader.Cursor = s.saved.Cursor
	s.setbacks++
}

func (s *slicer) save(ctx context.Context, stops bool) error {
	if s.batch.Rows() > 0 {
		// In a tie between rows, the later file wins.
		key := fmt.Sprintf("%s%06d-%06d-%s.parquet", spoolPrefix, s.task, len(s.saved.Files), rand.Text())
		object, err := s.spool(ctx, key, func(out shred.Output) error { return s.batch.Write(ctx, out) })
		if err != nil {
			return err
		}
		s.saved.Lists = s.batch.Lists()
		s.saved.Files = append(s.saved.Files, spooled{object, s.batch.Rows(), s.saved.Lists.Count()})
		s.saved.Extras = s.saved.Extras.Plus(s.batch.Extras())
		s.batch.Clear()
	}
	switch s.saved.Cursor = s.reader.Cursor; {
	case s.reader.Done:
		return stage.Save(ctx, s.Work, resultKey(s.task), &s.saved)
	case stops || s.Export.Snapshot.IsPointInTime(): // a scroll that goes on leaves this point behind
		return stage.Save(ctx, s.Work, checkpointKey(s.task), &s.saved)
	}
	return nil
}
