// Package parquet reads Parquet files as footers, pages and batches of levels and values.
// It never assembles rows, and trusts no size or count that it reads.
package parquet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/thrift"
)

// MaxDepth is the deepest nesting accepted. It keeps every level within a byte.
const MaxDepth = 100

// Schema is a file's tree of fields.
type Schema struct {
	// Raw is the footer's own encoding, so that types unknown to this code survive a rewrite.
	Raw     []byte
	Root    *Field
	Columns []*Column
	// HasAdjustableIndexes says that WidenDictionaryIndexes may have an effect.
	HasAdjustableIndexes bool

	lastMeaning atomic.Pointer[cachedResult[[sha256.Size]byte]]
}

// HasOrderedDictionary reports whether any column is an ordered categorical.
func (s *Schema) HasOrderedDictionary() bool {
	return slices.ContainsFunc(s.Columns, func(c *Column) bool { return c.HasOrderedDictionary })
}

// Field is a node of the schema.
type Field struct {
	Name     string
	Repeated bool
	// IsList and IsMap are the annotations of a group that wraps a repeated field.
	IsList, IsMap bool
	// IsVariant says that the field is, or is part of, a VARIANT, which can encode one value in several ways.
	IsVariant bool
	// Def is the definition level from which the field is present; Rep its repetition level.
	Def, Rep uint8
	Children []*Field
	// Column is set on leaves.
	Column *Column
}

// Items returns the repeated field of a list or map, or nil for any other field. isWrapper says that
// each item is that field's only child: the format's standard three levels, and not the older two.
func (f *Field) Items() (repeated *Field, isWrapper bool) {
	if !f.IsList && !f.IsMap || len(f.Children) != 1 || !f.Children[0].Repeated {
		return nil, false
	}
	repeated = f.Children[0]
	return repeated, f.IsList && len(repeated.Children) == 1 && !repeated.Children[0].Repeated &&
		repeated.Name != "array" && repeated.Name != f.Name+"_tuple"
}

// Column is a leaf of the schema.
type Column struct {
	Index int
	Path  []string
	Type
	MaxDef, MaxRep uint8
}

// Name returns the column's dotted path.
func (c *Column) Name() string { return strings.Join(c.Path, ".") }

// element is a SchemaElement. Absent numbers are -1.
type element struct {
	name                                       string
	integerBits                                int64
	physical, length, repetition, children     int64
	converted, scale, precision, logical, unit int64
	unsigned, isLocal                          bool
}

// ParseSchema decodes the footer's list of schema elements.
func ParseSchema(raw []byte) (*Schema, error) { return parseSchema(raw, Unlimited) }

func parseSchema(raw []byte, reserve Reserve) (*Schema, error) {
	var elements []element
	r := thrift.NewListReader(raw)
	for range r.Items() {
		parsed := parseElement(r)
		if parsed.physical < 0 && parsed.children < 0 && r.Err() == nil {
			return nil, fmt.Errorf("schema: field %q has neither a type nor children", parsed.name)
		}
		if err := reserve(grownSize[element]() + grownSize[Column]()); err != nil {
			return nil, err
		}
		elements = append(elements, parsed)
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("schema %w", r.Err())
	}
	if len(elements) == 0 {
		return nil, errors.New("has no schema")
	}
	schema := &Schema{Raw: raw, Root: &Field{}}
	rest, err := schema.addChildren(schema.Root, nil, elements[0].children, elements[1:], reserve)
	if err == nil && len(rest) > 0 {
		err = errors.New("schema has fields outside its root")
	}
	return schema, err
}

func parseElement(r *thrift.Reader) element {
	e := element{physical: -1, children: -1, converted: -1, logical: -1}
	for id := range r.Fields() {
		switch id {
		case 1:
			e.physical = r.Int()
		case 2:
			e.length = r.Int()
		case 3:
			e.repetition = r.Int()
		case 4:
			e.name = string(r.Bytes())
		case 5:
			e.children = r.Int()
		case 6:
			e.converted = r.Int()
		case 7:
			e.scale = r.Int()
		case 8:
			e.precision = r.Int()
		case 10:
			e.parseLogicalType(r)
		}
	}
	return e
}

func (s *Schema) addChildren(parent *Field, path []string, count int64, rest []element, reserve Reserve) ([]element, error) {
	if len(path) >= MaxDepth {
		return nil, fmt.Errorf("column %s: nesting is deeper than the limit of %d", path[0], MaxDepth)
	}
	for ; count > 0; count-- {
		if len(rest) == 0 {
			return nil, errors.New("schema ends too early")
		}
		e := rest[0]
		field := &Field{Name: e.name, Def: parent.Def, Rep: parent.Rep, IsVariant: parent.IsVariant || e.logical == logicalVariant}
		switch format.FieldRepetitionType(e.repetition) {
		case format.Required:
		case format.Optional:
			field.Def++
		case format.Repeated:
			field.Repeated, field.Def, field.Rep = true, field.Def+1, field.Rep+1
		default:
			return nil, fmt.Errorf("schema: field %q has an unknown repetition", e.name)
		}
		parent.Children = append(parent.Children, field)
		fieldPath := append(path[:len(path):len(path)], e.name)
		// Every field repeats the names above it, here and wherever its path is spelt out.
		size := 0
		for _, name := range fieldPath {
			size += grownSize[string]() + len(name)
		}
		err := reserve(size)
		if err != nil {
			return nil, err
		}
		if rest = rest[1:]; e.children > 0 || e.physical < 0 {
			field.IsList, field.IsMap = e.annotation() == logicalList, e.annotation() == logicalMap
			rest, err = s.addChildren(field, fieldPath, e.children, rest, reserve)
		} else {
			field.Column = &Column{Index: len(s.Columns), Path: fieldPath, MaxDef: field.Def, MaxRep: field.Rep}
			field.Column.Type, err = e.leafType()
			s.Columns = append(s.Columns, field.Column)
		}
		if err != nil {
			return nil, err
		}
	}
	return rest, nil
}
