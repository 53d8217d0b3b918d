package runner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

func TestLocalDestination(t *testing.T)  { testDestination(t, storetest.Local) }
func TestMemoryDestination(t *testing.T) { testDestination(t, storetest.Memory) }

func testDestination(t *testing.T, newBackend storetest.NewBackend) {
	for name, test := range map[string]func(*testing.T, *scene){
		"each call fails once":       func(t *testing.T, s *scene) { failEachCall(t, s, false) },
		"each call is the last":      func(t *testing.T, s *scene) { failEachCall(t, s, true) },
		"a rival at each call":       testRivalAtEachCall,
		"racing runs":                testRacingRuns,
		"finished files are kept":    testResume,
		"Ctrl-C waits for Commit":    testInterruptedCommit,
		"repeating is harmless":      testRepeat,
		"refusals change nothing":    testRefusals,
		"a source file changes":      testSourceChanges,
		"a damaged output is redone": testDamagedOutput,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newScene(t, newBackend(t)))
		})
	}
}

// scene is a source, and the right outputs of three jobs on it.
type scene struct {
	storetest.Backend
	jobs    [3]job.Job
	outputs [3]files
	serial  int
}

const older, newer, rival = 0, 1, 2

func newScene(t *testing.T, b storetest.Backend) *scene {
	s := &scene{Backend: b}
	b.Put(t, "src", tabletest.Customers(t, 2, 60))
	for i, order := range []job.Order{{Earliest: "version"}, {Latest: "version"}, {Latest: "note"}} {
		s.jobs[i] = job.Job{Source: "src", Destination: fmt.Sprint("right", i), Key: []string{"id"}, Order: []job.Order{order}, Overwrite: true}
		mustRun(t, b, s.jobs[i])
		s.outputs[i] = b.Files(t, s.jobs[i].Destination)
	}
	return s
}

// withOlderOutput points the jobs at a new destination that holds the older job's output.
func (s *scene) withOlderOutput(t *testing.T) string {
	s.serial++
	name := fmt.Sprint("out", s.serial)
	for i := range s.jobs {
		s.jobs[i].Destination = name
	}
	s.Put(t, name, s.outputs[older])
	return name
}

// checkRules fails unless a destination is one whole table, or is marked as being between tables.
// It returns the job whose table it is, or -1.
func (s *scene) checkRules(t *testing.T, name, when string) int {
	t.Helper()
	got := s.Files(t, name)
	maps.DeleteFunc(got, func(key string, _ []byte) bool { return strings.HasPrefix(key, "_lakededup/") })
	if _, finished := got["_SUCCESS"]; finished {
		which := slices.IndexFunc(s.outputs[:], func(output files) bool { return reflect.DeepEqual(got, output) })
		if which < 0 {
			t.Fatalf("%s: _SUCCESS stands beside %q", when, slices.Sorted(maps.Keys(got)))
		}
		return which
	}
	hasWhole := false
	for _, output := range s.outputs {
		whole := true
		for _, key := range tabletest.DataKeys(output) {
			data, visible := got[key]
			if whole = whole && visible; visible && !bytes.Equal(data, output[key]) {
				t.Fatalf("%s: %s is visible but wrong", when, key)
			}
		}
		hasWhole = hasWhole || whole
	}
	if !hasWhole {
		t.Fatalf("%s: no table is whole in %q", when, slices.Sorted(maps.Keys(got)))
	}
	return -1
}

func (s *scene) checkFinished(t *testing.T, name string, which int, when string) {
	t.Helper()
	if got := s.Files(t, name); !reflect.DeepEqual(got, s.outputs[which]) {
		t.Fatalf("%s: ended with %q", when, slices.Sorted(maps.Keys(got)))
	}
	if left := s.Staged(t, name); len(left) > 0 {
		t.Fatalf("%s: left uploads %v", when, left)
	}
}

// spilling makes the intermediates' store calls happen too.
func spilling(o *runner.Options) {
	o.Adjust = func(_ *stage.Sizing, r *stage.Resources) { r.Intermediates = 0 }
}

// failEachCall fails the nth store call, for every n. With crash, the call takes effect and all later ones fail.
func failEachCall(t *testing.T, s *scene, crash bool) {
	for n := int64(1); ; n++ {
		name := s.withOlderOutput(t)
		var calls atomic.Int64
		var failed atomic.Value
		var commitBegan atomic.Bool
		_, err := run(t.Context(), s.Backend, s.jobs[newer], spilling, intercepted(func(call storetest.Call, do func() error) error {
			number := calls.Add(1)
			if number < n || number > n && !crash || number == n && crash {
				commitBegan.CompareAndSwap(false, call.Op == "delete" && strings.HasSuffix(call.URL, "_SUCCESS"))
				if err := do(); number != n {
					return err
				}
			}
			failed.CompareAndSwap(nil, call)
			return call.Fail()
		}))
		when := fmt.Sprint("after failing call ", n, failed.Load())
		if calls.Load() < n {
			if must(t, err); n < 60 {
				t.Fatalf("a run made only %d calls", n)
			}
			return
		}
		if err != nil && !errors.Is(err, storetest.ErrInjected) {
			t.Fatalf("%s: %v", when, err)
		}
		if which := s.checkRules(t, name, when); !commitBegan.Load() && which != older || err == nil && which != newer {
			t.Fatalf("%s (%v): the destination holds table %d", when, err, which)
		}
		mustRun(t, s.Backend, s.jobs[newer], func(o *runner.Options) { o.Workers, o.Memory = 1, stage.MinMemory })
		s.checkFinished(t, name, newer, when)
	}
}

// testRivalAtEachCall holds a run still before each of its calls, while another runs from start to end.
func testRivalAtEachCall(t *testing.T, s *scene) {
	for n := 1; ; n++ {
		name := s.withOlderOutput(t)
		var frozen sync.Mutex
		var rivalErr error
		calls, justRenewed, when := 0, false, ""
		_, err := run(t.Context(), s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
			frozen.Lock()
			defer frozen.Unlock()
			// A change that follows a renewal is covered by Patience, which a frozen run would outlast.
			isCovered := justRenewed && (call.Op == "put" || call.Op == "delete")
			if !isCovered {
				if calls++; calls == n {
					when = fmt.Sprint("with a rival before call ", n, call)
					_, rivalErr = run(t.Context(), s.Backend, s.jobs[rival])
				}
			}
			justRenewed = isCovered || call.Op == "put" && strings.HasSuffix(call.URL, "/owner")
			return do()
		}))
		if calls < n {
			return
		}
		winner := newer
		if err != nil {
			winner = rival
		}
		if rivalErr != nil && (err != nil || !errors.Is(rivalErr, store.ErrLocked)) {
			t.Fatalf("%s: the run ended with %v, and its rival with %v", when, err, rivalErr)
		}
		if which := s.checkRules(t, name, when); which == rival && rivalErr == nil {
			winner = rival // it may have come after the run's Commit
		}
		s.checkFinished(t, name, winner, fmt.Sprint(when, err))
	}
}

func testRacingRuns(t *testing.T, s *scene) {
	for round := range 20 {
		name := s.withOlderOutput(t)
		var racers sync.WaitGroup
		var errs [3]error
		for _, which := range []int{newer, rival} {
			racers.Go(func() {
				time.Sleep(time.Duration(round*(which-1)) * time.Millisecond)
				_, errs[which] = run(t.Context(), s.Backend, s.jobs[which])
			})
		}
		racers.Wait()
		if which := s.checkRules(t, name, fmt.Sprint("after a race ending in ", errs)); which != newer && which != rival {
			t.Fatalf("neither run won: %v", errs)
		}
	}
}

func testInterruptedCommit(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := run(ctx, s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "reveal" {
			defer interrupt()
		}
		return do()
	}))
	if err != nil || ctx.Err() == nil || s.checkRules(t, name, "after Ctrl-C") != newer {
		t.Fatalf("Ctrl-C gave %v", err)
	}
}

func testResume(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var finishing sync.Mutex
	_, err := run(ctx, s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "finish" {
			finishing.Lock()
			defer finishing.Unlock()
			if ctx.Err() != nil {
				return ctx.Err()
			}
			defer interrupt()
		}
		return do()
	}))
	if !errors.Is(err, context.Canceled) || s.checkRules(t, name, "after Ctrl-C") != older {
		t.Fatalf("Ctrl-C gave %v", err)
	}
	_, err = run(t.Context(), s.Backend, with(s.jobs[newer], func(j *job.Job) { j.MaxRemoved = new(job.Percent(0)) }))
	wantError(t, err, "--max-removed") // and it must not cost the finished file
	var staged atomic.Int64
	report := mustRun(t, s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "stage" {
			staged.Add(1)
		}
		return do()
	}), func(o *runner.Options) { o.Workers, o.Memory = 3, 200<<20 })
	if s.checkFinished(t, name, newer, "after resuming"); staged.Load() != 1 || report.FilesReused != 1 {
		t.Fatalf("wrote %d files and reused %d, of 2", staged.Load(), report.FilesReused)
	}
}

func testRepeat(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	j := with(s.jobs[older], func(j *job.Job) { j.Overwrite = false })
	report := mustRun(t, s.Backend, j, intercepted(func(call storetest.Call, do func() error) error {
		if slices.Contains([]string{"put", "delete", "stage"}, call.Op) && !strings.Contains(call.URL, "_lakededup/") {
			t.Errorf("repeating a run made the call %v", call)
		}
		return do()
	}))
	if s.checkFinished(t, name, older, "after repeating"); report.RowsIn != 120 || report.Duplicates == 0 || report.FilesReused != 2 {
		t.Fatalf("report: %+v", report)
	}
}

func testRefusals(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	source := s.Files(t, "src")
	removed := 120 - len(tabletest.Read[tabletest.Customer](t, s.outputs[newer]))
	share := fmt.Sprintf("%.4g%% of the rows (%d of 120)", float64(removed)/1.2, removed)
	s.Put(t, "foreign", files{"notes/todo.txt": {1}})
	s.Put(t, "spark", files{"_SUCCESS": {}})
	for want, change := range map[string]func(*job.Job){
		"use --overwrite":    func(j *job.Job) { j.Overwrite = false },
		"todo.txt":           func(j *job.Job) { j.Destination = "foreign" },
		"did not write":      func(j *job.Job) { j.Destination = "spark" },
		"--removed":          func(j *job.Job) { j.Removed = name + "/removed" },
		"holds a file":       func(j *job.Job) { j.Destination, j.Removed = "foreign", "fresh" },
		"link to the source": func(j *job.Job) { j.Destination = "src/out" },
		"the source":         func(j *job.Job) { j.Destination = "src" },
		"may not contain":    func(j *job.Job) { j.Source, j.Destination = "src/day=0", "src" },
		share:                func(j *job.Job) { j.MaxRemoved, j.Removed = new(job.Percent(0)), "fresh" },
	} {
		_, err := run(t.Context(), s.Backend, with(s.jobs[newer], change))
		wantError(t, err, want)
		s.checkFinished(t, name, older, want)
		if !reflect.DeepEqual(s.Files(t, "src"), source) || len(s.Files(t, "foreign")) != 1 || len(s.Files(t, "fresh")) != 0 {
			t.Fatalf("%s: the refused run left something", want)
		}
	}
}

func testSourceChanges(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	var once sync.Once
	_, err := run(t.Context(), s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "stage" {
			once.Do(func() {
				s.Put(t, "src", files{"day=1/part-1.parquet": tabletest.Customers(t, 1, 9)["day=0/part-0.parquet"]})
			})
		}
		return do()
	}))
	wantError(t, err, "day=1/part-1.parquet", "changed during the run")
	s.checkFinished(t, name, older, "after the source changed")
}

func testDamagedOutput(t *testing.T, s *scene) {
	name := s.withOlderOutput(t)
	key := tabletest.DataKeys(s.outputs[older])[0]
	s.Put(t, name, files{key: s.outputs[older][key][:100]})
	withoutOverwrite := with(s.jobs[older], func(j *job.Job) { j.Overwrite = false })
	_, err := run(t.Context(), s.Backend, withoutOverwrite)
	wantError(t, err, key, "run the same command again")
	mustRun(t, s.Backend, withoutOverwrite)
	s.checkFinished(t, name, older, "after the repair")

	// Only --overwrite repairs damage that leaves the footer intact.
	s.Put(t, name, files{key: append([]byte("PAR1damage"), s.outputs[older][key][10:]...)})
	if report := mustRun(t, s.Backend, s.jobs[older]); report.FilesReused != 0 {
		t.Fatalf("--overwrite reused %d files", report.FilesReused)
	}
	s.checkFinished(t, name, older, "after --overwrite")
}

func TestALostDestinationIsNamed(t *testing.T) {
	s := newScene(t, storetest.Memory(t))
	name := s.withOlderOutput(t)
	var once sync.Once
	_, err := run(t.Context(), s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "stage" {
			once.Do(func() { _, _ = run(t.Context(), s.Backend, s.jobs[rival]) })
		}
		return do()
	}))
	if s.checkFinished(t, name, rival, "after a takeover"); !errors.Is(err, dest.ErrLost) {
		t.Fatalf("got %v", err)
	}
}

func TestANewRunWaitsForALiveCommit(t *testing.T) {
	s := newScene(t, storetest.Memory(t))
	name := s.withOlderOutput(t)
	rivalDone := make(chan error, 1)
	mustRun(t, s.Backend, s.jobs[newer], intercepted(func(call storetest.Call, do func() error) error {
		if call.Op == "delete" && strings.HasSuffix(call.URL, "_SUCCESS") {
			go func() {
				_, err := run(t.Context(), s.Backend, s.jobs[rival])
				rivalDone <- err
			}()
			time.Sleep(dest.Patience / 10)
		}
		return do()
	}))
	must(t, <-rivalDone)
	s.checkFinished(t, name, rival, "after both")
}
