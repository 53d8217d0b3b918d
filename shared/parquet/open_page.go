package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// openPage is what is left of the data page that a Reader is in.
type openPage struct {
	entries, batchSize int
	rep, def, booleans hybrid[uint8]
	indexes            hybrid[int32]
	plain              []byte
}

// nextPage opens the next page that may hold wanted rows. The page may have no entries.
func (r *Reader) nextPage() (bool, error) {
	header, marks := &r.pages.Header, r.pages.input.Chunk.marks
	for {
		if ok, err := r.pages.Next(); !ok {
			return false, err
		}
		if header.Type == format.DictionaryPage {
			if err := r.loadDictionary(); err != nil {
				return false, err
			}
			continue
		} else if !header.IsData() {
			continue
		}
		if r.from > 0 {
			if mark := marks.before(r.from); mark.offset > r.pages.at.offset {
				r.row = mark.row
				if err := r.pages.moveTo(mark.position); err != nil {
					return false, err
				}
				continue
			}
		}
		// Only a flat column's header tells its rows for sure: some writers' v2 pages split rows.
		if r.column.MaxRep == 0 {
			marks.add(pageMark{r.pages.at, r.row})
			if r.row+int64(header.NumValues) < r.from {
				r.row += int64(header.NumValues)
				continue
			}
		}
		return true, r.openDataPage()
	}
}

func (r *Reader) loadDictionary() error {
	header := &r.pages.Header
	switch {
	case r.pages.at.page != 0:
		return errors.New("is a dictionary, but not the column's first page")
	case header.Encoding != format.Plain && header.Encoding != format.PlainDictionary:
		return unsupported(header.Encoding, r.column)
	}
	raw, err := r.pages.Raw()
	if err != nil {
		return err
	}
	plain, err := r.inflate(&r.buffers.dictionary, raw[header.Size:], header.UncompressedSize)
	if err != nil {
		return err
	}
	r.Dictionary, r.longestEntry = Values{Width: r.column.Width}, r.column.Width
	if r.column.Physical == format.Boolean {
		packed := plain
		if plain, err = r.buffers.offsets.resize(8 * len(packed)); err != nil {
			return err
		}
		ExpandBits(plain, packed)
	} else if r.column.Width == 0 {
		offsets, err := r.buffers.offsets.resize(4 * (min(header.NumValues, len(plain)/4) + 1))
		if r.Dictionary.Offsets = unsafecast.Slice[uint32](offsets); err != nil {
			return err
		} else if header.NumValues > len(plain)/4 {
			return errTooFewValues
		}
	}
	if _, err = r.Dictionary.take(plain, header.NumValues); err != nil {
		return err
	}
	for i := 1; i < len(r.Dictionary.Offsets); i++ {
		r.longestEntry = max(r.longestEntry, int(r.Dictionary.Offsets[i]-r.Dictionary.Offsets[i-1]))
	}
	return nil
}

func (r *Reader) inflate(into *held, src []byte, size int) ([]byte, error) {
	dst, err := into.resize(size)
	if err != nil {
		return nil, err
	}
	return dst, Decompress(r.pages.input.Chunk.Codec, dst, src)
}

// decompressBody trusts the two sizes of a page over its is_compressed flag, which Arrow before 3.0 set wrongly.
func (r *Reader) decompressBody(body []byte, uncompressedSize int) ([]byte, error) {
	chunk := r.pages.input.Chunk
	mayBeUncompressed := r.pages.Header.Stored && len(body) == uncompressedSize
	if chunk.Codec == format.Uncompressed || mayBeUncompressed && !chunk.mayMislabelCompression {
		return body, nil
	}
	decompressed, err := r.buffers.page.resize(uncompressedSize)
	if err != nil {
		return nil, err
	}
	err = Decompress(chunk.Codec, decompressed, body)
	if err != nil && mayBeUncompressed {
		return body, nil
	}
	return decompressed, err
}

func (r *Reader) openDataPage() error {
	header := &r.pages.Header
	raw, err := r.pages.Raw()
	if err != nil || header.NumValues == 0 {
		return err
	}
	levelsSize := header.RepSize + header.DefSize // v2 keeps its levels out of the compressed part
	levels, body := raw[header.Size:][:levelsSize], raw[header.Size+levelsSize:]
	if body, err = r.decompressBody(body, header.UncompressedSize-levelsSize); err != nil {
		return err
	}
	r.page = openPage{
		entries: header.NumValues,
		rep:     newLevelDecoder(levels[:header.RepSize], r.column.MaxRep),
		def:     newLevelDecoder(levels[header.RepSize:], r.column.MaxDef),
	}
	if header.Type == format.DataPage {
		if body, err = r.cutLevels(&r.page.rep, &r.buffers.rep, header.RepEncoding, body); err != nil {
			return err
		}
		if body, err = r.cutLevels(&r.page.def, &r.buffers.def, header.DefEncoding, body); err != nil {
			return err
		}
	}
	return r.openValues(body)
}

// cutLevels gives a decoder the levels at the start of a v1 page, and returns what follows.
func (r *Reader) cutLevels(decoder *hybrid[uint8], spare *held, encoding format.Encoding, body []byte) (rest []byte, err error) {
	switch size := (r.page.entries*decoder.width + 7) / 8; {
	case decoder.width == 0:
		return body, nil
	case encoding == format.RLE:
		decoder.src, rest, err = cutPrefixed(body)
		return rest, err
	case encoding != format.BitPacked:
		return nil, fmt.Errorf("its levels have the unsupported encoding %d", encoding)
	case size > len(body):
		return nil, errTooFewValues
	default:
		decoder.src, err = repackLevels(spare, body[:size], decoder.width)
		decoder.startPacked(size)
		return body[size:], err
	}
}

func cutPrefixed(body []byte) (prefixed, rest []byte, err error) {
	if len(body) < 4 || int(binary.LittleEndian.Uint32(body)) > len(body)-4 {
		return nil, nil, errTooFewValues
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return body[4:end], body[end:], nil
}

func (r *Reader) openValues(body []byte) (err error) {
	encoding, valueSize := r.pages.Header.Encoding, 1
	switch {
	case len(body) == 0: // all null
	case IsDictionary(encoding):
		if body[0] > 32 {
			return fmt.Errorf("its dictionary indexes are %d bits wide", body[0])
		}
		r.page.indexes, valueSize = newIndexDecoder(body[1:], int(body[0])), r.longestEntry
	case r.column.Physical != format.Boolean:
		r.page.plain, err = r.decoder.decode(r.column, encoding, body, r.page.entries)
		valueSize = len(r.page.plain) / r.page.entries
	case encoding == format.Plain:
		r.page.booleans = newLevelDecoder(body, 1)
		r.page.booleans.startPacked(len(body))
	case encoding == format.RLE:
		body, _, err = cutPrefixed(body)
		r.page.booleans = newLevelDecoder(body, 1)
	default:
		err = unsupported(encoding, r.column)
	}
	r.page.batchSize = min(max(batchBytes/max(valueSize, 1), 1), MaxBatch)
	return err
}
