package shred

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/mapping"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/thrift"
)

// Hive has no unsigned type, so unsigned_long is DECIMAL(20, 0).
const decimalDigits, decimalWidth = 20, 9

// Schema returns the schema of a table.
func Schema(table *mapping.Table, lists Lists) (*parquet.Schema, error) {
	return newTree(table, lists).schema()
}

// schemaElement is a leaf if it has no children.
type schemaElement struct {
	name       string
	kind       mapping.Kind
	repetition format.FieldRepetitionType
	children   int
	isList     bool
}

func (t *tree) schema() (*parquet.Schema, error) {
	elements := []schemaElement{{name: "schema", children: len(t.root.children)}}
	for _, child := range t.root.children {
		elements = child.appendElements(elements)
	}
	var w thrift.Writer
	w.Structs(thrift.Item, len(elements), func(i int) { elements[i].encode(&w) })
	return parquet.ParseSchema(w.Data)
}

func (n *node) appendElements(elements []schemaElement) []schemaElement {
	name := n.field.Column
	if n.isList {
		elements = append(elements,
			schemaElement{name: name, repetition: format.Optional, children: 1, isList: true},
			schemaElement{name: "list", repetition: format.Repeated, children: 1})
		name = "element"
	}
	elements = append(elements, schemaElement{name: name, kind: n.kind, repetition: format.Optional, children: len(n.children)})
	for _, child := range n.children {
		elements = child.appendElements(elements)
	}
	return elements
}

var physicalTypes = map[mapping.Kind]format.Type{
	mapping.Int: format.Int32, mapping.Long: format.Int64, mapping.Unsigned: format.FixedLenByteArray,
	mapping.Double: format.Double, mapping.Millis: format.Int64, mapping.Micros: format.Int64, mapping.Nanos: format.Int64,
	mapping.Boolean: format.Boolean, mapping.Text: format.ByteArray, mapping.JSON: format.ByteArray,
}

func (e *schemaElement) encode(w *thrift.Writer) {
	number := func(id int, value int64) { w.Int(id, thrift.I32, value) }
	if e.children == 0 {
		number(1, int64(physicalTypes[e.kind]))
	}
	if e.kind == mapping.Unsigned {
		number(2, decimalWidth)
	}
	number(3, int64(e.repetition))
	if w.Bytes(4, []byte(e.name)); e.children > 0 {
		number(5, int64(e.children))
	}
	// Members of the LogicalType and TimeUnit unions.
	const text, list, decimal, timestamp, millis, micros, nanos = 1, 3, 5, 8, 1, 2, 3
	empty := func() {}
	logical := func(member int, fields func()) { w.Struct(10, func() { w.Struct(member, fields) }) }
	instant := func(unit int) {
		logical(timestamp, func() {
			w.Bool(1, true) // in UTC
			w.Struct(2, func() { w.Struct(unit, empty) })
		})
	}
	switch {
	case e.isList:
		number(6, int64(deprecated.List))
		logical(list, empty)
	case e.kind == mapping.Text, e.kind == mapping.JSON:
		number(6, int64(deprecated.UTF8))
		logical(text, empty)
	case e.kind == mapping.Unsigned:
		number(6, int64(deprecated.Decimal))
		number(7, 0)
		number(8, decimalDigits)
		logical(decimal, func() {
			number(1, 0)
			number(2, decimalDigits)
		})
	case e.kind == mapping.Millis:
		number(6, int64(deprecated.TimestampMillis))
		instant(millis)
	case e.kind == mapping.Micros:
		number(6, int64(deprecated.TimestampMicros))
		instant(micros)
	case e.kind == mapping.Nanos:
		instant(nanos)
	}
}
