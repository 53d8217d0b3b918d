package rewrite

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

// Duplicates fall at random, so a branch on each would be mispredicted. These loops instead write
// every element, and advance only past the kept ones. Each keep is 0 or 1.

// filter appends the kept elements of src to dst, which is from package buffer.
func filter[T any](dst []byte, src []T, keep []uint8) []byte {
	size := unsafe.Sizeof(src[0])
	dst = buffer.Grow(dst, len(src)*int(size))
	base, end := unsafe.Pointer(unsafe.SliceData(dst)), uintptr(len(dst))
	keep = keep[:len(src)]
	for i := range src {
		*(*T)(unsafe.Add(base, end)) = src[i]
		end += uintptr(keep[i]) * size
	}
	return dst[:end]
}

// filterValues appends the kept values to dst as PLAIN.
func filterValues(dst []byte, values *parquet.Values, keep []uint8) []byte {
	switch values.Width {
	case 1:
		return filter(dst, values.Data, keep)
	case 4:
		return filter(dst, unsafecast.Slice[[4]byte](values.Data), keep)
	case 8:
		return filter(dst, unsafecast.Slice[[8]byte](values.Data), keep)
	}
	dst = buffer.Grow(dst, len(values.Data))
	if len(values.Data) > longValue*values.Len() {
		return filterRuns(dst, values, keep[:values.Len()])
	}
	to, from, end := buffer.At(dst, 0), buffer.At(values.Data, 0), len(dst)
	if width := values.Width; width > 0 {
		for i, kept := range keep[:values.Len()] {
			to.Plus(end).Fill(from.Plus(i*width), width)
			end += width & -int(kept)
		}
		return dst[:end]
	}
	start := 0
	for i, next := range values.Offsets[1:] {
		size := int(next) - start
		to.Plus(end).FillText(from.Plus(start), size)
		end += size & -int(keep[i])
		start = int(next)
	}
	return dst[:end]
}

// longValue is the mean size from which copying a dropped value costs more than a branch.
const longValue = 128

func filterRuns(dst []byte, values *parquet.Values, keep []uint8) []byte {
	for i := 0; i < len(keep); i++ {
		first := i
		for i < len(keep) && keep[i] == 1 {
			i++
		}
		dst = append(dst, values.Data[values.Start(first):values.Start(i)]...)
	}
	return dst
}

// keepEntries spreads the fate of each row over its entries.
func keepEntries(dst, rows, rep []uint8) []uint8 {
	dst = dst[:len(rep)]
	row := 0
	dst[0] = rows[0]
	for i := 1; i < len(rep); i++ {
		row += int(uint(int(rep[i])-1) >> 63)
		dst[i] = rows[row]
	}
	return dst
}

// keepValues leaves out the fates of the entries that have no value.
func keepValues(dst, entries, def []uint8, maxDef uint8) []uint8 {
	n := 0
	for i, level := range def {
		dst[n] = entries[i]
		n += int(uint(int(level^maxDef)-1) >> 63)
	}
	return dst[:n]
}
