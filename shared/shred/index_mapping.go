package shred

import (
	"encoding/json"

	"github.com/lakededup/lakededup/shared/dates"
	"github.com/lakededup/lakededup/shared/mapping"
)

// indexMapping holds what differs between indexes. It is cached, since consecutive documents may alternate between them.
type indexMapping struct {
	name      string
	formats   []dateFormat
	constants []constant
}

type dateFormat struct {
	node   *node
	format dates.Format
}

// constant is a constant_keyword field with its value in one index.
type constant struct {
	node  *node
	value []byte
	// instancesBefore is node.instances at the start of the current document.
	instancesBefore uint32
}

// selectIndex prepares the batch for a document of the index name.
func (b *Batch) selectIndex(name []byte) {
	if b.indexMapping != nil && b.indexMapping.name == string(name) {
		return
	}
	b.indexMapping = b.indexMappings[string(name)]
	if b.indexMapping == nil {
		b.indexMapping = b.newIndexMapping(string(name))
		b.indexMappings[b.indexMapping.name] = b.indexMapping
	}
	for _, f := range b.indexMapping.formats {
		f.node.format = f.format
	}
}

func (b *Batch) newIndexMapping(name string) *indexMapping {
	m := &indexMapping{name: name}
	for _, n := range b.nodes {
		if n.kind.IsDate() && len(n.field.OtherFormats) > 0 {
			format, ok := n.field.OtherFormats[name]
			if !ok {
				format = n.field.Format
			}
			m.formats = append(m.formats, dateFormat{n, b.compileFormat(format)})
		}
		text, isConstant := n.field.ConstantByIndex[name]
		if !isConstant || n.kind == mapping.Object { // another index may map the field as an object
			continue
		}
		value := []byte(text)
		if n.kind == mapping.JSON {
			value, _ = json.Marshal(text)
		}
		m.constants = append(m.constants, constant{node: n, value: value})
	}
	return m
}

func (b *Batch) compileFormat(format mapping.DateFormat) dates.Format {
	if b.formats[format] == nil {
		b.formats[format], _ = dates.Compile(format.Pattern, format.Locale)
	}
	return b.formats[format]
}

func (m *indexMapping) startDocument() {
	for i := range m.constants {
		m.constants[i].instancesBefore = m.constants[i].node.instances
	}
}

// fillConstants adds each constant that the document lacks, as if it ended with that field under a dotted name.
func (m *indexMapping) fillConstants(row uint32) {
	for _, c := range m.constants {
		if c.node.instances == c.instancesBefore {
			c.node.addText(c.node.parent.openInRow(row), c.value)
		}
	}
}

// openInRow opens an object and its ancestors in the last row, and returns its instance.
func (n *node) openInRow(row uint32) uint32 {
	if n.parent == nil {
		return row
	}
	return n.open(n.parent.openInRow(row), single)
}
