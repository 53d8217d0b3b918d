package shred

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/jsonscan"
	"github.com/lakededup/lakededup/shared/mapping"
)

// fit is how well a column holds a value.
type fit int

const (
	exact fit = iota
	// rounded means that the column has the value as the index reads it, which drops something.
	rounded
	misfit
	null
)

func exactIf(isExact bool) fit {
	if isExact {
		return exact
	}
	return rounded
}

func (n *node) appendText(text []byte) {
	n.plain = append(binary.LittleEndian.AppendUint32(buffer.Grow(n.plain, 4+len(text)), uint32(len(text))), text...)
}

func (n *node) addText(owner uint32, text []byte) {
	n.appendText(text)
	n.add(owner, single)
}

func (n *node) append64(value uint64) {
	n.plain = binary.LittleEndian.AppendUint64(buffer.Grow(n.plain, 8), value)
}

// scalar reads a string, number or Boolean as the mapping does: by its text, however it is quoted.
func (b *Batch) scalar(n *node, isQuoted bool) fit {
	var text []byte
	escaped, isExact := false, true
	if !isQuoted {
		text = b.scanner.Word()
	} else if text, escaped = b.scanner.String(); escaped {
		b.text, isExact = jsonscan.AppendText(b.text[:0], text)
		text = b.text
	}
	switch {
	case n.kind == mapping.Text:
		n.appendText(text)
		return exactIf(isExact)
	case n.kind == mapping.Boolean:
		return n.appendBoolean(text)
	case n.kind.IsDate():
		return b.appendDate(n, text)
	case isQuoted:
		text = bytes.TrimSpace(text)
	}
	var value number
	switch {
	case !value.parse(text):
		return misfit
	case n.field.Kind != mapping.Double:
		return n.appendInteger(&value, text)
	}
	float, result := value.float(text)
	if result != misfit {
		n.append64(math.Float64bits(float))
	}
	return result
}

func (n *node) appendBoolean(text []byte) fit {
	value := byte(0)
	if string(text) == "true" {
		value = 1
	} else if string(text) != "false" && len(text) > 0 {
		return misfit
	}
	n.plain = append(buffer.Grow(n.plain, 1), value)
	return exactIf(len(text) > 0)
}

func (b *Batch) appendDate(n *node, text []byte) fit {
	t, ok := n.format.Parse(text)
	if ok && n.kind == n.field.Kind && b.unfit == nil {
		if err := n.widenDate(t); err != nil {
			b.unfit = fmt.Errorf("%s: %w", n.field.Decides, err)
		}
	}
	unit, perSecond := int64(time.Millisecond), int64(1e3)
	switch n.kind {
	case mapping.Nanos:
		unit, perSecond = 1, 1e9
	case mapping.Micros:
		unit, perSecond = 1e3, 1e6
	}
	// Readers count in microseconds, and one date beyond that would fail their whole query.
	if limit := math.MaxInt64 / max(perSecond, 1e6); !ok || t.Unix() >= limit || t.Unix() <= -limit {
		return misfit
	}
	n.append64(uint64(t.Unix()*perSecond + int64(t.Nanosecond())/unit))
	return exactIf(int64(t.Nanosecond())%unit == 0)
}

// appendInteger appends a value of a field that is mapped as an integer. A fraction widens the column to double.
// The mapped type's range applies even then, so that the result does not depend on the order of the documents.
func (n *node) appendInteger(value *number, text []byte) fit {
	magnitude, result := value.integer()
	bits, sign := magnitude, uint64(0)
	if value.isNegative && magnitude > 0 {
		bits, sign = -magnitude, 1
	}
	switch mapped := n.field.Kind; {
	case result == misfit, mapped == mapping.Int && magnitude-sign > math.MaxInt32, mapped == mapping.Long && magnitude-sign > math.MaxInt64:
		return misfit
	case result == rounded:
		const maxWholePart = 1e14 // from there on, a double's 15 safe digits leave none for the fraction
		n.widenInteger()
		float, floatResult := value.float(text)
		n.append64(math.Float64bits(float))
		return exactIf(floatResult == exact && magnitude < maxWholePart)
	case n.kind == mapping.Double:
		whole := integer{magnitude, sign == 1}
		n.append64(whole.toDoubleBits())
		return exactIf(whole.fitsDouble())
	case n.kind == mapping.Int:
		n.plain = binary.LittleEndian.AppendUint32(buffer.Grow(n.plain, 4), uint32(bits))
	case n.kind == mapping.Long:
		n.append64(bits)
	default:
		n.plain = binary.BigEndian.AppendUint64(append(buffer.Grow(n.plain, decimalWidth), byte(-sign)), bits)
	}
	return result
}
