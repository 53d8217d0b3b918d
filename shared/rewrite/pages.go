package rewrite

import (
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/thrift"
)

// headerRoom is left before a page's body, so that header and body leave in one write.
const headerRoom = 64

// pageWriter encodes, compresses and describes a chunk's pages. It writes v1 pages, which every
// reader takes, and always with checksums, which cost next to nothing.
type pageWriter struct {
	encoder
	out        io.Writer
	info       *chunkInfo
	compressor parquet.Compressor
	indexed    bool
	bloom      bloom.SplitBlockFilter

	bounds         bounds
	rows, nulls    int64
	dictionarySize int
	pageStatistics []parquet.Statistics

	body, framed, header []byte
}

func (w *pageWriter) start(job ChunkJob, out io.Writer) {
	first := job.Pieces[0]
	w.out, w.info = out, &chunkInfo{column: first.Column, codec: job.Codec}
	w.compressor = parquet.Compressor{Codec: job.Codec}
	w.indexed, w.bloom, w.bounds, w.rows, w.nulls, w.pageStatistics = false, nil, bounds{}, 0, 0, nil
	hasBloom, values := false, int64(0)
	w.info.keys = first.Chunk.Keys
	for _, piece := range job.Pieces {
		w.indexed = w.indexed || piece.Chunk.OffsetIndex.Size > 0 || piece.Chunk.ColumnIndex.Size > 0
		hasBloom = hasBloom || piece.Chunk.Bloom.Offset > 0
		values += (piece.To - piece.From) * ((piece.Chunk.NumValues-1)/piece.Rows + 1)
		if string(piece.Chunk.Keys) != string(w.info.keys) {
			w.info.keys = nil
		}
	}
	if hasBloom {
		w.bloom = newBloomFilter(values)
	}
}

// observe adds PLAIN values to the chunk's bounds and bloom filter, and returns their own bounds.
func (w *pageWriter) observe(plain []byte) bounds {
	t := &w.info.column.Type
	if w.bloom != nil {
		insertAll(w.bloom, plain, t.Width)
	}
	own := boundsOf(t, plain).detach(t)
	w.bounds.add(t, own)
	return own
}

// writeDictionary takes the chunk's statistics from usedEntries, which is PLAIN.
func (w *pageWriter) writeDictionary(dictionary *parquet.Values, usedEntries []byte, indexEncoding format.Encoding) error {
	w.observe(usedEntries)
	w.dictionarySize = dictionary.Len()
	encoding := format.Plain
	if indexEncoding == format.PlainDictionary {
		encoding = format.PlainDictionary
	}
	return w.write(format.DictionaryPage, encoding, w.dictionarySize, dictionary.Data)
}

func (w *pageWriter) writeIndexes(page pageCounts, encoding format.Encoding, levels []byte, indexes []int32, own bounds) (err error) {
	if w.body, err = w.appendIndexes(buffer.Append(w.body[:0], levels), indexes, w.dictionarySize); err != nil {
		return err
	}
	return w.writeData(page, encoding, own)
}

func (w *pageWriter) writeValues(page pageCounts, encoding format.Encoding, levels, plain []byte) error {
	if page.values == 0 {
		encoding = format.Plain
	}
	own := w.observe(plain)
	encoded, err := w.values(&w.info.column.Type, encoding, plain)
	if err != nil {
		return err
	}
	w.body = buffer.Append(buffer.Append(w.body[:0], levels), encoded)
	return w.writeData(page, encoding, own)
}

func (w *pageWriter) writeData(page pageCounts, encoding format.Encoding, own bounds) error {
	offset, nulls := w.info.size, int64(page.entries-page.values)
	if err := w.write(format.DataPage, encoding, page.entries, w.body); err != nil {
		return err
	}
	if w.indexed {
		w.info.pages = append(w.info.pages, pageLocation{offset, w.info.size - offset, w.rows})
		w.pageStatistics = append(w.pageStatistics, own.statistics(&w.info.column.Type, nulls))
	}
	w.rows, w.nulls = w.rows+int64(page.rows), w.nulls+nulls
	return nil
}

func (w *pageWriter) write(pageType format.PageType, encoding format.Encoding, entries int, body []byte) (err error) {
	if len(body) > math.MaxInt32/8*7 {
		return errors.New("a row is too large for a Parquet page")
	}
	if w.framed, err = w.compressor.Append(buffer.Resize(w.framed, headerRoom), pageType, encoding, body); err != nil {
		return err
	}
	compressed := w.framed[headerRoom:]
	t := thrift.Writer{Data: w.header[:0]}
	t.Struct(thrift.Item, func() {
		t.Int(1, thrift.I32, int64(pageType))
		t.Int(2, thrift.I32, int64(len(body)))
		t.Int(3, thrift.I32, int64(len(compressed)))
		t.Int(4, thrift.I32, int64(int32(crc32.ChecksumIEEE(compressed))))
		t.Struct(5+int(pageType), func() { // 5 for a data page, 7 for a dictionary
			t.Int(1, thrift.I32, int64(entries))
			t.Int(2, thrift.I32, int64(encoding))
			if pageType == format.DataPage {
				t.Int(3, thrift.I32, int64(format.RLE))
				t.Int(4, thrift.I32, int64(format.RLE))
			}
		})
	})
	w.header = t.Data
	page := w.framed[headerRoom-len(w.header):]
	copy(page, w.header)
	w.info.addPage(&parquet.PageHeader{
		Type: pageType, Size: len(w.header), CompressedSize: len(compressed), UncompressedSize: len(body),
		NumValues: entries, Encoding: encoding, DefEncoding: format.RLE, RepEncoding: format.RLE,
	})
	_, err = w.out.Write(page)
	return err
}

func (w *pageWriter) finish() *chunkInfo {
	t := &w.info.column.Type
	w.info.statistics = w.bounds.statistics(t, w.nulls)
	if w.indexed && (t.Order != parquet.Unordered || w.nulls == w.info.entries) && !w.bounds.hasNaN {
		w.info.columnIndex = encodeColumnIndex(t, w.pageStatistics)
	}
	if w.bloom != nil {
		w.info.bloom, w.bloom = encodeBloomFilter(w.bloom), nil
	}
	return w.info
}
