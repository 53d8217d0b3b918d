// Package runner runs all the stages of a job in this process.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// Options say how a job runs. None of them changes its output, except CreatedBy.
type Options struct {
	Open    store.Opener
	Catalog *catalog.Catalog
	Memory  job.Size
	Workers int
	// Work is where intermediates go, or "" for the default.
	Work string
	// Show is how many of the most repeated keys to report.
	Show      int
	CreatedBy string
	// Progress, if set, is told of each stage and its size, and returns what to call as it advances.
	Progress func(stage string, total int64, unit string) (advance func(int64))
	// Adjust, if set, changes how the work is cut and where it is kept.
	Adjust func(*stage.Sizing, *stage.Resources)
}

// remoteSlots is how many tasks share a worker on S3, where each mostly waits.
const remoteSlots = 4

func (o *Options) begin(name string, total int64, unit string) func(int64) {
	if o.Progress == nil {
		return nil
	}
	return o.Progress(name, total, unit)
}

func (o *Options) request(j job.Job) (stage.Request, *stage.Resources) {
	slots := o.Workers
	if store.IsS3(j.Source) || store.IsS3(j.Destination) {
		slots *= remoteSlots
	}
	resources := stage.NewResources(o.Memory, slots)
	if !store.IsS3(j.Source) {
		resources.ForDisk()
	}
	request := stage.Request{
		Job: j, Show: o.Show, Sizing: resources.Sizing(), CreatedBy: o.CreatedBy, Work: o.Work,
		Catalog: o.Catalog, Token: rand.Text(), Started: time.Now(), Resume: true,
		Listed: func(files int64) func(int64) { return o.begin("plan", files, "files") },
	}
	if o.Adjust != nil {
		o.Adjust(&request.Sizing, resources)
	}
	return request, resources
}

// Plan plans a validated job, and writes nothing.
func Plan(ctx context.Context, j job.Job, options Options) (_ *stage.Draft, err error) {
	defer parallel.Recover(&err)
	request, resources := options.request(j)
	return stage.NewDraft(ctx, options.Open, request, resources)
}

// Run runs a validated job. Without a destination, it only counts.
func Run(ctx context.Context, j job.Job, options Options) (report *stage.Report, err error) {
	started := time.Now()
	draft, err := Plan(ctx, j, options)
	if err != nil {
		return nil, err
	}
	if err := checkOutputs(ctx, draft.Env); err != nil {
		return nil, err
	}
	if err := withOutputs(ctx, draft.Env, &options, worthResuming, func(work store.Store) error {
		env, err := draft.Save(ctx, work)
		if err == nil {
			report, err = runStages(ctx, env, &options)
		}
		return err
	}); err != nil {
		return nil, err
	}
	report.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return report, nil
}

func checkOutputs(ctx context.Context, env *stage.Env) error {
	for _, destination := range env.Outputs {
		if err := destination.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// withOutputs holds the destinations and a work store during run. keepsFiles says after which errors staged files stay.
func withOutputs(ctx context.Context, env *stage.Env, options *Options, keepsFiles func(error) bool, run func(work store.Store) error) (err error) {
	// Cleanups run last first, also after Ctrl-C.
	var cleanups []func(context.Context) error
	defer func() {
		cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		for _, cleanup := range slices.Backward(cleanups) {
			if cleanupErr := cleanup(cleanupCtx); err == nil && cleanupErr != nil {
				err = cleanupErr
			}
		}
	}()
	defer parallel.Recover(&err)

	for _, destination := range env.Outputs {
		unlock, lockErr := destination.Lock(ctx)
		if lockErr != nil {
			return lockErr
		}
		cleanups = append(cleanups, func(ctx context.Context) error {
			if unlock != nil {
				defer unlock()
			}
			return destination.Release(ctx, keepsFiles(err) || err != nil && destination.Resumed)
		})
		if err := destination.Claim(ctx, unlock != nil); err != nil {
			return err
		}
	}
	work := newWorkStore(env.Plan.Destination(), options, env.Resources.Intermediates)
	cleanups = append(cleanups, work.remove)
	return run(work)
}

const cleanupTimeout = 5 * time.Minute

// worthResuming reports whether the same command could still end with the files staged so far.
func worthResuming(err error) bool {
	var failed *store.Error
	return errors.Is(err, context.Canceled) || errors.As(err, &failed) && !errors.Is(err, store.ErrChanged)
}

func runStages(ctx context.Context, env *stage.Env, options *Options) (*stage.Report, error) {
	runMap := func(name string, rows int64, tasks, limit int, task func(context.Context, *stage.Env, int) error) error {
		env.Advance = options.begin(name, rows, "rows")
		return parallel.Each(ctx, tasks, limit, func(ctx context.Context, i int) error { return task(ctx, env, i) })
	}
	plan, slots := env.Plan, env.Resources.Slots
	if !plan.KeepsAll() {
		if err := runMap("partition", plan.Rows, plan.PartitionTasks(), slots, stage.Partition); err != nil {
			return nil, err
		}
		records, err := stage.Shuffle(ctx, env)
		if err != nil {
			return nil, err
		}
		if err := runMap("dedup", records, plan.DedupTasks, slots, stage.Dedup); err != nil {
			return nil, err
		}
		if err := stage.Shed(ctx, env); err != nil {
			return nil, err
		}
	}
	work, err := stage.Layout(ctx, env)
	if err != nil {
		return nil, err
	}
	if len(env.Outputs) == 0 {
		return stage.Commit(ctx, env)
	}
	// A Compact task fills every slot by itself. A second keeps them full while the first ends.
	if err := runMap("compact", work.Rows, work.Tasks, 2, stage.Compact); err != nil {
		return nil, err
	}
	options.begin("commit", 0, "")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// Ctrl-C waits for Commit, which is short, and would otherwise leave a part of the table visible.
	report, err := stage.Commit(context.WithoutCancel(ctx), env)
	if err != nil || plan.Job.Keep == 0 {
		return report, err
	}
	options.begin("publish", 0, "")
	return stage.Publish(ctx, env)
}
