package export

import (
	"context"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/shred"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

// Report is the outcome of an export. RowsIn is the snapshot's count.
type Report struct {
	stage.Report
	// Extra counts the values in the column _extra, by field.
	Extra shred.Counts `json:"extra,omitempty"`
	// NotInSource names some mapped fields that an index does not keep.
	NotInSource []string `json:"notInSource,omitempty"`
	// Closed names some of the closed indexes that SkipClosed has left out, and ClosedCount counts them all.
	Closed      []string `json:"closed,omitempty"`
	ClosedCount int      `json:"closedCount,omitempty"`
	// Unreleased says why the snapshot was left to expire, if it was.
	Unreleased string `json:"unreleased,omitempty"`
}

const maxNames = 100

// Report completes the run's report.
func (e *Env) Report(ctx context.Context, run *stage.Report) (*Report, error) {
	s, err := stage.Load[settlement](ctx, e.Work, settlementKey)
	if err != nil {
		return nil, err
	}
	results := make([]*conformResult, len(s.stale()))
	if err := parallel.Each(ctx, len(results), store.Requests, func(ctx context.Context, i int) (err error) {
		results[i], err = stage.Load[conformResult](ctx, e.Work, conformResultKey(i))
		return err
	}); err != nil {
		return nil, err
	}
	for _, result := range results {
		s.Extras = s.Extras.Plus(result.Extras)
	}
	left := e.Export.Table.NotInSource
	report := &Report{Report: *run, Extra: s.Extras, NotInSource: left[:min(len(left), maxNames)]}
	closed := e.Export.Closed
	report.Closed, report.ClosedCount = closed[:min(len(closed), maxNames)], len(closed)
	report.FilesIn, report.BytesIn = 0, 0 // they are intermediates
	return report, nil
}
