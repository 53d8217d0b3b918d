package shred

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/mapping"
)

// getWiderKind returns the kind that a field's column changes to when its mapped kind would truncate a value.
func getWiderKind(mapped mapping.Kind) mapping.Kind {
	switch {
	case mapped.IsInteger():
		return mapping.Double
	case mapped == mapping.Millis:
		return mapping.Micros
	case mapped == mapping.Micros:
		return mapping.Nanos
	}
	return mapped
}

// widenDate changes a column of the mapped kind to the next finer unit, if t has digits in that unit.
func (n *node) widenDate(t time.Time) error {
	needsMicros := n.kind == mapping.Millis && t.Nanosecond()/1000%1000 != 0
	needsNanos := n.kind == mapping.Micros && t.Nanosecond()%1000 != 0
	if !needsMicros && !needsNanos {
		return nil
	}
	n.kind = getWiderKind(n.kind)
	return convertToFinerUnit(n.plain)
}

// convertToFinerUnit multiplies a column's timestamps by 1000. Only microseconds can overflow, since
// appendDate keeps milliseconds within their range.
func convertToFinerUnit(plain []byte) error {
	for ; len(plain) > 0; plain = plain[8:] {
		value := int64(binary.LittleEndian.Uint64(plain))
		if value > math.MaxInt64/1000 || value < math.MinInt64/1000 {
			return fmt.Errorf("no column holds both nanoseconds and the date %s, which some document has: %s",
				time.UnixMicro(value).UTC().Format(time.RFC3339Nano), remedy)
		}
		binary.LittleEndian.PutUint64(plain, uint64(value*1000))
	}
	return nil
}

// widenInteger changes an integer column to double, unless that is done. It sets n.integers if that rounds a value.
func (n *node) widenInteger() {
	if n.kind == mapping.Double {
		return
	}
	integers := n.plain
	n.kind, n.plain = mapping.Double, nil
	for rest := integers; len(rest) > 0; {
		var value integer
		value, rest = cutInteger(n.field.Kind, rest)
		n.append64(value.toDoubleBits())
		if !value.fitsDouble() {
			n.integers = integers
		}
	}
	if n.integers == nil {
		buffer.Put(integers)
	}
}

// integer is a value of any integer kind.
type integer struct {
	magnitude  uint64
	isNegative bool
}

// cutInteger decodes the first value of plain, which is a column of that kind.
func cutInteger(kind mapping.Kind, plain []byte) (_ integer, rest []byte) {
	var twosComplement uint64
	var isNegative bool
	switch kind {
	case mapping.Int:
		twosComplement, isNegative, rest = uint64(int32(binary.LittleEndian.Uint32(plain))), int8(plain[3]) < 0, plain[4:]
	case mapping.Long:
		twosComplement, isNegative, rest = binary.LittleEndian.Uint64(plain), int8(plain[7]) < 0, plain[8:]
	default:
		twosComplement, isNegative, rest = binary.BigEndian.Uint64(plain[1:]), int8(plain[0]) < 0, plain[decimalWidth:]
	}
	if isNegative {
		return integer{-twosComplement, true}, rest
	}
	return integer{twosComplement, false}, rest
}

func (i integer) fitsDouble() bool {
	const significandBits = 53
	return bits.Len64(i.magnitude)-bits.TrailingZeros64(i.magnitude) <= significandBits
}

func (i integer) toDoubleBits() uint64 {
	if i.isNegative {
		return math.Float64bits(-float64(i.magnitude))
	}
	return math.Float64bits(float64(i.magnitude))
}
