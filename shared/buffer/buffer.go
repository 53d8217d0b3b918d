// Package buffer recycles byte slices, so that hot loops neither allocate nor zero memory.
package buffer

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Slack is the spare capacity behind every slice from this package. It lets a loop move
// whole words past the last byte instead of branching on the length.
const Slack = 64

const smallest = 1 << 10

// Capacities come in four steps per power of two, so at most a fifth of one is unused.
var pools [4 * 64]sync.Pool

func classOf(size int) (class, capacity int) {
	size = max(size, smallest)
	shift := bits.Len(uint(size-1)) - 3
	steps := (size-1)>>shift + 1
	return 4*shift + steps - 5, steps << shift
}

// Get returns n bytes of arbitrary content.
func Get(n int) []byte {
	class, capacity := classOf(n + Slack)
	if first, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:n]
	}
	return make([]byte, n, capacity)
}

// Put gives up b, which the caller must own from its first byte to its capacity.
func Put(b []byte) {
	if class, capacity := classOf(cap(b)); capacity == cap(b) {
		pools[class].Put(unsafe.SliceData(b))
	}
}

// Grow returns b with room for n more bytes. If it has to move b, it gives up the old slice.
func Grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n+Slack {
		return b
	}
	return move(b, n)
}

func move(b []byte, n int) []byte {
	grown := Get(max(len(b)+n, len(b)*3/2))[:len(b)]
	copy(grown, b)
	Put(b)
	return grown
}

// Resize returns n bytes of arbitrary content, in b if they fit.
func Resize(b []byte, n int) []byte { return Grow(b[:0], n)[:n] }

// Append is append for a slice from this package.
func Append(b, more []byte) []byte { return append(Grow(b, len(more)), more...) }
