package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/thrift"
)

// Magic starts and ends every file.
const Magic = "PAR1"

// MaxFooterSize is the largest footer accepted.
const MaxFooterSize = 256 << 20

// FooterGuess is how much of a file's end is read first. A longer footer takes a second request.
const FooterGuess = 32 << 10

const (
	trailerSize = 8 // the footer's length, then Magic
	maxRows     = 1 << 48
)

var errEncrypted = errors.New("is encrypted, which is not supported")

// Footer is a file's metadata.
type Footer struct {
	Raw       []byte
	Version   int64
	Schema    *Schema
	RowGroups []RowGroup // those that have rows
	Keys      []KeyValue
	CreatedBy string
	// TypeOrdered says, by column, whether the writer compared statistics in the type's order.
	TypeOrdered []bool
}

// KeyValue is a footer key. A nil Value is absent.
type KeyValue struct{ Key, Value []byte }

// RowGroup is a horizontal slice of a file.
type RowGroup struct {
	Rows           int64
	Chunks         []Chunk
	SortingColumns []byte // raw
}

// Extent is a range of a file's bytes.
type Extent struct{ Offset, Size int64 }

// End returns the offset after the last byte.
func (e Extent) End() int64 { return e.Offset + e.Size }

// Chunk is one column of a row group.
type Chunk struct {
	Extent
	UncompressedSize, NumValues int64
	Codec                       format.CompressionCodec
	HasDictionary               bool
	// mayMislabelCompression is set for Arrow before 3.0, which compressed v2 pages and marked them as uncompressed.
	mayMislabelCompression bool
	dataPageCount          int32
	// valueBytes is the size of the values without any encoding, or 0 if the footer does not tell.
	valueBytes int64
	// dictionaryPageBytes is the compressed size of the dictionary page, or 0 if the footer does not locate one.
	dictionaryPageBytes             int64
	Statistics                      Statistics
	ColumnIndex, OffsetIndex, Bloom Extent
	Keys                            []byte // raw
	marks                           *pageMarks
	// generated holds the pages of a chunk that is not stored in the file.
	generated *[]byte
}

// GeneratedPages returns the bytes of a chunk that was derived from the footer, or nil for one that is in the file.
func (c *Chunk) GeneratedPages() []byte {
	if c.generated == nil {
		return nil
	}
	return *c.generated
}

// EstimateRepeatedDictionaryBytes returns about the uncompressed size of a dictionary whose entries are
// used repeatedly, and 0 for any other chunk. Writing such a chunk without its dictionary would multiply its size.
func (c *Chunk) EstimateRepeatedDictionaryBytes() int64 {
	dataPageBytes := c.Size - c.dictionaryPageBytes
	if c.dictionaryPageBytes == 0 || dataPageBytes <= 0 || !c.hasRepeatedValues(dataPageBytes) {
		return 0
	}
	return max(c.UncompressedSize-dataPageBytes, c.dictionaryPageBytes)
}

func (c *Chunk) hasRepeatedValues(dataPageBytes int64) bool {
	if c.valueBytes > 0 {
		return c.valueBytes > c.UncompressedSize*5/4
	}
	// Indexes of n bits address at most 2^n entries. The headers of pages, with their statistics, are not indexes.
	headerBytes := float64(max(c.dataPageCount, 1)) * float64(32+len(c.Statistics.Min)+len(c.Statistics.Max))
	valueCount := float64(c.getValueCount())
	return math.Exp2(8*(float64(dataPageBytes)-headerBytes)/valueCount) < valueCount*3/4
}

func (c *Chunk) getValueCount() int64 { return c.NumValues - max(c.Statistics.Nulls, 0) }

// Statistics leaves out the deprecated min and max, whose order depends on the writer.
type Statistics struct {
	Min, Max           []byte // nil if absent
	MinExact, MaxExact bool
	Nulls              int64 // -1 if absent
}

// Schemas lets the footers of a table share their schemas. The zero value is ready.
type Schemas struct {
	byRaw sync.Map
	// last saves parsing the annotations of each file, when all have the same footer keys.
	last atomic.Pointer[cachedResult[*Schema]]
}

// parse returns one Schema for all files with the same encoded schema and the same annotations in their footer keys.
func (s *Schemas) parse(raw []byte, keys []KeyValue, reserve Reserve) (*Schema, error) {
	if last := s.last.Load(); last.matches(keys) && bytes.Equal(last.result.Raw, raw) {
		return last.result, nil
	}
	cacheKey, annotations := string(raw), parseAnnotations(keys)
	if !annotations.isEmpty() {
		cacheKey += fmt.Sprintf("%#v", annotations)
	}
	known, ok := s.byRaw.Load(cacheKey)
	if !ok {
		schema, err := parseSchema(bytes.Clone(raw), reserve)
		if err != nil {
			return nil, err
		}
		annotations.apply(schema)
		known, _ = s.byRaw.LoadOrStore(cacheKey, schema)
	}
	s.last.Store(newCachedResult(keys, known.(*Schema)))
	return known.(*Schema), nil
}

// ReadFooter reads the footer of a file of the given size.
func ReadFooter(size int64, readAt func(offset int64, dst []byte) error, schemas *Schemas, reserve Reserve) (*Footer, error) {
	if size < int64(len(Magic))+trailerSize {
		return nil, fmt.Errorf("is not Parquet, or is truncated: it has only %d bytes", size)
	}
	tail := buffer.Get(int(min(size, FooterGuess)))
	defer buffer.Put(tail)
	if err := readAt(size-int64(len(tail)), tail); err != nil {
		return nil, err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	start := size - trailerSize - length
	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != Magic:
		return nil, errors.New("is not Parquet, or is truncated: it does not end in " + Magic + ". If it is not part of the table, leave it out with --exclude")
	case start < int64(len(Magic)):
		return nil, fmt.Errorf("is corrupt: its footer of %d bytes is larger than the file", length)
	case length > MaxFooterSize:
		return nil, fmt.Errorf("its footer of %d bytes is over the limit of 256 MiB", length)
	}
	if err := reserve(int(length) * footerExpansion); err != nil {
		return nil, fmt.Errorf("its footer %w", err)
	}
	raw := make([]byte, length)
	missing := max(len(raw)-len(tail), 0)
	copy(raw[missing:], tail[len(tail)-(len(raw)-missing):])
	if err := readAt(start, raw[:missing]); err != nil {
		return nil, err
	}
	return parseFooter(raw, start, schemas, beyond(len(raw)*(footerExpansion-1), reserve))
}

// beyond returns a Reserve that asks another only once some bytes are used up.
func beyond(left int, reserve Reserve) Reserve {
	return func(n int) error {
		if n, left = n-left, max(left-n, 0); n <= 0 {
			return nil
		} else if err := reserve(n); err != nil {
			return fmt.Errorf("its footer %w", err)
		}
		return nil
	}
}

// footerExpansion is about how much more memory most footers take once parsed. What one takes beyond that is reserved as it goes.
const footerExpansion = 4

// grownSize is what an item of a list takes, with the room that appending leaves.
func grownSize[T any]() int { return 2 * int(unsafe.Sizeof(*new(T))) }

// Memory returns about how many bytes the footer holds.
func (f *Footer) Memory() int64 {
	return int64(len(f.Raw) + len(f.RowGroups)*len(f.Schema.Columns)*int(unsafe.Sizeof(Chunk{})) + 512)
}

// Rows returns the number of rows. The footer's own total is wrong in some files, and readers ignore it.
func (f *Footer) Rows() (rows int64) {
	for _, group := range f.RowGroups {
		rows += group.Rows
	}
	return rows
}

// parseFooter decodes a footer that starts at dataEnd in its file.
func parseFooter(raw []byte, dataEnd int64, schemas *Schemas, reserve Reserve) (*Footer, error) {
	footer := &Footer{Raw: raw}
	var rawSchema, rawGroups []byte
	r := thrift.NewReader(raw)
	for id := range r.Fields() {
		switch id {
		case 1:
			footer.Version = r.Int()
		case 2:
			rawSchema = r.Raw()
		case 4:
			rawGroups = r.Raw()
		case 5:
			for range r.Items() {
				if err := reserve(grownSize[KeyValue]()); err != nil {
					return nil, err
				} else if pair := parseKeyValue(r); pair.Key != nil {
					footer.Keys = append(footer.Keys, pair)
				}
			}
		case 6:
			footer.CreatedBy = string(r.Bytes())
		case 7:
			for i := range r.Items() {
				footer.TypeOrdered = append(footer.TypeOrdered, false)
				for order := range r.Fields() {
					footer.TypeOrdered[i] = order == 1
				}
			}
		case 8:
			return nil, errEncrypted
		}
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("is corrupt: its footer %w", r.Err())
	}
	footer.forgetBoundingBoxes()
	var err error
	if footer.Schema, err = schemas.parse(rawSchema, footer.Keys, reserve); err != nil {
		return nil, err
	}
	r = thrift.NewListReader(rawGroups)
	rows, columns := int64(0), len(footer.Schema.Columns)
	var chunks []Chunk // kept for the next row group if this one has no rows
	for i := range r.Items() {
		if chunks == nil {
			if err := reserve(grownSize[RowGroup]() + columns*int(unsafe.Sizeof(Chunk{}))); err != nil {
				return nil, err
			}
			chunks = make([]Chunk, 0, columns)
		}
		group, err := parseRowGroup(r, footer.Schema, chunks, dataEnd)
		if rows += group.Rows; err == nil && rows > maxRows {
			err = errors.New("has an impossible number of rows")
		}
		if err != nil {
			return nil, fmt.Errorf("row group %d: %w", i, err)
		}
		if group.Rows > 0 {
			footer.RowGroups, chunks = append(footer.RowGroups, group), nil
		}
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("is corrupt: its list of row groups %w", r.Err())
	}
	footer.applyWriterWorkarounds(dataEnd)
	return footer, footer.materializeRangeIndex(schemas, reserve)
}

// oldParquetMR matches parquet-mr before 1.2.9, whose first versions wrote no version number.
var oldParquetMR = regexp.MustCompile(`^parquet-mr( version (0\.|1\.[01]\.|1\.2\.[0-8]\b)|$| \()`)

// applyWriterWorkarounds corrects the chunk metadata of writers with known faults.
func (f *Footer) applyWriterWorkarounds(dataEnd int64) {
	// PARQUET-816: the chunk size omits the dictionary page's header. Reading stops at the last value, so padding is harmless.
	const maxDictionaryHeaderBytes = 100
	omitsHeader := oldParquetMR.MatchString(f.CreatedBy)
	isOldArrow := strings.HasPrefix(f.CreatedBy, "parquet-cpp version 1.")
	if !omitsHeader && !isOldArrow {
		return
	}
	for _, group := range f.RowGroups {
		for i := range group.Chunks {
			chunk := &group.Chunks[i]
			chunk.mayMislabelCompression = isOldArrow
			if omitsHeader {
				chunk.Size = min(chunk.Size+maxDictionaryHeaderBytes, dataEnd-chunk.Offset)
			}
		}
	}
}

func parseKeyValue(r *thrift.Reader) (pair KeyValue) {
	for id := range r.Fields() {
		switch id {
		case 1:
			pair.Key = r.Bytes()
		case 2:
			pair.Value = r.Bytes()
		}
	}
	return pair
}

func parseRowGroup(r *thrift.Reader, schema *Schema, chunks []Chunk, dataEnd int64) (group RowGroup, err error) {
	for id := range r.Fields() {
		switch id {
		case 1:
			group.Chunks = chunks
			for i := range r.Items() {
				if i == len(schema.Columns) {
					return group, errors.New("has more columns than the schema")
				}
				group.Chunks = append(group.Chunks, Chunk{})
				if err := group.Chunks[i].parse(r, schema.Columns[i]); err != nil {
					return group, fmt.Errorf("column %s: %w", schema.Columns[i].Name(), err)
				}
			}
		case 3:
			group.Rows = r.Int()
		case 4:
			group.SortingColumns = r.Raw()
		}
	}
	switch {
	case group.Rows == 0 && !slices.ContainsFunc(group.Chunks, func(c Chunk) bool { return c.NumValues != 0 }):
		return group, nil
	case group.Rows <= 0 || group.Rows > maxRows:
		return RowGroup{}, errors.New("has an impossible number of rows")
	case len(group.Chunks) != len(schema.Columns) || len(group.Chunks) == 0:
		return group, errors.New("lacks columns")
	}
	for i, column := range schema.Columns {
		if err := group.Chunks[i].check(column, group.Rows, dataEnd); err != nil {
			return group, fmt.Errorf("column %s: %w", column.Name(), err)
		}
	}
	return group, nil
}

func (c *Chunk) parse(r *thrift.Reader, column *Column) error {
	for id := range r.Fields() {
		switch id {
		case 1:
			if path := r.Bytes(); len(path) > 0 {
				return fmt.Errorf("is stored in another file, %q, which is not supported", path)
			}
		case 3:
			if physical := c.parseMetadata(r); physical != column.Physical {
				return fmt.Errorf("is %s in the schema but %s here", column.Physical, physical)
			}
		case 4:
			c.OffsetIndex.Offset = r.Int()
		case 5:
			c.OffsetIndex.Size = r.Int()
		case 6:
			c.ColumnIndex.Offset = r.Int()
		case 7:
			c.ColumnIndex.Size = r.Int()
		}
	}
	return nil
}

func (c *Chunk) parseMetadata(r *thrift.Reader) (physical format.Type) {
	var dictionaryOffset int64
	c.Statistics.Nulls = -1
	for id := range r.Fields() {
		switch id {
		case 1:
			physical = format.Type(r.Int())
		case 2:
			for range r.Items() {
				c.HasDictionary = IsDictionary(format.Encoding(r.Int())) || c.HasDictionary
			}
		case 4:
			c.Codec = format.CompressionCodec(r.Int())
		case 5:
			c.NumValues = r.Int()
		case 6:
			c.UncompressedSize = r.Int()
		case 7:
			c.Size = r.Int()
		case 8:
			c.Keys = r.Raw()
		case 9:
			c.Offset = r.Int()
		case 11:
			dictionaryOffset = r.Int()
		case 12:
			c.Statistics.parse(r)
		case 13:
			c.parseEncodingStats(r)
		case 14:
			c.Bloom.Offset = r.Int()
		case 15:
			c.Bloom.Size = r.Int()
		case 16:
			c.parseSizeStatistics(r)
		}
	}
	// Writers use 0 for "none", and some leave the offset out though a dictionary is there.
	if dictionaryOffset > 0 && dictionaryOffset < c.Offset {
		c.dictionaryPageBytes = c.Offset - dictionaryOffset
		c.Offset, c.HasDictionary = dictionaryOffset, true
	}
	return physical
}

func (c *Chunk) parseEncodingStats(r *thrift.Reader) {
	for range r.Items() {
		isData := false
		for id := range r.Fields() {
			if id == 1 {
				isData = format.PageType(r.Int()) != format.DictionaryPage
			} else if id == 3 && isData {
				c.dataPageCount += int32(r.Int())
			}
		}
	}
}

func (c *Chunk) parseSizeStatistics(r *thrift.Reader) {
	for id := range r.Fields() {
		if id == 1 {
			c.valueBytes = r.Int()
		}
	}
}

func (s *Statistics) parse(r *thrift.Reader) {
	for id := range r.Fields() {
		switch id {
		case 3:
			s.Nulls = r.Int()
		case 5:
			s.Max = r.Bytes()
		case 6:
			s.Min = r.Bytes()
		case 7:
			s.MaxExact = r.Bool()
		case 8:
			s.MinExact = r.Bool()
		}
	}
}

func (c *Chunk) check(column *Column, rows, dataEnd int64) error {
	outside := func(e Extent) bool { return e.Offset < 0 || e.Size < 0 || e.Size > dataEnd-e.Offset }
	switch {
	case c.Offset < int64(len(Magic)) || slices.ContainsFunc([]Extent{c.Extent, c.ColumnIndex, c.OffsetIndex, c.Bloom}, outside):
		return errors.New("lies outside the file, which is truncated or corrupt")
	case c.NumValues < rows || c.NumValues > maxRows || column.MaxRep == 0 && c.NumValues != rows:
		return fmt.Errorf("has %d values for %d rows", c.NumValues, rows)
	case c.UncompressedSize < 0 || c.UncompressedSize > maxRows:
		return errors.New("has an impossible size")
	case c.Size > markSpacing:
		c.marks = &pageMarks{}
	}
	if column.Width > 0 {
		c.valueBytes = c.getValueCount() * int64(column.Width)
	}
	return checkCodec(c.Codec)
}

// IsDictionary reports whether an encoding holds indexes into a dictionary page.
func IsDictionary(encoding format.Encoding) bool {
	return encoding == format.PlainDictionary || encoding == format.RLEDictionary
}
