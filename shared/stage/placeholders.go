package stage

import (
	"bytes"
	"fmt"

	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/rewrite"
	"github.com/lakededup/lakededup/shared/table"
)

// debeziumPlaceholder replaces a large value that an update did not change, since the database's log omits it.
const debeziumPlaceholder = "__debezium_unavailable_value"

// placeholderGuard rejects the kept rows of one piece that hold the placeholder.
type placeholderGuard struct {
	part   *table.Part
	url    string
	column *parquet.Column
	keep   rewrite.Mask
	// isDictionaryChecked says that dictionaryMayMatch is set.
	isDictionaryChecked, dictionaryMayMatch bool
}

// addPlaceholderGuard guards a piece of a text or binary column.
func addPlaceholderGuard(piece *rewrite.Piece, part *table.Part) {
	if piece.Column.Kind == parquet.KindBytes {
		piece.Validate = (&placeholderGuard{part: part, url: piece.File, column: piece.Column, keep: piece.Keep}).validateBatch
	}
}

func (g *placeholderGuard) validateBatch(batch *parquet.Batch, dictionary *parquet.Values) error {
	if batch.Indexes != nil && !g.isDictionaryChecked {
		g.isDictionaryChecked, g.dictionaryMayMatch = true, bytes.Contains(dictionary.Data, []byte(debeziumPlaceholder))
	}
	if batch.Indexes != nil && !g.dictionaryMayMatch || batch.Indexes == nil && !bytes.Contains(batch.Values.Data, []byte(debeziumPlaceholder)) {
		return nil
	}
	for valueIndex, row := range batch.GetValueRows(g.column.MaxDef) {
		if g.keep.IsSet(row-g.part.From) && isPlaceholder(batch.GetValue(valueIndex, dictionary)) {
			return fmt.Errorf("%s: row %d wins, but holds %s in the column %q instead of its value. Debezium writes that for a large value that an update did not change: "+
				"set REPLICA IDENTITY FULL on the table, or enable the reselect post-processor, and take a new snapshot. To write such rows as they are, give --allow-placeholders",
				g.url, g.part.RowInFile(row)+1, debeziumPlaceholder, g.column.Name())
		}
	}
	return nil
}

// isPlaceholder also matches the JSON that stands for an hstore or an array.
func isPlaceholder(value []byte) bool {
	isJSON := len(value) > 0 && (value[0] == '{' || value[0] == '[')
	return string(value) == debeziumPlaceholder || isJSON && bytes.Contains(value, []byte(`"`+debeziumPlaceholder+`"`))
}
