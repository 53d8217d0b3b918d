package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// sourceSlots is how many chunks Plan and Compact have under way, of which most wait for S3.
const sourceSlots = 8

func (f *Function) open(ctx context.Context, location string) (store.Store, error) {
	return f.Buckets.Opener(f.WorkKey)(ctx, location)
}

func (f *Function) join(ctx context.Context, run *Run, slots int) (*stage.Env, error) {
	f.Buckets.Learn(run.Regions)
	work, err := f.open(ctx, run.Work)
	if err != nil {
		return nil, err
	}
	return stage.LoadEnv(ctx, f.Buckets.Opener, f.Catalog, work, stage.NewResources(f.Memory, slots).ForFunction())
}

// schedule writes the next Map's items, which are its tasks' numbers.
func (r *Run) schedule(ctx context.Context, work store.Store, name string, tasks int) error {
	numbers := make([]int, tasks)
	for i := range numbers {
		numbers[i] = i
	}
	items, _ := json.Marshal(numbers)
	key := name + "/items.json"
	_, r.Items = store.SplitS3(work.URL(key))
	r.Tasks = tasks
	_, err := work.Put(ctx, key, store.Any, items)
	return err
}

// Done is a task's result. All that it made is in the store.
type Done struct{}

func (f *Function) runTask(ctx context.Context, task *Task, do func(context.Context, *stage.Env, int) error) (Done, error) {
	env, err := f.join(ctx, &task.Run, 1)
	if err != nil {
		return Done{}, err
	}
	return Done{}, do(ctx, env, task.Number)
}

// Partition is the first Map's handler.
func (f *Function) Partition(ctx context.Context, task Task) (Done, error) {
	return f.runTask(ctx, &task, stage.Partition)
}

// Shuffle prepares the second Map.
func (f *Function) Shuffle(ctx context.Context, run Run) (*Run, error) {
	env, err := f.join(ctx, &run, 1)
	if err == nil {
		_, err = stage.Shuffle(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	return &run, run.schedule(ctx, env.Work, "dedup", env.Plan.DedupTasks)
}

// Dedup is the second Map's handler.
func (f *Function) Dedup(ctx context.Context, task Task) (Done, error) {
	return f.runTask(ctx, &task, stage.Dedup)
}

// Layout prepares the third Map.
func (f *Function) Layout(ctx context.Context, run Run) (*Run, error) {
	env, err := f.join(ctx, &run, 1)
	if err == nil {
		err = verify(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	work, err := stage.Layout(ctx, env)
	if _, isGuard := errors.AsType[*stage.GuardError](err); isGuard {
		return nil, giveUp(ctx, env, err)
	} else if err != nil {
		return nil, err
	}
	return &run, run.schedule(ctx, env.Work, "compact", work.Tasks)
}

func verify(ctx context.Context, env *stage.Env) error {
	for _, destination := range env.Outputs {
		if err := destination.Verify(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Compact is the third Map's handler. An attempt that outlives its run takes back what it has uploaded.
func (f *Function) Compact(ctx context.Context, task Task) (Done, error) {
	env, err := f.join(ctx, &task.Run, sourceSlots)
	if err != nil {
		return Done{}, err
	}
	err = stage.Compact(ctx, env, task.Number)
	_, notOver := stage.Committed(ctx, env)
	for _, destination := range env.Outputs {
		if lost := destination.Verify(ctx); errors.Is(lost, dest.ErrLost) || notOver == nil {
			if err = destination.Withdraw(ctx); err != nil {
				return Done{}, err
			}
			err = lost
		}
	}
	return Done{}, err
}

// Commit makes the output visible, unless an earlier attempt has, and then cleans up.
func (f *Function) Commit(ctx context.Context, run Run) (*Run, error) {
	env, err := f.join(ctx, &run, 1)
	if err != nil {
		return nil, err
	}
	if _, err = stage.Committed(ctx, env); errors.Is(err, store.ErrNotFound) {
		if _, err = stage.Commit(ctx, env); errors.Is(err, dest.ErrLost) {
			if _, twinErr := stage.Committed(ctx, env); twinErr == nil {
				err = nil
			}
		}
	}
	for i := 0; i < len(env.Outputs) && err == nil; i++ {
		err = env.Outputs[i].Release(ctx, false)
	}
	if err == nil && run.Readers > 0 {
		err = export.Discard(ctx, env.Work)
	}
	if err != nil {
		return nil, err
	}
	return &run, stage.DiscardShuffle(ctx, env)
}

// Publish switches the table, removes old runs, and returns the execution's output.
func (f *Function) Publish(ctx context.Context, run Run) (*export.Report, error) {
	env, err := f.join(ctx, &run, 1)
	if err != nil {
		return nil, err
	}
	report, err := stage.Publish(ctx, env)
	if err != nil {
		return nil, err
	}
	report.Seconds = time.Since(run.Began).Round(time.Millisecond).Seconds()
	f.measure(ctx, map[string]float64{
		"RowsIn": float64(report.RowsIn), "RowsOut": float64(report.RowsOut), "Duplicates": float64(report.Duplicates),
		"Deleted": float64(report.Deleted), secondsMetric: report.Seconds,
	})
	if run.Readers == 0 {
		return &export.Report{Report: *report}, nil
	}
	exported, err := export.Join(ctx, env)
	if err != nil {
		return nil, err
	}
	return exported.Report(ctx, report)
}
