package key

import (
	"slices"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/job"
)

// assemble makes a block's keys, orders and deletes from the cells of the binding's parts.
func (s *Scanner) assemble(b *Binding, block *Block) error {
	s.derivedCount = 0
	s.assembleKeys(b, block)
	s.assembleOrders(b, block)
	if len(b.deletes) == 0 {
		return nil
	}
	return s.findDeletes(b, block)
}

// takeDerivedCells returns empty cells that are valid for the current block.
func (s *Scanner) takeDerivedCells() *Cells {
	if s.derivedCount == len(s.derived) {
		s.derived = append(s.derived, new(Cells))
	}
	cells := s.derived[s.derivedCount]
	s.derivedCount++
	cells.reset()
	return cells
}

// getFieldCells returns the cells of each of a field's nodes. Each row has those of the first alternative that is not null.
func (s *Scanner) getFieldCells(f *fieldBinding, rowCount int) []*Cells {
	nodeCount := len(f.Nodes)
	alternatives := s.partCells[f.firstPart:][:f.alternativeCount*nodeCount]
	if f.alternativeCount == 1 {
		return alternatives
	}
	coalesced := make([]*Cells, nodeCount)
	for i := range coalesced {
		coalesced[i] = s.takeDerivedCells()
	}
	for row := range rowCount {
		chosen := alternatives
		for len(chosen) > nodeCount && chosen[0].isNull(row) {
			chosen = chosen[nodeCount:]
		}
		for i, cells := range coalesced {
			cells.Data = buffer.Append(cells.Data, chosen[i].At(row))
			cells.end()
		}
	}
	return coalesced
}

func (s *Scanner) assembleKeys(b *Binding, block *Block) {
	s.keyCells, s.identifyingCells, s.scalarKeyCells = s.keyCells[:0], s.identifyingCells[:0], s.scalarKeyCells[:0]
	// A partition value says where a row is, not which row it is. It identifies rows only in a key that has nothing else.
	isOnlyPartitions := !slices.ContainsFunc(b.key, func(f fieldBinding) bool { return !f.isPartition })
	for i := range b.key {
		f := &b.key[i]
		s.addKeyField(f, s.getFieldCells(f, block.Rows), !f.isPartition || isOnlyPartitions, block.Rows)
	}
	if len(b.key) == 1 && len(b.key[0].Nodes) == 1 && b.key[0].Nodes[0].isLeaf() {
		block.Keys = s.keyCells[0]
		return
	}
	collapses := b.rules.NullKeys == job.CollapseNullKeys
	block.Keys = &s.keys
	s.keys.join(s.keyCells, block.Rows, func(row int, key []byte) int {
		if !areAllNull(s.identifyingCells, row) {
			return shortenKey(key)
		}
		if collapses && !areAllNull(s.keyCells, row) {
			block.CollapsedNullKeyCount++
			return shortenKey(key)
		}
		key[0] = nullCell
		return 1
	})
}

func (s *Scanner) addKeyField(f *fieldBinding, cells []*Cells, isIdentifying bool, rowCount int) {
	for i := range f.Nodes {
		n := &f.Nodes[i]
		if (n.isLeaf() || f.Name == "") && isIdentifying { // in a whole row, an empty list is a value
			s.identifyingCells = append(s.identifyingCells, cells[i])
		}
		if n.isLeaf() && !n.IsRepeated && f.Name != "" {
			s.scalarKeyCells = append(s.scalarKeyCells, cells[i])
		}
		switch {
		case f.maps != nil && f.maps.isInMap[i]:
		case n.IsMap:
			sorted := s.takeDerivedCells()
			s.maps.encode(sorted, f.maps, i, cells, rowCount)
			s.keyCells = append(s.keyCells, sorted)
		default:
			s.keyCells = append(s.keyCells, cells[i])
		}
	}
}

func (s *Scanner) assembleOrders(b *Binding, block *Block) {
	s.orderCells = s.orderCells[:0]
	if len(b.rules.Base) > 0 {
		rank := []byte{2}
		if b.IsBase {
			rank[0] = 1
		}
		s.rank.reset()
		s.rank.repeat(rank, block.Rows)
		s.orderCells = append(s.orderCells, &s.rank)
	}
	for i := range b.order {
		s.orderCells = append(s.orderCells, s.getFieldCells(&b.order[i], block.Rows)[0])
	}
	block.OrderColumns = s.orderCells[b.rules.getRankSize():]
	if len(s.orderCells) == 1 {
		block.Orders = s.orderCells[0]
		return
	}
	block.Orders = &s.orders
	s.orders.join(s.orderCells, block.Rows, nil)
}
