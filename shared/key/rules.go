package key

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
)

// Rules is a job's columns, resolved against every file of the table. With it, each task
// encodes its own files so that they compare with all the others.
type Rules struct {
	// Order holds the job's JobOrderCount columns, then the table's tie breakers, and then its invariant, if HasInvariant.
	Key, Order    []Field
	JobOrderCount int
	HasInvariant  bool
	Deletes       []DeleteRule
	Base          job.Globs
	NullKeys      job.NullKeys
	// HivePaths gives the partition of each folder, if a catalog does so instead of the folder's name.
	HivePaths map[string]string
	// Cased holds the lower-case names that must match in case too.
	Cased               map[string]bool
	MissingOrderColumns []MissingColumn
}

// DeleteRule matches the rows whose Field has the value in Cell. With no Cell, it matches all values but null.
type DeleteRule struct {
	Field Field
	Cell  []byte
}

// MissingColumn is an order column that some files lack, so that it is null in their rows.
type MissingColumn struct {
	Column    string `json:"column"`
	FileCount int    `json:"fileCount"`
	// Files holds the first maxListedFiles of them.
	Files []string `json:"files"`
}

const maxListedFiles = 10

// Field is a column reference of the job, or with an empty Name the whole row.
type Field struct {
	Name string
	// Paths are alternatives, of which the first that is not null gives the value.
	Paths     []Path
	Modifiers job.Modifiers
	Use       Use
	// Ranks, if set, replaces each text with a number.
	Ranks map[string]int
	// Nodes is never empty. A node's parent comes before it, and in a named field the first is the root.
	Nodes []Node
}

// Path is a column, a field of a struct or a partition column.
type Path struct {
	Name string
	// FromFolder says that a partition folder of this name, where there is one, gives the value.
	FromFolder bool
	// OnlyFolder leaves out a column of the same name.
	OnlyFolder bool
}

// Node is what all files agree on about a column or a part of it.
type Node struct {
	Path string
	// ParentIndex is -1 for a node at the top of its field.
	ParentIndex int
	Kind        parquet.Kind
	Scale       int
	// Size is about the most bytes that a row's cell takes.
	Size              int
	IsMap, IsRepeated bool
	// MixesCalendars says that old dates must be rebased, and MixesDoubles that some files hold integers as doubles.
	MixesCalendars, MixesDoubles bool
}

func (n *Node) isLeaf() bool {
	return n.Kind != kindStruct && n.Kind != kindList && n.Kind != kindSlots
}

// File is what Resolve needs to know of a source file.
type File struct {
	Key, URL string
	Schema   *parquet.Schema
	HasRows  bool
}

// locate returns the node that gives a path's value in a file's tree, or nil.
// In a.b|a, the second path applies only to the files in which a is not a struct.
func (f *Field) locate(p *Path, tree *node) (*node, error) {
	if p.Name == "" {
		return tree, nil
	}
	found := tree.find(p.Name)
	if len(found) == 0 || p.OnlyFolder {
		return nil, nil
	} else if len(found) > 1 {
		return nil, fmt.Errorf("column %q could be %q or %q", p.Name, found[0].name, found[1].name)
	}
	if found[0].kind == kindStruct && slices.ContainsFunc(f.Paths, p.contains) {
		return nil, nil
	}
	return found[0], nil
}

// contains reports whether other names a field below p.
func (p Path) contains(other Path) bool {
	return strings.HasPrefix(strings.ToLower(other.Name), strings.ToLower(p.Name)+".")
}

// eachNode visits a path's nodes in one file, parents first. A node at the top has a nil parent.
func (p *Path) eachNode(top *node, cased map[string]bool, visit func(nodePath string, n, parent *node)) {
	if p.Name != "" {
		visit("", top, nil)
		top.walk("", cased, visit)
		return
	}
	top.walk("", cased, func(nodePath string, n, parent *node) {
		if parent != top {
			visit(nodePath, n, parent)
		} else if !isPandasRowNumber(n) || len(top.children) == 1 {
			visit(nodePath, n, nil)
		}
	})
}

var unnamedPandasIndex = regexp.MustCompile(`^__index_level_\d+__$`)

// isPandasRowNumber reports whether a column is an unnamed pandas index of integers, which numbers rows and does not describe them.
// An unnamed index of timestamps or texts is data.
func isPandasRowNumber(n *node) bool {
	return n.kind == parquet.KindNumber && unnamedPandasIndex.MatchString(n.name)
}

// Sizes returns about the most bytes that a row's key and order take.
func (r *Rules) Sizes() (keySize, orderSize int) {
	size := func(fields []Field) (total int) {
		for _, field := range fields {
			for _, n := range field.Nodes {
				total += n.Size
			}
		}
		return total
	}
	return min(size(r.Key), MaxKey), size(r.Order) + 1
}
