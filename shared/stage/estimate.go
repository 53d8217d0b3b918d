package stage

import (
	"context"
	"slices"

	"github.com/lakededup/lakededup/shared/cost"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// Requests that do not depend on the table.
const (
	readsPerLoad = 2                // of an object, or of an item of a bundle
	readsPerTask = 2 * readsPerLoad // the plan, and the task's own part of it
)

// Estimate cuts the job into the tasks that functions of some memory would get, and prices their requests
// and bytes. removed is the share of the rows that is expected to go, which only a run can know.
func (d *Draft) Estimate(ctx context.Context, memory job.Size, concurrency int, removed float64) (*cost.Estimate, error) {
	plan := *d.Plan
	plan.Sizing, plan.Ranges = FunctionSizing(memory, concurrency), nil
	cloud := &Draft{Env: &Env{Plan: &plan, Source: d.Source, Resources: d.Resources}, files: d.files, keyColumns: d.keyColumns}
	if err := cloud.sizeRecords(ctx); err != nil {
		return nil, err
	}
	cloud.cutTasks()
	sizes, err := cloud.sampleRecords(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(sizes)
	c := &counter{Draft: cloud, resources: NewResources(CompactMemory(memory), 1).ForFunction(), drops: int64(removed * float64(plan.Rows))}
	if len(sizes) > 0 {
		c.records = int64(sizes[len(sizes)/2] * float64(plan.Rows))
	}
	outputs := layOut(&plan, d.files, func(_ int, rows int64) int64 { return rows - int64(removed*float64(rows)) })
	return cost.Model(append(c.untilLayout(), c.compact(outputs), c.commit(outputs)), plan.Rows, memory, concurrency), nil
}

type counter struct {
	*Draft
	resources      *Resources // of Compact
	records, drops int64
}

// footers counts reading the footers of the files of some spans, which are in order.
func (c *counter) footers(t *cost.Traffic, spans []table.Span) {
	for i, span := range spans {
		if i == 0 || span.File != spans[i-1].File {
			c.fileOf(span).countFooter(t)
		}
	}
}

func (c *counter) fileOf(span table.Span) *sourceFile {
	at, _ := slices.BinarySearchFunc(c.files, span.File.Key, func(f sourceFile, key string) int { return table.ComparePaths(f.Key, key) })
	return &c.files[at]
}

func (f *sourceFile) countFooter(t *cost.Traffic) {
	t.Reads, t.BytesRead = t.Reads+1, t.BytesRead+max(min(f.Size, parquet.FooterGuess), f.footerSize)
	if f.footerSize > parquet.FooterGuess {
		t.Reads++
	}
}

func (c *counter) untilLayout() []cost.Traffic {
	plan := c.Plan
	ranges, buckets, files := int64(plan.PartitionTasks()), int64(plan.DedupTasks), int64(len(c.files))
	planning := cost.Traffic{Stage: "plan", Tasks: 1, Reads: 10, Writes: 24 + files/1000, Waits: 40 + 4*files/1000 + files/store.SmallRequests}
	for i := range c.files {
		c.files[i].countFooter(&planning)
	}
	partition := cost.Traffic{
		Stage: "partition", Tasks: ranges, Reads: ranges*(readsPerTask+readsPerLoad) + c.keyColumns.reads + 1, Writes: 2 * ranges,
		BytesRead: plan.ScanBytes, BytesWritten: c.records + ranges*buckets*int64(plan.BucketsPerTask)*frameHeader,
	}
	partition.Waits = partition.Reads + partition.Writes
	for _, task := range c.tasks {
		c.footers(&partition, task.Spans)
	}
	// A result has a count for each unit, and an offset for each task of the other Map.
	results := buckets * (2*int64(len(unitStarts(plan, c.files))) + 4*ranges)
	dedup := cost.Traffic{
		Stage: "dedup", Tasks: buckets, Reads: buckets*(readsPerTask+readsPerLoad+ranges) + 1, Writes: 2 * buckets,
		BytesRead: partition.BytesWritten, BytesWritten: 4*c.drops + results, Waits: buckets * (8 + ranges/store.Requests),
	}
	return []cost.Traffic{
		planning, partition,
		{Stage: "shuffle", Tasks: 1, Reads: readsPerLoad * (1 + ranges), Writes: 2, Waits: 4 + readsPerLoad*ranges/store.Requests},
		dedup,
		{Stage: "layout", Tasks: 1, Reads: readsPerLoad * (4 + ranges + buckets), Writes: 5, BytesRead: results, Waits: 13 + readsPerLoad*(ranges+buckets)/store.Requests},
	}
}

func (c *counter) compact(outputs []outputFile) cost.Traffic {
	plan, t := c.Plan, cost.Traffic{Stage: "compact", Memory: c.resources.memory, Reads: 1}
	noLists := &dropIndex{own: make([]parquet.Extent, plan.PartitionTasks())}
	for _, files := range cutCompactTasks(plan, outputs) {
		t.Tasks, t.Reads, t.Waits = t.Tasks+1, t.Reads+readsPerTask+2*readsPerLoad+1, t.Waits+12+int64(plan.DedupTasks)/store.Requests
		if windows := noLists.windows(plan, files); c.drops > 0 {
			t.Reads += int64(plan.DedupTasks + len(windows))
			for _, window := range windows {
				t.BytesRead += int64(4 * float64(c.drops) / float64(plan.Rows) * float64(plan.Ranges[window.Range+1]-plan.Ranges[window.Range]))
			}
		}
		var spans []table.Span
		for _, file := range files {
			t.Writes, t.BytesWritten = t.Writes+2+file.Weight.Bytes/c.resources.PartSize, t.BytesWritten+file.Weight.Bytes
			for _, group := range file.Groups {
				// A row group's sources are fetched together: their footers, and then their pages.
				spans, t.Waits = append(spans, group.Spans...), t.Waits+2*ceilDiv(int64(len(group.Spans)), store.Requests)
			}
		}
		c.footers(&t, spans)
		for _, span := range spans {
			file := c.fileOf(span)
			group := &file.Groups[span.RowGroup]
			if span.Rows() == group.Rows {
				t.Reads, t.BytesRead = t.Reads+ceilDiv(group.storedBytes, c.resources.preload), t.BytesRead+group.storedBytes
			} else { // each chunk is read from its start
				t.Reads, t.BytesRead = t.Reads+int64(file.Columns), t.BytesRead+int64(float64(group.storedBytes)*float64(span.To)/float64(group.Rows))
			}
		}
	}
	return t
}

func (c *counter) commit(outputs []outputFile) cost.Traffic {
	files := int64(len(outputs))
	steps := 6 + 2*ceilDiv(files, dest.FilesPerStep)
	// Each file's parts are listed twice; it is completed, and its footer is read.
	return cost.Traffic{
		Stage: "commit", Tasks: 1, Reads: 10 + readsPerLoad*steps + files, Writes: 10 + steps + 3*files + 3*files/1000,
		BytesRead: files * parquet.FooterGuess, Waits: 20 + 3*steps + 12*ceilDiv(files, store.SmallRequests),
	}
}
