package stage

import (
	"context"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
)

// Report is the outcome of a run. RowsIn = RowsOut + Duplicates + Deleted.
type Report struct {
	RunID      string               `json:"runId"`
	RowsIn     int64                `json:"rowsIn"`
	RowsOut    int64                `json:"rowsOut"`
	Duplicates int64                `json:"duplicates"`
	Deleted    int64                `json:"deleted"`
	DeleteWhen job.DeleteConditions `json:"deleteWhen,omitempty"`
	NullKeys   int64                `json:"nullKeys"`
	FilesIn    int                  `json:"filesIn"`
	BytesIn    int64                `json:"bytesIn"`
	FilesOut   int                  `json:"filesOut"`
	BytesOut   int64                `json:"bytesOut"`
	// FilesReused counts the files out that an earlier attempt had written.
	FilesReused int `json:"filesReused"`
	// FilesRemoved counts the data files of earlier runs that were deleted, by --overwrite or by retention.
	FilesRemoved int `json:"filesRemoved"`
	// PartitionsRemoved counts the directories of the replaced table that the new one does not have.
	PartitionsRemoved int `json:"partitionsRemoved"`
	// FilesEmpty counts the source files of zero bytes, which are not among FilesIn.
	FilesEmpty          int                 `json:"filesEmpty,omitempty"`
	UnmatchedExcludes   []string            `json:"unmatchedExcludes,omitempty"`
	MissingOrderColumns []key.MissingColumn `json:"missingOrderColumns,omitempty"`
	Seconds             float64             `json:"seconds"`
	// FilesArchived is that of the Plan. FilesIn does not include them.
	FilesArchived int `json:"filesArchived,omitempty"`
	// Location is where the files are, and Table what shows them.
	Location string   `json:"location,omitempty"`
	Table    string   `json:"table,omitempty"`
	Repeats  []Repeat `json:"mostRepeated,omitempty"`
}

// Repeat is a key that several rows have, and the file of its winner.
type Repeat struct {
	Key   string `json:"key"`
	Count int64  `json:"count"`
	File  string `json:"file"`
}

// Commit makes each output visible, the removed rows first, and returns the report.
func Commit(ctx context.Context, env *Env) (*Report, error) {
	m, err := Load[manifest](ctx, env.Work, manifestKey)
	if err != nil {
		return nil, err
	}
	for i, destination := range env.Outputs {
		m.Report.FilesOut, m.Report.Location = len(m.Files[i]), env.Plan.Outputs[i].Location
		if m.Report.BytesOut, err = destination.Commit(ctx, m.Files[i]); err != nil {
			return nil, err
		}
	}
	return &m.Report, Save(ctx, env.Work, reportKey, &m.Report)
}

// Committed returns the report of a Commit that has ended, or fails with store.ErrNotFound.
func Committed(ctx context.Context, env *Env) (*Report, error) {
	return Load[Report](ctx, env.Work, reportKey)
}

// DiscardShuffle removes the large intermediates, which nothing needs after Commit.
func DiscardShuffle(ctx context.Context, env *Env) error {
	var keys []string
	for task := range env.Plan.PartitionTasks() {
		keys = append(keys, recordsKey(task))
	}
	for task := range env.Plan.DedupTasks {
		keys = append(keys, dropsKey(task))
	}
	return env.Work.Delete(ctx, keys)
}
