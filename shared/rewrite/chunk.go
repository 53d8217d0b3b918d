package rewrite

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
)

const (
	pageBytes   = 512 << 10
	pageEntries = 256 << 10
	// indexedPageRows keeps pages small enough for a page index to skip.
	indexedPageRows = 16 << 10

	// A merged dictionary is given up at the first size if most values are new, and else at the second.
	idleDictionaryBytes = 1 << 20
	maxDictionaryBytes  = 2 * MaxRepeatedDictionaryBytes
	// MaxRepeatedDictionaryBytes is the sum of the pieces' EstimateRepeatedDictionaryBytes up to which a merged chunk keeps its dictionary.
	MaxRepeatedDictionaryBytes = 4 << 20
	// maxHeldIndexes bounds what waits for the dictionary, which must be written first.
	maxHeldIndexes = 16 << 20
)

// ChunkJob describes one output chunk.
type ChunkJob struct {
	Pieces []Piece
	Codec  format.CompressionCodec
	// Reserve returns a fresh account, for the buffers of one piece at a time.
	Reserve func() parquet.Reserve
}

// writeChunk writes the kept rows of the pieces as one chunk.
func writeChunk(ctx context.Context, job ChunkJob, out io.Writer) (*chunkInfo, error) {
	if copied, err := copyChunk(ctx, job, out); copied != nil || err != nil {
		return copied, err
	}
	c := chunkWriters.Get().(*chunkWriter)
	defer c.release()
	c.start(job, out)
	lastRepeatedPiece := -1
	for i := range job.Pieces {
		if job.Pieces[i].Chunk.EstimateRepeatedDictionaryBytes() > 0 {
			lastRepeatedPiece = i
		}
	}
	for i := range job.Pieces {
		c.expectsRepeats = i <= lastRepeatedPiece
		if err := c.addPiece(ctx, &job.Pieces[i], job.Reserve()); err != nil {
			return nil, err
		}
	}
	// Only a dictionary records the order of a categorical column, which is always of text.
	if err := c.endEncoding(c.column.Width == 0); err != nil {
		return nil, err
	}
	return c.pages.finish(), nil
}

var chunkWriters = sync.Pool{New: func() any { return new(chunkWriter) }}

// chunkWriter filters batches into pages. Like every writer, it writes dictionary pages first,
// if any, and never returns to them.
type chunkWriter struct {
	column *parquet.Column
	pages  pageWriter
	merges bool
	// expectsRepeats says that this piece or a later one would grow several times without a dictionary.
	expectsRepeats bool

	// The page being filled. Its def is empty while every entry has a value.
	encoding      format.Encoding
	page          pageCounts
	rep, def      []uint8
	values        []byte
	maxRows       int
	totalValues   int
	dictionary    dictionary
	indexes       []byte // as int32, of all the held pages and then this one
	held          []heldPage
	heldLevels    []byte
	sourceIndexes []int32 // where each entry of the piece's dictionary is in ours; empty if in the same place
	sourceMerged  bool

	seen      usage
	spare     []byte
	interned  []int32
	offsets   []uint32
	keepRow   [parquet.MaxBatch + 16]uint8
	keepEntry [parquet.MaxBatch]uint8
	keepValue [parquet.MaxBatch + 1]uint8
}

type pageCounts struct{ entries, rows, values int }

// heldPage is a page of indexes that waits for its dictionary to be pruned.
type heldPage struct {
	pageCounts
	levelsSize int
}

func (c *chunkWriter) start(job ChunkJob, out io.Writer) {
	c.column, c.merges, c.expectsRepeats = job.Pieces[0].Column, len(job.Pieces) > 1, false
	c.pages.start(job, out)
	c.encoding, c.page, c.totalValues, c.held, c.maxRows = format.Plain, pageCounts{}, 0, c.held[:0], pageEntries
	c.dictionary.reset(c.column.Width)
	if c.column.Physical != format.Boolean && slices.ContainsFunc(job.Pieces, func(p Piece) bool { return p.Chunk.HasDictionary }) {
		c.encoding = format.RLEDictionary
	}
	if c.pages.indexed {
		c.maxRows = indexedPageRows
	}
	c.makeRoom(job.Pieces)
}

// makeRoom spares the buffers that every value passes through most of their growing.
func (c *chunkWriter) makeRoom(pieces []Piece) {
	var size, entries int64
	for i := range pieces {
		size = min(size+pieces[i].Chunk.UncompressedSize, pageBytes*5/4)
		entries = min(entries+pieces[i].Chunk.NumValues, 2*pageEntries)
	}
	if c.values = buffer.Get(int(size))[:0]; parquet.IsDictionary(c.encoding) {
		c.indexes = buffer.Get(4 * int(entries))[:0]
	}
}

func (c *chunkWriter) release() {
	for _, held := range []*[]byte{&c.rep, &c.def, &c.values, &c.indexes, &c.heldLevels, &c.spare, &c.dictionary.Data, &c.pages.body, &c.pages.framed} {
		buffer.Put(*held)
		*held = nil
	}
	chunkWriters.Put(c)
}

func (c *chunkWriter) addPiece(ctx context.Context, piece *Piece, reserve parquet.Reserve) error {
	reader := parquet.NewReader(piece.Input, piece.From, reserve)
	defer reader.Close()
	c.sourceMerged = false
	for copied := 0; ctx.Err() == nil; {
		batch, err := reader.Next(piece.To)
		if batch == nil {
			return err
		}
		keep := piece.Keep.expand(c.keepRow[:], batch.Row-piece.From, max(batch.Rows, 1))
		kept := bytes.Count(keep, []byte{1})
		if kept == 0 {
			continue
		}
		if piece.Validate != nil {
			if err := piece.Validate(batch, &reader.Dictionary); err != nil {
				return err
			}
		}
		if size := len(reader.Dictionary.Data); size > copied { // the writer has a dictionary of its own
			if err := reserve(size - copied); err != nil {
				return reader.Describe(err)
			}
			copied = size
		}
		if c.column.HasOrderedDictionary && parquet.IsDictionary(c.encoding) { // also if every kept value is null
			c.mergeDictionary(&reader.Dictionary)
		}
		if batch.Rows > 0 { // a page may end only before a row
			if err := c.prepareFor(batch); err != nil {
				return err
			}
			c.page.rows += kept
		}
		c.addValues(batch, &reader.Dictionary, c.addLevels(batch, keep, kept))
	}
	return ctx.Err()
}

// prepareFor picks the encoding for a batch, and ends the page if that changes or it is full.
func (c *chunkWriter) prepareFor(batch *parquet.Batch) error {
	isIndexes, encoding := parquet.IsDictionary(batch.Encoding), batch.Encoding
	switch {
	case batch.Count == 0:
		encoding = c.encoding
	case parquet.IsDictionary(c.encoding) && c.staysInDictionary(isIndexes):
		if encoding = c.encoding; isIndexes && c.totalValues == 0 {
			c.encoding, encoding = batch.Encoding, batch.Encoding // old readers know only the old name
		}
	case isIndexes || c.column.Physical == format.Boolean:
		encoding = format.Plain
	}
	if err := c.setEncoding(encoding); err != nil {
		return err
	}
	if len(c.values) >= pageBytes || c.page.entries >= pageEntries || c.page.rows >= c.maxRows {
		return c.endPage()
	}
	return nil
}

func (c *chunkWriter) staysInDictionary(isIndexes bool) bool {
	size := len(c.dictionary.Data)
	switch {
	case c.totalValues > maxHeldIndexes || !isIndexes && !c.merges:
		return false
	case isIndexes && c.sourceMerged:
		return true
	}
	return size < idleDictionaryBytes || size < maxDictionaryBytes && (c.expectsRepeats || c.totalValues > 2*c.dictionary.Len())
}

func (c *chunkWriter) setEncoding(encoding format.Encoding) error {
	if encoding == c.encoding {
		return nil
	}
	err := c.endEncoding(false)
	c.encoding = encoding
	return err
}

func (c *chunkWriter) endEncoding(needsDictionary bool) error {
	err := c.endPage()
	if err == nil && parquet.IsDictionary(c.encoding) {
		err = c.closeDictionary(needsDictionary)
	}
	return err
}

// addLevels appends the kept entries' levels, and returns the fate of each of the batch's values.
func (c *chunkWriter) addLevels(batch *parquet.Batch, keep []uint8, kept int) []uint8 {
	if batch.Rep != nil {
		keep = keepEntries(c.keepEntry[:], keep, batch.Rep)
		c.rep = filter(c.rep, batch.Rep, keep)
		kept = len(c.rep) - c.page.entries
	}
	hasNulls := batch.Count < batch.Entries
	if hasNulls {
		c.spellOutDef(c.page.entries)
		c.def = filter(c.def, batch.Def, keep)
		keep = keepValues(c.keepValue[:], keep, batch.Def, c.column.MaxDef)
	}
	c.page.entries += kept
	if hasNulls {
		kept = bytes.Count(keep, []byte{1})
	}
	c.page.values += kept
	c.totalValues += kept
	return keep
}

// spellOutDef writes down the levels of entries that were left implicit for all having a value.
func (c *chunkWriter) spellOutDef(entries int) {
	known := len(c.def)
	c.def = buffer.Grow(c.def, entries-known)[:entries]
	parquet.Fill(c.def[known:], c.column.MaxDef)
}

func (c *chunkWriter) addValues(batch *parquet.Batch, source *parquet.Values, keep []uint8) {
	switch toIndexes := parquet.IsDictionary(c.encoding); {
	case batch.Count == 0:
	case batch.Indexes != nil && toIndexes:
		c.mergeDictionary(source)
		start := len(c.indexes)
		if c.indexes = filter(c.indexes, batch.Indexes, keep); len(c.sourceIndexes) > 0 {
			added := unsafecast.Slice[int32](c.indexes[start:])
			for i, index := range added {
				added[i] = c.sourceIndexes[index]
			}
		}
	case batch.Indexes != nil:
		c.spare = filter(c.spare[:0], batch.Indexes, keep)
		c.values = source.Gather(c.values, unsafecast.Slice[int32](c.spare))
	case toIndexes:
		c.spare = filterValues(c.spare[:0], &batch.Values, keep)
		if c.column.Width == 0 {
			c.offsets = offsetsOf(c.offsets[:0], c.spare)
		}
		c.interned = c.dictionary.intern(c.interned[:0], &parquet.Values{Data: c.spare, Width: c.column.Width, Offsets: c.offsets})
		c.indexes = buffer.Append(c.indexes, unsafecast.Slice[byte](c.interned))
	default:
		c.values = filterValues(c.values, &batch.Values, keep)
	}
}

func (c *chunkWriter) mergeDictionary(source *parquet.Values) {
	if c.sourceMerged {
		return
	}
	if c.sourceMerged, c.sourceIndexes = true, c.sourceIndexes[:0]; c.dictionary.Len() == 0 {
		c.dictionary.adopt(source)
	} else {
		c.sourceIndexes = c.dictionary.intern(c.sourceIndexes, source)
	}
}

func (c *chunkWriter) appendLevels(dst []byte) ([]byte, error) {
	if len(c.def) > 0 {
		c.spellOutDef(c.page.entries)
	}
	dst, err := c.pages.appendLevels(dst, c.rep, c.page.entries, c.column.MaxRep)
	if err != nil {
		return dst, err
	}
	return c.pages.appendLevels(dst, c.def, c.page.entries, c.column.MaxDef)
}

func (c *chunkWriter) endPage() (err error) {
	if c.page.entries == 0 {
		return nil
	}
	if parquet.IsDictionary(c.encoding) {
		before := len(c.heldLevels)
		c.heldLevels, err = c.appendLevels(c.heldLevels)
		c.held = append(c.held, heldPage{c.page, len(c.heldLevels) - before})
	} else if c.spare, err = c.appendLevels(c.spare[:0]); err == nil {
		err = c.pages.writeValues(c.page, c.encoding, c.spare, c.values)
	}
	c.page, c.rep, c.def, c.values = pageCounts{}, c.rep[:0], c.def[:0], c.values[:0]
	return err
}

// closeDictionary writes the entries that are in use, or all of an ordered categorical, and then the pages that waited for them.
// If the dictionary saves nothing, those pages get the values instead.
func (c *chunkWriter) closeDictionary(isNeeded bool) (err error) {
	indexes, levels := unsafecast.Slice[int32](c.indexes), c.heldLevels
	c.seen.reset(c.dictionary.Len())
	allUsed := c.seen.mark(indexes)
	// Some readers refuse an empty dictionary.
	isKept := len(indexes) > 0 && (isNeeded || c.dictionary.pays(indexes, &c.seen))
	switch {
	case c.column.HasOrderedDictionary && c.dictionary.Len() > 0:
		isKept = true
		c.spare = filterValues(c.spare[:0], &c.dictionary.Values, c.seen.used)
		err = c.pages.writeDictionary(&c.dictionary.Values, c.spare, c.encoding)
	case isKept:
		if !allUsed {
			c.dictionary.prune(indexes, &c.seen)
		}
		err = c.pages.writeDictionary(&c.dictionary.Values, c.dictionary.Data, c.encoding)
	}
	for i := 0; i < len(c.held) && err == nil; i++ {
		page := c.held[i]
		if isKept {
			err = c.pages.writeIndexes(page.pageCounts, c.encoding, levels[:page.levelsSize], indexes[:page.values], c.boundsAt(indexes[:page.values]))
		} else {
			c.spare = c.dictionary.Gather(c.spare[:0], indexes[:page.values])
			err = c.pages.writeValues(page.pageCounts, format.Plain, levels[:page.levelsSize], c.spare)
		}
		indexes, levels = indexes[page.values:], levels[page.levelsSize:]
	}
	return err
}

// boundsAt returns the bounds of some of the dictionary's values, if a page index needs them.
func (c *chunkWriter) boundsAt(indexes []int32) bounds {
	if !c.pages.indexed || len(indexes) == 0 {
		return bounds{}
	}
	c.seen.reset(c.dictionary.Len())
	c.seen.mark(indexes)
	c.spare = filterValues(c.spare[:0], &c.dictionary.Values, c.seen.used)
	return boundsOf(&c.column.Type, c.spare).detach(&c.column.Type)
}
