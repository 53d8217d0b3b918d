package key

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/lakededup/lakededup/shared/buffer"
)

// mapLayout says which of a field's nodes belong to maps. The cells of a map's nodes hold its entries
// in stored order, so they are replaced by one cell in which the entries are sorted by key.
type mapLayout struct {
	nodes    []Node
	children [][]int
	// isInMap is set for the nodes below an outermost map.
	isInMap []bool
}

// newMapLayout returns nil for nodes without a map.
func newMapLayout(nodes []Node) *mapLayout {
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.IsMap }) {
		return nil
	}
	layout := &mapLayout{nodes: nodes, children: make([][]int, len(nodes)), isInMap: make([]bool, len(nodes))}
	for i, n := range nodes {
		if parent := n.ParentIndex; parent >= 0 {
			layout.children[parent] = append(layout.children[parent], i)
			layout.isInMap[i] = layout.isInMap[parent] || nodes[parent].IsMap
		}
	}
	return layout
}

// mapEncoder serializes maps row by row, from the cells of their nodes:
//
//	node    00 if it is null; else 01, and then a leaf's cell, a struct's fields, or a list's items
//	items   (01 node)* 00
type mapEncoder struct {
	*mapLayout
	// unread holds the rest of each node's cell in the current row, and itemCounts how many items each list has had in it.
	unread     [][]byte
	itemCounts []uint64
	subtree    []int
	// entries is a stack: each open map's entries are above those of the maps around it.
	entries []mapEntry
	sorted  []byte
}

// mapEntry locates a serialized entry. Its key ends at keyEnd.
type mapEntry struct{ start, keyEnd, end int }

// encode fills dst with a cell for each row of the outermost map at rootIndex. cells is parallel to the layout's nodes.
func (m *mapEncoder) encode(dst *Cells, layout *mapLayout, rootIndex int, cells []*Cells, rowCount int) {
	m.mapLayout, m.subtree = layout, append(m.subtree[:0], rootIndex)
	m.unread, m.itemCounts = slices.Grow(m.unread[:0], len(cells))[:len(cells)], slices.Grow(m.itemCounts[:0], len(cells))[:len(cells)]
	for i := 0; i < len(m.subtree); i++ {
		m.subtree = append(m.subtree, m.children[m.subtree[i]]...)
	}
	var serialized []byte
	for row := range rowCount {
		for _, index := range m.subtree {
			m.unread[index], m.itemCounts[index] = cells[index].At(row), 0
		}
		serialized = serialized[:0]
		for m.unread[rootIndex][0] != nullCell { // once for each map, since it may be within a list
			ordinal, _ := binary.Uvarint(m.unread[rootIndex])
			serialized = m.appendNode(binary.AppendUvarint(serialized, ordinal), rootIndex, ordinal)
		}
		dst.Data = append(buffer.Append(dst.Data, serialized), nullCell)
		dst.end()
	}
	dst.Data = buffer.Grow(dst.Data, 0)
}

// consume reports whether a node's next occurrence has the given ordinal, and if so moves past it.
func (m *mapEncoder) consume(index int, ordinal uint64) bool {
	next, size := binary.Uvarint(m.unread[index])
	if next != ordinal {
		return false
	}
	m.unread[index] = m.unread[index][size:]
	return true
}

func (m *mapEncoder) appendNode(dst []byte, index int, ordinal uint64) []byte {
	if !m.consume(index, ordinal) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	n := &m.nodes[index]
	if n.isLeaf() {
		size := getCellSize(m.unread[index], n.Kind, Identity)
		dst, m.unread[index] = append(dst, m.unread[index][:size]...), m.unread[index][size:]
		return dst
	}
	for _, child := range m.children[index] {
		if m.nodes[child].Kind == kindSlots {
			dst = m.appendItems(dst, child, ordinal, n.IsMap)
		} else {
			dst = m.appendNode(dst, child, ordinal)
		}
	}
	return dst
}

func (m *mapEncoder) appendItems(dst []byte, slotsIndex int, listOrdinal uint64, isMap bool) []byte {
	firstEntry := len(m.entries)
	for m.consume(slotsIndex, listOrdinal) {
		m.itemCounts[slotsIndex]++
		entry := mapEntry{start: len(dst)}
		dst = append(dst, 1)
		for _, item := range m.children[slotsIndex] { // none if the items are of the null type
			dst, entry.keyEnd = m.appendItem(dst, item, m.itemCounts[slotsIndex], isMap)
		}
		entry.end, entry.keyEnd = len(dst), max(entry.keyEnd, entry.start)
		m.entries = append(m.entries, entry)
	}
	if entries := m.entries[firstEntry:]; isMap && len(entries) > 1 {
		m.sortEntries(dst, entries)
	}
	m.entries = m.entries[:firstEntry]
	return append(dst, 0)
}

// appendItem also returns where a map entry's first field, its key, ends.
func (m *mapEncoder) appendItem(dst []byte, index int, ordinal uint64, isMap bool) (_ []byte, keyEnd int) {
	if !isMap || m.nodes[index].Kind != kindStruct || !m.consume(index, ordinal) {
		dst = m.appendNode(dst, index, ordinal)
		return dst, len(dst)
	}
	dst = append(dst, 1)
	for i, field := range m.children[index] {
		dst = m.appendNode(dst, field, ordinal)
		if i == 0 {
			keyEnd = len(dst)
		}
	}
	return dst, keyEnd
}

// sortEntries is stable: if a key is stored twice, readers take the last value.
func (m *mapEncoder) sortEntries(serialized []byte, entries []mapEntry) {
	start := entries[0].start
	slices.SortStableFunc(entries, func(a, b mapEntry) int {
		return bytes.Compare(serialized[a.start:a.keyEnd], serialized[b.start:b.keyEnd])
	})
	m.sorted = m.sorted[:0]
	for _, entry := range entries {
		m.sorted = append(m.sorted, serialized[entry.start:entry.end]...)
	}
	copy(serialized[start:], m.sorted)
}
