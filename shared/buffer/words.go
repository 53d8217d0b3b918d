package buffer

import (
	"math/bits"
	"unsafe"
)

// Cursor is a place in a slice that has Slack behind it. Nothing checks its bounds, so it is
// for the loops that see every row, on bytes that this program has laid out itself.
type Cursor struct{ p unsafe.Pointer }

// At returns the place of b[i].
func At(b []byte, i int) Cursor { return Cursor{unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i)} }

// Plus returns the place n bytes on.
func (c Cursor) Plus(n int) Cursor { return Cursor{unsafe.Add(c.p, n)} }

// Word returns the eight bytes here, as a little-endian machine does.
func (c Cursor) Word() uint64 { return *(*uint64)(c.p) }

// SetWord is the reverse of Word.
func (c Cursor) SetWord(word uint64) { *(*uint64)(c.p) = word }

// Bytes returns the n bytes here.
func (c Cursor) Bytes(n int) []byte { return unsafe.Slice((*byte)(c.p), n) }

// Fill copies n bytes to here, and clobbers up to 16 more. It makes no call, and no branch for up to 16 bytes.
func (c Cursor) Fill(from Cursor, n int) {
	*(*[16]byte)(c.p) = *(*[16]byte)(from.p)
	for i := 16; i < n; i += 16 {
		*(*[16]byte)(unsafe.Add(c.p, i)) = *(*[16]byte)(unsafe.Add(from.p, i))
	}
}

// FillText is Fill for a text, whose length no branch predicts. It takes 48 bytes at once, in
// three steps because Go makes a call of any larger one.
func (c Cursor) FillText(from Cursor, n int) {
	for i := 0; i < n; i += 48 {
		to, from := (*[3][16]byte)(unsafe.Add(c.p, i)), (*[3][16]byte)(unsafe.Add(from.p, i))
		to[0] = from[0]
		to[1] = from[1]
		to[2] = from[2]
	}
}

// FirstBytes holds, for each n, the masks that keep the first n bytes of two words.
var FirstBytes = func() (masks [17][2]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xFF << (i % 8 * 8)
		}
	}
	return masks
}()

// Fold is a step of a hash: the two halves of a product, combined.
func Fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
