package catalog

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/lakededup/lakededup/shared/parquet"
)

// UnsignedOverflows collects the unsigned columns that may hold a value with the top bit set. Hive has no unsigned
// types, and Athena reads such a value as negative, even in a wider type. The zero value is ready, and safe for concurrent use.
type UnsignedOverflows struct {
	mutex    sync.Mutex
	byColumn map[*parquet.Column]unsignedOverflow
}

type unsignedOverflow struct{ file, reason string }

// AddFooter inspects the statistics of a file's unsigned columns.
func (o *UnsignedOverflows) AddFooter(file string, footer *parquet.Footer) {
	for _, column := range footer.Schema.Columns {
		if column.Kind != parquet.KindNumber || column.Order != parquet.Unsigned || column.NarrowBits > 0 {
			continue
		}
		for _, group := range footer.RowGroups {
			if reason := describeOverflow(file, column.Width, &group.Chunks[column.Index]); reason != "" {
				o.record(column, unsignedOverflow{file, reason})
				break
			}
		}
	}
}

// record keeps the first file by name, so that the error does not depend on the order in which footers arrive.
func (o *UnsignedOverflows) record(column *parquet.Column, overflow unsignedOverflow) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.byColumn == nil {
		o.byColumn = map[*parquet.Column]unsignedOverflow{}
	}
	if known, ok := o.byColumn[column]; !ok || overflow.file < known.file {
		o.byColumn[column] = overflow
	}
}

// describe returns why Athena would misread a column, or "". It must follow the last AddFooter.
func (o *UnsignedOverflows) describe(column *parquet.Column) string { return o.byColumn[column].reason }

// describeOverflow tests both bounds, so that it does not matter whether the writer compared the values as signed.
func describeOverflow(file string, width int, chunk *parquet.Chunk) string {
	statistics := &chunk.Statistics
	if statistics.Nulls == chunk.NumValues {
		return ""
	}
	bits := 8 * width
	limit := uint64(math.MaxUint64) >> (65 - bits)
	remedy := "write the column as a signed 64-bit integer"
	if bits == 64 {
		remedy = "write the column as decimal(20,0)"
	}
	for _, bound := range [][]byte{statistics.Max, statistics.Min} {
		if len(bound) != width {
			return fmt.Sprintf("it is uint%d in %s, which has no statistics to rule out values above %d, and Athena reads those as negative; write the file with statistics, or %s", bits, file, limit, remedy)
		}
		var padded [8]byte
		copy(padded[:], bound)
		if value := binary.LittleEndian.Uint64(padded[:]); value > limit {
			return fmt.Sprintf("it is uint%d and holds %d in %s, and Athena reads values above %d as negative; %s", bits, value, file, limit, remedy)
		}
	}
	return ""
}
