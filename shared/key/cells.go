// Package key turns a row's key and order into bytes. Keys are equal exactly when their bytes are,
// and the row with the greater order bytes wins, whichever files the rows are from.
//
// A key or an order is its columns' cells, end to end. No cell starts another of its column.
//
//	null            00                  (in an order, NaN too)
//	number n >= 0   80+len  n           big-endian, shortest; scaled to the column's finest scale.
//	number n < 0    7F-len  n           Booleans, dates, times and timestamps are numbers.
//	float           80  8 bytes         as a double, with its bits arranged to sort
//	exact number    see exact_number.go
//	text in a key   1+len  bytes        up to 64 bytes
//	                FF  SHA-256         if longer
//	                FE  16 bytes        if it spells a UUID in lower case: its digits, two to a byte
//	text in order   80  bytes  00 00    with each 00 in the text as 00 FF
//	nested          (ordinal cell?)* 00 see nested.go; for a map, maps.go
//
// In an --earliest column, every cell but null has its bits inverted.
// A key of several cells that is longer than MaxKey becomes FF and its SHA-256.
// A null key becomes a single 00, except that --null-keys collapse keeps its partition values.
package key

import (
	"crypto/sha256"
	"math"
	"slices"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

// MaxKey is the longest that a key of several cells gets. A single cell is at most 127 bytes.
const MaxKey = 96

const (
	nullCell   = 0x00
	uuidCell   = 0xFE
	digestCell = 0xFF
	maxRawText = 64

	digestCellSize = 1 + sha256.Size
)

// Cells is a list of byte strings. Data has buffer.Slack behind it.
type Cells struct {
	Data []byte
	// Ends starts with a 0, which is followed by the end of each cell.
	Ends []uint32
}

// At returns a cell.
func (c *Cells) At(i int) []byte { return c.Data[c.Ends[i]:c.Ends[i+1]] }

func (c *Cells) isNull(i int) bool { return c.Data[c.Ends[i]] == nullCell }

func areAllNull(columns []*Cells, row int) bool {
	for _, cells := range columns {
		if !cells.isNull(row) {
			return false
		}
	}
	return true
}

func isAnyNull(columns []*Cells, row int) bool {
	return slices.ContainsFunc(columns, func(cells *Cells) bool { return cells.isNull(row) })
}

func (c *Cells) reset() {
	c.Data, c.Ends = buffer.Grow(c.Data[:0], 0), append(c.Ends[:0], 0)
}

// end closes the cell that has been appended to Data.
func (c *Cells) end() { c.Ends = append(c.Ends, uint32(len(c.Data))) }

// extend makes room for n cells of size bytes in all, and returns their ends to be filled in.
func (c *Cells) extend(n, size int) []uint32 {
	c.Data, c.Ends = buffer.Grow(c.Data, size), slices.Grow(c.Ends, n)[:len(c.Ends)+n]
	return c.Ends[len(c.Ends)-n:]
}

func (c *Cells) repeat(cell []byte, n int) {
	ends := c.extend(n, n*len(cell))
	for i := range ends {
		c.Data = append(c.Data, cell...)
		ends[i] = uint32(len(c.Data))
	}
}

// pick appends the cells of from at the indexes.
func (c *Cells) pick(from *Cells, indexes []int32) {
	size := 0
	for _, index := range indexes {
		size += int(from.Ends[index+1] - from.Ends[index])
	}
	ends := c.extend(len(indexes), size)
	data, source, end := buffer.At(c.Data, 0), buffer.At(from.Data, 0), len(c.Data)
	for i, index := range indexes {
		start := from.Ends[index]
		size := int(from.Ends[index+1] - start)
		data.Plus(end).Fill(source.Plus(int(start)), size)
		end += size
		ends[i] = uint32(end)
	}
	c.Data = c.Data[:end]
}

// join makes each of n cells from the same row of every column. finish may shorten a cell.
func (c *Cells) join(columns []*Cells, n int, finish func(row int, cell []byte) int) {
	c.reset()
	size := 0
	for _, column := range columns {
		size += len(column.Data)
	}
	ends, end := c.extend(n, size), 0
	for row := range ends {
		start := end
		for _, column := range columns {
			from := int(column.Ends[row])
			size := int(column.Ends[row+1]) - from
			buffer.At(c.Data, end).Fill(buffer.At(column.Data, from), size)
			end += size
		}
		if finish != nil {
			end = start + finish(row, c.Data[start:end])
		}
		ends[row] = uint32(end)
	}
	c.Data = c.Data[:end]
}

// shortenKey replaces a long joined key with its digest, and returns its size.
func shortenKey(key []byte) int {
	if len(key) > MaxKey {
		return len(appendDigest(key[:0], key))
	}
	return len(key)
}

func appendDigest(dst, value []byte) []byte {
	digest := sha256.Sum256(value)
	return append(append(dst, digestCell), digest[:]...)
}

// LongestOrder returns a size that no row's order exceeds.
func (r *Rules) LongestOrder() int {
	size := r.getRankSize()
	for _, field := range r.Order {
		for _, n := range field.Nodes {
			if size += 1 + maxNumberBytes; n.Kind == parquet.KindBytes {
				return math.MaxInt
			}
		}
	}
	return size
}

// IsNull reports whether a key is null in every column.
func IsNull(key []byte) bool { return len(key) == 1 && key[0] == nullCell }
