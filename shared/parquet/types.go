package parquet

import (
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/thrift"
)

// Type is how a column stores its values, and what they mean.
type Type struct {
	Physical format.Type
	// Width is the size of a value in bytes: 1 for a Boolean, 0 if it varies.
	Width int
	Kind  Kind
	// NarrowBits is 8 or 16 for an integer that is annotated with that size, and otherwise 0.
	NarrowBits int
	// Scale is how many decimal digits of a number, or of a time in seconds, follow the point.
	Scale int
	Order SortOrder
	// Precision is a decimal's number of digits, and 0 for any other type.
	Precision int
	// IsText says that the bytes are declared to be UTF-8.
	IsText bool
	// NonBytewiseType names a type whose values are not ordered as their bytes are, such as "a geometry". It is empty for all others.
	NonBytewiseType string
	// Collation is Spark's name for a collation under which texts with different bytes may be equal.
	Collation string
	// HasOrderedDictionary says that the dictionary page is the only record of the column's categories and their order.
	HasOrderedDictionary bool
	// Zone is set for timestamps, and Calendar for dates and timestamps.
	Zone     Zone
	Calendar Calendar
}

// Zone says what a timestamp is relative to. The values are the names that errors use.
type Zone string

// The zones. INT96 declares none.
const (
	UnspecifiedZone Zone = ""
	LocalZone       Zone = "a timestamp with no time zone"
	UTCZone         Zone = "a timestamp in UTC"
)

// Calendar says how a writer counted the days before 1582.
type Calendar uint8

// The calendars. The legacy one is Julian before 1582-10-15. With it, timestamps before 1900 also depend on the writer's time zone.
const (
	ProlepticCalendar Calendar = iota
	LegacyCalendarInUTC
	LegacyCalendarInLocalZone
)

// Kind is what values mean. Values of one kind can be compared, however they are stored.
type Kind string

// The kinds, by the names that errors use.
const (
	KindBytes     Kind = "text"
	KindUUID      Kind = "a UUID"
	KindBoolean   Kind = "a Boolean"
	KindNumber    Kind = "an integer or decimal"
	KindFloat     Kind = "a floating-point number"
	KindDate      Kind = "a date"
	KindTime      Kind = "a time of day"
	KindTimestamp Kind = "a timestamp"
	KindDuration  Kind = "a duration"
	KindInterval  Kind = "an interval"
	KindNull      Kind = "always null"
)

// SortOrder is how the format wants a column's statistics compared.
type SortOrder int

// The sort orders. Unordered columns have no minimum or maximum.
const (
	Unordered SortOrder = iota
	Signed              // little-endian
	Unsigned            // little-endian
	Floating
	Bytewise
	BigEndianSigned
)

// Members of the LogicalType union.
const (
	logicalNone      = -1
	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalEnum      = 4
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInterval  = 9
	logicalInteger   = 10
	logicalNull      = 11
	logicalJSON      = 12
	logicalBSON      = 13
	logicalUUID      = 14
	logicalFloat16   = 15
	logicalVariant   = 16
	logicalGeometry  = 17
	logicalGeography = 18
)

func (e *element) parseLogicalType(r *thrift.Reader) {
	for member := range r.Fields() {
		e.logical = int64(member)
		for id := range r.Fields() {
			switch {
			case member == logicalInteger && id == 1:
				e.integerBits = r.Int()
			case member == logicalDecimal && id == 1:
				e.scale = r.Int()
			case member == logicalDecimal && id == 2:
				e.precision = r.Int()
			case member == logicalInteger && id == 2:
				e.unsigned = !r.Bool()
			case member == logicalTimestamp && id == 1:
				e.isLocal = !r.Bool()
			case (member == logicalTime || member == logicalTimestamp) && id == 2:
				for unit := range r.Fields() {
					e.unit = int64(unit) // 1, 2, 3: milli, micro, nano
				}
			}
		}
	}
}

// legacy holds what each converted type says, for files that have no logical type.
var legacy = map[deprecated.ConvertedType]element{
	deprecated.UTF8:            {logical: logicalString},
	deprecated.Enum:            {logical: logicalEnum},
	deprecated.Json:            {logical: logicalJSON},
	deprecated.Bson:            {logical: logicalBSON},
	deprecated.Map:             {logical: logicalMap},
	deprecated.MapKeyValue:     {logical: logicalMap},
	deprecated.List:            {logical: logicalList},
	deprecated.Decimal:         {logical: logicalDecimal},
	deprecated.Date:            {logical: logicalDate},
	deprecated.TimeMillis:      {logical: logicalTime, unit: 1},
	deprecated.TimeMicros:      {logical: logicalTime, unit: 2},
	deprecated.TimestampMillis: {logical: logicalTimestamp, unit: 1},
	deprecated.TimestampMicros: {logical: logicalTimestamp, unit: 2},
	deprecated.Uint8:           {logical: logicalInteger, unsigned: true},
	deprecated.Uint16:          {logical: logicalInteger, unsigned: true},
	deprecated.Uint32:          {logical: logicalInteger, unsigned: true},
	deprecated.Uint64:          {logical: logicalInteger, unsigned: true},
	deprecated.Interval:        {logical: logicalInterval},
}

// annotation returns the logical type, taking it from the converted type if need be.
func (e *element) annotation() int64 {
	// DuckDB marks intervals as the null type too.
	isInterval := e.converted == int64(deprecated.Interval)
	if old, ok := legacy[deprecated.ConvertedType(e.converted)]; ok && (e.logical == logicalNone || isInterval) {
		e.logical, e.unit, e.unsigned = old.logical, old.unit, old.unsigned
	}
	return e.logical
}

var physicalTypes = [...]Type{
	format.Boolean:           {Width: 1, Kind: KindBoolean, Order: Unsigned},
	format.Int32:             {Width: 4, Kind: KindNumber, Order: Signed},
	format.Int64:             {Width: 8, Kind: KindNumber, Order: Signed},
	format.Int96:             {Width: 12, Kind: KindTimestamp, Scale: 9},
	format.Float:             {Width: 4, Kind: KindFloat, Order: Floating},
	format.Double:            {Width: 8, Kind: KindFloat, Order: Floating},
	format.ByteArray:         {Kind: KindBytes, Order: Bytewise},
	format.FixedLenByteArray: {Kind: KindBytes, Order: Bytewise},
}

const maxScale = 200

func (e *element) leafType() (Type, error) {
	if e.physical >= int64(len(physicalTypes)) {
		return Type{}, fmt.Errorf("column %s has the unknown physical type %d", e.name, e.physical)
	}
	t := physicalTypes[e.physical]
	t.Physical = format.Type(e.physical)
	t.NarrowBits = e.getNarrowBits()
	if t.Physical == format.FixedLenByteArray {
		if t.Width = int(e.length); e.length <= 0 || e.length > math.MaxInt32 {
			return Type{}, fmt.Errorf("column %s has the fixed length %d", e.name, e.length)
		}
	}
	isInteger, isBytes := t.Kind == KindNumber, t.Kind == KindBytes
	hasUnit := func() bool { return isInteger && e.unit >= 1 && e.unit <= 3 }
	switch logical := e.annotation(); {
	case logical == logicalNone:
	case logical == logicalBSON:
		t.NonBytewiseType = "a BSON document"
	case logical == logicalString, logical == logicalJSON:
		t.IsText = isBytes
	case logical == logicalEnum:
		t.IsText, t.NonBytewiseType = isBytes, "an enum"
	case logical == logicalInteger && isInteger:
		if e.unsigned {
			t.Order = Unsigned
		}
	case logical == logicalDecimal && (isInteger || isBytes):
		if t.Kind, t.Scale, t.Precision = KindNumber, int(e.scale), int(max(e.precision, 1)); isBytes {
			t.Order = BigEndianSigned
		}
		if e.scale < -maxScale || e.scale > maxScale {
			return Type{}, fmt.Errorf("column %s has the decimal scale %d", e.name, e.scale)
		}
	case logical == logicalDate && isInteger:
		t.Kind = KindDate
	case logical == logicalTime && hasUnit():
		t.Kind, t.Scale = KindTime, 3*int(e.unit)
	case logical == logicalTimestamp && hasUnit():
		t.Kind, t.Scale, t.Zone = KindTimestamp, 3*int(e.unit), UTCZone
		if e.isLocal {
			t.Zone = LocalZone
		}
	case logical == logicalUUID && t.Width == 16:
		t.Kind = KindUUID
	case logical == logicalFloat16 && t.Width == 2:
		t.Kind, t.Order = KindFloat, Floating
	case logical == logicalInterval && isBytes:
		t.Kind, t.Order = KindInterval, Unordered
	case logical == logicalNull:
		t.Kind, t.Order = KindNull, Unordered
	case logical == logicalGeometry, logical == logicalGeography:
		t.Order, t.NonBytewiseType = Unordered, "a geometry"
	default:
		t.Order, t.NonBytewiseType = Unordered, fmt.Sprintf("of the unknown logical type %d", logical)
	}
	return t, nil
}
