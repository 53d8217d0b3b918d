package key

import (
	"context"
	"errors"
	"slices"

	"github.com/lakededup/lakededup/shared/parquet"
)

// Block is the keys and orders of consecutive rows. It is valid until the next block.
type Block struct {
	// First is the first row's number in its row group.
	First        int64
	Rows         int
	Keys, Orders *Cells
	// OrderColumns holds the cells of each of the rules' order columns.
	OrderColumns []*Cells
	// Deletes says which rows delete their key. It is empty if the job has no deletes.
	Deletes []DeleteFlags
	// CollapsedNullKeyCount counts the null keys for which IsNull is false.
	CollapsedNullKeyCount int
	// markers holds, for each delete rule, the union of its cells' first bytes.
	markers []uint8
}

// RowError is a fault of one row.
type RowError struct {
	Row int64 // in its row group
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }

func isRowError(err error) bool {
	_, isRow := errors.AsType[*RowError](err)
	return isRow
}

// blockBytes is about how much a block's cells take, so that they stay in the processor's cache.
const blockBytes = 256 << 10

const fewestBlockRows = 16

// Scanner reads blocks. It keeps its buffers from one scan to the next.
type Scanner struct {
	makers []*cellMaker
	// partCells is parallel to the binding's parts.
	partCells          []*Cells
	keys, orders, rank Cells
	deletes            []DeleteFlags
	markers            []uint8
	// derived holds the cells that are computed from others. The first derivedCount are in use.
	derived      []*Cells
	derivedCount int
	maps         mapEncoder

	// keyCells are joined to make the key. The key is null if all of identifyingCells are, and partly null if any of scalarKeyCells is.
	keyCells, identifyingCells, scalarKeyCells, orderCells []*Cells
}

// Scan visits the rows [from, to) of a row group. inputs are the binding's Columns.
func (s *Scanner) Scan(ctx context.Context, b *Binding, inputs []*parquet.Input, from, to int64, reserve parquet.Reserve, visit func(*Block) error) error {
	readers, rowBytes := make([]*parquet.Reader, len(inputs)), int64(1)
	for i, input := range inputs {
		readers[i] = parquet.NewReader(*input, from, reserve)
		defer readers[i].Close()
		rowBytes += (input.Chunk.UncompressedSize + 4*input.Chunk.NumValues) / input.Rows
	}
	makers := s.prepare(b)
	users := make([][]*cellMaker, len(inputs))
	for _, maker := range makers {
		if maker.node != nil {
			at, _ := slices.BinarySearch(b.Columns, maker.node.column.Index)
			users[at] = append(users[at], maker)
		}
	}
	// The first block is small, since only reading tells how long a dictionary's values are.
	blockRows, room := int64(fewestBlockRows), cellRoom{reserve: reserve}
	for from < to && ctx.Err() == nil {
		block := Block{First: from, Rows: int(min(blockRows, to-from))}
		for _, maker := range makers {
			if maker.cells.reset(); maker.node == nil {
				maker.cells.repeat(maker.constant, block.Rows)
			}
		}
		longest := int64(0)
		from, room.used = from+int64(block.Rows), 0
		for i, reader := range readers {
			if err := readColumn(reader, from, users[i], &room); err != nil {
				return err
			}
			longest += int64(reader.LongestEntry())
		}
		blockRows = min(max(blockBytes/max(rowBytes, longest), fewestBlockRows), parquet.MaxBatch)
		if err := s.assemble(b, &block); err != nil {
			return err
		}
		if err := visit(&block); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// prepare returns a maker for each part.
func (s *Scanner) prepare(b *Binding) []*cellMaker {
	s.partCells = s.partCells[:0]
	for i := range b.parts {
		if i == len(s.makers) {
			s.makers = append(s.makers, new(cellMaker))
		}
		maker := s.makers[i]
		maker.part, maker.hasDictionary, maker.isOpen = &b.parts[i], false, false
		s.partCells = append(s.partCells, &maker.cells)
	}
	return s.makers[:len(b.parts)]
}

// cellRoom reserves memory for a block that comes out far larger than blockBytes, as where long values lie together.
type cellRoom struct {
	reserve        parquet.Reserve
	used, reserved int
}

func (r *cellRoom) take(n int) error {
	r.used += n
	if more := r.used - 4*blockBytes - r.reserved; more > 0 {
		r.reserved += more
		return r.reserve(2 * more) // cells are copied as they grow
	}
	return nil
}

func readColumn(reader *parquet.Reader, until int64, makers []*cellMaker, room *cellRoom) error {
	for {
		batch, err := reader.Next(until)
		for _, maker := range makers {
			if before := len(maker.cells.Data); batch == nil {
				maker.closeRow()
			} else if err := maker.add(batch, &reader.Dictionary); isRowError(err) {
				return err
			} else if err != nil {
				return reader.Describe(err)
			} else if err := room.take(len(maker.cells.Data) - before); err != nil {
				return reader.Describe(err)
			}
		}
		if batch == nil {
			return err
		}
	}
}
