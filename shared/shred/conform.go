package shred

import (
	"bytes"
	"context"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/mapping"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/rewrite"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// Conform rewrites a batch's file in the table's final schema, which may have more lists, wider columns and _routing.
// A value and a list of that one value differ only in their levels, and unchanged columns are copied.
// It returns the counts of the values that it has added to _extra.
func Conform(ctx context.Context, source *table.Reader, file store.Object, fields *mapping.Table, lists Lists, out Output) (Counts, error) {
	parts, err := source.Parts(ctx, []table.Span{{File: file}})
	if err != nil {
		return nil, err
	}
	c := &conformer{tree: newTree(fields, lists), extras: newExtras(), source: source, part: &parts[0], codec: out.Codec}
	schema, err := c.schema()
	if err != nil {
		return nil, err
	}
	rows, oldSchema := c.part.Footer.Rows(), c.part.Footer.Schema
	c.allRows = rewrite.Mask{Bits: bytes.Repeat([]byte{0xFF}, int(rows/8+1))}
	err = out.write(ctx, schema, rows, func(file *rewrite.File) error {
		err := eachTranslation(c.root, oldSchema.Root, schema.Root, translation{}, func(leaf *node, column *parquet.Column, t *translation) error {
			return c.writeColumn(ctx, file, leaf, column, t)
		})
		if err != nil || len(oldSchema.Columns) == len(schema.Columns) {
			return err
		}
		nulls, routing := make([]uint8, rows), schema.Columns[len(oldSchema.Columns)]
		return file.AddChunk().WriteContent(routing, out.Codec, rewrite.Content{Rep: nulls, Def: nulls})
	})
	return c.Extras(), err
}

// conformer rewrites one file. Its tree describes the final schema.
type conformer struct {
	*tree
	extras
	source  *table.Reader
	part    *table.Part
	codec   format.CompressionCodec
	allRows rewrite.Mask
	rounded []*roundedColumn
}

func (c *conformer) writeColumn(ctx context.Context, file *rewrite.File, leaf *node, column *parquet.Column, t *translation) error {
	input := c.source.Input(ctx, c.part, column.Index)
	becomesDouble, isFiner := input.Column.Physical != column.Physical, input.Column.Scale != column.Scale
	addsExtras := leaf == c.extra && c.rounded != nil
	if input.Column.MaxDef == column.MaxDef && !becomesDouble && !isFiner && !addsExtras {
		input.Column = column
		return file.AddChunk().Write(rewrite.ChunkJob{
			Pieces: []rewrite.Piece{{Input: input, Footer: c.part.Footer, To: c.part.Footer.Rows(), Keep: c.allRows}},
			Codec:  c.codec, Reserve: func() parquet.Reserve { return parquet.Unlimited },
		})
	}
	content, err := rewrite.ReadContent(input)
	if err != nil {
		return err
	}
	if input.Column.MaxRep == 0 {
		content.Rep = make([]uint8, len(content.Def))
	}
	for i := range content.Def {
		content.Rep[i], content.Def[i] = t.rep[content.Rep[i]], t.def[content.Def[i]]
	}
	switch {
	case becomesDouble:
		leaf.kind, leaf.plain = leaf.field.Kind, content.Plain
		leaf.widenInteger()
		content.Plain, leaf.plain = leaf.plain, nil
		if leaf.integers != nil {
			c.rounded = append(c.rounded, newRoundedColumn(leaf, content, column.MaxDef))
		}
	case isFiner:
		if err := convertToFinerUnit(content.Plain); err != nil {
			return fmt.Errorf("column %s: %w", column.Name(), err)
		}
	case addsExtras:
		if content, err = c.extendExtraColumn(ctx, content); err != nil {
			return err
		}
	}
	return file.AddChunk().WriteContent(column, c.codec, content)
}

func (c *conformer) extendExtraColumn(ctx context.Context, extra rewrite.Content) (rewrite.Content, error) {
	const idColumn, indexColumn = 0, 1
	ids, err := rewrite.ReadContent(c.source.Input(ctx, c.part, idColumn))
	if err != nil {
		return extra, err
	}
	indexes, err := rewrite.ReadContent(c.source.Input(ctx, c.part, indexColumn))
	if err != nil {
		return extra, err
	}
	return c.addRoundedIntegers(extra, c.rounded, indexes.Plain, ids.Plain)
}

// translation holds the new level for each old one.
type translation struct{ rep, def [parquet.MaxDepth + 1]uint8 }

func eachTranslation(n *node, from, to *parquet.Field, t translation, visit func(*node, *parquet.Column, *translation) error) error {
	if to.IsList && !from.IsList {
		to = to.Children[0].Children[0]
	}
	if t.def[from.Def] = to.Def; from.Repeated {
		t.rep[from.Rep] = to.Rep
	}
	if to.Column != nil {
		return visit(n, to.Column, &t)
	}
	for i := range from.Children {
		child := n // a list's two wrapper groups belong to the same node
		if !from.IsList && !from.Repeated {
			child = n.children[i]
		}
		if err := eachTranslation(child, from.Children[i], to.Children[i], t, visit); err != nil {
			return err
		}
	}
	return nil
}
