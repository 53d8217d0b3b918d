package shred

import (
	"context"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/mapping"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/rewrite"
)

// Output is where and how a file is written.
type Output struct {
	io.Writer
	Codec     format.CompressionCodec
	CreatedBy string
}

// write writes a file of at most one row group, whose chunks addChunks must fill in order.
func (o Output) write(ctx context.Context, schema *parquet.Schema, rows int64, addChunks func(*rewrite.File) error) error {
	file := rewrite.NewFile(ctx, o, 0)
	if rows > 0 {
		file.StartRowGroup(rows, nil)
		if err := addChunks(file); err != nil {
			return err
		}
		if err := file.EndRowGroup(); err != nil {
			return err
		}
	}
	return file.Finish(rewrite.NewHeritage(&parquet.Footer{Schema: schema, Version: 1}, o.CreatedBy))
}

// Write writes the batch as a Parquet file, with the lists that are known so far. It may add to Extras.
func (b *Batch) Write(ctx context.Context, out Output) error {
	schema, err := b.schema()
	if err != nil {
		return err
	}
	return out.write(ctx, schema, b.Rows(), func(file *rewrite.File) error {
		columns, zeros := schema.Columns, make([]uint8, b.rows)
		var rounded []*roundedColumn
		return b.root.eachLeaf(levels{rep: zeros, def: zeros}, func(leaf *node, content rewrite.Content) (err error) {
			column := columns[0]
			columns = columns[1:]
			if leaf.integers != nil {
				rounded = append(rounded, newRoundedColumn(leaf, content, column.MaxDef))
			}
			if leaf == b.extra && rounded != nil {
				if content, err = b.addRoundedIntegers(content, rounded, b.index.plain, b.id.plain); err != nil {
					return err
				}
			}
			return file.AddChunk().WriteContent(column, out.Codec, content)
		})
	})
}

// levels are a field's in Parquet. Each entry whose def is maxDef stands for one of its instances.
type levels struct {
	rep, def       []uint8
	maxRep, maxDef uint8
}

func (n *node) eachLeaf(own levels, visit func(*node, rewrite.Content) error) error {
	if n.kind != mapping.Object {
		return visit(n, rewrite.Content{Rep: own.rep, Def: own.def, Plain: n.plain})
	}
	var rep, def []uint8
	defer func() { buffer.Put(rep); buffer.Put(def) }()
	for _, child := range n.children {
		below := own
		if below.maxDef++; child.isList {
			below.maxRep, below.maxDef = own.maxRep+1, own.maxDef+3
		}
		if size := len(own.def) + len(child.entries); len(child.entries) > 0 && child.isList {
			rep, def = buffer.Resize(rep, size), buffer.Resize(def, size)
			below.rep, below.def = child.listLevels(own, rep[:0], def[:0])
		} else if len(child.entries) > 0 {
			def = buffer.Append(def[:0], own.def)
			below.def = child.markPresent(def, own.maxDef)
		}
		if err := child.eachLeaf(below, visit); err != nil {
			return err
		}
	}
	return nil
}

// markPresent raises the parent's levels wherever an instance has this field.
func (n *node) markPresent(def []uint8, parentDef uint8) []uint8 {
	entries, owner := n.entries, uint32(0)
	for i := 0; len(entries) > 0; i++ {
		if def[i] == parentDef {
			if entries[0]>>entryBits == owner {
				def[i], entries = parentDef+1, entries[1:]
			}
			owner++
		}
	}
	return def
}

var listDepth = [...]uint8{emptyList: 1, nullElement: 2, element: 3, single: 3}

func (n *node) listLevels(parent levels, rep, def []uint8) (_, _ []uint8) {
	entries, owner := n.entries, uint32(0)
	for i, level := range parent.def {
		next, before := parent.rep[i], len(def)
		if level == parent.maxDef {
			for ; len(entries) > 0 && entries[0]>>entryBits == owner; entries = entries[1:] {
				rep, def, next = append(rep, next), append(def, level+listDepth[entries[0]&entryMask]), parent.maxRep+1
			}
			owner++
		}
		if len(def) == before {
			rep, def = append(rep, next), append(def, level)
		}
	}
	return rep, def
}
