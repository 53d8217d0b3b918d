package runner_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// putDays writes a partition with one new id for each day.
func putDays(t testing.TB, b storetest.Backend, dayCount int) {
	for day := range dayCount {
		b.Put(t, "src", files{fmt.Sprintf("day=%d/a", day): oneRow(t, int64(day), "")})
	}
}

func expireDays(t testing.TB, b storetest.Backend, dayCount int) {
	for day := range dayCount {
		must(t, os.RemoveAll(b.At(fmt.Sprint("src/day=", day))))
	}
}

func countRuns(t testing.TB, b storetest.Backend) int {
	runs, _, err := dest.Series(t.Context(), b.Store(t, "out"))
	must(t, err)
	return len(runs)
}

func TestMaxShrink_ProtectsTheReplacedTable(t *testing.T) {
	for name, j := range map[string]job.Job{
		"overwrite": with(latestByID, func(j *job.Job) { j.Overwrite = true }),
		"keep":      with(latestByID, func(j *job.Job) { j.Keep = 1 }),
	} {
		t.Run(name, func(t *testing.T) {
			b := storetest.Local(t)
			putDays(t, b, 10)
			mustRun(t, b, j)
			expireDays(t, b, 2)
			if report := mustRun(t, b, j); report.RowsOut != 8 || report.FilesRemoved != 10 || report.PartitionsRemoved != 2 {
				t.Fatalf("shrinking by exactly 20%% gave %+v", report)
			}
			before := b.Files(t, "out")
			expireDays(t, b, 4)
			_, err := run(t.Context(), b, j)
			wantError(t, err, "6 rows instead of the 8", "25% fewer", "--max-shrink 20%")
			expireDays(t, b, 10)
			b.Put(t, "src", files{"none": one[tabletest.Customer](t)})
			_, err = run(t.Context(), b, j)
			wantError(t, err, "0 rows instead of the 8")
			if !reflect.DeepEqual(b.Files(t, "out"), before) || len(b.Staged(t, "out")) > 0 {
				t.Fatal("a rejected run changed the destination")
			}
			if report := mustRun(t, b, with(j, func(j *job.Job) { j.MaxShrink = new(job.Percent(100)) })); report.PartitionsRemoved != 8 {
				t.Fatalf("--max-shrink 100%% gave %+v", report)
			}
		})
	}
}

func TestMaxShrink_AppliesAfterANewExclude(t *testing.T) {
	b := storetest.Local(t)
	j := with(latestByID, func(j *job.Job) { j.Keep = 1 })
	putDays(t, b, 10)
	mustRun(t, b, j)
	j.Exclude = job.Globs{"day=[0-5]"}
	_, err := run(t.Context(), b, j)
	wantError(t, err, "4 rows instead of the 10")
}

func TestMaxShrink_AcceptsAnotherKeyOnAnUnchangedSource(t *testing.T) {
	b := storetest.Local(t)
	putDays(t, b, 10)
	mustRun(t, b, latestByID)
	if report := mustRun(t, b, job.Job{Key: []string{"country"}, Overwrite: true}); report.RowsOut != 1 {
		t.Fatalf("kept %d rows", report.RowsOut)
	}
}

func TestKeep_DeletesOnlyTheRunsOfItsOwnJob(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "", files{"x/data/a": oneRow(t, 1, ""), "y/data/a": oneRow(t, 2, "")})
	runIn := func(directory string, j job.Job) {
		t.Chdir(b.At(directory))
		j.Keep = 1
		must(t, j.Validate())
		_, err := runner.Run(t.Context(), j, runner.Options{Open: b.Open, Memory: 1 << 30, Workers: 1})
		must(t, err)
	}
	byID := []string{"id"}
	runIn("x", job.Job{Source: "data", Destination: "../out", Key: byID})
	runIn("y", job.Job{Source: "data", Destination: "../out", Key: byID})
	runIn("x", job.Job{Source: "data", Destination: "../out", Key: []string{"note"}})
	runIn("x", job.Job{Source: "data", Destination: "../other", Removed: "../out", Key: byID})
	if count := countRuns(t, b); count != 4 {
		t.Fatalf("four jobs left %d runs", count)
	}
	b.Put(t, "x/data", files{"b": oneRow(t, 3, "")})
	runIn("y", job.Job{Source: "../x/data/", Destination: b.At("out"), Key: byID})
	if count := countRuns(t, b); count != 4 {
		t.Fatalf("another spelling of the first job left %d runs", count)
	}
}

func TestKeep_LeavesAnotherRunsFilesInAnExpiredPrefix(t *testing.T) {
	b := storetest.Local(t)
	j := with(latestByID, func(j *job.Job) { j.Keep = 1 })
	putDays(t, b, 1)
	foreignKey := dest.DataKey(filepath.Base(mustRun(t, b, j).Location)+"/copies/", strings.Repeat("0", dest.IDLength), 0)
	b.Put(t, "out", files{foreignKey: oneRow(t, 9, "")})
	putDays(t, b, 2)
	if report := mustRun(t, b, j); report.FilesRemoved != 1 || b.Files(t, "out")[foreignKey] == nil {
		t.Fatalf("removed %d files, and left %q", report.FilesRemoved, slices.Sorted(maps.Keys(b.Files(t, "out"))))
	}
}

func TestKeep_NamesARunFromTheFuture(t *testing.T) {
	b := storetest.Local(t)
	j := with(latestByID, func(j *job.Job) { j.Keep = 1 })
	putDays(t, b, 1)
	location := mustRun(t, b, j).Location
	must(t, os.Rename(location, b.At("out/run-2999"+filepath.Base(location)[len("run-2027"):])))
	putDays(t, b, 2)
	_, err := run(t.Context(), b, j)
	wantError(t, err, "out/run-2999", "in the future", "clock")
}

func TestDestination_InsideAnotherOutputIsRejected(t *testing.T) {
	b := storetest.Local(t)
	putDays(t, b, 2)
	mustRun(t, b, latestByID)
	before := b.Files(t, "out")
	for _, j := range []job.Job{{Destination: "out/day=1"}, {Destination: "out/new/deeper"}, {Destination: "other", Removed: "out/day=1"}} {
		j.Source, j.Key, j.Overwrite = "src/day=0", []string{"id"}, true
		_, err := run(t.Context(), b, j)
		wantError(t, err, "inside the output of another run")
	}
	if !reflect.DeepEqual(b.Files(t, "out"), before) {
		t.Fatal("the output changed")
	}
}

func TestOverwrite_RereadsASourceWithEqualSizeAndTime(t *testing.T) {
	b := storetest.Local(t)
	j := with(latestByID, func(j *job.Job) { j.Overwrite = true })
	for _, note := range []string{"m", "n"} { // within the bounds, so that the footer is the same too
		b.Put(t, "src", files{"a": one(t, tabletest.Customer{ID: 1, Note: "a"}, tabletest.Customer{ID: 2, Note: note}, tabletest.Customer{ID: 3, Note: "z"})})
		must(t, os.Chtimes(b.At("src/a"), time.Time{}, time.Unix(1e9, 0)))
		mustRun(t, b, j)
		if rows := tabletest.Read[tabletest.Customer](t, b.Files(t, "out")); len(rows) != 3 || rows[1].Note != note {
			t.Fatalf("got %v, expected the note %s", rows, note)
		}
	}
}

func TestDestination_IgnoresFinderMetadata(t *testing.T) {
	for _, j := range []job.Job{latestByID, with(latestByID, func(j *job.Job) { j.Keep = 1 })} {
		b := storetest.Local(t)
		putDays(t, b, 1)
		b.Put(t, "out", files{".DS_Store": {1}})
		_, _, err := dest.Finished(t.Context(), store.NewLocal(mustRun(t, b, j).Location))
		must(t, err)
	}
}

func TestPermissions_AreNoWiderThanTheSources(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	getPermissions := func(directory string) (union fs.FileMode) {
		must(t, filepath.WalkDir(directory, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if info, err := entry.Info(); err == nil {
				union |= info.Mode().Perm()
			}
			return nil
		}))
		return union
	}
	for _, test := range []struct {
		name           string
		mode, expected fs.FileMode
	}{{"src", 0o755, 0o755}, {"src/day=1/part-1.parquet", 0o600, 0o700}, {"src/day=1/part-1.parquet", 0o640, 0o750}, {"src/day=0", 0o700, 0o700}, {"src", 0o700, 0o700}, {"", 0o700, 0o755}} {
		b := storetest.Local(t)
		b.Put(t, "src", tabletest.Customers(t, 2, 50))
		must(t, os.Chmod(b.At(test.name), test.mode))
		var workPermissions fs.FileMode
		var once sync.Once
		mustRun(t, b, with(latestByID, func(j *job.Job) { j.Removed = "removed" }), spilling, func(o *runner.Options) {
			o.Progress = func(stageName string, _ int64, _ string) func(int64) {
				if stageName == "compact" {
					once.Do(func() { workPermissions = getPermissions(b.At("work")) })
				}
				return nil
			}
		})
		if out, removed := getPermissions(b.At("out")), getPermissions(b.At("removed")); out != test.expected || removed != test.expected || workPermissions != 0o700 {
			t.Errorf("with %s at %v, the outputs have %v and %v, and the intermediates %v", test.name, test.mode, out, removed, workPermissions)
		}
	}
}

func TestPermissions_FollowAPrivateAncestor(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "home/src", tabletest.Customers(t, 1, 5))
	must(t, os.Chmod(b.At("home"), 0o700))
	info, err := os.Stat(mustRun(t, b, job.Job{Source: "home/src", Destination: "out", Key: []string{"id"}}).Location)
	if must(t, err); info.Mode().Perm() != 0o700 {
		t.Fatalf("the output has %v", info.Mode())
	}
}

func TestKeep_ComparesWithButNeverDeletesARunOfVersion1(t *testing.T) {
	b := storetest.Local(t)
	j := with(latestByID, func(j *job.Job) { j.Keep = 1 })
	putDays(t, b, 2)
	location := mustRun(t, b, j).Location
	steps := strings.Split(filepath.Base(location), "-")
	steps[2] = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, `%q ""`, b.At("src"))))
	must(t, os.Rename(location, b.At("out/"+strings.Join(steps, "-"))))

	expireDays(t, b, 1)
	_, err := run(t.Context(), b, j)
	wantError(t, err, "1 rows instead of the 2")
	putDays(t, b, 3)
	if mustRun(t, b, j); countRuns(t, b) != 2 {
		t.Fatalf("%d runs are left", countRuns(t, b))
	}
}

// A change of the line would orphan every stored run, and make each published table another job's.
func TestKeep_LineIsStable(t *testing.T) {
	b := storetest.Local(t)
	putDays(t, b, 1)
	j := job.Job{Source: "s3://lake/src/", Destination: b.At("out"), Key: []string{"id"}, Order: latestByID.Order, DeleteWhen: job.DeleteConditions{{Column: "note", Equals: "D"}}, Keep: 1}
	must(t, j.Validate())
	report, err := runner.Run(t.Context(), j, runner.Options{Memory: 1 << 30, Workers: 1, Open: func(ctx context.Context, location string) (store.Store, error) {
		return b.Open(ctx, strings.Replace(location, "s3://lake", b.Root, 1))
	}})
	must(t, err)
	if line := strings.Split(filepath.Base(report.Location), "-")[2]; line != "38880da1" {
		t.Fatalf("got the line %s", line)
	}
}
