package parquet

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/x448/float16"

	"github.com/lakededup/lakededup/shared/buffer"
)

// Values are non-null values in PLAIN encoding, except that a Boolean takes a whole byte.
// Data has buffer.Slack behind it.
type Values struct {
	Data []byte
	// Width is the size of each value. If it is 0, each is a 4-byte length and then its bytes.
	Width int
	// Offsets holds, if Width is 0, where each value's length starts, and then where the last ends.
	Offsets []uint32
}

// Len returns the number of values.
func (v *Values) Len() int {
	if v.Width == 0 {
		return max(len(v.Offsets)-1, 0)
	}
	return len(v.Data) / v.Width
}

// At returns a value's bytes.
func (v *Values) At(i int) []byte {
	if v.Width == 0 {
		return v.Data[v.Offsets[i]+4 : v.Offsets[i+1]]
	}
	return v.Data[i*v.Width : (i+1)*v.Width]
}

// Start returns where a value starts in Data, or for Len where the last ends.
func (v *Values) Start(i int) int {
	if v.Width == 0 {
		return int(v.Offsets[i])
	}
	return i * v.Width
}

// Plain returns a value as PLAIN stores it.
func (v *Values) Plain(i int) []byte {
	if v.Width == 0 {
		return v.Data[v.Offsets[i]:v.Offsets[i+1]]
	}
	return v.At(i)
}

// Gather appends the values at the indexes to dst, which is from package buffer, as PLAIN.
func (v *Values) Gather(dst []byte, indexes []int32) []byte {
	if width := v.Width; width > 0 && width <= 16 {
		dst = buffer.Grow(dst, width*len(indexes))
		to, from := buffer.At(dst, len(dst)), buffer.At(v.Data, 0)
		for i, index := range indexes {
			to.Plus(i*width).Fill(from.Plus(int(index)*width), width)
		}
		return dst[:len(dst)+width*len(indexes)]
	}
	for _, index := range indexes {
		start, size := int(index)*v.Width, v.Width
		if size == 0 {
			start = int(v.Offsets[index])
			size = int(v.Offsets[index+1]) - start
		}
		dst = buffer.Grow(dst, size)
		buffer.At(dst, len(dst)).FillText(buffer.At(v.Data, start), size)
		dst = dst[:len(dst)+size]
	}
	return dst
}

// take makes v the first n values of plain, and returns the rest. v.Offsets must have room.
func (v *Values) take(plain []byte, n int) ([]byte, error) {
	end := n * v.Width
	if v.Width == 0 {
		offsets := v.Offsets[:n]
		for i := range offsets {
			if end+4 > len(plain) {
				return nil, errTooFewValues
			}
			offsets[i] = uint32(end)
			end += 4 + int(binary.LittleEndian.Uint32(plain[end:end+4]))
		}
		v.Offsets = append(offsets, uint32(end))
	}
	if end > len(plain) {
		return nil, errTooFewValues
	}
	v.Data = plain[:end]
	return plain[end:], nil
}

// Float returns a floating-point value of any width.
func Float(value []byte) float64 {
	switch len(value) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return float64(float16.Frombits(binary.LittleEndian.Uint16(value)).Float32())
}

// BigInt returns a decimal's unscaled value from its big-endian two's complement.
func BigInt(value []byte) *big.Int {
	number := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return number
}
