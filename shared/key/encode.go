package key

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

// Use is what a column's cells are for.
type Use int

// The uses.
const (
	Identity Use = iota
	Latest
	Earliest
)

// encoder makes cells from one file's values of a column.
type encoder struct {
	parquet.Type
	use Use
	// shift is how many decimal digits finer the column's common scale is than this file's.
	shift int
	// convert is nil if values are encoded as they are stored.
	convert converter
	// converted holds the last cell that convert made.
	converted []byte
}

// encodeConverted appends a cell for each value. A value that convert rejects gets a null cell, and its index is appended to rejected.
func (e *encoder) encodeConverted(dst *Cells, values *parquet.Values, rejected []int32) []int32 {
	for i := range values.Len() {
		cell, err := e.convertValue(values.At(i))
		if err != nil {
			cell, rejected = []byte{nullCell}, append(rejected, int32(i))
		}
		dst.Data = buffer.Append(dst.Data, cell)
		dst.end()
	}
	return rejected
}

// convertValue returns a cell that is valid until the next call.
func (e *encoder) convertValue(value []byte) (_ []byte, err error) {
	if e.converted, err = e.convert(e.converted[:0], value); err == nil && e.use == Earliest {
		invert(e.converted)
	}
	return e.converted, err
}

// encodeText returns the cell of one value of a text column.
func (e *encoder) encodeText(text string) ([]byte, error) {
	if e.convert != nil {
		cell, err := e.convertValue([]byte(text))
		return bytes.Clone(cell), err
	}
	cell := appendText(nil, []byte(text), e.use)
	if e.use == Earliest {
		invert(cell)
	}
	return cell, nil
}

// appendText appends one cell, as encodeKeyText and encodeOrderText do for a batch.
func appendText(dst, text []byte, use Use) []byte {
	var packed [uuidPacked]byte
	switch {
	case use != Identity:
		return appendOrderText(dst, text)
	case len(text) > maxRawText:
		return appendDigest(dst, text)
	case len(text) == uuidText && packUUID(&packed, (*[uuidText]byte)(text)):
		return append(dst, packed[:]...)
	}
	return append(append(dst, byte(1+len(text))), text...)
}

// encode appends a cell for each value of a column that needs no conversion.
func (e *encoder) encode(dst *Cells, values *parquet.Values) (err error) {
	first := len(dst.Ends) - 1
	switch e.Kind {
	case parquet.KindBytes, parquet.KindUUID, parquet.KindInterval:
		if e.use == Identity {
			encodeKeyText(dst, values)
		} else {
			encodeOrderText(dst, values)
		}
	case parquet.KindFloat:
		e.encodeFloats(dst, values)
	default:
		err = e.encodeNumbers(dst, values)
	}
	if e.use == Earliest && err == nil {
		for i := first; i < len(dst.Ends)-1; i++ {
			invert(dst.At(i))
		}
	}
	return err
}

func invert(cell []byte) {
	if cell[0] == nullCell {
		return
	}
	for i := range cell {
		cell[i] = ^cell[i]
	}
}

func encodeKeyText(dst *Cells, values *parquet.Values) {
	ends := dst.extend(values.Len(), len(values.Data)+values.Len())
	data, end := dst.Data[:cap(dst.Data)], len(dst.Data)
	for i := range ends {
		switch value := values.At(i); {
		case len(value) > maxRawText:
			end = len(appendDigest(data[:end], value))
		case len(value) == uuidText && packUUID((*[uuidPacked]byte)(data[end:]), (*[uuidText]byte)(value)):
			end += uuidPacked
		default:
			data[end] = byte(1 + len(value))
			buffer.At(data, end+1).FillText(buffer.At(value, 0), len(value))
			end += 1 + len(value)
		}
		ends[i] = uint32(end)
	}
	dst.Data = data[:end]
}

func encodeOrderText(dst *Cells, values *parquet.Values) {
	for i := range values.Len() {
		value := values.At(i)
		dst.Data = appendOrderText(buffer.Grow(dst.Data, 2*len(value)+3), value)
		dst.end()
	}
}

func appendOrderText(dst, text []byte) []byte {
	dst = append(dst, 0x80)
	for zero := bytes.IndexByte(text, 0); zero >= 0; zero = bytes.IndexByte(text, 0) {
		dst, text = append(append(dst, text[:zero+1]...), 0xFF), text[zero+1:]
	}
	return append(append(dst, text...), 0, 0)
}

func (e *encoder) encodeFloats(dst *Cells, values *parquet.Values) {
	ends := dst.extend(values.Len(), 9*values.Len())
	for i := range ends {
		if value := parquet.Float(values.At(i)); math.IsNaN(value) && e.use != Identity {
			dst.Data = append(dst.Data, nullCell)
		} else {
			dst.Data = appendFloat(dst.Data, value)
		}
		ends[i] = uint32(len(dst.Data))
	}
}

func appendFloat(dst []byte, value float64) []byte {
	bits := math.Float64bits(value)
	if value == 0 {
		bits = 0
	} else if math.IsNaN(value) {
		bits = math.MaxInt64
	}
	return binary.BigEndian.AppendUint64(append(dst, 0x80), bits^(uint64(int64(bits)>>63)|1<<63))
}
