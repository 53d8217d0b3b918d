package cloud

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/version"
)

// Start is Plan's input. Input stays raw until it can be read strictly.
type Start struct {
	Execution
	Input json.RawMessage `json:"input"`
}

// parentExecutionField is what a parent workflow adds to the input, so that the console links the two executions.
const parentExecutionField = "AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID"

// UnmarshalJSON removes parentExecutionField from Input, for the first stage of every workflow.
func (s *Start) UnmarshalJSON(data []byte) error {
	type withoutMethods Start
	if err := json.Unmarshal(data, (*withoutMethods)(s)); err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(s.Input, &fields) // the handler reports an input that is not an object
	if _, ok := fields[parentExecutionField]; !ok {
		return nil
	}
	delete(fields, parentExecutionField)
	var err error
	s.Input, err = json.Marshal(fields)
	return err
}

// Plan takes the snapshot and the destinations. Of several attempts in one execution, one counts.
func (f *Function) Plan(ctx context.Context, start Start) (*Run, error) {
	in, err := job.Decode[Input](start.Input)
	if err == nil {
		err = in.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return f.begin(ctx, start.Execution, in.Schedule, func(run *Run, request stage.Request) (*stage.Env, error) {
		request.Job, request.Show = in.Job, in.show()
		return f.draft(ctx, run, request)
	})
}

// undecided is a failure after which an attempt cannot know whether it counts.
type undecided struct{ error }

func (u undecided) Unwrap() error { return u.error }

// begin is what the first stage of each workflow does around its own plan, which it saves in the run's work store.
func (f *Function) begin(ctx context.Context, start Execution, schedule *Delivery, plan func(*Run, stage.Request) (*stage.Env, error)) (*Run, error) {
	home, err := f.open(ctx, f.Work)
	if err != nil {
		return nil, err
	}
	started := start.Started
	if schedule != nil {
		if started, err = time.Parse(time.RFC3339, schedule.Time); err != nil {
			return nil, fmt.Errorf("input: the schedule's time %q is not like 2027-01-04T03:00:00Z", schedule.Time)
		}
		key := fmt.Sprintf("deliveries/%s/%d", url.QueryEscape(schedule.Name), started.Unix())
		if first, err := stage.Agree(ctx, home, key, &start.ID); err != nil || *first != start.ID {
			return skipped(first, err)
		}
	}
	// The name is for people. The hash tells apart executions that have had the same one.
	token := fmt.Sprintf("%s-%.8x", url.QueryEscape(start.ID[strings.LastIndex(start.ID, ":")+1:]), sha256.Sum256([]byte(start.ID+start.Started.UTC().String())))
	key := "executions/" + token + "/run"
	if run, err := stage.Load[Run](ctx, home, key); !errors.Is(err, store.ErrNotFound) {
		return run, err
	}
	run := &Run{Work: store.Join(f.Work, "executions/"+token+"/"+rand.Text()), Began: start.Started}
	env, err := plan(run, stage.Request{
		Token: token, Started: started, Sizing: stage.FunctionSizing(f.Memory, f.Concurrency),
		CreatedBy: version.CreatedBy, Catalog: f.Catalog, Work: f.Work,
	})
	if err != nil {
		return nil, err
	}
	run.Regions = f.Buckets.Regions()
	// An attempt that was given up on may get here late, and must not take the destinations again.
	if run, err := stage.Load[Run](ctx, home, key); !errors.Is(err, store.ErrNotFound) {
		return run, err
	}
	var first *Run
	if claimErr := claim(ctx, env); claimErr == nil {
		first, err = stage.Agree(ctx, home, key, run)
	} else if first, err = stage.Load[Run](ctx, home, key); err != nil {
		return nil, claimErr
	}
	if err != nil {
		return nil, undecided{err}
	} else if first.Work != run.Work {
		err = f.releaseIfOver(ctx, first, env)
	}
	return first, err
}

// releaseIfOver undoes a claim that landed after the run's Commit, which would otherwise stay in a finished destination.
func (f *Function) releaseIfOver(ctx context.Context, run *Run, claimed *stage.Env) error {
	env, err := f.join(ctx, run, 1)
	if err != nil {
		return err
	}
	if _, err = stage.Committed(ctx, env); errors.Is(err, store.ErrNotFound) {
		return nil
	}
	for i := 0; i < len(claimed.Outputs) && err == nil; i++ {
		err = claimed.Outputs[i].Release(ctx, false)
	}
	return err
}

func skipped(first *string, err error) (*Run, error) {
	if err != nil {
		return nil, err
	}
	return &Run{Skipped: "this delivery of the schedule was taken by " + *first + `; to run its job again, leave "schedule" out of the input`}, nil
}

func (f *Function) draft(ctx context.Context, run *Run, request stage.Request) (*stage.Env, error) {
	draft, err := stage.NewDraft(ctx, f.Buckets.Opener(request.Job.KMSKey), request, stage.NewResources(f.Memory, sourceSlots))
	if err != nil {
		return nil, err
	}
	work, err := f.open(ctx, run.Work)
	if err != nil {
		return nil, err
	}
	env, err := draft.Save(ctx, work)
	if err != nil {
		return nil, err
	}
	return env, run.schedule(ctx, work, "partition", env.Plan.PartitionTasks())
}

// claim takes the destinations, and tries every kind of write on them before any work is paid for.
func claim(ctx context.Context, env *stage.Env) (err error) {
	for _, destination := range env.Outputs {
		destination.Started = env.Plan.Started
		if err := destination.Check(ctx); err != nil {
			return err
		}
	}
	for _, destination := range env.Outputs {
		if err = destination.Claim(ctx, false); err == nil {
			err = destination.Probe(ctx)
		}
		if err != nil {
			return giveUp(ctx, env, err)
		}
	}
	return nil
}

// giveUp leaves the destinations as they were, if no retry is going to need them.
func giveUp(ctx context.Context, env *stage.Env, cause error) error {
	if cause != nil && !store.IsTransient(cause) {
		for _, destination := range env.Outputs {
			_ = destination.Release(ctx, true) // cause is the error that matters
		}
	}
	return cause
}
