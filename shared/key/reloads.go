package key

import (
	"bytes"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakededup/lakededup/shared/dates"
	"github.com/lakededup/lakededup/shared/parquet"
)

// TimeRange holds the least cell of an order column in a file and, for a base file, the greatest.
type TimeRange struct {
	// Key is the file's path below the source.
	Key      string
	IsBase   bool
	Min, Max []byte
}

// TimeRanges reveal the files that are left from before a reload.
type TimeRanges []TimeRange

// newTimeRange has no Min if no cell is a time.
func newTimeRange(fileKey string, isBase bool, cells *Cells, rowCount int, n *Node) TimeRange {
	isTime := func(cell []byte) bool {
		_, isValid := decodeTimestamp(cell, n)
		return isValid
	}
	findRange := func(accepts func(cell []byte) bool) TimeRange {
		r := TimeRange{Key: fileKey, IsBase: isBase}
		for row := range rowCount {
			if cell := cells.At(row); cell[0] != nullCell && accepts(cell) {
				r.extend(cell, cell)
			}
		}
		return r
	}
	// Parsing is slow, so it is applied to each text only if the bounds of those that start like a date do not parse.
	r := findRange(func(cell []byte) bool { return n.Kind != parquet.KindBytes || startsLikeDate(cell[1:]) })
	if r.Min != nil && (!isTime(r.Min) || isBase && !isTime(r.Max)) {
		r = findRange(func(cell []byte) bool { return startsLikeDate(cell[1:]) && isTime(cell) })
	}
	r.Min, r.Max = bytes.Clone(r.Min), bytes.Clone(r.Max)
	return r
}

// startsLikeDate reports whether text starts like 2027-01-04 or 20270104T.
func startsLikeDate(text []byte) bool {
	return len(text) >= len("2027-01-04") && isDigit(text[0]) && (text[4] == '-' && text[7] == '-' || text[8] == 'T')
}

func (r *TimeRange) extend(low, high []byte) {
	if r.Min == nil || bytes.Compare(low, r.Min) < 0 {
		r.Min = low
	}
	if r.IsBase && bytes.Compare(high, r.Max) > 0 {
		r.Max = high
	}
}

func (all *TimeRanges) add(r TimeRange) {
	switch last := len(*all) - 1; {
	case r.Min == nil:
	case last >= 0 && (*all)[last].Key == r.Key:
		(*all)[last].extend(r.Min, r.Max)
	default:
		*all = append(*all, r)
	}
}

// maxChangeAge allows for the changes that are captured while a full load starts.
const maxChangeAge = time.Hour

// checkReload looks at the order column in which the full load starts last. That is the time of arrival,
// if any column is: in a column of the table's own, such as updated_at, a new change may be backdated.
func checkReload(fields []Field, columns []ColumnSummary) error {
	var field *Field
	var ranges TimeRanges
	var loadStart time.Time
	for i := range columns {
		if start, hasStart := columns[i].TimeRanges.findLoadStart(&fields[i].Nodes[0]); hasStart && (field == nil || start.After(loadStart)) {
			field, ranges, loadStart = &fields[i], columns[i].TimeRanges, start
		}
	}
	if field == nil {
		return nil
	}
	if keys := ranges.findLeftoverLoadFiles(&field.Nodes[0]); len(keys) > 0 {
		return fmt.Errorf("by %q, some files of the full load are more than an hour older than its first file, so they are left from an earlier load. "+
			"Delete them, or omit them with --exclude: %s", field.Name, listKeys(keys))
	}
	if keys := ranges.findStaleChangeFiles(&field.Nodes[0], loadStart); len(keys) > 0 {
		return fmt.Errorf("some changes are more than an hour older than every row of the full load, whose first %q is %s, and --base would let them beat it. "+
			"After a reload, delete the earlier change files, or omit them with --exclude: %s", field.Name, loadStart.UTC().Format(time.DateTime), listKeys(keys))
	}
	return nil
}

// isStale reports whether a cell is more than maxChangeAge before start. A date without a time counts as its end.
func isStale(cell []byte, n *Node, start time.Time) bool {
	timestamp, _ := decodeTimestamp(cell, n)
	if n.Kind == parquet.KindDate || n.Kind == parquet.KindBytes && len(cell) == len("2027-01-04")+orderTextFramingBytes {
		timestamp = timestamp.Add(24 * time.Hour)
	}
	return start.Sub(timestamp) > maxChangeAge
}

// findLeftoverLoadFiles relies on DMS numbering each load's files from 1, so that a smaller reload replaces only the first of them.
func (all TimeRanges) findLeftoverLoadFiles(n *Node) (keys []string) {
	startByDirectory := map[string]time.Time{}
	for _, r := range all {
		if start, isTime := decodeTimestamp(r.Min, n); isTime && r.IsBase && strings.HasPrefix(path.Base(r.Key), "LOAD00000001.") {
			startByDirectory[path.Dir(r.Key)] = start
		}
	}
	for _, r := range all {
		start, hasStart := startByDirectory[path.Dir(r.Key)]
		if hasStart && r.IsBase && dmsFullLoad.MatchString(path.Base(r.Key)) && isStale(r.Max, n, start) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

func (all TimeRanges) findLoadStart(n *Node) (loadStart time.Time, hasStart bool) {
	for _, r := range all {
		if start, _ := decodeTimestamp(r.Min, n); r.IsBase && (!hasStart || start.Before(loadStart)) {
			loadStart, hasStart = start, true
		}
	}
	return loadStart, hasStart
}

// findStaleChangeFiles returns the files with a change from before the full load, which --base would let beat that load.
func (all TimeRanges) findStaleChangeFiles(n *Node, loadStart time.Time) (keys []string) {
	for _, r := range all {
		if isStale(r.Min, n, loadStart) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

func listKeys(keys []string) string {
	listed := strings.Join(keys[:min(len(keys), maxListedFiles)], ", ")
	if len(keys) > maxListedFiles {
		listed += fmt.Sprintf(" and %d more, up to %s", len(keys)-maxListedFiles, keys[len(keys)-1])
	}
	return listed
}

// decodeTimestamp reads a --latest cell that holds a date, a timestamp, or text in ISO 8601.
func decodeTimestamp(cell []byte, n *Node) (timestamp time.Time, isTime bool) {
	if n.Kind == parquet.KindBytes {
		return dates.GetISO8601().Parse(cell[1 : len(cell)-2])
	}
	signByte := byte(0)
	if cell[0] < 0x80 {
		signByte = 0xFF
	}
	number := parquet.BigInt(slices.Concat([]byte{signByte}, cell[1:]))
	if n.Kind == parquet.KindDate {
		return time.Unix(number.Int64()*24*60*60, 0), true
	}
	seconds, fraction := number.DivMod(number, powerOfTen(n.Scale), new(big.Int))
	return time.Unix(seconds.Int64(), fraction.Int64()*powerOfTen(nanosecondScale-n.Scale).Int64()), seconds.IsInt64()
}
