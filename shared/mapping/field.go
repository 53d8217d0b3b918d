// Package mapping turns the mappings of some search indexes into the fields of one table.
package mapping

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Kind is what a column holds.
type Kind int

// The kinds. Among numbers, and among dates, a later kind takes an earlier one's values.
const (
	Object Kind = iota
	Int
	Long
	Unsigned
	Double
	Millis
	// Micros is for a date that decides which rows survive, and then becomes Nanos if a document needs that.
	// Millis also becomes Micros if a document needs that.
	Micros
	Nanos
	Boolean
	Text
	// JSON is for types whose values have several shapes, such as geo_point, and for unknown ones.
	JSON
)

var kinds = func() map[string]Kind {
	byType := map[string]Kind{"": Object}
	for kind, types := range map[Kind]string{
		Object: "object nested passthrough", Int: "byte short integer", Long: "long", Unsigned: "unsigned_long",
		Double: "double float half_float scaled_float rank_feature knn_vector dense_vector",
		Millis: "date", Nanos: "date_nanos", Boolean: "boolean",
		Text: "text keyword constant_keyword counted_keyword wildcard match_only_text search_as_you_type semantic_text " +
			"annotated_text pattern_text icu_collation_keyword token_count murmur3 version ip binary",
	} {
		for name := range strings.FieldsSeq(types) {
			byType[name] = kind
		}
	}
	return byType
}()

// IsDate reports whether the kind is a timestamp.
func (k Kind) IsDate() bool { return k >= Millis && k <= Nanos }

// IsInteger reports whether the kind is a whole number.
func (k Kind) IsInteger() bool { return k >= Int && k <= Unsigned }

func (k Kind) isNumber() bool { return k >= Int && k <= Double }

// join returns the kind for a field that two indexes map differently.
func (k Kind) join(other Kind) Kind {
	if k == other || k.isNumber() && other.isNumber() || k.IsDate() && other.IsDate() {
		return max(k, other)
	}
	return max(k, other, Text)
}

// The columns that every table has.
const (
	IDColumn    = "_id"
	IndexColumn = "_index"
	ExtraColumn = "_extra"
)

// RoutingColumn follows ExtraColumn if Table.HasRoutingColumn is set, or if any document has a routing value.
const RoutingColumn = "_routing"

// Field is a column, or a struct of them.
type Field struct {
	// Name is the field's in a document, and Column its name in the table.
	Name, Column string
	Kind         Kind
	// IsNested says that the mapping expects an array.
	IsNested bool
	// Decides names the flag and column, such as "--key id", by which the field decides which rows survive.
	Decides string
	// Format is a date's, except in the indexes that OtherFormats names.
	Format       DateFormat
	OtherFormats map[string]DateFormat
	// ConstantByIndex holds a constant_keyword's value, which documents may omit.
	ConstantByIndex map[string]string
	// IsSemanticText means that a value may be an object, with the original under "text".
	IsSemanticText bool
	Children       []*Field
}

// DateFormat is how an index reads a date field.
type DateFormat struct{ Pattern, Locale string }

// nameColumns gives the fields names that Athena takes and can tell apart. A field whose name is
// taken gets no column.
func (f *Field) nameColumns(isTop bool) {
	for _, child := range f.Children {
		child.nameColumns(false)
		child.Column = strings.Map(func(r rune) rune {
			// A struct's type is stored as text, in which Hive allows less than in a column's name.
			if r <= 0xFFFF && (unicode.IsLetter(r) || unicode.IsDigit(r)) || isTop && (r == '@' || r == '-') {
				return r
			}
			return '_'
		}, cmp.Or(child.Name, "_"))
	}
	taken := map[string]bool{IDColumn: isTop, IndexColumn: isTop, ExtraColumn: isTop, RoutingColumn: isTop}
	rank := func(f *Field) int {
		return slices.Index([]bool{f.Name == strings.ToLower(f.Column), f.Name == f.Column, true}, true)
	}
	for _, child := range slices.SortedStableFunc(slices.Values(f.Children), func(a, b *Field) int { return rank(a) - rank(b) }) {
		folded := strings.ToLower(child.Column)
		if taken[folded] {
			child.Column = ""
		}
		taken[folded] = true
	}
	f.Children = slices.DeleteFunc(f.Children, func(child *Field) bool { return child.Column == "" })
}
