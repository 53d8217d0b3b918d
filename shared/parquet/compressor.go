package parquet

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
)

const (
	// A page of at least trialSize decides for the next trialReach bytes whether to search for repeats.
	trialSize  = 64 << 10
	trialReach = 8 << 20
	// The end of each of those pages is searched all the same, in case the values have changed in kind.
	sampleSize = 32 << 10
	// Searching must save this share of a page: one part in so many.
	snappyWorth = 12
	gzipWorth   = 50
)

// Compressor compresses the pages of one chunk. Searching for repeats is most of a codec's time, and
// finds next to nothing in random text such as UUIDs, so it stops searching where a trial shows that.
// What it writes depends only on the pages.
type Compressor struct {
	Codec format.CompressionCodec
	// Values, in a dictionary or not, are one kind of page. A verdict holds only for its encoding.
	values, indexes verdict
}

// verdict is what a trial has found, for the next reach bytes.
type verdict struct {
	encoding format.Encoding
	reach    int
	isFutile bool
}

// Append appends a page, compressed, to dst, which is from package buffer.
func (c *Compressor) Append(dst []byte, pageType format.PageType, encoding format.Encoding, page []byte) ([]byte, error) {
	dst = buffer.Grow(dst, roomFor(page))
	last := &c.values
	if pageType == format.DictionaryPage {
		encoding = format.Plain
	} else if IsDictionary(encoding) {
		last = &c.indexes
	}
	if last.reach -= len(page); encoding == last.encoding && last.reach >= 0 && len(page) > sampleSize {
		if !last.isFutile && c.Codec == format.Gzip { // whose trial takes a second pass
			return compress(c.Codec, dst, page)
		} else if last.isFutile && c.isFutile(dst, page[len(page)-sampleSize:]) {
			return c.appendUnsearched(dst, page)
		}
	}
	if len(page) < trialSize {
		return compress(c.Codec, dst, page)
	}
	out, isFutile, err := c.try(dst, page)
	*last = verdict{encoding, trialReach, isFutile}
	return out, err
}

func (c *Compressor) isFutile(scratch, sample []byte) bool {
	_, isFutile, _ := c.try(scratch, sample)
	return isFutile
}

func roomFor(page []byte) int { return s2.MaxEncodedLen(len(page)) + len(page)/64 + 1024 }

// try compresses with a search, and reports whether that was futile.
func (c *Compressor) try(dst, page []byte) (out []byte, isFutile bool, err error) {
	out, err = compress(c.Codec, dst, page)
	switch size := len(out) - len(dst); {
	case err != nil:
	case c.Codec == format.Snappy:
		isFutile = len(page)-size < len(page)/snappyWorth
	case c.Codec == format.Gzip:
		var other []byte
		other, err = c.appendUnsearched(buffer.Get(roomFor(page))[:0], page)
		defer buffer.Put(other)
		if isFutile = len(other)-size < len(other)/gzipWorth; len(other) < size {
			out = append(dst, other...)
		}
	}
	return out, isFutile, err
}

func (c *Compressor) appendUnsearched(dst, page []byte) ([]byte, error) {
	if c.Codec == format.Gzip {
		writer := huffmanWriters.get()
		defer huffmanWriters.Put(writer)
		return compressStream(writer, dst, page)
	}
	const literal = 63 << 2 // Snappy's tag for bytes as they are, behind their count less one
	dst = append(binary.AppendUvarint(dst, uint64(len(page))), literal)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(page)-1)), page...), nil
}
