package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

const (
	// batchMemory is the most that all slices' row groups take, however much memory there is.
	batchMemory    = 128 << 20
	minSliceMemory = 16 << 20
)

// Export runs a validated export.
func Export(ctx context.Context, j export.Job, client *search.Client, options Options) (report *export.Report, err error) {
	defer parallel.Recover(&err)
	started, memory := time.Now(), stage.HeapLimit(options.Memory)
	if memory/int64(j.Slices) < minSliceMemory {
		return nil, fmt.Errorf("--memory %s is too little for %d --slices, which need %s each", options.Memory, j.Slices, job.Size(minSliceMemory))
	}
	request, resources := options.request(j.Job)
	request.SourceID = j.GetSourceID()
	run, err := stage.Reserve(ctx, options.Open, request, resources)
	if err == nil {
		err = checkOutputs(ctx, run)
	}
	if err != nil {
		return nil, err
	}
	options.begin("open", 0, "")
	env, err := export.Open(ctx, run, client, j.Selection)
	if err != nil {
		return nil, err
	}
	release := sync.OnceValue(func() error { return env.Release(ctx) })
	defer func() { _ = release() }() // for a failure before the reading, which is the error that matters
	if err := withOutputs(ctx, run, &options, func(error) bool { return false }, func(work store.Store) error {
		if err := run.Begin(ctx, work); err != nil {
			return err
		}
		if err := readSlices(ctx, env, &options, memory); err != nil {
			return errors.Join(err, release())
		}
		unreleased := release()
		if report, err = finishExport(ctx, env, &options); err == nil && unreleased != nil {
			report.Unreleased = unreleased.Error()
		}
		return err
	}); err != nil {
		return nil, err
	}
	report.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return report, nil
}

func readSlices(ctx context.Context, env *export.Env, options *Options, memory int64) error {
	plan := env.Export
	readers := int64(plan.Readers)
	budget := export.Budget{Memory: memory / readers, BatchBytes: min(memory/4, max(batchMemory, readers*minSliceMemory)) / readers}
	env.Advance = options.begin("read", plan.Snapshot.Documents, "documents")
	return parallel.Each(ctx, len(plan.Snapshot.Slices), plan.Readers, func(ctx context.Context, i int) error {
		_, err := export.Slice(ctx, env, i, budget)
		return err
	})
}

func finishExport(ctx context.Context, env *export.Env, options *Options) (*export.Report, error) {
	work, err := export.Settle(ctx, env)
	if err == nil && work.Tasks > 0 {
		env.Advance = options.begin("conform", work.Rows, "rows")
		err = parallel.Each(ctx, work.Tasks, min(options.Workers, env.Export.Readers), func(ctx context.Context, i int) error { return export.Conform(ctx, env, i) })
	}
	if err == nil {
		err = export.Adopt(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	report, err := runStages(ctx, env.Env, options)
	if err != nil {
		return nil, err
	}
	return env.Report(ctx, report)
}
