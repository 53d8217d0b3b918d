package stage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/store"
)

// compareWithPrevious counts what the run removes from the table that it replaces, and enforces --max-shrink.
func compareWithPrevious(ctx context.Context, env *Env, m *manifest) error {
	plan := env.Plan
	for i, output := range plan.Outputs {
		if output.PreviousLocation == "" {
			continue
		}
		previous, err := env.publisher.Open(ctx, output.PreviousLocation)
		if err != nil {
			return err
		}
		filesByRun, err := dest.ListDataFiles(ctx, previous)
		if errors.Is(err, store.ErrDenied) && output.PreviousLocation != output.Location {
			if plan.MaxShrink == 100 {
				continue
			}
			return fmt.Errorf("the rows of the previous output cannot be counted for --max-shrink (100%% skips that): %w", err)
		} else if err != nil {
			return err
		}
		delete(filesByRun, output.ID)
		for _, id := range slices.Sorted(maps.Keys(filesByRun)) {
			if output.PreviousLocation == output.Location {
				m.Report.FilesRemoved += len(filesByRun[id])
			}
			if output.Removed {
				continue
			}
			m.Report.PartitionsRemoved = max(m.Report.PartitionsRemoved, countRemovedPartitions(filesByRun[id], m.Files[i]))
			if err := checkShrink(ctx, plan, previous, id, filesByRun[id], &m.Report); err != nil {
				return err
			}
		}
	}
	return nil
}

// countRemovedPartitions counts the directories that had files and get none.
func countRemovedPartitions(previousFiles []store.Object, files []dest.File) int {
	directories := map[string]bool{}
	for _, file := range previousFiles {
		directories[path.Dir(file.Key)] = true
	}
	for _, file := range files {
		delete(directories, path.Dir(file.Key))
	}
	delete(directories, ".")
	return len(directories)
}

// checkShrink accepts any size if the source is unchanged, since the previous output can then be made again.
func checkShrink(ctx context.Context, plan *Plan, previous store.Store, previousID string, previousFiles []store.Object, report *Report) error {
	if plan.MaxShrink == 100 || plan.isSourceUnchanged(previousID) {
		return nil
	}
	previousRowCount, err := dest.CountRows(ctx, previous, previousFiles)
	if err != nil || previousRowCount <= report.RowsOut {
		return err
	}
	shrink := 100 * float64(previousRowCount-report.RowsOut) / float64(previousRowCount)
	if shrink <= float64(plan.MaxShrink) {
		return nil
	}
	return &GuardError{fmt.Errorf("the source has changed, and the output would have %d rows instead of the %d in %s: %s fewer, which is more than --max-shrink %s. "+
		"Check whether source files have expired or moved. If the change is intended, run once with --max-shrink 100%%",
		report.RowsOut, previousRowCount, previous.URL(""), roundPercentUp(shrink), plan.MaxShrink)}
}
