package key

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
)

func (r *resolver) resolveDelete(condition job.DeleteCondition) error {
	field, err := r.parseReference(condition.Column, deleteRole)
	if err != nil {
		return err
	}
	types, err := r.collectTypes(&field, deleteRole)
	if err != nil {
		return err
	}
	rule := DeleteRule{Field: field}
	if condition.Equals == "" {
		rule.Field.Nodes = []Node{{ParentIndex: -1, Kind: kindPresence, Size: 1}}
		r.rules.Deletes = append(r.rules.Deletes, rule)
		return r.checkPartitionValues(&rule.Field)
	}
	if err := types.unify(); err != nil {
		return err
	}
	if field.Nodes[0].Kind == parquet.KindNull {
		return nil
	}
	rule.Field = field
	if rule.Cell, err = encodeLiteral(&field, string(condition.Equals)); err != nil {
		// A column that is null throughout has no type to contradict, and matches no row.
		if typed, findErr := types.keepWithValues(types.occurrences[0]); findErr != nil || len(typed) == 0 {
			return findErr
		}
		return err
	}
	r.rules.Deletes = append(r.rules.Deletes, rule)
	return r.checkPartitionValues(&field)
}

// encodeLiteral returns the cell that a single-node field has where it equals text.
func encodeLiteral(field *Field, text string) (cell []byte, err error) {
	common := &field.Nodes[0]
	switch common.Kind {
	case parquet.KindBytes, kindExactNumber:
		cell, err = newEncoder(field, common, &textType).encodeText(text)
	case parquet.KindBoolean:
		var truth bool
		if truth, err = strconv.ParseBool(text); truth {
			return widen(1).append(nil), nil
		}
		cell = widen(0).append(nil)
	case parquet.KindFloat:
		var number float64
		number, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		cell = appendFloat(nil, number)
	case parquet.KindNumber:
		err = errNotANumber
		if number, ok := new(big.Rat).SetString(strings.TrimSpace(text) + "e" + strconv.Itoa(common.Scale)); ok && number.IsInt() {
			err = appendBig(&cell, number.Num(), 0)
		}
	default:
		return nil, fmt.Errorf("delete column %q is %s: to be compared with a value, it must be text, a Boolean or a number", field.Name, common.Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("delete column %q is %s, and cannot equal %q", field.Name, common.Kind, text)
	}
	return cell, nil
}

func (d *DeleteRule) matches(cell []byte) bool {
	if d.Cell == nil {
		return cell[0] != nullCell
	}
	return bytes.Equal(cell, d.Cell)
}

// DeleteFlags describe a row of a job with deletes.
type DeleteFlags uint8

// The flags. The last two mark the deletes that Dedup must audit, since they may miss the row that they are meant to delete.
const (
	IsDelete DeleteFlags = 1 << iota
	HasPartlyNullKey
	HasPartlyNullOrder
)

// findDeletes fills in block.Deletes, and rejects the deletes that could never take effect.
func (s *Scanner) findDeletes(b *Binding, block *Block) error {
	s.deletes = slices.Grow(s.deletes[:0], block.Rows)[:block.Rows]
	clear(s.deletes)
	s.markers = append(s.markers[:0], make([]uint8, len(b.deletes))...)
	for i := range b.deletes {
		rule, cells := &b.rules.Deletes[i], s.getFieldCells(&b.deletes[i], block.Rows)[0]
		for row := range s.deletes {
			cell := cells.At(row)
			if rule.matches(cell) {
				s.deletes[row] = IsDelete
			}
			s.markers[i] |= cell[0]
		}
	}
	jobOrder := block.OrderColumns[:b.rules.JobOrderCount]
	for row, flags := range s.deletes {
		if flags == 0 {
			continue
		}
		if areAllNull(s.identifyingCells, row) {
			return &RowError{block.First + int64(row), errors.New("is a delete whose key is null, so it would delete nothing: " + AlternativeKeyHint)}
		}
		if len(jobOrder) > 0 && areAllNull(jobOrder, row) {
			return &RowError{block.First + int64(row), errors.New("is a delete whose order is null, so it cannot be ordered among its key's rows: " + DeleteOrderHint)}
		}
		if isAnyNull(s.scalarKeyCells, row) {
			s.deletes[row] |= HasPartlyNullKey
		}
		if isAnyNull(jobOrder, row) {
			s.deletes[row] |= HasPartlyNullOrder
		}
	}
	block.Deletes, block.markers = s.deletes, s.markers
	return nil
}

// Remedies for the errors about deletes.
const (
	AlternativeKeyHint = "if deletes hold the key in another column, name both, as in --key 'after.id|before.id'"
	DeleteOrderHint    = "order first by a column that deletes have too, such as the log position"
)

// The cells of a kindPresence node that is not null. They are bits, so that a summary can hold their union.
const (
	markerCell = 1 << iota
	// negativeMarkerCell is for a value that usually means "not deleted", and falseMarkerCell for false itself.
	negativeMarkerCell
	falseMarkerCell
)

var negativeMarkers = []string{"", "f", "no", "n", "0", "i", "u", "c", "r", "insert", "update"}

func (e *encoder) appendPresence(dst, value []byte) ([]byte, error) {
	isText := func(marker string) bool {
		return e.Kind == parquet.KindBytes && len(marker) == len(value) && strings.EqualFold(marker, string(value))
	}
	switch {
	case e.Kind == parquet.KindFloat && math.IsNaN(parquet.Float(value)):
		return append(dst, nullCell), nil
	case e.Kind == parquet.KindBoolean && value[0] == 0, isText("false"):
		return append(dst, falseMarkerCell), nil
	case isNumeric(e.Kind) && len(bytes.Trim(value, "\x00")) == 0, slices.ContainsFunc(negativeMarkers, isText):
		return append(dst, negativeMarkerCell), nil
	}
	return append(dst, markerCell), nil
}

// checkMarkers rejects a "not null" rule whose values show that it was meant to have a value. markers is the union of its cells.
func (d *DeleteRule) checkMarkers(markers uint8, hasUpsert bool) error {
	if markers&falseMarkerCell == 0 && (hasUpsert || markers&negativeMarkerCell == 0) {
		return nil
	}
	return fmt.Errorf("--delete-when %s matches every value but null, and so would also delete the rows that are marked as false, 0, blank, insert or update: "+
		"give the value that marks a delete, as in %[1]s=true or %[1]s=D, or for blanks write %[1]s:ornull", d.Field.Name)
}
