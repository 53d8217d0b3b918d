// Package rewrite writes a Parquet file that holds some of the rows of others. Its unit is the
// column chunk: several source chunks and their masks in, one chunk out, without ever making a row.
package rewrite

import (
	"math/bits"

	"github.com/lakededup/lakededup/shared/parquet"
)

// Piece is the rows [From, To) of a source chunk, of which Keep picks some.
type Piece struct {
	parquet.Input
	Footer   *parquet.Footer
	From, To int64
	Keep     Mask
	// Validate, if set, receives every batch that has a kept row, and can reject it.
	Validate func(batch *parquet.Batch, dictionary *parquet.Values) error
}

// Mask has a bit per row, lowest first, starting at bit First.
type Mask struct {
	Bits  []byte
	First int64
}

// IsSet reports whether the bit of a row is set.
func (m Mask) IsSet(row int64) bool { return m.Bits[(m.First+row)/8]>>((m.First+row)%8)&1 == 1 }

// Count returns how many of the first n rows are set.
func (m Mask) Count(n int64) int64 {
	if n == 0 {
		return 0
	}
	start, end := m.First, m.First+n
	covered := m.Bits[start/8 : (end+7)/8]
	count := -bits.OnesCount8(covered[0]&(1<<(start%8)-1)) - bits.OnesCount8(covered[len(covered)-1]>>((end-1)%8+1))
	for _, b := range covered {
		count += bits.OnesCount8(b)
	}
	return int64(count)
}

// expand returns a byte per row for n rows from row, using dst, which has 16 bytes to spare.
func (m Mask) expand(dst []uint8, row int64, n int) []uint8 {
	start := m.First + row
	parquet.ExpandBits(dst, m.Bits[start/8:(start+int64(n)+7)/8])
	return dst[start%8:][:n]
}
