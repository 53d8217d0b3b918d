package key

import (
	"bytes"

	"github.com/lakededup/lakededup/shared/parquet"
)

// getCellSize returns the size of the leaf cell at the start of data.
func getCellSize(data []byte, kind parquet.Kind, use Use) int {
	if data[0] == nullCell {
		return 1
	}
	var inversion byte
	if use == Earliest {
		inversion = 0xFF
	}
	first := data[0] ^ inversion
	switch kind {
	case parquet.KindBytes, parquet.KindUUID, parquet.KindInterval:
		if use == Identity {
			return getKeyTextSize(first)
		}
		return bytes.Index(data, []byte{inversion, inversion}) + 2
	case parquet.KindFloat:
		return 9
	case kindExactNumber:
		if first == exactNegative {
			inversion = ^inversion
		} else if first != exactPositive {
			return 1
		}
		return 1 + exactExponentBytes + bytes.IndexByte(data[1+exactExponentBytes:], inversion) + 1
	}
	if first < 0x80 {
		first = ^first
	}
	return 1 + int(first-0x80)
}

func getKeyTextSize(firstByte byte) int {
	switch firstByte {
	case digestCell:
		return digestCellSize
	case uuidCell:
		return uuidPacked
	}
	return int(firstByte)
}

// cutOrderCell splits the cell of the order column at index off the front of order.
func (r *Rules) cutOrderCell(order []byte, index int) (cell, rest []byte) {
	field := &r.Order[index]
	size := getCellSize(order, field.Nodes[0].Kind, field.Use)
	return order[:size], order[size:]
}

// getRankSize returns the size of the cell that starts an order if the job has a base.
func (r *Rules) getRankSize() int { return min(len(r.Base), 1) }

// FindDecidingNull returns the index of the order column that decides between two encoded orders, if it is null in loser. Otherwise it returns -1.
func (r *Rules) FindDecidingNull(loser, winner []byte) int {
	rankSize := r.getRankSize()
	if !bytes.Equal(loser[:rankSize], winner[:rankSize]) {
		return -1
	}
	loser, winner = loser[rankSize:], winner[rankSize:]
	for i := range r.JobOrderCount {
		cell, rest := r.cutOrderCell(loser, i)
		if bytes.HasPrefix(winner, cell) {
			loser, winner = rest, winner[len(cell):]
		} else if cell[0] == nullCell {
			return i
		} else {
			break
		}
	}
	return -1
}

// FindSharedNull returns the last of the job's order columns that is null in loser, and before which loser equals winner, or -1.
// Only by such a null can loser lose to a later winner.
func (r *Rules) FindSharedNull(loser, winner []byte) (index int) {
	index, offset := -1, r.getRankSize()
	for i := 0; i < r.JobOrderCount && bytes.HasPrefix(winner, loser[:offset]); i++ {
		cell, _ := r.cutOrderCell(loser[offset:], i)
		if cell[0] == nullCell {
			index = i
		}
		offset += len(cell)
	}
	return index
}

// GetInvariantCell returns the last cell of an encoded order.
func (r *Rules) GetInvariantCell(order []byte) []byte {
	order = order[r.getRankSize():]
	for i := range len(r.Order) - 1 {
		_, order = r.cutOrderCell(order, i)
	}
	return order
}
