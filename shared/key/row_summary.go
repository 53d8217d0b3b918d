package key

import (
	"slices"

	"github.com/lakededup/lakededup/shared/parquet"
)

// RowSummary is what the guards on a job's order and deletes need to know of all rows. Merging the summaries of consecutive
// ranges gives the same result however the rows are divided. The zero value is ready.
type RowSummary struct {
	// Columns is parallel to the job's order, or empty before the first row.
	Columns []ColumnSummary
	// HasUpsert says that some row outside the base is not a delete.
	HasUpsert bool
	// Markers is the union of the blocks' markers, by delete rule.
	Markers []uint8
}

// ColumnSummary describes one order column. Rows of base files and of other files are never compared by it, so each has its own formats.
type ColumnSummary struct {
	BaseFormats, ChangeFormats TextFormats
	// TimeRanges is in row order. It is kept only for a time in a job with a base.
	TimeRanges TimeRanges
}

// Add summarizes a block of a file.
func (s *RowSummary) Add(b *Binding, block *Block, fileKey, fileURL string) {
	s.HasUpsert = s.HasUpsert || !b.IsBase && slices.Contains(block.Deletes, 0)
	s.addMarkers(block.markers)
	if s.Columns == nil {
		s.Columns = make([]ColumnSummary, b.rules.JobOrderCount)
	}
	for i := range s.Columns {
		field, column, cells := &b.rules.Order[i], &s.Columns[i], block.OrderColumns[i]
		isUntypedText := field.Nodes[0].Kind == parquet.KindBytes && field.Modifiers.Type == ""
		if isUntypedText && b.IsBase {
			column.BaseFormats.add(cells, block.Rows, field.Use, fileURL)
		} else if isUntypedText {
			column.ChangeFormats.add(cells, block.Rows, field.Use, fileURL)
		}
		if len(b.rules.Base) > 0 && field.Use == Latest && (isUntypedText || field.Nodes[0].Kind == parquet.KindTimestamp || field.Nodes[0].Kind == parquet.KindDate) {
			column.TimeRanges.add(newTimeRange(fileKey, b.IsBase, cells, block.Rows, &field.Nodes[0]))
		}
	}
}

func (s *RowSummary) addMarkers(markers []uint8) {
	for i, union := range markers {
		if i == len(s.Markers) {
			s.Markers = append(s.Markers, 0)
		}
		s.Markers[i] |= union
	}
}

// Merge adds the summary of later rows.
func (s *RowSummary) Merge(later *RowSummary) {
	s.HasUpsert = s.HasUpsert || later.HasUpsert
	s.addMarkers(later.Markers)
	if s.Columns == nil && later.Columns != nil {
		s.Columns = make([]ColumnSummary, len(later.Columns))
	}
	for i := range later.Columns {
		column := &s.Columns[i]
		column.BaseFormats.merge(&later.Columns[i].BaseFormats)
		column.ChangeFormats.merge(&later.Columns[i].ChangeFormats)
		for _, timeRange := range later.Columns[i].TimeRanges {
			column.TimeRanges.add(timeRange)
		}
	}
}

// Check rejects rules that would give a wrong table for the rows that were summarized.
func (s *RowSummary) Check(rules *Rules) error {
	for i, markers := range s.Markers {
		if rule := &rules.Deletes[i]; rule.Cell == nil {
			if err := rule.checkMarkers(markers, s.HasUpsert); err != nil {
				return err
			}
		}
	}
	for i := range s.Columns {
		field, column := &rules.Order[i], &s.Columns[i]
		if err := column.ChangeFormats.check(field); err != nil {
			return err
		}
		if err := column.BaseFormats.check(field); err != nil {
			return err
		}
	}
	return checkReload(rules.Order, s.Columns)
}
