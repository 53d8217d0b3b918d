// Package shred turns JSON documents into Parquet columns, in one pass over their bytes.
//
// Any field may turn out to be an array, so a document is not stored as levels. Each field keeps
// its values and, for each, which instance of the enclosing object owns it. A field that a document
// lacks costs nothing, and levels are worked out when a batch is written.
package shred

import (
	"encoding/json"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/dates"
	"github.com/lakededup/lakededup/shared/mapping"
)

// An entry is its owner's number, and in the lowest two bits one of these.
const (
	single = iota
	element
	nullElement
	emptyList

	entryBits = 2
	entryMask = 1<<entryBits - 1
)

// node gathers one field of a batch of documents.
type node struct {
	kind    mapping.Kind
	isList  bool
	entries []uint32
	// instances counts the entries that are not null or empty. They own the children's entries.
	instances uint32
	plain     []byte
	// integers holds the values from before the field widened to double, if a double rounds any of them.
	integers []byte

	// member is the field's name and colon, as documents spell them.
	member string
	// first and next are the child and the sibling that last came next, as they mostly will again.
	first, next *node
	format      dates.Format

	field    *mapping.Field
	parent   *node
	children []*node
	byName   map[string]*node
}

// Lists says which fields are lists, by their place in a walk of the table's fields. A second walk
// follows, for the fields that have widened, which also changes the schema. The last element, which is
// that of _routing, is set if a document has a routing value. It may be nil.
type Lists []bool

// HasRouting reports whether any document has a routing value.
func (l Lists) HasRouting() bool { return len(l) > 0 && l[len(l)-1] }

// Union returns the fields that are lists in either.
func (l Lists) Union(other Lists) Lists {
	union := make(Lists, max(len(l), len(other)))
	for i := range union {
		union[i] = l.has(i) || other.has(i)
	}
	return union
}

// Count returns how many fields are lists or have widened.
func (l Lists) Count() (n int) {
	for _, isList := range l {
		if isList {
			n++
		}
	}
	return n
}

func (l Lists) has(i int) bool { return i < len(l) && l[i] }

// tree is a table's fields, with the metadata columns.
type tree struct {
	root, id, index, extra *node
	// routing is the last of nodes. It is a child of root only if the table has that column.
	routing    *node
	nodes      []*node
	hasRouting bool
}

func newTree(table *mapping.Table, lists Lists) *tree {
	t := &tree{hasRouting: lists.HasRouting()}
	t.root = t.add(table.Root)
	text := func(name string) *node { return t.add(&mapping.Field{Column: name, Kind: mapping.Text}) }
	t.id, t.index, t.extra = text(mapping.IDColumn), text(mapping.IndexColumn), text(mapping.ExtraColumn)
	t.root.children = append(append([]*node{t.id, t.index}, t.root.children...), t.extra)
	t.routing = text(mapping.RoutingColumn)
	if table.HasRoutingColumn || t.hasRouting {
		t.addRoutingColumn()
	}
	for i, n := range t.nodes {
		n.isList = n.isList || lists.has(i)
		if lists.has(len(t.nodes) + i) {
			n.kind = getWiderKind(n.kind)
		}
	}
	return t
}

func (t *tree) addRoutingColumn() {
	if t.routing.parent == nil {
		t.routing.parent, t.root.children = t.root, append(t.root.children, t.routing)
	}
}

func (t *tree) add(field *mapping.Field) *node {
	name, _ := json.Marshal(field.Name)
	n := &node{kind: field.Kind, isList: field.IsNested, member: string(name) + ":", field: field}
	t.nodes = append(t.nodes, n)
	if field.Kind == mapping.Object {
		n.byName = map[string]*node{}
	}
	for _, f := range field.Children {
		child := t.add(f)
		child.parent = n
		n.children, n.byName[f.Name] = append(n.children, child), child
	}
	return n
}

// Lists returns the fields that have been seen to be lists.
func (t *tree) Lists() Lists {
	lists := make(Lists, 2*len(t.nodes))
	for i, n := range t.nodes {
		lists[i], lists[len(t.nodes)+i] = n.isList, n.kind != n.field.Kind
	}
	lists[len(lists)-1] = t.hasRouting
	return lists
}

// Size returns the bytes that the batch holds.
func (t *tree) Size() (size int) {
	for _, n := range t.nodes {
		size += len(n.plain) + len(n.integers) + 4*len(n.entries)
	}
	return size
}

func (t *tree) clear() {
	for _, n := range t.nodes {
		buffer.Put(n.plain) // the next batch may fill other fields
		if len(n.entries) < cap(n.entries)/4 {
			n.entries = nil
		}
		n.entries, n.instances, n.plain, n.integers = n.entries[:0], 0, nil, nil
	}
}

// add records an entry. A second one for an owner makes the field a list, as dotted names can.
func (n *node) add(owner, kind uint32) {
	if last := len(n.entries) - 1; last >= 0 && n.entries[last]>>entryBits == owner {
		if n.isList = true; kind == emptyList {
			return
		} else if n.entries[last]&entryMask == emptyList {
			n.entries = n.entries[:last]
		}
	}
	if n.entries = append(n.entries, owner<<entryBits|kind); kind <= element {
		n.instances++
	}
}

// open returns the instance that an object's members belong to. Outside arrays, the parts of an
// object that dotted names have split are one instance.
func (n *node) open(owner, kind uint32) uint32 {
	if last := len(n.entries) - 1; kind != single || last < 0 || n.entries[last] != owner<<entryBits|kind {
		n.add(owner, kind)
	}
	return n.instances - 1
}
