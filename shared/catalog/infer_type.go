package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
)

// inference is what the files say about a hiveType, besides the type.
type inference struct {
	// path is the column's dotted name, and file the one that decided the type's name.
	path, file string
	// integerBits is the size of the narrowest signed integer that holds every value.
	integerBits int
	// unit is that of a time of day or a duration, which Hive reads as a plain integer.
	unit string
	// nullTypeFile is a file in which the column has Parquet's null type, if there is one.
	nullTypeFile string
	// err is the first reason why no type reads the column in all files. The children have their own.
	err error
}

// uuidType is declared as binary. Unlike other binary columns, it cannot be read as a string.
const uuidType = "uuid"

// Athena's limit on a decimal's precision, and the largest precision that Trino stores in 64 bits.
const maxDecimalPrecision, maxShortDecimalPrecision = 38, 18

// inferRowType returns the struct of the columns of all files.
func inferRowType(files []key.File, overflows *UnsignedOverflows) *hiveType {
	row := &hiveType{name: "struct"}
	seen := map[*parquet.Schema]bool{}
	for _, file := range files {
		if !seen[file.Schema] {
			seen[file.Schema] = true
			schemaVisitor{file.URL, overflows}.addFields(row, file.Schema.Root.Children)
		}
	}
	return row
}

// schemaVisitor widens types so that they read one more file.
type schemaVisitor struct {
	file      string
	overflows *UnsignedOverflows
}

func (t *hiveType) getOrAddChild(label, path string) *hiveType {
	child := t.findChild(label)
	if child == nil {
		child = &hiveType{label: label, path: path}
		t.children = append(t.children, child)
	}
	return child
}

func (t *hiveType) newError(format string, arguments ...any) error {
	return fmt.Errorf("cannot publish column %s: %s", t.path, fmt.Sprintf(format, arguments...))
}

func (t *hiveType) recordError(format string, arguments ...any) {
	if t.err == nil {
		t.err = t.newError(format, arguments...)
	}
}

// widenings lists types that Athena can read as any later one.
var widenings = [][]string{{"int", "bigint"}, {"float", "double"}, {uuidType, "binary"}, {"binary", "string"}}

// widen makes t read the type name too, and reports whether it can.
func (v schemaVisitor) widen(t *hiveType, name string) bool {
	if t.name == "" || t.name == name {
		t.name = name
		t.file = v.file
		return true
	}
	for _, order := range widenings {
		if from, to := slices.Index(order, t.name), slices.Index(order, name); from >= 0 && to >= 0 {
			t.name = order[max(from, to)]
			return true
		}
	}
	t.recordError("it is %s in %s, but %s in %s, and no type reads both; %s", t.name, t.file, name, v.file, rewriteRemedy)
	return false
}

const rewriteRemedy = "rewrite one of the files with the other's type, or leave it out with --exclude"

func (v schemaVisitor) addFields(t *hiveType, fields []*parquet.Field) {
	seen := map[string]bool{}
	for _, field := range fields {
		label, path := strings.ToLower(field.Name), field.Name
		if t.path != "" {
			path = t.path + "." + field.Name
		}
		child := t.getOrAddChild(label, path)
		if seen[label] {
			child.recordError("in %s, Athena cannot tell it from another column that differs only in case; rename one of them", v.file)
		}
		seen[label] = true
		v.addField(child, field)
	}
}

func (v schemaVisitor) addField(t *hiveType, field *parquet.Field) {
	if !field.Repeated {
		v.addValue(t, field)
	} else if v.widen(t, "array") {
		v.addValue(t.getOrAddChild(itemLabel, t.path), field)
	}
}

// addValue ignores whether the field itself repeats.
func (v schemaVisitor) addValue(t *hiveType, field *parquet.Field) {
	repeated, isWrapper := field.Items()
	name := "array"
	switch {
	case field.Column != nil:
		v.addLeaf(t, field.Column)
		return
	case repeated == nil:
		name = "struct"
	case field.IsMap && len(repeated.Children) == 2:
		name = "map"
	}
	if !v.widen(t, name) {
		return
	}
	switch {
	case name == "struct":
		v.addFields(t, field.Children)
	case name == "map":
		v.addField(t.getOrAddChild(keyLabel, t.path), repeated.Children[0])
		v.addField(t.getOrAddChild(valueLabel, t.path), repeated.Children[1])
	case isWrapper:
		v.addField(t.getOrAddChild(itemLabel, t.path), repeated.Children[0])
	default:
		v.addValue(t.getOrAddChild(itemLabel, t.path), repeated)
	}
}

func (v schemaVisitor) addLeaf(t *hiveType, leaf *parquet.Column) {
	if leaf.Kind == parquet.KindNull {
		t.nullTypeFile = v.file
		return
	}
	if reason := v.describeUnreadable(leaf); reason != "" {
		t.recordError("%s", reason)
	}
	previousFile := t.file
	if !v.widen(t, getLeafTypeName(&leaf.Type)) {
		return
	}
	unit := describeUnit(&leaf.Type)
	if previousFile != "" && t.unit != unit {
		const noUnit = "a plain integer"
		t.recordError("it is %s in %s, but %s in %s, and Athena would read both unscaled; %s", cmp.Or(t.unit, noUnit), previousFile, cmp.Or(unit, noUnit), v.file, rewriteRemedy)
	}
	t.unit = unit
	t.integerBits = max(t.integerBits, getIntegerBits(&leaf.Type))
	if leaf.Precision > 0 {
		t.digits = max(t.digits, leaf.Precision-leaf.Scale)
		t.scale = max(t.scale, leaf.Scale)
	}
	if t.digits+t.scale > maxDecimalPrecision {
		t.recordError("with %s it needs %d digits, and Athena's decimals have at most %d; write it as a string or a double", v.file, t.digits+t.scale, maxDecimalPrecision)
	}
}

// describeUnreadable says why no Hive type returns a leaf's values. It returns "" if one does.
func (v schemaVisitor) describeUnreadable(leaf *parquet.Column) string {
	switch {
	case leaf.Kind == parquet.KindTime && leaf.Physical == format.Int32:
		return fmt.Sprintf("it is a time of day in milliseconds in %s, which no Athena type reads; write it in microseconds or as a string", v.file)
	case leaf.Kind == parquet.KindFloat && leaf.Physical == format.FixedLenByteArray:
		return fmt.Sprintf("it is a 16-bit float in %s, which no Athena type reads; write it as a 32-bit float", v.file)
	}
	return v.overflows.describe(leaf)
}

// describeUnit returns the unit of a column that is declared as an integer but means something else, or "".
func describeUnit(leaf *parquet.Type) string {
	if leaf.Kind == parquet.KindNumber || getLeafTypeName(leaf) != "bigint" {
		return ""
	}
	return fmt.Sprintf("%s in units of 1e-%d seconds", leaf.Kind, leaf.Scale)
}

// getIntegerBits relies on UnsignedOverflows to reject a 32-bit or 64-bit unsigned value that has its top bit set.
func getIntegerBits(leaf *parquet.Type) int {
	switch {
	case leaf.NarrowBits == 0:
		return 8 * leaf.Width
	case leaf.Order == parquet.Unsigned:
		return 2 * leaf.NarrowBits
	}
	return leaf.NarrowBits
}

func getLeafTypeName(leaf *parquet.Type) string {
	switch {
	case leaf.Precision > 0:
		return "decimal"
	case leaf.Kind == parquet.KindTimestamp:
		return "timestamp"
	case leaf.Kind == parquet.KindDate:
		return "date"
	case leaf.Kind == parquet.KindBoolean:
		return "boolean"
	case leaf.Kind == parquet.KindUUID:
		return uuidType
	case leaf.IsText:
		return "string"
	case leaf.Physical == format.Float:
		return "float"
	case leaf.Physical == format.Double:
		return "double"
	case leaf.Physical == format.Int32 && leaf.Order != parquet.Unsigned:
		return "int"
	case leaf.Physical == format.Int32 || leaf.Physical == format.Int64:
		return "bigint"
	}
	return "binary"
}

// readsNullType reports whether t reads a column of Parquet's null type, which is stored as a 32-bit integer.
func (t *hiveType) readsNullType() bool {
	if t.name == "decimal" {
		return t.digits+t.scale <= maxShortDecimalPrecision
	}
	return integerTypeBits[t.name] > 0 || slices.Contains([]string{"", "date", "float"}, t.name)
}

// checkNode returns the reason why no type reads t in all files, if there is one. It ignores t's children.
func (t *hiveType) checkNode() error {
	if t.err != nil {
		return t.err
	}
	if t.nullTypeFile != "" && !t.readsNullType() {
		return t.newError("it is %s in %s, but has Parquet's null type in %s, which Athena cannot read as %[1]s; write that file with an explicit schema, or leave it out with --exclude",
			t.name, t.file, t.nullTypeFile)
	}
	return nil
}

// checkTree is checkNode for t and everything below it, including the names of struct fields.
func (t *hiveType) checkTree() error {
	if err := t.checkNode(); err != nil {
		return err
	}
	for _, child := range t.children {
		if err := child.checkField(); err != nil {
			return err
		}
	}
	return nil
}

// fieldName is what the parser of Hive's types takes.
var fieldName = regexp.MustCompile(`^[\pL\pN_. $]+$`)

// checkField is checkTree for the child of a complex type.
func (t *hiveType) checkField() error {
	if !fieldName.MatchString(t.label) {
		return t.newError("in a struct, Athena reads only names of letters, digits, spaces and _ . $; rename the field in %s", cmp.Or(t.file, t.nullTypeFile))
	}
	return t.checkTree()
}
