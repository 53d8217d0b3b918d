package key

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

const (
	maxNumberBytes = 126
	// maxFastShift is the most digits by which a 64-bit value can be scaled within 128 bits.
	maxFastShift = 18
)

var errHugeNumber = errors.New("holds a decimal of more than 300 digits")

func (e *encoder) encodeNumbers(dst *Cells, values *parquet.Values) error {
	isInteger := e.Physical == format.Int32 || e.Physical == format.Int64
	switch {
	case e.Physical == format.Boolean:
		encodeIntegers(dst, values.Data)
		return nil
	case isInteger && e.shift == 0 && e.Order != parquet.Unsigned && e.Width == 8:
		encodeIntegers(dst, unsafecast.Slice[int64](values.Data))
		return nil
	case isInteger && e.shift == 0 && e.Order != parquet.Unsigned:
		encodeIntegers(dst, unsafecast.Slice[int32](values.Data))
		return nil
	}
	factor := uint64(1)
	for range min(e.shift, maxFastShift) {
		factor *= 10
	}
	for i := range values.Len() {
		value := values.At(i)
		dst.Data = buffer.Grow(dst.Data, 1+maxNumberBytes)
		if isInteger && e.shift <= maxFastShift || e.shift == 0 && len(value) <= 16 {
			dst.Data = e.wide(value).times(factor).append(dst.Data)
		} else if err := appendBig(&dst.Data, e.big(value), e.shift); err != nil {
			return err
		}
		dst.end()
	}
	return nil
}

func encodeIntegers[T uint8 | int32 | int64](dst *Cells, values []T) {
	ends := dst.extend(len(values), 9*len(values))
	data, end := buffer.At(dst.Data, 0), len(dst.Data)
	for i, value := range values[:len(ends)] {
		sign := int64(value) >> 63
		// The low bit spares Len64 its case for zero.
		size := (bits.Len64(uint64(int64(value)^sign)<<1|1) + 6) >> 3
		data.Plus(end).SetWord(uint64(0x80+size) ^ uint64(sign))
		data.Plus(end + 1).SetWord(bits.ReverseBytes64(uint64(value) << (-8 * size & 63)))
		end += 1 + size
		ends[i] = uint32(end)
	}
	dst.Data = dst.Data[:end]
}

// int128 is in two's complement.
type int128 struct{ high, low uint64 }

func widen(value int64) int128 { return int128{uint64(value >> 63), uint64(value)} }

func (n int128) times(factor uint64) int128 {
	high, low := bits.Mul64(n.low, factor)
	return int128{high + n.high*factor, low}
}

func (n int128) plus(value int64) int128 {
	low, carry := bits.Add64(n.low, uint64(value), 0)
	return int128{n.high + widen(value).high + carry, low}
}

func (n int128) bytes() (all [16]byte) {
	binary.BigEndian.PutUint64(all[:], n.high)
	binary.BigEndian.PutUint64(all[8:], n.low)
	return all
}

func (n int128) append(dst []byte) []byte {
	sign := uint64(int64(n.high) >> 63)
	size := (bits.Len64(n.low^sign) + 7) / 8
	if n.high != sign {
		size = 8 + (bits.Len64(n.high^sign)+7)/8
	}
	all := n.bytes()
	return append(append(dst, byte(0x80+size)^byte(sign)), all[16-size:]...)
}

// wide returns a value of at most 16 bytes, in the column's own scale.
func (e *encoder) wide(value []byte) int128 {
	switch {
	case e.Physical == format.Int96:
		return int96Nanos(value)
	case e.Physical == format.Int32 && e.Order == parquet.Unsigned:
		return int128{0, uint64(binary.LittleEndian.Uint32(value))}
	case e.Physical == format.Int32:
		return widen(int64(int32(binary.LittleEndian.Uint32(value))))
	case e.Physical == format.Int64 && e.Order == parquet.Unsigned:
		return int128{0, binary.LittleEndian.Uint64(value)}
	case e.Physical == format.Int64:
		return widen(int64(binary.LittleEndian.Uint64(value)))
	}
	var all [16]byte
	if len(value) > 0 && value[0] >= 0x80 {
		all = widen(-1).bytes()
	}
	copy(all[16-len(value):], value)
	return int128{binary.BigEndian.Uint64(all[:]), binary.BigEndian.Uint64(all[8:])}
}

func int96Nanos(value []byte) int128 {
	const microsPerDay = 86_400_000_000
	nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
	if day < 0 && day >= -1<<63/microsPerDay {
		// Spark counts microseconds in 64 bits, so its last years wrap around to these days.
		return widen((day-julianDayOfEpoch)*microsPerDay + nanos/1000).times(1000).plus(nanos % 1000)
	}
	return widen(day - julianDayOfEpoch).times(1000 * microsPerDay).plus(nanos)
}

func (e *encoder) big(value []byte) *big.Int {
	if len(value) <= 16 {
		all := e.wide(value).bytes()
		value = all[:]
	}
	return parquet.BigInt(value)
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// appendBig appends number times ten to the shift. It changes number.
func appendBig(dst *[]byte, number *big.Int, shift int) error {
	if shift > 0 {
		number.Mul(number, powerOfTen(shift))
	}
	isNegative := number.Sign() < 0
	if isNegative {
		number.Not(number)
	}
	magnitude := number.Bytes()
	if len(magnitude) > maxNumberBytes {
		return errHugeNumber
	}
	start := len(*dst)
	if *dst = append(append(*dst, byte(0x80+len(magnitude))), magnitude...); isNegative {
		invert((*dst)[start:])
	}
	return nil
}
