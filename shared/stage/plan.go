package stage

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/publish"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// Plan is what every task of a run needs to know.
type Plan struct {
	Format int
	Job    job.Job
	// MaxRemoved and MaxShrink are the job's, or their defaults: gob cannot tell a pointer to zero from none.
	MaxRemoved, MaxShrink job.Percent
	// JobHash identifies the canonical source and the rules, whatever files the source has.
	JobHash string
	// HasApproximateSourceVersion says that ID is from SetSourceVersion.
	HasApproximateSourceVersion bool
	// ID is a hash of the source's snapshot and the job. Token names the execution.
	ID, Token  string
	CreatedBy  string
	Started    time.Time
	SourceRoot string
	Rules      *key.Rules
	// Outputs are in the order of their commits. A job that only checks has none.
	Outputs []Output
	// Show is how many of the most repeated keys to report.
	Show int

	// FilesEmpty, UnmatchedExcludes and Umask are those of the table.Listing.
	FilesEmpty        int
	UnmatchedExcludes []string
	Umask             uint16

	Files       int
	Rows, Bytes int64
	// FilesArchived counts the files of a Glue source that Athena skips, since they are in Glacier.
	FilesArchived int

	Sizing
	// Ranges holds the first row of each Partition task, and then Rows.
	Ranges                     []int64
	DedupTasks, BucketsPerTask int
	// ScanBytes is the size of the columns that Partition reads.
	ScanBytes  int64
	RecordSize int64 // the room that one gets
}

// Output is a table that a run writes.
type Output struct {
	Location, ID string
	// PreviousLocation holds the table that this one replaces, if there may be one.
	PreviousLocation string
	// Removed says that it takes the rows that the job drops.
	Removed bool
}

// Destination returns where the surviving rows go, or "".
func (p *Plan) Destination() string {
	if len(p.Outputs) == 0 {
		return ""
	}
	return p.Outputs[len(p.Outputs)-1].Location
}

// PartitionTasks returns the number of tasks in the first Map.
func (p *Plan) PartitionTasks() int { return len(p.Ranges) - 1 }

// Request is what NewDraft plans.
type Request struct {
	// Job has been validated. Without a destination, the run only counts.
	Job job.Job
	// SourceID identifies a source that is neither a location nor a Glue table.
	SourceID  string
	Show      int
	Sizing    Sizing
	CreatedBy string
	Catalog   *catalog.Catalog
	// Token is the same for every attempt of one execution, and Started is when that began.
	Token   string
	Started time.Time
	// Resume says that a run with a prefix of its own may go on in the last one.
	Resume bool
	// Work is where intermediates will go, if that is not in the destination.
	Work string
	// Listed, if set, is told the number of files, and returns what to call as each footer is read.
	Listed func(files int64) func(int64)
}

// Draft is a plan that has not been saved. Making one writes nothing.
type Draft struct {
	*Env
	files      []sourceFile
	tasks      []partitionTask
	keyColumns keyColumns
	// definition is of the table to publish, if any.
	definition *catalog.Definition
}

// NewDraft is the Plan stage: it takes the snapshot, checks the job against it, and cuts the work into tasks.
func NewDraft(ctx context.Context, open store.Opener, request Request, resources *Resources) (*Draft, error) {
	env, err := newPlan(ctx, open, &request, resources)
	if err != nil {
		return nil, err
	}
	d, plan := &Draft{Env: env}, env.Plan
	memory := &ledger{source: request.Job.Source, memory: resources.memory}
	snapshot, err := takeSnapshot(ctx, open, &request, memory.addFile)
	if err != nil {
		return nil, err
	}
	plan.SourceRoot, d.Source = snapshot.root, table.NewReader(snapshot.store, resources.footers)
	plan.FilesEmpty, plan.UnmatchedExcludes, plan.Umask = snapshot.listing.EmptyFileCount, snapshot.listing.UnmatchedExcludes, snapshot.listing.Umask
	plan.FilesArchived = snapshot.archivedCount
	if request.Listed != nil {
		d.Advance = request.Listed(int64(len(snapshot.files)))
	}
	if err := d.survey(ctx, snapshot, key.SourceRules{}); err != nil {
		return nil, err
	}
	if err := memory.addRows(plan, d.files); err != nil {
		return nil, err
	}
	d.cutTasks()
	return d, d.placeOutputs(ctx, open, request.Resume)
}

func newPlan(ctx context.Context, open store.Opener, request *Request, resources *Resources) (env *Env, err error) {
	plan := &Plan{
		Format: formatVersion, Job: request.Job, MaxRemoved: 100, MaxShrink: job.DefaultMaxShrink, Token: request.Token, Started: request.Started,
		CreatedBy: request.CreatedBy, Show: request.Show, Sizing: request.Sizing,
	}
	if request.Job.MaxRemoved != nil {
		plan.MaxRemoved = *request.Job.MaxRemoved
	}
	if request.Job.MaxShrink != nil {
		plan.MaxShrink = *request.Job.MaxShrink
	}
	if plan.JobHash, err = hashJob(request); err != nil {
		return nil, err
	}
	env = newEnv(plan, open, request.Catalog, resources)
	env.publishedLocation, err = env.publisher.Check(ctx)
	return env, err
}

// hashJob is stored in run prefixes and published tables, so it must give the same result in every release.
func hashJob(request *Request) (hash string, err error) {
	source := request.SourceID
	if job.IsTable(request.Job.Source) {
		source = strings.ToLower(request.Job.Source)
	} else if source == "" {
		if source, err = store.Canonical(request.Job.Source); err != nil {
			return "", fmt.Errorf("source %s: %w", request.Job.Source, err)
		}
	}
	rules, err := json.Marshal(request.Job.GetRules())
	return hashOf(dest.IDLength, source, string(rules)), err
}

func (e *Env) placeOutputs(ctx context.Context, open store.Opener, resume bool) (err error) {
	plan := e.Plan
	for _, output := range []Output{{Location: plan.Job.Removed, ID: hashOf(dest.IDLength, "removed", plan.ID), Removed: true}, {Location: plan.Job.Destination, ID: plan.ID}} {
		if output.Location == "" {
			continue
		}
		if err := dest.CheckNotNested(ctx, open, output.Location); err != nil {
			return err
		}
		series := publish.Series{Root: output.Location, IsRemoved: output.Removed}
		if output.Location, output.PreviousLocation, err = e.publisher.Place(ctx, series, output.ID, resume); err != nil {
			return err
		}
		switch {
		case plan.Job.Keep == 0 && !plan.Job.Overwrite, plan.Job.Keep > 0 && output.Removed:
			output.PreviousLocation = ""
		case e.publishedLocation != "":
			output.PreviousLocation = e.publishedLocation
		}
		plan.Outputs = append(plan.Outputs, output)
	}
	return e.openOutputs(ctx, open)
}

// survey reads every footer, numbers the rows, and resolves the job's columns.
func (d *Draft) survey(ctx context.Context, snapshot *snapshot, sourceRules key.SourceRules) (err error) {
	plan, objects := d.Plan, snapshot.files
	var census census
	var overflows catalog.UnsignedOverflows
	d.files = make([]sourceFile, len(objects))
	described := make([]key.File, len(objects))
	footerHashes := make([]uint64, len(objects))
	if err := parallel.Each(ctx, len(objects), store.SmallRequests, func(ctx context.Context, i int) error {
		memory := d.Resources.newLease(ctx, nil)
		defer memory.release()
		footer, err := d.Source.Footer(ctx, objects[i], forFooter(memory.fresh(), d.Resources))
		if err != nil {
			return err
		}
		d.files[i], footerHashes[i] = summarize(objects[i], footer, plan.Job.Compression), xxhash.Sum64(footer.Raw)
		described[i] = key.File{Key: objects[i].Key, URL: d.Source.URL(objects[i]), Schema: footer.Schema, HasRows: len(footer.RowGroups) > 0}
		census.add(i, objects[i].Key, footer)
		overflows.AddFooter(described[i].URL, footer)
		d.Advanced(1)
		return nil
	}); err != nil {
		return err
	}
	shape, err := json.Marshal(plan.Job.Shape())
	if err != nil {
		return err
	}
	for i := range d.files {
		file := &d.files[i]
		for g := range file.Groups {
			file.Groups[g].First, plan.Rows = plan.Rows, plan.Rows+file.Groups[g].Rows
		}
		if plan.Bytes += file.Size; plan.Rows > maxRows {
			return parquet.ReadError(described[i].URL, fmt.Errorf("brings the table over the limit of %d rows", maxRows))
		}
	}
	plan.ID, plan.Files = snapshot.runID(formatVersion, string(shape), footerHashes, snapshot.hivePaths), len(d.files)
	if err := snapshot.table.CheckColumnAccess(described); err != nil {
		return err
	}
	source := key.Table{Files: described, HivePaths: snapshot.hivePaths, PartitionTypes: snapshot.table.PartitionTypes(), SourceRules: sourceRules, FindFileWithValue: d.newValueFinder(ctx, &census, described)}
	if plan.Rules, err = key.Resolve(&plan.Job, source); err != nil {
		return err
	}
	if plan.Job.Publish != "" {
		if d.definition, err = catalog.Define(snapshot.table, described, &overflows); err != nil {
			return err
		}
	}
	if d.keyColumns, err = census.keyColumns(plan.Rules); err != nil {
		return err
	}
	plan.ScanBytes = d.keyColumns.bytes
	return d.sizeRecords(ctx)
}

// forFooter counts a footer for all those that are read at once, until it is large enough to be read alone.
func forFooter(reserve parquet.Reserve, r *Resources) parquet.Reserve {
	size, counted := 0, 0
	return func(n int) error {
		before := counted
		size += n
		counted = max(size, min(size*store.SmallRequests/r.Slots, int(r.share/2+1)))
		return reserve(counted - before)
	}
}

const (
	maxRows = 1 << 38
	// Slices between the Maps grow as the square of the tasks.
	preferredTasks = 1024
	// More buckets than this would make Partition write to more places than a cache holds.
	preferredBuckets = 2048
	// smallestSlice is the size below which more tasks would mostly add requests.
	smallestSlice = 256 << 10
	bytesPerSlice = 32
	// maxSpans bounds the footers that a task holds.
	maxSpans = 256
)

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// cutTasks divides the rows into ranges, keeping row groups whole where they fit, and sizes the buckets.
func (d *Draft) cutTasks() {
	plan := d.Plan
	total := plan.Rows * plan.RecordSize
	fewest := min(int64(plan.Tasks), int64(math.Sqrt(float64(total/smallestSlice)))+1)
	taskBytes := min(max(plan.TaskBytes, total/preferredTasks, int64(math.Sqrt(float64(total)*smallestSlice))), plan.MaxTaskBytes)
	sharedBytes := max(min(taskBytes, ceilDiv(total, fewest)), 1)
	plan.DedupTasks = int(max(ceilDiv(total, sharedBytes), 1))
	plan.BucketsPerTask = int(max(min(sharedBytes/plan.BucketBytes, int64(preferredBuckets/plan.DedupTasks)), 1))

	rowsIn := func(bytes int64) int64 {
		return max(min(bytes/plan.RecordSize, plan.MaxReadBytes/(plan.ScanBytes/(plan.Rows+1)+1)), 1)
	}
	// Each part of a row group decodes its dictionaries again, so a task grows rather than split one.
	rowsPerTask, wholeRows, rows := rowsIn(sharedBytes), rowsIn(max(min(4*sharedBytes, plan.MaxTaskBytes, ceilDiv(total, fewest)), plan.WholeBytes)), int64(0)
	// Where it may, a task ends just past its share and not just short of it, which would add a wave of a few more.
	mostRows, footers := max(rowsPerTask, rowsIn(plan.WholeBytes)), int64(0)
	for _, file := range d.files {
		footers += file.footerMemory
		for g, group := range file.Groups {
			step := ceilDiv(group.Rows, ceilDiv(group.Rows, wholeRows))
			for from := int64(0); from < group.Rows; from += step {
				span := file.span(g, from, min(from+step, group.Rows))
				if last := len(d.tasks) - 1; last < 0 || rows >= rowsPerTask || rows+span.Rows() > mostRows || len(d.tasks[last].Spans) == maxSpans ||
					g == 0 && footers > plan.MaxTaskBytes/4 {
					d.tasks, plan.Ranges, rows = append(d.tasks, partitionTask{}), append(plan.Ranges, span.First), 0
					footers = file.footerMemory
				}
				task := &d.tasks[len(d.tasks)-1]
				task.Spans, rows = append(task.Spans, span), rows+span.Rows()
			}
		}
	}
	if len(d.tasks) == 0 { // so that no Map is empty
		d.tasks, plan.Ranges = []partitionTask{{}}, []int64{0}
	}
	plan.Ranges = append(plan.Ranges, plan.Rows)
}

// OutputFiles returns how many files the destination would get if no row were dropped.
func (d *Draft) OutputFiles() int {
	return len(layOut(d.Plan, d.files, func(_ int, rows int64) int64 { return rows }))
}

// Save puts the plan in a work store, and returns the Env for its tasks in this process.
func (d *Draft) Save(ctx context.Context, work store.Store) (*Env, error) {
	// Shuffle and Layout hold where each task's slice for each other task is.
	if ranges, buckets := d.Plan.PartitionTasks(), d.Plan.DedupTasks; int64(ranges)*int64(buckets)*bytesPerSlice > HeapLimit(d.Resources.memory)/2 {
		return nil, fmt.Errorf("the table is too large for %s of memory, in which its %d by %d tasks cannot be tracked: give it more, or fewer --workers", d.Resources.memory, ranges, buckets)
	}
	d.Work = work
	if err := Save(ctx, work, filesKey, d.files); err != nil {
		return nil, err
	}
	if err := Save(ctx, work, unitsKey, unitStarts(d.Plan, d.files)); err != nil {
		return nil, err
	}
	if _, err := saveBundle(ctx, work, partitionTasks, d.tasks); err != nil {
		return nil, err
	}
	if d.definition != nil {
		if err := Save(ctx, work, definitionKey, d.definition); err != nil {
			return nil, err
		}
	}
	return d.Env, Save(ctx, work, planKey, d.Plan)
}
