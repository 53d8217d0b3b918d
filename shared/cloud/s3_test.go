//go:build e2e

package cloud_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
	"github.com/lakededup/lakededup/shared/version"
)

var must = storetest.Must

func TestMain(m *testing.M) {
	dest.Patience = 500 * time.Millisecond
	os.Exit(m.Run())
}

type buckets struct{ open store.Opener }

func (b buckets) Opener(string) store.Opener { return b.open }
func (buckets) Regions() map[string]string   { return nil }
func (buckets) Learn(map[string]string)      {}

// flow calls the handlers in the workflow's order, and retries as it does.
type flow struct {
	*testing.T
	storetest.Backend
	function *cloud.Function
	job      job.Job
	want     map[string][]byte
	// copies is how many attempts of each call start at once.
	copies int
	// calls holds everything that was invoked, so that it can be delivered again.
	calls []func() error
}

func newFlow(t *testing.T) *flow {
	t.Parallel()
	b := storetest.S3(t)
	b.Put(t, "src", tabletest.Customers(t, 4, 12_000))
	f := &flow{T: t, Backend: b, copies: 1, job: job.Job{
		Source: b.At("src"), Destination: b.At("local"), Key: []string{"id"}, Order: []job.Order{{Latest: "version"}}, Overwrite: true,
	}}
	must(t, f.job.Validate())
	_, err := runner.Run(t.Context(), f.job, runner.Options{Open: b.Open, Memory: 1 << 30, Workers: 1, Work: t.TempDir(), CreatedBy: version.CreatedBy})
	must(t, err)
	f.job.Destination, f.want = b.At("out"), b.Files(t, "local")
	f.function = &cloud.Function{
		Work: b.At("work"), Concurrency: 2, Memory: 512 << 20, Buckets: buckets{b.Open}, Log: slog.New(slog.DiscardHandler),
	}
	return f
}

func invoke[In, Out any](f *flow, handler func(context.Context, In) (Out, error), in In) Out {
	f.Helper()
	f.calls = append(f.calls, func() error { _, err := handler(f.Context(), in); return err })
	for range 200 {
		var twins sync.WaitGroup
		for range f.copies - 1 {
			twins.Go(func() { _, _ = handler(f.Context(), in) })
		}
		out, err := handler(f.Context(), in)
		if twins.Wait(); err == nil {
			return out
		} else if name, cause := f.function.Explain(err); name != cloud.Transient {
			f.Fatalf("%s: %s", name, cause)
		}
	}
	f.Fatal("a handler never got through")
	panic("unreachable")
}

func (f *flow) start() cloud.Start {
	input, _ := json.Marshal(f.job)
	return cloud.Start{ID: "arn:execution:" + rand.Text(), Started: time.Now(), Input: input}
}

func (f *flow) each(run *cloud.Run, handler func(context.Context, cloud.Task) (cloud.Done, error)) cloud.Run {
	for task := range run.Tasks {
		invoke(f, handler, cloud.Task{Run: *run, Number: task})
	}
	return *run
}

func (f *flow) untilCompact() *cloud.Run {
	fn := f.function
	run := invoke(f, fn.Shuffle, f.each(invoke(f, fn.Plan, f.start()), fn.Partition))
	return invoke(f, fn.Layout, f.each(run, fn.Dedup))
}

func (f *flow) execute() *stage.Report {
	fn := f.function
	return &invoke(f, fn.Publish, *invoke(f, fn.Commit, f.each(f.untilCompact(), fn.Compact))).Report
}

func (f *flow) checkOutput() {
	f.Helper()
	if got := f.Files(f, "out"); !reflect.DeepEqual(got, f.want) {
		f.Fatalf("the output has %d objects that are not the local run's %d", len(got), len(f.want))
	} else if left := f.Staged(f, "out"); len(left) > 0 {
		f.Fatalf("left uploads %v", left)
	}
}

func TestS3EachCallFailsOnce(t *testing.T) {
	for _, takesEffect := range []bool{false, true} {
		t.Run(fmt.Sprint("takes effect: ", takesEffect), func(t *testing.T) {
			f, attempt := newFlow(t), regexp.MustCompile(`/[A-Z2-7]{26}/`)
			var seen sync.Map
			f.function.Buckets = buckets{storetest.Intercept(f.Open, func(call storetest.Call, do func() error) error {
				if _, again := seen.LoadOrStore(fmt.Sprint(len(f.calls), call.Op, attempt.ReplaceAllString(call.URL, "")), true); again {
					return do()
				} else if takesEffect && call.Op != "open" && call.Op != "stage" {
					_ = do()
				}
				return call.Fail()
			})}
			if report := f.execute(); report.RowsIn != 48_000 || report.Duplicates == 0 {
				t.Fatalf("report: %+v", report)
			}
			f.checkOutput()
		})
	}
}

func TestS3EverythingRunsThriceAtOnceAndAgainAfterwards(t *testing.T) {
	f := newFlow(t)
	f.copies = 3
	f.execute()
	f.checkOutput()
	for _, call := range f.calls {
		_ = call()
	}
	f.checkOutput()
	for key := range f.Files(t, "work") {
		if strings.HasSuffix(key, ".drops") {
			t.Fatalf("%s outlived the run", key)
		}
	}
}

func TestS3NoStepGoesOnWithoutEveryResult(t *testing.T) {
	f := newFlow(t)
	fn := f.function
	allButLast := func(run *cloud.Run, task func(context.Context, cloud.Task) (cloud.Done, error), step func(context.Context, cloud.Run) (*cloud.Run, error)) *cloud.Run {
		fewer := *run
		if fewer.Tasks--; fewer.Tasks < 1 {
			t.Fatalf("%s has only %d tasks", run.Items, run.Tasks)
		}
		if _, err := step(t.Context(), f.each(&fewer, task)); err == nil || len(tabletest.DataKeys(f.Files(t, "out"))) > 0 {
			t.Fatalf("the step after %s went on", run.Items)
		}
		invoke(f, task, cloud.Task{Run: *run, Number: fewer.Tasks})
		return invoke(f, step, *run)
	}
	run := allButLast(invoke(f, fn.Plan, f.start()), fn.Partition, fn.Shuffle)
	allButLast(allButLast(run, fn.Dedup, fn.Layout), fn.Compact, fn.Commit)
	f.checkOutput()
}

func TestS3AnOldExecutionChangesNothingAfterANewerOne(t *testing.T) {
	f := newFlow(t)
	newer := f.job
	f.job.Order = []job.Order{{Earliest: "version"}}
	neverPlanned := f.start()
	neverPlanned.Started = neverPlanned.Started.Add(-time.Minute)
	old := f.each(f.untilCompact(), f.function.Compact)
	if _, err := f.function.Plan(t.Context(), neverPlanned); !errors.Is(err, dest.ErrLost) {
		t.Fatalf("an older Plan, beside an execution under way, gave %v", err)
	}
	f.job = newer
	f.execute()
	_, planErr := f.function.Plan(t.Context(), neverPlanned)
	_, compactErr := f.function.Compact(t.Context(), cloud.Task{Run: old})
	_, commitErr := f.function.Commit(t.Context(), old)
	for _, err := range []error{planErr, compactErr, commitErr} {
		if !errors.Is(err, dest.ErrLost) {
			t.Errorf("got %v", err)
		}
	}
	f.checkOutput()
}
