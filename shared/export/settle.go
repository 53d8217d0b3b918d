package export

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/shred"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// spooled is a Parquet file of one row group in the work store.
type spooled struct {
	store.Object
	Rows int64
	// Lists is how many fields were known to be lists, or to need a wider column, when it was written.
	Lists int
}

type appender struct{ data []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.data = buffer.Append(a.data, p)
	return len(p), nil
}

// spool stores a file. No version is pinned: a key that is written twice gets the same bytes.
func (e *Env) spool(ctx context.Context, key string, write func(shred.Output) error) (store.Object, error) {
	var file appender
	defer func() { buffer.Put(file.data) }()
	err := write(shred.Output{Writer: &file, Codec: e.Plan.Codec(), CreatedBy: e.Plan.CreatedBy})
	if err == nil {
		_, err = e.Work.Put(ctx, key, store.Any, file.data)
	}
	return store.Object{Key: key, Size: int64(len(file.data))}, err
}

// settlement is the whole of what was read.
type settlement struct {
	Files  []spooled
	Lists  shred.Lists
	Extras shred.Counts
}

// filesPerTask is how many a Conform task rewrites.
const filesPerTask = 8

// stale returns the files that were written before the schema was complete, by Conform task.
func (s *settlement) stale() [][]spooled {
	lists := s.Lists.Count()
	files := slices.DeleteFunc(slices.Clone(s.Files), func(file spooled) bool { return file.Lists == lists })
	return slices.Collect(slices.Chunk(files, min(len(files)/16+1, filesPerTask)))
}

func conformedKey(file spooled) string { return file.Key + ".conformed" }

// Settle checks the slices against the snapshot's count, and fixes the schema. It returns the work left for Conform.
func Settle(ctx context.Context, env *Env) (work stage.Work, err error) {
	snapshot := &env.Export.Snapshot
	results := make([]*progress, len(snapshot.Slices))
	if err := parallel.Each(ctx, len(results), store.Requests, func(ctx context.Context, i int) (err error) {
		results[i], err = stage.Load[progress](ctx, env.Work, resultKey(i))
		return err
	}); err != nil {
		return work, err
	}
	s, rows, expected := &settlement{}, int64(0), int64(0)
	for _, result := range results {
		s.Files, s.Lists, s.Extras = append(s.Files, result.Files...), s.Lists.Union(result.Lists), s.Extras.Plus(result.Extras)
		for _, file := range result.Files {
			rows += file.Rows
		}
		expected += result.Cursor.Total
	}
	if snapshot.IsPointInTime() {
		expected = snapshot.Documents
	}
	if rows != expected {
		return work, fmt.Errorf("%d documents were read from %s, but its snapshot has %d: the cluster left some out, or %s",
			rows, env.Plan.Job.Source, expected, search.UnsteadyQuery)
	}
	if rows == 0 { // readers still need the schema
		empty, err := env.spool(ctx, spoolPrefix+"none.parquet", func(out shred.Output) error { return shred.NewBatch(&env.Export.Table, nil).Write(ctx, out) })
		if err != nil {
			return work, err
		}
		s.Files = []spooled{{Object: empty}}
	}
	if s, err = stage.Agree(ctx, env.Work, settlementKey, s); err != nil {
		return work, err
	}
	for _, files := range s.stale() {
		work.Tasks++
		for _, file := range files {
			work.Rows += file.Rows
		}
	}
	return work, nil
}

// conformResult counts the values that a Conform task has added to _extra.
type conformResult struct{ Extras shred.Counts }

// Conform rewrites some files in the final schema.
func Conform(ctx context.Context, env *Env, task int) error {
	s, err := stage.Load[settlement](ctx, env.Work, settlementKey)
	if err != nil {
		return err
	}
	var result conformResult
	for _, file := range s.stale()[task] {
		if _, err := env.spool(ctx, conformedKey(file), func(out shred.Output) error {
			extras, err := shred.Conform(ctx, env.Source, file.Object, &env.Export.Table, s.Lists, out)
			result.Extras = result.Extras.Plus(extras)
			return err
		}); err != nil {
			return err
		}
		env.Advanced(file.Rows)
	}
	return stage.Save(ctx, env.Work, conformResultKey(task), &result)
}

// Discard removes the Parquet files of a work store, which nothing needs after Commit.
func Discard(ctx context.Context, work store.Store) error {
	objects, err := store.ListAll(ctx, work, "")
	if err != nil {
		return err
	}
	var keys []string
	for _, object := range objects {
		if strings.HasPrefix(object.Key, spoolPrefix) {
			keys = append(keys, object.Key)
		}
	}
	return work.Delete(ctx, keys)
}

// Adopt hands the files to the run, as its source. They all have the column _routing if the settlement's Lists.HasRouting is true.
func Adopt(ctx context.Context, env *Env) error {
	s, err := stage.Load[settlement](ctx, env.Work, settlementKey)
	if err != nil {
		return err
	}
	objects, lists := make([]store.Object, len(s.Files)), s.Lists.Count()
	if err := parallel.Each(ctx, len(objects), store.Requests, func(ctx context.Context, i int) (err error) {
		if objects[i] = s.Files[i].Object; s.Files[i].Lists != lists {
			objects[i], err = env.Work.Stat(ctx, conformedKey(s.Files[i]))
			objects[i].Version = ""
		}
		return err
	}); err != nil {
		return err
	}
	env.Advance = nil
	return env.Adopt(ctx, objects, env.getSourceRules(s.Lists.HasRouting()))
}
