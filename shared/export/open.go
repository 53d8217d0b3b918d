package export

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakededup/lakededup/shared/mapping"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/shred"
	"github.com/lakededup/lakededup/shared/stage"
)

// The objects that an export adds to a work store.
const (
	spoolPrefix   = "rows-"             // Parquet files
	planKey       = "export/plan"       // Plan
	settlementKey = "export/settlement" // settlement
)

func checkpointKey(slice int) string   { return fmt.Sprintf("export/%d.checkpoint", slice) } // progress
func resultKey(slice int) string       { return fmt.Sprintf("export/%d.result", slice) }     // progress, once done
func conformResultKey(task int) string { return fmt.Sprintf("export/%d.conformed", task) }   // conformResult

// Plan is what the tasks of an export need to know besides the run's plan.
type Plan struct {
	Snapshot search.Snapshot
	Table    mapping.Table
	// RankedIndexes holds the names of the snapshot's indexes, oldest first. Every row's _index is one of them.
	RankedIndexes []string
	// Closed names the indexes that SkipClosed has left out.
	Closed []string
	// Readers is how many slices are read at once, and Rate the most documents a second for all of them, or 0.
	Readers, Rate int
}

// Env is what one process brings to the tasks of an export.
type Env struct {
	*stage.Env
	Export *Plan
	// Client is needed by Slice and Release.
	Client *search.Client
}

// Join adds an export's plan to the run that was loaded from its work store.
func Join(ctx context.Context, run *stage.Env) (*Env, error) {
	plan, err := stage.Load[Plan](ctx, run.Work, planKey)
	return &Env{Env: run, Export: plan}, err
}

// Open takes the snapshot for a reserved run, and checks the job against the mappings. It writes
// nothing. Unless it fails, the caller must see to Release.
func Open(ctx context.Context, run *stage.Env, client *search.Client, selection Selection) (_ *Env, err error) {
	plan := &Plan{Rate: selection.Rate, Snapshot: search.Snapshot{Fields: selection.Fields, SkipClosed: selection.SkipClosed}}
	env, snapshot := &Env{run, plan, client}, &plan.Snapshot
	if err = client.Detect(ctx, snapshot); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, client.Release(ctx, snapshot.Method, snapshot.ID))
		}
	}()
	indexes, err := client.Open(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	plan.RankedIndexes, plan.Closed = rankIndexes(snapshot.Indexes), indexes.Closed
	table, err := mapping.Merge(indexes.Mappings, selection.Fields)
	if err != nil {
		return nil, err
	}
	if err = decide(table, &run.Plan.Job); err != nil {
		return nil, err
	}
	plan.Table = *table
	schema, err := shred.Schema(table, nil)
	if err == nil {
		err = run.Plan.CheckSchema(schema)
	}
	if err == nil {
		snapshot.Query, err = pinNow(selection.Query, table.Dates, time.Now())
	}
	if err == nil {
		err = client.Divide(ctx, snapshot, selection.Slices)
	}
	if err == nil {
		err = run.SetSourceVersion(ctx, run.Plan.Job.Source, string(selection.Query), plan.RankedIndexes, snapshot.Documents)
	}
	plan.Readers = min(selection.Slices, len(snapshot.Slices))
	return env, err
}

// Save puts the export's plan beside the run's, which must have begun.
func (e *Env) Save(ctx context.Context) error { return stage.Save(ctx, e.Work, planKey, e.Export) }

// Release ends the point in time, or the scrolls that are waiting for their next task.
func (e *Env) Release(ctx context.Context) (err error) {
	snapshot := &e.Export.Snapshot
	ctx = context.WithoutCancel(ctx)
	ids := map[string]bool{snapshot.ID: true}
	for slice := 0; e.Work != nil && slice < len(snapshot.Slices) && snapshot.HasLaterIDs(); slice++ {
		if p, loadErr := latest(ctx, e.Work, slice); loadErr == nil {
			ids[p.Cursor.ID] = true
		}
	}
	for id := range ids {
		err = errors.Join(err, e.Client.Release(ctx, snapshot.Method, id))
	}
	return err
}
