package key

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lakededup/lakededup/shared/parquet"
)

// Kinds of the nodes that hold no value themselves.
const (
	kindStruct parquet.Kind = "a struct"
	kindList   parquet.Kind = "a list or map"
	kindSlots  parquet.Kind = "a list's items"
)

// node is a field as users see it, whichever wrappers its writer put around lists and maps.
//
// A nested value has a cell for each of its nodes. The places where a node can occur in a row are
// numbered from 1: one place, or one per item of the nearest list around it. Its cell holds the
// ordinal of each place where it is not null, with the value if it is a leaf, and then a 0.
// A list has a further node that gives the list's ordinal once per item. So a node that is always
// null has the same cell as one that a file lacks, and required or optional makes no difference.
type node struct {
	name     string
	kind     parquet.Kind
	children []*node
	// column is the node's own, or else the first below it, whose levels tell where it occurs.
	column *parquet.Column
	// An entry within place starts a new place; one within occurs is an occurrence.
	place, occurs    levels
	isMap, isVariant bool
}

type levels struct{ rep, def uint8 }

func (l levels) includes(rep, def uint8) bool { return rep <= l.rep && def >= l.def }

func (n *node) isLeaf() bool { return len(n.children) == 0 }

// newTree returns the top-level nodes as the children of a root.
func newTree(schema *parquet.Schema) *node {
	root := &node{}
	root.addFields(schema.Root.Children, levels{})
	return root
}

func (n *node) addFields(fields []*parquet.Field, place levels) {
	for _, field := range fields {
		if child := fieldNode(field, place); child.column != nil {
			n.add(child)
		}
	}
}

func (n *node) add(child *node) *node {
	if n.children = append(n.children, child); n.column == nil {
		n.column = child.column
	}
	return n
}

func fieldNode(field *parquet.Field, place levels) *node {
	if field.Repeated {
		return listNode(field.Name, field.Def-1, field, place, valueNode(field, levels{field.Rep, field.Def}))
	}
	return valueNode(field, place)
}

func listNode(name string, def uint8, repeated *parquet.Field, place levels, item *node) *node {
	item.name = "item"
	slots := &node{name: "[]", kind: kindSlots, place: place, occurs: levels{repeated.Rep, repeated.Def}}
	list := &node{name: name, kind: kindList, place: place, occurs: levels{place.rep, def}}
	return list.add(slots.add(item))
}

// valueNode ignores whether the field itself repeats.
func valueNode(field *parquet.Field, place levels) *node {
	n := &node{name: field.Name, kind: kindStruct, place: place, occurs: levels{place.rep, field.Def}, isVariant: field.IsVariant}
	if field.Column != nil {
		n.kind, n.column = field.Column.Kind, field.Column
		return n
	}
	repeated, isWrapper := field.Items()
	if repeated == nil {
		n.addFields(field.Children, place)
		return n
	}
	itemPlace := levels{repeated.Rep, repeated.Def}
	if isWrapper {
		return listNode(field.Name, field.Def, repeated, place, fieldNode(repeated.Children[0], itemPlace))
	}
	item := valueNode(repeated, itemPlace)
	if field.IsMap && len(item.children) == 2 {
		item.children[0].name, item.children[1].name = "key", "value"
	}
	list := listNode(field.Name, field.Def, repeated, place, item)
	list.isMap = field.IsMap
	return list
}

// find returns the nodes that a dotted name may mean, preferring exact case at each step.
// It does not look into lists.
func (n *node) find(name string) []*node {
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		found := slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return !equal(child.name, name) })
		for dot := range len(name) {
			if name[dot] != '.' || len(found) > 0 {
				continue
			}
			for _, child := range n.children {
				if child.kind == kindStruct && equal(child.name, name[:dot]) {
					found = append(found, child.find(name[dot+1:])...)
				}
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// findNonStructAncestor returns the node at which a dotted name stops short because that node has no fields, or nil.
func (n *node) findNonStructAncestor(name string) *node {
	for dot := strings.LastIndex(name, "."); dot > 0; dot = strings.LastIndex(name[:dot], ".") {
		if found := n.find(name[:dot]); len(found) > 0 && found[0].kind != kindStruct {
			return found[0]
		}
	}
	return nil
}

// names lists what find can find.
func (n *node) names(prefix string) (names []string) {
	for _, child := range n.children {
		if names = append(names, prefix+child.name); child.kind == kindStruct {
			names = append(names, child.names(prefix+child.name+".")...)
		}
	}
	return names
}

// walk visits the nodes below n with paths that match them across files. A name counts in
// lower case, unless it is in cased because some file has two that differ only in case.
func (n *node) walk(path string, cased map[string]bool, visit func(path string, n, parent *node)) {
	seen := map[string]int{}
	for _, child := range n.children {
		name := child.name
		if lower := strings.ToLower(name); !cased[lower] {
			name = lower
		}
		childPath := path + "." + strconv.Quote(name) + strings.Repeat("'", seen[name])
		seen[name]++
		visit(childPath, child, n)
		child.walk(childPath, cased, visit)
	}
}

// addCased records the names that siblings share but for case.
func (n *node) addCased(cased map[string]bool) {
	spelt := map[string]string{}
	for _, child := range n.children {
		lower := strings.ToLower(child.name)
		if other, ok := spelt[lower]; ok && other != child.name {
			cased[lower] = true
		}
		spelt[lower] = child.name
		child.addCased(cased)
	}
}
