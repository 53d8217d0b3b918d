package stage

import (
	"context"

	"github.com/lakededup/lakededup/shared/parquet"
)

// dedupTask holds a task's slice of each Partition task's object.
type dedupTask struct {
	Slices  []parquet.Extent
	Records int64
	// NeedsAudit says that the job has an invariant, or that some record has an audit bit.
	NeedsAudit bool
}

// Shuffle tells each Dedup task where its records are, so that it needs one read per range.
// It returns the number of records.
func Shuffle(ctx context.Context, env *Env) (records int64, err error) {
	tasks := make([]dedupTask, env.Plan.DedupTasks)
	needsAudit := env.Plan.Rules.HasInvariant
	if err := eachResult(ctx, env.Work, env.Plan.PartitionTasks(), partitionResultKey, func(_ int, result *partitionResult) {
		needsAudit = needsAudit || result.HasAuditedDeletes
		for i := range tasks {
			tasks[i].Slices = append(tasks[i].Slices, extentAt(result.Offsets, i))
			tasks[i].Records += result.Records[i]
			records += result.Records[i]
		}
	}); err != nil {
		return 0, err
	}
	for i := range tasks {
		tasks[i].NeedsAudit = needsAudit
	}
	_, err = saveBundle(ctx, env.Work, dedupTasks, tasks)
	return records, err
}

func extentAt(offsets []int64, i int) parquet.Extent {
	return parquet.Extent{Offset: offsets[i], Size: offsets[i+1] - offsets[i]}
}
