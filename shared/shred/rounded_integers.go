package shred

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/lakededup/lakededup/shared/jsonscan"
	"github.com/lakededup/lakededup/shared/rewrite"
)

// roundedColumn is a column with integers that were stored before it widened to double, of which that rounded some.
// Their documents are gone by then, so their paths in _extra are derived from the column's levels.
type roundedColumn struct {
	node *node
	// rep, def and integers are what remains to be read. integers may end before the levels.
	rep, def, integers []byte
	maxDef             uint8
	path               []pathStep
	// listSteps holds the index in path of each list's step, by repetition level minus 1.
	listSteps []int
}

// newRoundedColumn copies the levels of content, which are in the schema of n's tree.
func newRoundedColumn(n *node, content rewrite.Content, maxDef uint8) *roundedColumn {
	c := &roundedColumn{node: n, rep: slices.Clone(content.Rep), def: slices.Clone(content.Def), integers: n.integers, maxDef: maxDef}
	c.appendPath(n)
	return c
}

func (c *roundedColumn) appendPath(n *node) {
	if n.parent == nil {
		return
	}
	c.appendPath(n.parent)
	c.path = append(c.path, pathStep{name: []byte(n.member[1 : len(n.member)-len(`":`)])})
	if n.isList {
		c.listSteps = append(c.listSteps, len(c.path))
		c.path = append(c.path, pathStep{isElement: true})
	}
}

// keepRow consumes one row, and adds its rounded integers to e. It is an error if the column decides which rows survive.
func (c *roundedColumn) keepRow(e *extras) error {
	for isFirst := true; len(c.integers) > 0 && (isFirst || c.rep[0] > 0); isFirst = false {
		if !c.readLevels() {
			continue
		}
		var value integer
		value, c.integers = cutInteger(c.node.field.Kind, c.integers)
		if value.fitsDouble() {
			continue
		}
		digits := strconv.AppendUint([]byte("-"), value.magnitude, 10)
		if !value.isNegative {
			digits = digits[1:]
		}
		if c.node.field.Decides != "" {
			return newInexactValueError(c.node.field, digits)
		}
		var scanner jsonscan.Scanner
		scanner.Reset(digits)
		e.path = append(e.path[:0], c.path...)
		e.keep(&scanner)
		e.path = e.path[:0]
	}
	return nil
}

// readLevels consumes one entry, updates the positions in c.path, and reports whether the entry has a value.
func (c *roundedColumn) readLevels() bool {
	rep, def := int(c.rep[0]), c.def[0]
	c.rep, c.def = c.rep[1:], c.def[1:]
	if rep > 0 {
		c.path[c.listSteps[rep-1]].position++
	}
	for _, step := range c.listSteps[rep:] {
		c.path[step].position = 0
	}
	return def == c.maxDef
}

// addRoundedIntegers returns the column _extra with the originals of the rounded integers added.
// indexes and ids are the plain values of _index and _id, for an error message.
func (e *extras) addRoundedIntegers(extra rewrite.Content, columns []*roundedColumn, indexes, ids []byte) (rewrite.Content, error) {
	merged := rewrite.Content{Rep: extra.Rep, Def: make([]uint8, len(extra.Def))}
	for row, level := range extra.Def {
		index, id := cutText(&indexes), cutText(&ids)
		if level > 0 {
			e.reopenDocument(cutText(&extra.Plain))
		}
		for _, column := range columns {
			if err := column.keepRow(e); err != nil {
				return merged, newDocumentError(index, id, err)
			}
		}
		if object := e.endDocument(); object != nil {
			merged.Def[row] = 1
			merged.Plain = append(binary.LittleEndian.AppendUint32(merged.Plain, uint32(len(object))), object...)
		}
	}
	return merged, nil
}

// cutText removes the first value from a text column's plain values, and returns it.
func cutText(plain *[]byte) []byte {
	end := 4 + binary.LittleEndian.Uint32(*plain)
	text := (*plain)[4:end]
	*plain = (*plain)[end:]
	return text
}
