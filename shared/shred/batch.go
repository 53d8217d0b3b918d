package shred

import (
	"bytes"
	"fmt"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/dates"
	"github.com/lakededup/lakededup/shared/jsonscan"
	"github.com/lakededup/lakededup/shared/mapping"
)

// Batch is documents that will be one row group.
type Batch struct {
	*tree
	extras
	scanner *jsonscan.Scanner
	rows    uint32
	// indexMapping is that of the current document's index, and one of indexMappings.
	indexMapping  *indexMapping
	indexMappings map[string]*indexMapping
	formats       map[mapping.DateFormat]dates.Format
	text          []byte
	// unfit says why the document in hand cannot be compared with others.
	unfit error
}

// NewBatch returns an empty batch, in which some fields are already known to be lists.
func NewBatch(table *mapping.Table, lists Lists) *Batch {
	b := &Batch{tree: newTree(table, lists), formats: map[mapping.DateFormat]dates.Format{}, indexMappings: map[string]*indexMapping{}}
	b.Clear()
	for _, n := range b.nodes {
		if n.kind.IsDate() {
			n.format = b.compileFormat(n.field.Format)
		}
	}
	return b
}

// Rows returns the number of documents.
func (b *Batch) Rows() int64 { return int64(b.rows) }

// Expect makes room for so many documents in all, if they are like those so far. Growing in steps would copy each value several times.
func (b *Batch) Expect(rows int64) {
	for _, n := range b.nodes {
		if more := float64(rows)/float64(b.rows) - 1; len(n.plain) > 0 && more > 0 {
			n.plain = buffer.Grow(n.plain, int(float64(len(n.plain))*more))
		}
	}
}

// Clear empties the batch. It remembers the lists.
func (b *Batch) Clear() {
	b.clear()
	b.rows, b.extras = 0, newExtras()
}

// Add reads the document at the scanner. If the scanner fails, the batch must be cleared.
// It is an error if a column that decides which rows survive does not hold the document's value exactly.
func (b *Batch) Add(index, id, routing []byte, source *jsonscan.Scanner) error {
	b.selectIndex(index)
	b.scanner, b.unfit = source, nil
	b.indexMapping.startDocument()
	b.object(b.root, b.rows)
	b.indexMapping.fillConstants(b.rows)
	if len(routing) > 0 {
		b.hasRouting = true
		b.addRoutingColumn()
		b.routing.addText(b.rows, routing)
	}
	b.id.addText(b.rows, id)
	b.index.addText(b.rows, index)
	if extra := b.endDocument(); extra != nil {
		b.extra.addText(b.rows, extra)
	}
	if b.rows++; b.unfit != nil {
		return newDocumentError(index, id, b.unfit)
	}
	return nil
}

func newDocumentError(index, id []byte, cause error) error {
	return fmt.Errorf("document %q of index %s: %w", string(id), string(index), cause)
}

func newInexactValueError(field *mapping.Field, value []byte) error {
	return fmt.Errorf("%s cannot compare the value %.100s, which its column does not hold exactly: %s", field.Decides, value, remedy)
}

// setAside moves the value at the scanner, which is a field's or a part of it, to _extra.
func (b *Batch) setAside(n *node) {
	if n.field.Decides != "" && b.unfit == nil {
		start := b.scanner.Offset()
		b.unfit = newInexactValueError(n.field, b.scanner.AppendValue(nil))
		b.scanner.Seek(start)
	}
	b.keep(b.scanner)
}

const remedy = "correct such documents, leave them out with --query, or choose another column"

func (b *Batch) object(n *node, instance uint32) {
	s, depth, expected := b.scanner, len(b.path), &n.first
	b.path = append(b.path, pathStep{})
	for s.Expect('{'); s.More('}'); {
		child := *expected
		if child != nil && s.Take(child.member) {
			b.path[depth].name = s.Since(s.Offset() - len(child.member) + 1)[:len(child.member)-len(`"":`)]
		} else {
			name, escaped := s.Key()
			if b.path[depth].name = name; escaped {
				b.text, _ = jsonscan.AppendText(b.text[:0], name)
				name = b.text
			}
			if child = n.byName[string(name)]; child == nil {
				b.dotted(n, instance, name)
				continue
			}
			*expected = child
		}
		b.value(child, instance, single)
		expected = &child.next
	}
	b.path = b.path[:depth]
}

// dotted reads a member whose name is no field's, but may be a path to one.
func (b *Batch) dotted(n *node, instance uint32, name []byte) {
	for {
		outer, inner, isDotted := bytes.Cut(name, []byte("."))
		child := n.byName[string(outer)]
		switch {
		case child != nil && isDotted && child.kind == mapping.JSON:
			b.setAside(child)
			return
		case child == nil || isDotted && child.kind != mapping.Object:
			b.setAside(n)
			return
		case !isDotted:
			b.value(child, instance, single)
			return
		}
		n, instance, name = child, child.open(instance, single), inner
	}
}

// value reads a field's value, or with kind element, one of its array's.
func (b *Batch) value(n *node, owner, kind uint32) {
	s := b.scanner
	first := s.Peek()
	start, result := s.Offset(), misfit
	switch {
	case first == 'n':
		s.Word()
		result = null
	case n.kind == mapping.JSON:
		b.text = s.AppendValue(b.text[:0])
		n.addText(owner, b.text)
		return
	case first == '[' && kind == single:
		b.array(n, owner)
		return
	case first == '{' && n.kind == mapping.Object:
		b.object(n, n.open(owner, kind))
		return
	case first == '{' && n.field.IsSemanticText:
		b.readSemanticText(n, owner, kind)
		return
	case first == '[':
		b.flatten(n, owner)
		return
	case first != '{' && n.kind != mapping.Object:
		result = b.scalar(n, first == '"')
	}
	if result == exact || result == rounded {
		n.add(owner, kind)
	} else if kind == element {
		n.add(owner, nullElement)
	}
	if result == rounded || result == misfit {
		s.Seek(start)
		b.setAside(n)
	}
}

// readSemanticText reads the object that replaces a semantic_text value in an index created before
// Elasticsearch 8.18. Its member "inference" holds the embeddings, which later indexes keep out of _source.
func (b *Batch) readSemanticText(n *node, owner, kind uint32) {
	s, depth := b.scanner, len(b.path)
	for s.Expect('{'); s.More('}'); {
		name, _ := s.Key()
		b.path = append(b.path[:depth], pathStep{name: name})
		switch string(name) {
		case "text":
			b.value(n, owner, kind)
		case "inference":
			s.Skip()
		default:
			b.setAside(n)
		}
	}
	b.path = b.path[:depth]
}

func (b *Batch) array(n *node, owner uint32) {
	s, depth := b.scanner, len(b.path)
	n.isList, b.path = true, append(b.path, pathStep{isElement: true})
	n.add(owner, emptyList)
	for s.Expect('['); s.More(']'); b.path[depth].position++ {
		b.value(n, owner, element)
	}
	b.path = b.path[:depth]
}

// flatten reads an array in an array as the index does, as more elements. Its shape is kept as an extra.
func (b *Batch) flatten(n *node, owner uint32) {
	s, start, wasMuted := b.scanner, b.scanner.Offset(), b.muted
	b.setAside(n)
	s.Seek(start)
	b.muted = true
	s.Expect('[')
	for depth := 1; depth > 0; {
		if !s.More(']') {
			depth--
		} else if s.Take("[") {
			depth++
		} else {
			b.value(n, owner, element)
		}
	}
	b.muted = wasMuted
}
