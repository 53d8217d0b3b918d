package stage

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/table"
)

// census adds up each schema's columns while the footers pass, since only afterwards is it known which are keys.
type census struct {
	mutex    sync.Mutex
	bySchema map[*parquet.Schema]*schemaTotals
}

type schemaTotals struct {
	file    string // any with the schema
	groups  int64
	columns []columnTotals
}

type columnTotals struct {
	bytes int64
	// widest is the row group with the most bytes for each row, which is width.
	widest groupPlace
	width  int64
	// valueFileNumber is 1 plus the index of the first file whose statistics count a value, or 0.
	// lacksNullCounts says that others may have values too.
	valueFileNumber int32
	lacksNullCounts bool
}

// groupPlace is a row group by the number of its file and its own.
type groupPlace struct{ file, group int }

func (c *census) add(file int, name string, footer *parquet.Footer) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.bySchema == nil {
		c.bySchema = map[*parquet.Schema]*schemaTotals{}
	}
	for g, group := range footer.RowGroups {
		totals := c.bySchema[footer.Schema]
		if totals == nil {
			totals = &schemaTotals{file: name, columns: make([]columnTotals, len(group.Chunks))}
			c.bySchema[footer.Schema] = totals
		}
		totals.groups++
		for i := range group.Chunks {
			column, chunk := &totals.columns[i], &group.Chunks[i]
			// The headers of a tiny group must not pass for wide values.
			const tiny = 1000
			if width := 1 + chunk.UncompressedSize/(group.Rows+tiny); width > column.width || width == column.width && file < column.widest.file {
				column.widest, column.width = groupPlace{file, g}, width
			}
			column.bytes += chunk.Size
			if nullCount := chunk.Statistics.Nulls; nullCount < 0 {
				column.lacksNullCounts = true
			} else if nullCount < chunk.NumValues && (column.valueFileNumber == 0 || int32(file) < column.valueFileNumber) {
				column.valueFileNumber = int32(file) + 1
			}
		}
	}
}

// keyColumns is what the census says of the columns that Partition reads.
type keyColumns struct {
	bytes int64
	// reads is about how many requests that takes.
	reads  int64
	widest []groupPlace
	// orderWidth is the bytes for each row of the order's columns, where each is widest.
	orderWidth int64
}

func (c *census) keyColumns(rules *key.Rules) (k keyColumns, err error) {
	widest := map[groupPlace]bool{}
	for schema, totals := range c.bySchema {
		binding, err := (&key.Binder{Rules: rules}).Bind(totals.file, schema)
		if err != nil {
			return k, err
		}
		width := int64(0)
		for _, column := range binding.OrderColumns() {
			width += totals.columns[column].width
		}
		k.orderWidth = max(k.orderWidth, width)
		isSmall := func(column int) bool { return totals.columns[column].bytes/totals.groups <= table.SmallChunk }
		for i, column := range binding.Columns {
			k.bytes, widest[totals.columns[column].widest] = k.bytes+totals.columns[column].bytes, true
			if joins := i > 0 && binding.Columns[i-1] == column-1 && isSmall(column) && isSmall(column-1); !joins {
				k.reads += totals.groups
			}
		}
	}
	k.widest = slices.SortedFunc(maps.Keys(widest), func(a, b groupPlace) int { return cmp.Or(a.file-b.file, a.group-b.group) })
	return k, nil
}
