package stage

import (
	"crypto/sha256"
	"math"
	"path"
	"slices"

	"github.com/lakededup/lakededup/shared/rewrite"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// These limits decide file and row group boundaries, so changing one changes formatVersion.
var (
	// A source row group stays in one piece up to here.
	largestGroup = Weight{Rows: 2 << 20, Bytes: 192 << 20, Indexes: 4 << 20, DictionaryBytes: math.MaxInt64}
	// Row groups whose survivors are within smallGroup are merged, up to mergedGroup.
	smallGroup  = Weight{Rows: 64 << 10, Bytes: 16 << 20, Indexes: 1 << 20, DictionaryBytes: rewrite.MaxRepeatedDictionaryBytes}
	mergedGroup = Weight{Rows: 1 << 20, Bytes: 64 << 20, Indexes: 2 << 20, DictionaryBytes: rewrite.MaxRepeatedDictionaryBytes}
)

const (
	// maxMergedChunks bounds the footers that one row group needs at once. A wide table may have twice as many.
	maxMergedChunks = 16 << 10
	// maxFileChunks bounds the footer of an output file, which waits in memory until the file ends.
	maxFileChunks = 32 << 10
	// maxMaskRows bounds the source rows of a file and of a task, whose mask takes a bit for each.
	maxMaskRows = 64 << 20
)

type outputFile struct {
	Key string
	// Model is a source file that has the schema.
	Model   store.Object
	Columns int
	Groups  []outputGroup
	Weight  Weight
	// WidensAllIndexes keeps the files of a table at one Arrow type if any of them may need wider dictionary indexes.
	WidensAllIndexes bool

	folder     string
	sourceRows int64
}

type outputGroup struct {
	Spans  []table.Span
	Weight Weight

	mergeable bool
}

// block is source rows that go to one row group together, weighed by what survives of them.
type block struct {
	table.Span
	Weight  Weight
	isSmall bool
}

// family is the source files whose rows may share output files.
type family struct {
	folder  string
	columns int
	blocks  []block
	bytes   int64

	hasOrderedDictionary bool
}

// layOut cuts a table's surviving rows into files. survivors is asked about each unit in turn.
func layOut(plan *Plan, files []sourceFile, survivors func(unit int, rows int64) int64) (outputs []outputFile) {
	type familyKey struct {
		folder  string
		meaning [sha256.Size]byte
	}
	var families []*family
	byKey, unit := map[familyKey]*family{}, 0
	for i := range files {
		file := &files[i]
		folder, _ := path.Split(file.Key)
		f := byKey[familyKey{folder, file.Meaning}]
		if f == nil {
			f = &family{folder: folder, columns: file.Columns, hasOrderedDictionary: file.HasOrderedDictionary}
			byKey[familyKey{folder, file.Meaning}], families = f, append(families, f)
		}
		for g, group := range file.Groups {
			var blocks []block
			for from, to := range group.units(plan) {
				if rows := survivors(unit, to-from); rows > 0 {
					blocks = append(blocks, block{Span: file.span(g, from, to), Weight: group.of(rows)})
				}
				unit++
			}
			f.add(blocks, int64(plan.Job.FileSize))
		}
	}
	for _, f := range families {
		outputs = append(outputs, f.cut(int64(plan.Job.FileSize))...)
	}
	if len(outputs) == 0 { // readers still need the schema
		last := &files[len(files)-1]
		folder, _ := path.Split(last.Key)
		outputs = []outputFile{{Model: last.Object, folder: folder}}
	}
	if len(outputs) > 1 && slices.ContainsFunc(outputs, outputFile.mergesRowGroups) {
		for i := range outputs {
			outputs[i].WidensAllIndexes = true
		}
	}
	return outputs
}

func (file outputFile) mergesRowGroups() bool {
	return slices.ContainsFunc(file.Groups, func(group outputGroup) bool { return len(group.Spans) > 1 })
}

// add takes one row group's blocks, as a single block unless a file boundary may be needed inside it.
func (f *family) add(blocks []block, fileSize int64) {
	if len(blocks) == 0 {
		return
	}
	whole := blocks[0]
	for _, b := range blocks[1:] {
		whole.To, whole.Weight = b.To, whole.Weight.extend(b.Weight)
	}
	if whole.Weight.within(largestGroup) && whole.Weight.Bytes <= fileSize/4 && whole.Rows() <= maxMaskRows/4 {
		blocks = []block{whole}
	}
	for _, b := range blocks {
		b.isSmall = whole.Weight.within(smallGroup) && !f.hasOrderedDictionary
		f.blocks, f.bytes = append(f.blocks, b), f.bytes+b.Weight.Bytes
	}
}

// cut makes files of equal size, as near to fileSize as a whole number of them can be.
func (f *family) cut(fileSize int64) (files []outputFile) {
	count := max((f.bytes+fileSize/2)/fileSize, 1)
	if f.bytes/count > fileSize*4/3 {
		count++
	}
	target, before, current := ceilDiv(f.bytes, count), int64(0), int64(-1)
	for _, b := range f.blocks {
		number := (before + b.Weight.Bytes/2) / target
		if number != current || !files[len(files)-1].add(b) {
			files, current = append(files, outputFile{Model: b.File, Columns: f.columns, folder: f.folder}), number
			files[len(files)-1].add(b)
		}
		before += b.Weight.Bytes
	}
	return files
}

// add reports false, and changes nothing, if the file has no room for the block. An empty file has.
func (file *outputFile) add(b block) bool {
	if len(file.Groups) > 0 && file.sourceRows+b.Rows() > maxMaskRows {
		return false
	}
	if !file.join(b) {
		if len(file.Groups) > 0 && (len(file.Groups)+1)*file.Columns > maxFileChunks {
			return false
		}
		file.Groups = append(file.Groups, outputGroup{[]table.Span{b.Span}, b.Weight, b.isSmall})
	}
	file.Weight, file.sourceRows = file.Weight.plus(b.Weight), file.sourceRows+b.Rows()
	return true
}

// join puts a block in the file's last row group, if it may go there.
func (file *outputFile) join(b block) bool {
	if len(file.Groups) == 0 {
		return false
	}
	group := &file.Groups[len(file.Groups)-1]
	last, joined := &group.Spans[len(group.Spans)-1], group.Weight.plus(b.Weight)
	continues := last.File == b.File && last.RowGroup == b.RowGroup
	mostChunks := min(max(maxMergedChunks, 64*file.Columns), 2*maxMergedChunks)
	switch {
	case continues && joined.within(largestGroup) && b.From-last.To <= largestGroup.Rows:
		file.sourceRows += b.From - last.To
		last.To, group.Weight = b.To, group.Weight.extend(b.Weight)
	case group.mergeable && b.isSmall && joined.within(mergedGroup) && (len(group.Spans)+1)*file.Columns <= mostChunks:
		group.Spans, group.Weight = append(group.Spans, b.Span), joined
	default:
		return false
	}
	return true
}

// chunkMemory is about what it takes to describe a chunk, in a footer or in a piece.
const chunkMemory = 400

// footerMemory returns about how much the file's own footer takes, with those of its largest row group's sources.
func (file *outputFile) footerMemory() int64 {
	spans := 0
	for _, group := range file.Groups {
		spans = max(spans, len(group.Spans))
	}
	return int64((len(file.Groups) + spans) * file.Columns * chunkMemory)
}
