package parquet

import "github.com/parquet-go/parquet-go/deprecated"

var convertedIntegerBits = map[deprecated.ConvertedType]int64{deprecated.Int8: 8, deprecated.Uint8: 8, deprecated.Int16: 16, deprecated.Uint16: 16}

// getNarrowBits returns the value of Type.NarrowBits, from the logical type or else the converted type.
func (e *element) getNarrowBits() int {
	bits := e.integerBits
	if bits == 0 {
		bits = convertedIntegerBits[deprecated.ConvertedType(e.converted)]
	}
	if bits != 8 && bits != 16 {
		return 0
	}
	return int(bits)
}
