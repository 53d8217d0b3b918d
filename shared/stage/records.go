package stage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/key"
)

// A record stands for a row in the shuffle. Its header is little-endian, and only as long as the plan's
// largest order and range need: five bytes for most jobs, and at most eight.
//
//	                                    9    8       7     6        0
//	+--------------------+--------------+------+--------+----------+
//	| row, in its range  | order's size | lost | delete | key size |  [count u32]  key  order
//	+--------------------+--------------+------+--------+----------+
//
// In a job with deletes, two more bits follow the row. They mark the deletes that Dedup audits: see audit.go.
//
// The count, of the rows that the record has beaten and itself, is there only if keys are to be shown.
//
// Partition writes a frame of records per bucket. In a frame, one key's records are in row order,
// and Dedup takes frames in range order: so of two that tie, the later record is the later row.
//
// A drop list is a frame of rows (u32) that count from the start of their range, in any order.
type header uint64

const (
	deleteBit  = 1 << 7
	lostBit    = 1 << 8
	orderShift = 9
	maxOrder   = 1<<23 - 1
	// maxRowBits leaves room in a header for the audit bits. A task's records are at most 3 GiB, and each takes more than 3 bytes.
	maxRowBits = 30
)

// batchSize is how many records pass through one loop before the next takes them, from the fastest cache.
const batchSize = 256

// headerAt returns a header, with whatever follows it in its top bytes.
func headerAt(records []byte, at int) header { return header(buffer.At(records, at).Word()) }

func (h header) keySize() int { return int(h & (deleteBit - 1)) }

// recordFormat is the layout of one plan's records.
type recordFormat struct {
	headerSize         int
	size               int // of the header and the count
	orderMask, rowMask header
	rowShift           int
	hashMask           uint64
	// These bits are 0 in a job without deletes.
	unmatchedBit, nullOrderBit header
}

// newRecordFormat allows for a range as long as the table, until the plan has its ranges.
func newRecordFormat(plan *Plan) *recordFormat {
	rows := int64(0)
	for i := 1; i < len(plan.Ranges); i++ {
		rows = max(rows, plan.Ranges[i]-plan.Ranges[i-1])
	}
	orderBits, rowBits := bits.Len(uint(min(plan.Rules.LongestOrder(), maxOrder))), min(bits.Len64(uint64(cmp.Or(rows, plan.Rows))), maxRowBits)
	f := &recordFormat{orderMask: 1<<orderBits - 1, rowMask: 1<<rowBits - 1, rowShift: orderShift + orderBits, hashMask: plan.HashMask}
	headerBits := f.rowShift + rowBits
	if len(plan.Rules.Deletes) > 0 {
		f.unmatchedBit, f.nullOrderBit = 1<<headerBits, 2<<headerBits
		headerBits += 2
	}
	f.headerSize = (headerBits + 7) / 8
	if f.size = f.headerSize; plan.Show > 0 {
		f.size += 4
	}
	return f
}

func (f *recordFormat) header(row uint32, keySize, orderSize int) header {
	return header(row)<<(f.rowShift&63) | header(orderSize)<<orderShift | header(keySize)
}

func (f *recordFormat) row(h header) uint32    { return uint32(h >> (f.rowShift & 63) & f.rowMask) }
func (f *recordFormat) orderSize(h header) int { return int(h >> orderShift & f.orderMask) }
func (f *recordFormat) sizeOf(h header) int    { return f.size + h.keySize() + f.orderSize(h) }
func (f *recordFormat) counts() bool           { return f.size > f.headerSize }

func (f *recordFormat) getAuditBits() header { return f.unmatchedBit | f.nullOrderBit }

// getDeleteBits returns the header bits of a delete.
func (f *recordFormat) getDeleteBits(flags key.DeleteFlags) header {
	bits := header(deleteBit)
	if flags&key.HasPartlyNullKey != 0 {
		bits |= f.unmatchedBit
	}
	if flags&key.HasPartlyNullOrder != 0 {
		bits |= f.nullOrderBit
	}
	return bits
}

func (f *recordFormat) getOrder(records []byte, at int) []byte {
	h := headerAt(records, at)
	return records[at+f.size+h.keySize():][:f.orderSize(h)]
}

// count saturates: it only ranks keys for showing.
func (f *recordFormat) count(records []byte, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32(records[at+f.headerSize:]))
}

func (f *recordFormat) setCount(records []byte, at int, count uint64) {
	binary.LittleEndian.PutUint32(records[at+f.headerSize:], uint32(min(count, 1<<32-1)))
}

// sameKey compares two keys, whose sizes are in their headers.
func sameKey(a, b buffer.Cursor, ha, hb header) bool {
	left, differs := ha.keySize(), uint64(ha^hb)&(deleteBit-1)
	for ; left > 8 && differs == 0; a, b, left = a.Plus(8), b.Plus(8), left-8 {
		differs = a.Word() ^ b.Word()
	}
	return differs|(a.Word()^b.Word())<<(-8*left&63) == 0
}

// outranks returns 1 if order a is greater than order b, and else 0. Either is as likely, so that takes no branch.
func (f *recordFormat) outranks(a, b buffer.Cursor, ha, hb header) (greater uint64) {
	// No order starts another, so two that differ do so within the length of each.
	if size := f.orderSize(ha); size < len(buffer.FirstBytes) {
		mask := &buffer.FirstBytes[size]
		_, greater = bits.Sub64(bits.ReverseBytes64(b.Plus(8).Word()&mask[1]), bits.ReverseBytes64(a.Plus(8).Word()&mask[1]), 0)
		_, greater = bits.Sub64(bits.ReverseBytes64(b.Word()&mask[0]), bits.ReverseBytes64(a.Word()&mask[0]), greater)
	} else if bytes.Compare(a.Bytes(size), b.Bytes(f.orderSize(hb))) > 0 {
		greater = 1
	}
	return greater
}

// contest settles two records if they have the same key: it marks the loser, and returns the winner.
func (f *recordFormat) contest(records []byte, earlier, later int) (winner int, isSame bool) {
	a, b := buffer.At(records, earlier), buffer.At(records, later)
	ha, hb := header(a.Word()), header(b.Word())
	if a, b = a.Plus(f.size), b.Plus(f.size); !sameKey(a, b, ha, hb) {
		return 0, false
	}
	earlierWins := f.outranks(a.Plus(ha.keySize()), b.Plus(ha.keySize()), ha, hb)
	swap := (earlier ^ later) & -int(earlierWins)
	winner, loser := later^swap, earlier^swap
	records[loser+1] |= lostBit >> 8
	if f.counts() {
		f.setCount(records, winner, f.count(records, winner)+f.count(records, loser))
	}
	return winner, true
}

// appendDrop adds a record's row to a drop list, which is from package buffer.
func (f *recordFormat) appendDrop(drops []byte, h header) []byte {
	return binary.LittleEndian.AppendUint32(buffer.Grow(drops, 4), f.row(h))
}

// filter moves the records that keep accepts to the front of their frame's payload, and returns their size.
func (f *recordFormat) filter(records []byte, keep func(at int, h header) bool) (end int) {
	for at := 0; at < len(records); {
		h := headerAt(records, at)
		if keep(at, h) {
			end += copy(records[end:], records[at:at+f.sizeOf(h)])
		}
		at += f.sizeOf(h)
	}
	return end
}

// hashKey routes a key, which is never empty. It is small enough to be inlined: a call would cost as much again.
func hashKey(key buffer.Cursor, size int) (hash uint64) {
	for ; size > 8; size -= 8 {
		high, low := bits.Mul64(hash^key.Word(), 0x9E3779B97F4A7C15)
		hash, key = high^low, key.Plus(8)
	}
	return hash ^ key.Word()<<(-8*size&63)
}

// spread finishes a hash, so that each of its bits depends on all of the key's.
func (f *recordFormat) spread(hash uint64) uint64 {
	return buffer.Fold(buffer.Fold(hash, 0xC2B2AE3D27D4EB4F), 0xD6E8FEB86659FD93) & f.hashMask
}

// bucketOf uses the top of a hash, leaving the bottom to the hash tables.
func bucketOf(hash uint64, buckets int) int {
	bucket, _ := bits.Mul64(hash, uint64(buckets))
	return int(bucket)
}
