package parquet

import (
	"bytes"
	"errors"
	"iter"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
)

// MaxBatch is the most entries in a batch. It keeps a batch in the processor's cache.
const MaxBatch = 4096

// batchBytes is about the most that a batch's values take, even out of a dictionary.
const batchBytes = 128 << 10

// Batch is a run of a column's entries, each a value or a null at some depth. It either starts a
// row or only continues one. It is valid until the next call of Next.
type Batch struct {
	Entries int
	// Row is the row of the first entry, and Rows how many rows start in the batch.
	Row  int64
	Rows int
	// Rep is nil if the column does not repeat. Def is nil if every entry has a value.
	Rep, Def []uint8
	// Count is the number of values. They are in Indexes if Encoding IsDictionary, else in Values.
	Count    int
	Encoding format.Encoding
	Indexes  []int32
	Values   Values
}

// GetEntryRows yields the index of each entry, and its row.
func (b *Batch) GetEntryRows() iter.Seq2[int, int64] {
	return func(yield func(entryIndex int, row int64) bool) {
		row := b.Row
		for entryIndex := range b.Entries {
			if entryIndex > 0 && (b.Rep == nil || b.Rep[entryIndex] == 0) {
				row++
			}
			if !yield(entryIndex, row) {
				return
			}
		}
	}
}

// GetValueRows yields the index of each value that is not null, and its row.
func (b *Batch) GetValueRows(maxDef uint8) iter.Seq2[int, int64] {
	return func(yield func(valueIndex int, row int64) bool) {
		valueIndex := 0
		for entryIndex, row := range b.GetEntryRows() {
			if b.Def != nil && b.Def[entryIndex] != maxDef {
				continue
			}
			if !yield(valueIndex, row) {
				return
			}
			valueIndex++
		}
	}
}

// GetValue returns the bytes of a value, which may be in the reader's dictionary.
func (b *Batch) GetValue(valueIndex int, dictionary *Values) []byte {
	if b.Indexes != nil {
		return dictionary.At(int(b.Indexes[valueIndex]))
	}
	return b.Values.At(valueIndex)
}

type scratch struct {
	rep, def [MaxBatch]uint8
	booleans [MaxBatch + buffer.Slack]uint8
	indexes  [MaxBatch]int32
	offsets  [MaxBatch + 1]uint32
}

var readers = sync.Pool{New: func() any { return &Reader{scratch: new(scratch)} }}

// Reader decodes a chunk in batches. It holds the dictionary and one page.
type Reader struct {
	// Dictionary is set once a batch refers to it.
	Dictionary Values

	column  *Column
	pages   Pages
	page    openPage
	from    int64
	row     int64 // how many rows have started
	batch   Batch
	scratch *scratch
	// Levels of a repeated column that are decoded but not yet handed out.
	rep, def []uint8

	longestEntry int
	buffers      struct{ page, dictionary, offsets, rep, def held }
	decoder      plainDecoder
}

// NewReader returns a reader of a chunk's rows, starting at from.
func NewReader(input Input, from int64, reserve Reserve) *Reader {
	r := readers.Get().(*Reader)
	r.column, r.pages, r.from = input.Column, *NewPages(input, reserve), from
	for _, h := range r.allBuffers() {
		h.reserve = reserve
	}
	return r
}

func (r *Reader) allBuffers() [8]*held {
	b, d := &r.buffers, &r.decoder
	return [...]*held{&b.page, &b.dictionary, &b.offsets, &b.rep, &b.def, &d.plain, &d.lengths, &d.prefixes}
}

// Close releases the stream and the memory.
func (r *Reader) Close() {
	r.pages.Close()
	for _, h := range r.allBuffers() {
		h.release()
	}
	*r = Reader{scratch: r.scratch}
	readers.Put(r)
}

// LongestEntry is the size of the dictionary's longest value, once a batch has been read.
func (r *Reader) LongestEntry() int { return r.longestEntry }

// Describe says where in the chunk an error about the last batch happened.
func (r *Reader) Describe(err error) error { return r.pages.Describe(err) }

// Next returns the next batch of the rows before until, or nil when there is no more of them.
func (r *Reader) Next(until int64) (*Batch, error) {
	for {
		skipping := r.from > 0
		limit := until
		if skipping {
			limit = r.from
		}
		ok, err := r.next(limit)
		switch {
		case err != nil:
			return nil, r.Describe(err)
		case skipping && !ok:
			r.from = 0
		case !ok:
			return nil, nil
		case !skipping:
			return &r.batch, nil
		}
	}
}

func (r *Reader) next(until int64) (bool, error) {
	if r.column.MaxRep == 0 && r.row == until {
		return false, nil
	}
	for r.page.entries == 0 && len(r.rep) == 0 {
		if ok, err := r.nextPage(); err != nil {
			return false, err
		} else if !ok && r.row < until {
			return false, errors.New("is missing: the column has fewer rows than the footer says")
		} else if !ok {
			return false, nil
		}
	}
	r.batch = Batch{Row: r.row, Encoding: r.pages.Header.Encoding}
	var err error
	if r.column.MaxRep == 0 {
		err = r.readFlatLevels(until)
	} else {
		err = r.readRepeatedLevels(until)
	}
	if err != nil || r.batch.Entries == 0 {
		return false, err
	}
	r.row += int64(r.batch.Rows)
	if r.batch.Count = r.batch.Entries; r.batch.Def != nil {
		r.batch.Count = bytes.Count(r.batch.Def, []byte{r.column.MaxDef})
	}
	return true, r.readValues()
}

func (r *Reader) readFlatLevels(until int64) error {
	n := int(min(int64(min(r.page.entries, r.page.batchSize)), until-r.row))
	r.batch.Entries, r.batch.Rows = n, n
	r.page.entries -= n
	if r.column.MaxDef == 0 || r.page.def.skipRun(r.column.MaxDef, n) {
		return nil
	}
	r.batch.Def = r.scratch.def[:n]
	return readLevels(&r.page.def, r.batch.Def, r.column.MaxDef)
}

func (r *Reader) readRepeatedLevels(until int64) error {
	if len(r.rep) == 0 {
		n := min(r.page.entries, r.page.batchSize)
		r.rep, r.def = r.scratch.rep[:n], r.scratch.def[:n]
		if err := readLevels(&r.page.rep, r.rep, r.column.MaxRep); err != nil {
			return err
		}
		if err := readLevels(&r.page.def, r.def, r.column.MaxDef); err != nil {
			return err
		}
		if r.page.entries == r.pages.Header.NumValues && r.rep[0] == 0 {
			r.pages.input.Chunk.marks.add(pageMark{r.pages.at, r.row})
		}
		r.page.entries -= n
	}
	n, rows := len(r.rep), 0
	switch {
	case r.rep[0] != 0 && r.row == 0:
		return errors.New("starts in the middle of a row")
	case r.rep[0] != 0:
		if r.batch.Row--; bytes.IndexByte(r.rep, 0) >= 0 {
			n = bytes.IndexByte(r.rep, 0)
		}
	case r.row == r.pages.input.Rows:
		return errors.New("has more rows than the footer says")
	default:
		for rows = bytes.Count(r.rep, []byte{0}); int64(rows) > until-r.row; rows-- {
			n = bytes.LastIndexByte(r.rep[:n], 0)
		}
	}
	r.batch.Entries, r.batch.Rows, r.batch.Rep, r.batch.Def = n, rows, r.rep[:n], r.def[:n]
	r.rep, r.def = r.rep[n:], r.def[n:]
	return nil
}

func readLevels(decoder *hybrid[uint8], dst []uint8, maxLevel uint8) error {
	if err := decoder.read(dst); err != nil {
		return err
	}
	if exceeds(dst, maxLevel) {
		return errors.New("has a level that its schema does not allow")
	}
	return nil
}

func (r *Reader) readValues() (err error) {
	batch := &r.batch
	batch.Values = Values{Width: r.column.Width, Offsets: r.scratch.offsets[:0]}
	switch {
	case IsDictionary(batch.Encoding):
		batch.Indexes = r.scratch.indexes[:batch.Count]
		if err = r.page.indexes.read(batch.Indexes); err == nil && outOfRange(batch.Indexes, r.Dictionary.Len()) {
			err = errors.New("refers to a value that is not in its dictionary")
		}
	case r.column.Physical == format.Boolean:
		batch.Values.Data = r.scratch.booleans[:batch.Count]
		err = readLevels(&r.page.booleans, batch.Values.Data, 1)
	default:
		r.page.plain, err = batch.Values.take(r.page.plain, batch.Count)
	}
	return err
}
