package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/stage"
)

func connect(ctx context.Context, source string) (*search.Client, error) {
	var clusters Clusters
	if err := json.Unmarshal([]byte(os.Getenv(ClustersVariable)), &clusters); err != nil {
		return nil, fmt.Errorf("read %s: %w", ClustersVariable, err)
	}
	target, access, err := clusters.Find(source)
	if err != nil {
		return nil, err
	}
	return search.Connect(ctx, target, access, awsconfig.Lazy())
}

// Open takes the snapshot and the destinations. An attempt that does not count releases its snapshot.
func (f *Function) Open(ctx context.Context, start Start) (counted *Run, err error) {
	in, err := job.Decode[ExportInput](start.Input)
	if err == nil {
		err = in.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	client, err := connect(ctx, in.Source)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var env *export.Env
	var own *Run
	defer func() {
		// After a failure of the store, the attempt may count all the same. If not, its snapshot expires.
		if env != nil && !errors.As(err, new(undecided)) && (counted == nil || counted.Work != own.Work) {
			f.release(ctx, env)
		}
	}()
	return f.begin(ctx, start.Execution, in.Schedule, func(run *Run, request stage.Request) (*stage.Env, error) {
		own, request.Job, request.SourceID = run, in.Job.Job, in.GetSourceID()
		reserved, err := stage.Reserve(ctx, f.Buckets.Opener(in.KMSKey), request, stage.NewResources(f.Memory, 1))
		if err != nil {
			return nil, err
		}
		if env, err = export.Open(ctx, reserved, client, in.Selection); err != nil {
			env = nil
			return nil, err
		}
		work, err := f.open(ctx, run.Work)
		if err == nil {
			err = reserved.Begin(ctx, work)
		}
		if err == nil {
			err = env.Save(ctx)
		}
		if err != nil {
			return nil, err
		}
		run.Readers = env.Export.Readers
		return reserved, run.schedule(ctx, work, "slice", len(env.Export.Snapshot.Slices))
	})
}

func (f *Function) joinExport(ctx context.Context, run *Run) (*export.Env, error) {
	env, err := f.join(ctx, run, 1)
	if err != nil {
		return nil, err
	}
	return export.Join(ctx, env)
}

// release only logs a failure: the snapshot then expires, and the export is none the worse.
func (f *Function) release(ctx context.Context, env *export.Env) {
	var err error
	if env.Client == nil {
		if env.Client, err = connect(ctx, env.Plan.Job.Source); err == nil {
			defer env.Client.Close()
		}
	}
	if err == nil {
		err = env.Release(ctx)
	}
	if err != nil {
		f.Log.WarnContext(ctx, "the snapshot is left to expire", "cause", err.Error())
	}
}

// Slice reads for half of the invocation's time. The rest is for a last page from a busy cluster.
func (f *Function) Slice(ctx context.Context, task SliceTask) (*SliceTask, error) {
	env, err := f.joinExport(ctx, &task.Run)
	if err != nil {
		return nil, err
	}
	if env.Client, err = connect(ctx, env.Plan.Job.Source); err != nil {
		return nil, err
	}
	defer env.Client.Close()
	memory := stage.HeapLimit(f.Memory)
	budget := export.Budget{Memory: memory, BatchBytes: min(memory/4, 256<<20)}
	if deadline, ok := ctx.Deadline(); ok {
		budget.Until = time.Now().Add(time.Until(deadline) / 2)
	}
	task.Done, err = export.Slice(ctx, env, task.Number, budget)
	if errors.Is(err, search.ErrExpired) {
		err = fmt.Errorf("%w. %s", err, startAnew)
	}
	return &task, err
}

const startAnew = "A redrive cannot go on without the snapshot: start a new execution."

// Settle releases the snapshot, checks the count, and prepares the Map of Conform.
func (f *Function) Settle(ctx context.Context, run Run) (*Run, error) {
	env, err := f.joinExport(ctx, &run)
	if err != nil {
		return nil, err
	}
	f.release(ctx, env)
	work, err := export.Settle(ctx, env)
	if err != nil {
		return nil, err
	}
	return &run, run.schedule(ctx, env.Work, "conform", work.Tasks)
}

// Abandon releases the snapshot and the destinations of a run that could not read it, and fails.
func (f *Function) Abandon(ctx context.Context, failure Failure) (Done, error) {
	env, err := f.joinExport(ctx, &failure.Run)
	if err != nil {
		return Done{}, err
	}
	f.release(ctx, env)
	if err := export.Discard(ctx, env.Work); err != nil {
		return Done{}, err
	}
	return Done{}, giveUp(ctx, env.Env, fmt.Errorf("%s. The destination is as it was. %s", failure.message(), startAnew))
}

// Conform is the handler of the Map that follows Settle.
func (f *Function) Conform(ctx context.Context, task Task) (Done, error) {
	env, err := f.joinExport(ctx, &task.Run)
	if err != nil {
		return Done{}, err
	}
	return Done{}, export.Conform(ctx, env, task.Number)
}

// Adopt prepares the Map of Partition, which has no tasks if the job has no key.
func (f *Function) Adopt(ctx context.Context, run Run) (*Run, error) {
	env, err := f.joinExport(ctx, &run)
	if err == nil {
		err = export.Adopt(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	tasks := env.Plan.PartitionTasks()
	if env.Plan.KeepsAll() {
		tasks = 0
	}
	return &run, run.schedule(ctx, env.Work, "partition", tasks)
}
