package key

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

// cellMaker turns a column's batches into one part's cells.
type cellMaker struct {
	*part
	cells Cells
	// values are a batch's values as cells, and dictionary the dictionary's. Each ends in a null.
	values, dictionary Cells
	hasDictionary      bool
	// rejectedValues and rejectedEntries are the ascending indexes in those two that the encoder could not convert.
	rejectedValues, rejectedEntries []int32
	gathered                        []byte
	picks                           []int32
	// Of the row that a nested cell is open for.
	isOpen  bool
	ordinal uint64
}

func (m *cellMaker) add(batch *parquet.Batch, dictionary *parquet.Values) error {
	isFlatLeaf := m.node.isLeaf() && batch.Rep == nil
	if !m.node.isLeaf() {
		m.addNested(batch, nil, nil)
		return m.checkConflict(batch)
	}
	// A large dictionary of numbers has few rows for each entry, and its cells would not fit a cache.
	if batch.Indexes != nil && dictionary.Width > 0 && dictionary.Width <= 8 && dictionary.Len() > parquet.MaxBatch {
		m.gathered = dictionary.Gather(m.gathered[:0], batch.Indexes)
		plain := *batch
		plain.Indexes, plain.Values = nil, parquet.Values{Data: m.gathered, Width: dictionary.Width}
		batch = &plain
	}
	if isFlatLeaf && batch.Indexes == nil && batch.Count == batch.Entries && m.encoder.convert == nil {
		return m.encoder.encode(&m.cells, &batch.Values)
	}
	source, indexes, err := m.valueCells(batch, dictionary)
	switch {
	case err != nil:
	case !isFlatLeaf:
		m.addNested(batch, source, indexes)
	case batch.Count == batch.Entries:
		m.cells.pick(source, indexes)
	default:
		m.picks = append(m.picks[:0], make([]int32, batch.Entries)...)
		for i, def := range batch.Def {
			if m.picks[i] = int32(len(source.Ends) - 2); def == m.node.occurs.def {
				m.picks[i], indexes = indexes[0], indexes[1:]
			}
		}
		m.cells.pick(source, m.picks)
	}
	return err
}

var inOrder = func() (indexes [parquet.MaxBatch]int32) {
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}()

// valueCells returns the cells of a batch's values, encoding a dictionary only once.
func (m *cellMaker) valueCells(batch *parquet.Batch, dictionary *parquet.Values) (*Cells, []int32, error) {
	if batch.Indexes == nil {
		indexes := inOrder[:batch.Count]
		if err := m.encodeValues(&m.values, &batch.Values, &m.rejectedValues); err != nil {
			return nil, nil, err
		}
		return &m.values, indexes, m.checkRejected(batch, &batch.Values, indexes, m.rejectedValues)
	}
	if !m.hasDictionary {
		m.hasDictionary = true
		if err := m.encodeValues(&m.dictionary, dictionary, &m.rejectedEntries); err != nil {
			return nil, nil, err
		}
	}
	return &m.dictionary, batch.Indexes, m.checkRejected(batch, dictionary, batch.Indexes, m.rejectedEntries)
}

func (m *cellMaker) encodeValues(dst *Cells, values *parquet.Values, rejected *[]int32) (err error) {
	dst.reset()
	*rejected = (*rejected)[:0]
	if m.encoder.convert != nil {
		*rejected = m.encoder.encodeConverted(dst, values, *rejected)
	} else {
		err = m.encoder.encode(dst, values)
	}
	dst.repeat([]byte{nullCell}, 1)
	return err
}

// checkRejected fails at the first row that has a rejected value. A dictionary entry that no row uses is harmless.
func (m *cellMaker) checkRejected(batch *parquet.Batch, values *parquet.Values, indexes, rejected []int32) error {
	if len(rejected) == 0 {
		return nil
	}
	column := m.node.column
	for i, row := range batch.GetValueRows(column.MaxDef) {
		if _, isRejected := slices.BinarySearch(rejected, indexes[i]); isRejected {
			value := values.At(int(indexes[i]))
			_, cause := m.encoder.convertValue(value)
			return &RowError{row, fmt.Errorf("has %s in the column %q, %w", showValue(column.Type, value), column.Name(), cause)}
		}
	}
	return nil
}

// checkConflict fails if a struct or list that must be null occurs in a batch.
func (m *cellMaker) checkConflict(batch *parquet.Batch) error {
	if m.conflict == nil {
		return nil
	}
	for i, row := range batch.GetEntryRows() {
		if batch.Def == nil || batch.Def[i] >= m.node.occurs.def {
			return &RowError{row, m.conflict}
		}
	}
	return nil
}

func (m *cellMaker) addNested(batch *parquet.Batch, source *Cells, indexes []int32) {
	for i := range batch.Entries {
		rep, def := uint8(0), m.node.column.MaxDef
		if batch.Rep != nil {
			rep = batch.Rep[i]
		}
		if batch.Def != nil {
			def = batch.Def[i]
		}
		if rep == 0 {
			m.closeRow()
			m.isOpen, m.ordinal = true, 0
		}
		if m.node.place.includes(rep, def) {
			m.ordinal++
		}
		if !m.node.occurs.includes(rep, def) {
			continue
		}
		m.cells.Data = binary.AppendUvarint(buffer.Grow(m.cells.Data, binary.MaxVarintLen64), m.ordinal)
		if source != nil {
			m.cells.Data, indexes = buffer.Append(m.cells.Data, source.At(int(indexes[0]))), indexes[1:]
		}
	}
}

func (m *cellMaker) closeRow() {
	if m.isOpen {
		m.cells.Data, m.isOpen = append(buffer.Grow(m.cells.Data, 1), nullCell), false
		m.cells.end()
	}
}
