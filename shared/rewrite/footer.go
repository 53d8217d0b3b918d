package rewrite

import (
	"bytes"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/thrift"
)

// chunkInfo is what the footer and the indexes say of a chunk.
type chunkInfo struct {
	column                  *parquet.Column
	codec                   format.CompressionCodec
	offset, size            int64
	uncompressedSize        int64
	dictionarySize, entries int64
	// maxDistinctValues is the dictionary's entry count plus the entries of the pages that do not use it.
	maxDistinctValues  int64
	encodings          []format.Encoding
	pageKinds          []format.PageEncodingStats
	statistics         parquet.Statistics
	keys               []byte
	pages              []pageLocation
	columnIndex, bloom []byte

	columnIndexAt, offsetIndexAt, bloomAt parquet.Extent
}

type rowGroupInfo struct {
	rows           int64
	chunks         []*chunkInfo
	sortingColumns []byte
}

func (c *chunkInfo) addPage(header *parquet.PageHeader) {
	c.size += int64(header.Size + header.CompressedSize)
	c.uncompressedSize += int64(header.Size + header.UncompressedSize)
	if header.Type == format.DictionaryPage || !parquet.IsDictionary(header.Encoding) {
		c.maxDistinctValues += int64(header.NumValues)
	}
	encodings := []format.Encoding{header.Encoding}
	switch {
	case header.IsData():
		c.entries += int64(header.NumValues)
		encodings = append(encodings, header.DefEncoding, header.RepEncoding)
	case header.Type == format.DictionaryPage:
		c.dictionarySize = c.size
	default:
		return
	}
	for _, encoding := range encodings {
		if !slices.Contains(c.encodings, encoding) {
			c.encodings = append(c.encodings, encoding)
		}
	}
	for i, kind := range c.pageKinds {
		if kind.PageType == header.Type && kind.Encoding == header.Encoding {
			c.pageKinds[i].Count++
			return
		}
	}
	c.pageKinds = append(c.pageKinds, format.PageEncodingStats{PageType: header.Type, Encoding: header.Encoding, Count: 1})
}

// Heritage is what an output file takes from the footers of its sources, which agree in Meaning.
type Heritage struct {
	schema    *parquet.Schema
	version   int64
	createdBy string
	keys      []parquet.KeyValue
	// WidensAllIndexes gives every unordered categorical 32-bit indexes, and not only those that need more in this file.
	WidensAllIndexes bool
}

// NewHeritage starts from the first source.
func NewHeritage(first *parquet.Footer, createdBy string) *Heritage {
	if first.Schema.HasINT96() { // Hive shifts INT96 by the time zone for some writers only
		createdBy = first.CreatedBy
	}
	h := &Heritage{schema: first.Schema, version: first.Version, createdBy: createdBy}
	for _, pair := range first.Keys {
		if !pair.DescribesRows() {
			h.keys = append(h.keys, parquet.KeyValue{Key: bytes.Clone(pair.Key), Value: bytes.Clone(pair.Value)})
		}
	}
	return h
}

// Add drops the keys of unknown purpose on which another source disagrees.
func (h *Heritage) Add(source *parquet.Footer) {
	h.keys = slices.DeleteFunc(h.keys, func(own parquet.KeyValue) bool {
		return !own.HasMeaning() && !slices.ContainsFunc(source.Keys, func(other parquet.KeyValue) bool {
			return bytes.Equal(own.Key, other.Key) && bytes.Equal(own.Value, other.Value)
		})
	})
}

// usualChunkSize is about what a footer says of a chunk.
const usualChunkSize = 192

func encodeFooter(h *Heritage, groups []*rowGroupInfo) []byte {
	var rows int64
	for _, group := range groups {
		rows += group.rows
	}
	if h.schema.HasAdjustableIndexes {
		parquet.WidenDictionaryIndexes(h.keys, func(columnIndex int, maxEntryCount int64) bool {
			return h.WidensAllIndexes || slices.ContainsFunc(groups, func(group *rowGroupInfo) bool {
				return columnIndex < len(group.chunks) && group.chunks[columnIndex].maxDistinctValues > maxEntryCount
			})
		})
	}
	w := thrift.Writer{Data: make([]byte, 0, 2*len(h.schema.Raw)+len(groups)*len(h.schema.Columns)*usualChunkSize)}
	w.Struct(thrift.Item, func() {
		w.Int(1, thrift.I32, h.version)
		w.RawList(2, h.schema.Raw)
		w.Int(3, thrift.I64, rows)
		w.Structs(4, len(groups), func(i int) { groups[i].encode(&w) })
		if len(h.keys) > 0 {
			w.Structs(5, len(h.keys), func(i int) {
				if w.Bytes(1, h.keys[i].Key); h.keys[i].Value != nil {
					w.Bytes(2, h.keys[i].Value)
				}
			})
		}
		if h.createdBy != "" {
			w.Bytes(6, []byte(h.createdBy))
		}
		w.Structs(7, len(h.schema.Columns), func(int) { w.Struct(1, func() {}) }) // each in its type's order
	})
	return w.Data
}

func (g *rowGroupInfo) encode(w *thrift.Writer) {
	var size, uncompressedSize int64
	w.Structs(1, len(g.chunks), func(i int) {
		g.chunks[i].encode(w)
		size, uncompressedSize = size+g.chunks[i].size, uncompressedSize+g.chunks[i].uncompressedSize
	})
	w.Int(2, thrift.I64, uncompressedSize)
	w.Int(3, thrift.I64, g.rows)
	w.RawList(4, g.sortingColumns)
	w.Int(5, thrift.I64, g.chunks[0].offset)
	w.Int(6, thrift.I64, size)
}

func (c *chunkInfo) encode(w *thrift.Writer) {
	w.Int(2, thrift.I64, 0) // file_offset, which is deprecated
	w.Struct(3, func() {
		w.Int(1, thrift.I32, int64(c.column.Physical))
		w.List(2, thrift.I32, len(c.encodings), func(i int) { w.Int(thrift.Item, thrift.I32, int64(c.encodings[i])) })
		w.List(3, thrift.Binary, len(c.column.Path), func(i int) { w.Bytes(thrift.Item, []byte(c.column.Path[i])) })
		w.Int(4, thrift.I32, int64(c.codec))
		w.Int(5, thrift.I64, c.entries)
		w.Int(6, thrift.I64, c.uncompressedSize)
		w.Int(7, thrift.I64, c.size)
		w.RawList(8, c.keys)
		w.Int(9, thrift.I64, c.offset+c.dictionarySize)
		if c.dictionarySize > 0 {
			w.Int(11, thrift.I64, c.offset)
		}
		w.Struct(12, func() { encodeStatistics(w, c.statistics) })
		w.Structs(13, len(c.pageKinds), func(i int) {
			w.Int(1, thrift.I32, int64(c.pageKinds[i].PageType))
			w.Int(2, thrift.I32, int64(c.pageKinds[i].Encoding))
			w.Int(3, thrift.I32, int64(c.pageKinds[i].Count))
		})
		encodeExtent(w, 14, c.bloomAt)
	})
	encodeExtent(w, 4, c.offsetIndexAt)
	encodeExtent(w, 6, c.columnIndexAt)
}

func encodeExtent(w *thrift.Writer, id int, extent parquet.Extent) {
	if extent.Size > 0 {
		w.Int(id, thrift.I64, extent.Offset)
		w.Int(id+1, thrift.I32, extent.Size)
	}
}

func encodeStatistics(w *thrift.Writer, s parquet.Statistics) {
	if s.Nulls >= 0 {
		w.Int(3, thrift.I64, s.Nulls)
	}
	if s.Min != nil {
		w.Bytes(5, s.Max)
		w.Bytes(6, s.Min)
		w.Bool(7, s.MaxExact)
		w.Bool(8, s.MinExact)
	}
}
