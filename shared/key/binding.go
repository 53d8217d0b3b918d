package key

import (
	"fmt"
	"slices"

	"github.com/lakededup/lakededup/shared/parquet"
)

// Binding says where each cell of the rules comes from in one file.
type Binding struct {
	rules *Rules
	parts []part
	// These are parallel to the Key, Order and Deletes of the rules.
	key, order, deletes []fieldBinding
	// IsBase says that the file matches --base.
	IsBase bool
	// Columns are the indexes of the columns that must be read.
	Columns []int
}

// fieldBinding locates a field among the parts: from firstPart, each alternative has one part for each of the field's nodes.
type fieldBinding struct {
	*boundField
	firstPart, alternativeCount int
	// isPartition says that each alternative that the file has is the name of one of its partition directories.
	isPartition bool
}

func (b *Binding) getParts(f *fieldBinding) []part {
	return b.parts[f.firstPart:][:f.alternativeCount*len(f.Nodes)]
}

// OrderColumns returns those of the Columns that make the order.
func (b *Binding) OrderColumns() (columns []int) {
	for i := range b.order {
		for _, part := range b.getParts(&b.order[i]) {
			if part.node != nil {
				columns = append(columns, part.node.column.Index)
			}
		}
	}
	return columns
}

// part is a node of the file, or else a cell that is the same in every row.
type part struct {
	label string
	node  *node
	// encoder is set for a leaf.
	encoder *encoder
	// conflict is set for a struct or list where other files have another kind. It must be null in every row.
	conflict error
	constant []byte
	// shown is the constant as a person reads it, if it is from a folder.
	shown *partition
}

// boundField is a field with the state that the files of one Binder share.
type boundField struct {
	*Field
	maps             *mapLayout
	partitionEncoder *encoder
	// schemaParts holds each path's parts in the Binder's current schema, or nil if that lacks the path.
	schemaParts [][]part
}

// Binder binds files, reusing the work when one has the schema of the last. Its bindings must be used by one goroutine.
type Binder struct {
	Rules  *Rules
	schema *parquet.Schema
	fields map[*Field]*boundField
}

// Bind prepares to read a file of the table.
func (b *Binder) Bind(file string, schema *parquet.Schema) (*Binding, error) {
	rules := b.Rules
	if schema != b.schema {
		b.bindSchema(schema)
	}
	binding, partitions := &Binding{rules: rules, IsBase: rules.Base.Match(file)}, rules.partitionsOf(file)
	var bound []fieldBinding
	for _, field := range rules.getFields() {
		f, err := binding.addField(b.fields[field], partitions)
		if err != nil {
			return nil, fmt.Errorf("%s: the value of the partition column %q is invalid, %w", file, field.Name, err)
		}
		bound = append(bound, f)
	}
	binding.key, binding.order, binding.deletes = bound[:len(rules.Key)], bound[len(rules.Key):][:len(rules.Order)], bound[len(rules.Key)+len(rules.Order):]
	for _, p := range binding.parts {
		if p.node != nil {
			binding.Columns = append(binding.Columns, p.node.column.Index)
		}
	}
	slices.Sort(binding.Columns)
	binding.Columns = slices.Compact(binding.Columns)
	return binding, nil
}

// getFields returns the key's fields, the order's, and then the delete rules'.
func (r *Rules) getFields() (fields []*Field) {
	for _, list := range [][]Field{r.Key, r.Order} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for i := range r.Deletes {
		fields = append(fields, &r.Deletes[i].Field)
	}
	return fields
}

func (b *Binding) addField(field *boundField, partitions []partition) (fieldBinding, error) {
	f := fieldBinding{boundField: field, firstPart: len(b.parts), isPartition: true}
	for i, path := range field.Paths {
		folder, inFolder := findPartition(partitions, path.Name)
		parts := field.schemaParts[i]
		if inFolder && path.FromFolder {
			cell, err := field.partitionEncoder.encodePartition(folder)
			if err != nil {
				return f, err
			}
			parts = newNullParts(field.Field, path.Name)
			parts[0].constant, parts[0].shown = cell, &folder
		}
		if parts != nil {
			b.parts = append(b.parts, parts...)
			f.alternativeCount++
			f.isPartition = f.isPartition && inFolder
		}
	}
	if f.alternativeCount == 0 {
		b.parts, f.alternativeCount = append(b.parts, newNullParts(field.Field, field.Name)...), 1
	}
	return f, nil
}

func newNullParts(field *Field, label string) []part {
	return slices.Repeat([]part{{label: label, constant: []byte{nullCell}}}, len(field.Nodes))
}

func (b *Binder) bindSchema(schema *parquet.Schema) {
	if b.fields == nil {
		b.fields = map[*Field]*boundField{}
		for _, field := range b.Rules.getFields() {
			b.fields[field] = &boundField{Field: field, maps: newMapLayout(field.Nodes), partitionEncoder: newEncoder(field, &field.Nodes[0], &textType)}
		}
	}
	tree := newTree(schema)
	b.schema = schema
	for _, field := range b.fields {
		field.schemaParts = make([][]part, len(field.Paths))
		for i := range field.Paths {
			field.schemaParts[i] = bindPath(field.Field, &field.Paths[i], tree, b.Rules.Cased)
		}
	}
}

func bindPath(field *Field, path *Path, tree *node, cased map[string]bool) []part {
	top, _ := field.locate(path, tree) // Resolve has rejected an ambiguous name
	if top == nil {
		return nil
	}
	nodes := map[string]*node{}
	path.eachNode(top, cased, func(nodePath string, n, _ *node) { nodes[nodePath] = n })
	parts := newNullParts(field, path.Name)
	for i := range field.Nodes {
		common := &field.Nodes[i]
		n := nodes[common.Path]
		if n == nil || n.kind == parquet.KindNull {
			continue
		}
		parts[i].node = n
		if n.isLeaf() {
			parts[i].encoder = newEncoder(field, common, &n.column.Type)
		} else if n.kind != common.Kind && common.Kind != kindPresence {
			parts[i].conflict = fmt.Errorf("has %s in the column %q, which is %s in other files", n.kind, field.Name+common.Path, common.Kind)
		}
	}
	return parts
}
