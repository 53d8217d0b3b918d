package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// reconcileColumns changes a copied definition so that it reads the files, whose columns are row. It keeps each declared
// type that reads them, and appends the undeclared columns. One that cannot be declared stays hidden, as it is in the source.
func (d *Definition) reconcileColumns(row *hiveType) error {
	storage := d.Table.StorageDescriptor
	columns := slices.Clone(storage.Columns)
	for i, column := range columns {
		inferred := row.findChild(aws.ToString(column.Name))
		if inferred == nil {
			continue
		}
		declared := parseHiveType(aws.ToString(column.Type))
		reconciled, err := reconcileType(declared, inferred)
		if err != nil {
			return err
		}
		if spelling := reconciled.String(); spelling != declared.String() {
			columns[i].Type = &spelling
		}
		if err := checkColumnSize(columns[i]); err != nil {
			return err
		}
	}
	for _, inferred := range row.children {
		if hasColumn(storage.Columns, inferred.label) || hasColumn(d.Table.PartitionKeys, inferred.label) {
			continue
		}
		if column, err := newColumn(inferred); err == nil {
			columns = append(columns, column)
		}
	}
	hasSameType := func(a, b types.Column) bool { return aws.ToString(a.Type) == aws.ToString(b.Type) }
	if !slices.EqualFunc(columns, storage.Columns, hasSameType) {
		d.removeSparkSchema()
	}
	storage.Columns = columns
	return nil
}

func hasColumn(columns []types.Column, name string) bool {
	return slices.ContainsFunc(columns, func(column types.Column) bool { return strings.EqualFold(aws.ToString(column.Name), name) })
}

// removeSparkSchema makes Spark read the table's columns, instead of its own copy of the source's.
// It leaves a table that only Spark's parameters identify as Parquet.
func (d *Definition) removeSparkSchema() {
	if strings.Contains(strings.ToLower(aws.ToString(d.Table.StorageDescriptor.InputFormat)), "parquet") {
		maps.DeleteFunc(d.Table.Parameters, func(name, _ string) bool { return strings.HasPrefix(name, "spark.sql.") })
	}
}

// reconcileType returns declared, with each part that does not read the files replaced by that part of inferred.
func reconcileType(declared, inferred *hiveType) (*hiveType, error) {
	if err := inferred.checkNode(); err != nil {
		return nil, err
	}
	if len(declared.children) > 0 && declared.name == inferred.name {
		return reconcileChildren(declared, inferred)
	}
	if declared.reads(inferred) && (inferred.nullTypeFile == "" || declared.readsNullType()) {
		return declared, nil
	}
	replacement := *inferred
	replacement.label = declared.label
	return &replacement, inferred.checkTree()
}

func reconcileChildren(declared, inferred *hiveType) (*hiveType, error) {
	reconciled := &hiveType{name: declared.name, label: declared.label, children: slices.Clone(declared.children)}
	for i, child := range declared.children {
		inferredChild := inferred.findChild(child.label)
		if inferredChild == nil {
			continue
		}
		var err error
		if reconciled.children[i], err = reconcileType(child, inferredChild); err != nil {
			return nil, err
		}
	}
	for _, child := range inferred.children {
		if declared.findChild(child.label) == nil && child.checkField() == nil {
			reconciled.children = append(reconciled.children, child)
		}
	}
	return reconciled, nil
}

var integerTypeBits = map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}

// reads reports whether the primitive type t returns the values of a column of the inferred type.
func (t *hiveType) reads(inferred *hiveType) bool {
	switch inferred.name {
	case "":
		return true
	case "int", "bigint":
		return integerTypeBits[t.name] >= inferred.integerBits || t.name == "date" && inferred.name == "int" && inferred.integerBits == 32
	case "float":
		return t.name == "float" || t.name == "double"
	case "decimal":
		if t.name == "bigint" {
			return inferred.scale == 0 && inferred.digits <= maxShortDecimalPrecision
		}
		return t.name == "decimal" && t.digits >= inferred.digits && t.scale >= inferred.scale
	case "string", "binary":
		baseName, _, _ := strings.Cut(t.name, "(")
		return slices.Contains([]string{"string", "binary", "varchar", "char"}, baseName)
	case uuidType:
		return t.name == "binary"
	}
	return t.name == inferred.name
}
