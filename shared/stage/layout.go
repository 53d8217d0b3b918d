package stage

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
)

// manifest is what Commit checks and reports.
type manifest struct {
	Report Report
	// Files are by output.
	Files [][]dest.File
}

// Work is what is left for Compact.
type Work struct {
	Tasks int
	Rows  int64
}

// dropIndex is where the drop lists are.
type dropIndex struct {
	own     []parquet.Extent // by range
	offsets [][]int64        // by Dedup task, then range
}

// Layout counts the survivors, cuts them into files, and makes tasks of the files that are not yet written.
func Layout(ctx context.Context, env *Env) (Work, error) {
	plan := env.Plan
	files, err := Load[[]sourceFile](ctx, env.Work, filesKey)
	if err != nil {
		return Work{}, err
	}
	var m manifest
	dropped, index, err := tally(ctx, env, *files, &m.Report)
	if err != nil {
		return Work{}, err
	}
	var tasks []compactTask
	var work Work
	for i, output := range plan.Outputs {
		written, err := env.Outputs[i].Written(ctx)
		if err != nil {
			return Work{}, err
		}
		outputs := layOut(plan, *files, func(unit int, rows int64) int64 {
			if output.Removed {
				return int64(dropped[unit])
			}
			return rows - int64(dropped[unit])
		})
		m.Files = append(m.Files, make([]dest.File, len(outputs)))
		for n := range outputs {
			file := &outputs[n]
			file.Key = dest.DataKey(file.folder, output.ID, n)
			if m.Files[i][n] = (dest.File{Key: file.Key, Rows: file.Weight.Rows}); !written[file.Key] {
				work.Rows += file.Weight.Rows
			} else if !output.Removed {
				m.Report.FilesReused++
			}
		}
		outputs = slices.DeleteFunc(outputs, func(file outputFile) bool { return written[file.Key] })
		for _, files := range cutCompactTasks(plan, outputs) {
			tasks = append(tasks, compactTask{i, files, index.windows(plan, files)})
		}
	}
	if err := compareWithPrevious(ctx, env, &m); err != nil {
		return Work{}, err
	}
	if work.Tasks, err = saveBundle(ctx, env.Work, compactTasks, tasks); err != nil {
		return Work{}, err
	}
	return work, Save(ctx, env.Work, manifestKey, &m)
}

// tally gathers both Maps' results into the report, and returns each unit's number of drops.
func tally(ctx context.Context, env *Env, files []sourceFile, report *Report) ([]uint32, *dropIndex, error) {
	plan := env.Plan
	units, err := env.units(ctx)
	if err != nil {
		return nil, nil, err
	}
	*report = Report{RunID: plan.ID, DeleteWhen: plan.Job.DeleteWhen, RowsIn: plan.Rows, FilesIn: plan.Files, BytesIn: plan.Bytes}
	report.FilesEmpty, report.UnmatchedExcludes, report.MissingOrderColumns = plan.FilesEmpty, plan.UnmatchedExcludes, plan.Rules.MissingOrderColumns
	report.FilesArchived = plan.FilesArchived
	dropped, index, removed := make([]uint32, len(units)), &dropIndex{}, int64(0)
	var summary key.RowSummary
	if err := eachResult(ctx, env.Work, plan.PartitionTasks(), partitionResultKey, func(_ int, result *partitionResult) {
		removed += result.Drops.addTo(dropped)
		report.NullKeys += result.NullKeys
		summary.Merge(&result.Summary)
		index.own = append(index.own, extentAt(result.Offsets, plan.DedupTasks))
	}); err != nil {
		return nil, nil, err
	}
	if err := summary.Check(plan.Rules); err != nil {
		return nil, nil, &GuardError{err}
	}
	var repeated repeatedKeys
	var firstViolation *violation
	if err := eachResult(ctx, env.Work, plan.DedupTasks, dedupResultKey, func(_ int, result *dedupResult) {
		removed += result.Drops.addTo(dropped)
		report.Deleted += result.Deleted
		firstViolation = getFirstViolation(firstViolation, result.Violation)
		index.offsets = append(index.offsets, result.Offsets)
		for _, k := range result.Repeated.Keys {
			repeated.add(k, plan.Show)
		}
	}); err != nil {
		return nil, nil, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f sourceFile) bool { return len(f.Groups) == 0 })
	if firstViolation != nil {
		return nil, nil, firstViolation.newError(ctx, env, files)
	}
	report.RowsOut, report.Duplicates = plan.Rows-removed, removed-report.Deleted
	if share := 100 * float64(removed) / float64(plan.Rows); share > float64(plan.MaxRemoved) {
		return nil, nil, &GuardError{fmt.Errorf("%s of the rows (%d of %d) would be removed, which is more than --max-removed %s",
			roundPercentUp(share), removed, plan.Rows, plan.MaxRemoved)}
	}
	report.Repeats, err = repeated.describe(ctx, env, files)
	return dropped, index, err
}

// roundPercentUp keeps two decimals, so that a share above a limit never prints as equal to it.
func roundPercentUp(share float64) job.Percent { return job.Percent(math.Ceil(share*100) / 100) }

// cutCompactTasks puts neighbouring files in one task, since they need the same drop lists.
func cutCompactTasks(plan *Plan, files []outputFile) (tasks [][]outputFile) {
	total := int64(0)
	for _, file := range files {
		total += file.Weight.Bytes
	}
	mostBytes := min(plan.CompactBytes, ceilDiv(total, int64(plan.CompactTasks)))
	mostRows := min(maxMaskRows, plan.MaxReadBytes/(plan.Bytes/(plan.Rows+1)+1))
	for len(files) > 0 {
		n, bytes, sourceRows := 1, files[0].Weight.Bytes, files[0].sourceRows
		for ; n < len(files) && n < maxFilesPerTask && bytes < mostBytes; n++ {
			if bytes, sourceRows = bytes+files[n].Weight.Bytes, sourceRows+files[n].sourceRows; sourceRows > mostRows {
				break
			}
		}
		tasks, files = append(tasks, files[:n]), files[n:]
	}
	return tasks
}

const maxFilesPerTask = 512

// windows returns the rows that some files need of each range, with the places of their drop lists.
func (index *dropIndex) windows(plan *Plan, files []outputFile) []maskWindow {
	byRange := map[int]maskWindow{}
	for _, file := range files {
		for _, group := range file.Groups {
			for _, span := range group.Spans {
				from, to := span.First, span.First+span.Rows()
				for r := sort.Search(len(plan.Ranges), func(r int) bool { return plan.Ranges[r] > from }) - 1; plan.Ranges[r] < to; r++ {
					window, ok := byRange[r]
					if !ok {
						window = maskWindow{Range: r, From: to, Own: index.own[r]}
						for _, offsets := range index.offsets {
							window.Lists = append(window.Lists, extentAt(offsets, r))
						}
					}
					window.From, window.To = min(window.From, max(from, plan.Ranges[r])), max(window.To, min(to, plan.Ranges[r+1]))
					byRange[r] = window
				}
			}
		}
	}
	windows := make([]maskWindow, 0, len(byRange))
	for _, r := range slices.Sorted(maps.Keys(byRange)) {
		windows = append(windows, byRange[r])
	}
	return windows
}
