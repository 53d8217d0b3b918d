// Package publish is what surrounds a run that gets a prefix of its own: choosing the prefix before it,
// and after its Commit switching the table and removing old runs.
package publish

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Publisher serves one run. For a job without Keep, it leaves everything as it is.
type Publisher struct {
	Open    store.Opener
	Catalog *catalog.Catalog
	Job     *job.Job
	// JobHash identifies the job's canonical source and its rules.
	JobHash string
	// Started ranks the run among the others.
	Started time.Time
}

// Series is a location that gets a prefix for each run: the destination or, with IsRemoved, that of the dropped rows.
type Series struct {
	Root      string
	IsRemoved bool
}

func hashLine(format string, values ...any) string {
	digest := sha256.Sum256(fmt.Appendf(nil, format, values...))
	return hex.EncodeToString(digest[:])[:dest.LineLength]
}

// getLine is the same for the runs that replace one another: those of one published table, or else of one source with one set of rules.
func (p *Publisher) getLine(series Series) string {
	if table, err := job.ParseTable(p.Job.Publish); err == nil {
		return hashLine("table %s %t", table, series.IsRemoved)
	}
	return hashLine("job %s %t", p.JobHash, series.IsRemoved)[:jobDigits] + hashLine("%q", []string(p.Job.Exclude))[jobDigits:]
}

// jobDigits is how much of a line is the same whatever the job excludes. Such jobs never delete one another's runs,
// but the first run with other excludes is compared with the newest of the others.
const jobDigits = 5

// getVersion1Line is the line in the prefixes of lakededup 0.1, which took the source as it was typed and ignored the rules.
func (p *Publisher) getVersion1Line() string {
	return hashLine("%q %q", strings.TrimSuffix(p.Job.Source, "/"), strings.ToLower(p.Job.Publish))
}

// listRuns returns the runs of a series that may be this job's, oldest first, and one key that is in no run, if any.
func (p *Publisher) listRuns(ctx context.Context, series Series) (runs []dest.Run, strayKey string, err error) {
	s, err := p.Open(ctx, series.Root)
	if err != nil {
		return nil, "", err
	}
	runs, strayKey, err = dest.Series(ctx, s)
	return slices.DeleteFunc(runs, func(run dest.Run) bool {
		return run.Line[:jobDigits] != p.getLine(series)[:jobDigits] && run.Line != p.getVersion1Line()
	}), strayKey, err
}

// Check refuses a table that could not be published, and a catalog that Retain could not read.
// It returns the table's location, or "" if there is none yet.
func (p *Publisher) Check(ctx context.Context) (location string, err error) {
	if p.Job.Keep > 0 && (store.IsS3(p.Job.Destination) || store.IsS3(p.Job.Removed)) {
		if err := p.Catalog.CheckListable(ctx); err != nil {
			return "", err
		}
	}
	if p.Job.Publish == "" {
		return "", nil
	}
	return p.Catalog.CheckPublishable(ctx, p.Job.Publish, p.getOwner())
}

func (p *Publisher) getOwner() catalog.Owner {
	return catalog.Owner{Started: p.Started, JobHash: p.JobHash, Version1Line: p.getVersion1Line(), Overwrite: p.Job.Overwrite}
}

// Place returns where the output with an id goes in a series, and where the job's newest finished run is, or "".
// With resume, the output goes to the newest prefix if that has the same id, so that repeating a command finishes it.
func (p *Publisher) Place(ctx context.Context, series Series, id string, resume bool) (location, previousLocation string, err error) {
	root := series.Root
	if p.Job.Keep == 0 {
		return root, root, nil
	}
	runs, stray, err := p.listRuns(ctx, series)
	if err != nil {
		return "", "", err
	} else if stray != "" {
		return "", "", fmt.Errorf("destination %s is to hold only a prefix for each run, but has %s: choose a new destination for --keep and --publish", root, store.Join(root, stray))
	}
	own := dest.NewRun(p.getLine(series), id, p.Started)
	if slices.ContainsFunc(runs, func(run dest.Run) bool { return run.Finished && run.Line == own.Line }) {
		runs = slices.DeleteFunc(runs, func(run dest.Run) bool { return run.Line != own.Line })
	}
	if last := len(runs) - 1; resume && last >= 0 && runs[last].ID == id && runs[last].Line == own.Line && (!runs[last].Finished || !p.Job.Overwrite) {
		own = runs[last]
	}
	for _, run := range runs {
		if !run.Finished {
			continue
		}
		previousLocation = store.Join(root, run.Prefix)
		if run.Started.After(own.Started) && catalog.IsInFuture(run.Started) {
			return "", "", fmt.Errorf("the run in %s is dated %s, which is in the future, so this run cannot be its successor: "+
				"correct this machine's clock or, if that run's clock was wrong, delete its prefix", previousLocation, run.Started.Format(time.RFC3339))
		}
		if run.Started.After(own.Started) {
			return "", "", fmt.Errorf("destination %s %w, %s", root, dest.ErrLost, run.Prefix)
		}
	}
	return store.Join(root, own.Prefix), previousLocation, nil
}

// Publish points the job's table, if it has one, at the finished output in location.
func (p *Publisher) Publish(ctx context.Context, location string, definition *catalog.Definition) error {
	if p.Job.Publish == "" {
		return nil
	}
	s, err := p.Open(ctx, location)
	if err != nil {
		return err
	}
	_, files, err := dest.Finished(ctx, s)
	if err != nil {
		return err
	}
	return p.Catalog.Publish(ctx, &catalog.Publication{Table: p.Job.Publish, Definition: definition, Location: location, Files: files, Owner: p.getOwner()})
}

// Retain removes the runs beside location that are older than it and are unfinished, or not among the last Keep
// finished ones. It never removes one that a table points at. It returns the number of data files that it removed.
func (p *Publisher) Retain(ctx context.Context, location string, isRemoved bool) (fileCount int, err error) {
	if p.Job.Keep == 0 {
		return 0, nil
	}
	root, ownPrefix := store.Split(location)
	fileCount, err = p.deleteExpiredRuns(ctx, Series{root, isRemoved}, ownPrefix)
	if err != nil {
		return 0, fmt.Errorf("%s is complete, but older runs could not be removed: %w", location, err)
	}
	return fileCount, nil
}

func (p *Publisher) findExpiredRuns(ctx context.Context, series Series, ownPrefix string) (expired []dest.Run, err error) {
	runs, _, err := p.listRuns(ctx, series)
	finishedCount := 0
	for _, run := range slices.Backward(runs) {
		if run.Line != p.getLine(series) && p.Job.Publish == "" { // without a table, another line may be another job's
			continue
		}
		if run.Finished {
			finishedCount++
		}
		if run.Prefix < ownPrefix && (!run.Finished || finishedCount > p.Job.Keep) {
			expired = append(expired, run)
		}
	}
	return expired, err
}

func (p *Publisher) deleteExpiredRuns(ctx context.Context, series Series, ownPrefix string) (fileCount int, err error) {
	expired, err := p.findExpiredRuns(ctx, series, ownPrefix)
	if err != nil || len(expired) == 0 {
		return 0, err
	}
	var inUse []string
	if store.IsS3(series.Root) {
		if inUse, err = p.Catalog.InUse(ctx, series.Root); err != nil {
			return 0, err
		}
	}
	for _, run := range expired {
		location := store.Join(series.Root, run.Prefix)
		if slices.ContainsFunc(inUse, func(used string) bool { _, isInside := store.Within(used, location); return isInside }) {
			continue
		}
		prefix, err := p.Open(ctx, location)
		if err != nil {
			return 0, err
		}
		deletedCount, err := dest.Retire(ctx, prefix, run.ID)
		if err != nil {
			return 0, err
		}
		fileCount += deletedCount
	}
	return fileCount, nil
}
