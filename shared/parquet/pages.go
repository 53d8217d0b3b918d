package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/thrift"
)

// Reserve is asked before n more bytes are held. It may wait, or refuse.
type Reserve func(n int) error

// Unlimited is the Reserve for what is known to fit.
func Unlimited(int) error { return nil }

// Input is a column chunk and the way to its bytes.
type Input struct {
	// File names the file in errors.
	File   string
	Column *Column
	Chunk  *Chunk
	Rows   int64
	// Loaded is the whole chunk, with buffer.Slack behind it, if it is already in memory.
	Loaded []byte
	Open   func(Extent) (io.ReadCloser, error)
}

// ReadExtent fills dst from the chunk's file.
func (in *Input) ReadExtent(extent Extent, dst []byte) error {
	stream, err := in.Open(extent)
	if err != nil {
		return err
	}
	_, err = io.ReadFull(stream, dst)
	_ = stream.Close()
	return err
}

// PageHeader holds the fields of all kinds of page.
type PageHeader struct {
	Type                             format.PageType
	Size                             int // of the header itself
	CompressedSize, UncompressedSize int
	CRC                              uint32
	HasCRC                           bool
	NumValues                        int
	Encoding                         format.Encoding
	// Of v1 pages.
	DefEncoding, RepEncoding format.Encoding
	// Of v2 pages.
	NumRows, DefSize, RepSize int
	Stored                    bool // not compressed, whatever the chunk's codec
}

// IsData reports whether the page holds levels and values.
func (h *PageHeader) IsData() bool { return h.Type == format.DataPage || h.Type == format.DataPageV2 }

func (h *PageHeader) parse(data []byte) error {
	*h = PageHeader{NumValues: -1}
	r := thrift.NewReader(data)
	for id := range r.Fields() {
		switch id {
		case 1:
			h.Type = format.PageType(r.Int())
		case 2:
			h.UncompressedSize = int(r.Int())
		case 3:
			h.CompressedSize = int(r.Int())
		case 4:
			h.HasCRC = r.Next() == thrift.I32
			h.CRC = uint32(r.Int())
		case 5, 7:
			h.parseV1(r)
		case 8:
			h.parseV2(r)
		}
	}
	if h.Size = r.Offset(); r.Err() != nil {
		return r.Err()
	}
	if h.Type == format.IndexPage {
		h.NumValues = 0
	}
	for _, n := range [...]int{h.CompressedSize, h.UncompressedSize, h.NumValues, h.NumRows, h.DefSize, h.RepSize} {
		if n < 0 || n > math.MaxInt32 {
			return thrift.ErrMalformed
		}
	}
	if h.DefSize+h.RepSize > min(h.CompressedSize, h.UncompressedSize) {
		return thrift.ErrMalformed
	}
	return nil
}

// parseV1 also serves dictionary pages, whose first two fields are the same.
func (h *PageHeader) parseV1(r *thrift.Reader) {
	for id := range r.Fields() {
		switch id {
		case 1:
			h.NumValues = int(r.Int())
		case 2:
			h.Encoding = format.Encoding(r.Int())
		case 3:
			h.DefEncoding = format.Encoding(r.Int())
		case 4:
			h.RepEncoding = format.Encoding(r.Int())
		}
	}
}

func (h *PageHeader) parseV2(r *thrift.Reader) {
	h.DefEncoding, h.RepEncoding = format.RLE, format.RLE
	for id := range r.Fields() {
		switch id {
		case 1:
			h.NumValues = int(r.Int())
		case 3:
			h.NumRows = int(r.Int())
		case 4:
			h.Encoding = format.Encoding(r.Int())
		case 5:
			h.DefSize = int(r.Int())
		case 6:
			h.RepSize = int(r.Int())
		case 7:
			h.Stored = !r.Bool()
		}
	}
}

// readAhead is the least that is asked of a stream, so that tiny pages do not cost a call each.
const readAhead = 32 << 10

// position is the place of a page in its chunk.
type position struct {
	offset int64
	page   int
	values int64 // in the pages before it
}

// Pages steps through a chunk's pages without decoding them.
type Pages struct {
	Header  PageHeader
	input   Input
	at      position // of the current page
	started bool
	window  []byte // the bytes from at.offset that have been read
	stream  io.ReadCloser
	storage held
}

// NewPages returns a cursor before the first page.
func NewPages(input Input, reserve Reserve) *Pages {
	return &Pages{input: input, window: input.Loaded, storage: held{reserve: reserve}}
}

// Next moves to the next page, and reports false once the chunk's values are all behind it.
func (p *Pages) Next() (bool, error) {
	if p.started {
		next := position{p.at.offset + int64(p.Header.Size+p.Header.CompressedSize), p.at.page + 1, p.at.values}
		if p.Header.IsData() {
			next.values += int64(p.Header.NumValues)
		}
		if err := p.moveTo(next); err != nil {
			return false, err
		}
	}
	if p.at.values == p.input.Chunk.NumValues {
		return false, nil
	}
	p.started = true
	left := int(p.input.Chunk.Size - p.at.offset)
	err := p.Header.parse(p.window)
	for errors.Is(err, thrift.ErrTruncated) && len(p.window) < left {
		if err := p.fill(min(2*len(p.window)+1, left)); err != nil {
			return false, err
		}
		err = p.Header.parse(p.window)
	}
	switch {
	case left == 0:
		return false, errors.New("is missing: the column has fewer values than the footer says")
	case err != nil:
		return false, fmt.Errorf("header %w", err)
	case p.Header.Size+p.Header.CompressedSize > left:
		return false, errors.New("runs past the end of its column")
	case p.Header.IsData() && int64(p.Header.NumValues) > p.input.Chunk.NumValues-p.at.values:
		return false, errors.New("has more values than the footer says")
	}
	return true, nil
}

// moveTo goes forward to a page, which the next call of Next reads.
func (p *Pages) moveTo(next position) (err error) {
	gap := next.offset - p.at.offset - int64(len(p.window))
	p.window = p.window[min(next.offset-p.at.offset, int64(len(p.window))):]
	p.at, p.started = next, false
	if gap <= 0 || p.stream == nil {
		return nil
	}
	if seeker, ok := p.stream.(io.Seeker); ok {
		_, err = seeker.Seek(gap, io.SeekCurrent)
	} else if gap <= 2*markSpacing { // cheaper than a new request
		_, err = io.CopyN(io.Discard, p.stream, gap)
	} else {
		p.closeStream()
	}
	return err
}

// fill makes the window at least n bytes long.
func (p *Pages) fill(n int) (err error) {
	have := len(p.window)
	if have >= n {
		return nil
	}
	rest := Extent{p.input.Chunk.Offset + p.at.offset, p.input.Chunk.Size - p.at.offset}
	if p.stream == nil {
		stream, err := p.input.Open(Extent{rest.Offset + int64(have), rest.Size - int64(have)})
		if err != nil {
			return err
		}
		p.stream = stream
	}
	// The extra bytes usually hold the next header.
	size := int(min(int64(max(n+512, readAhead)), rest.Size))
	if p.window, err = p.storage.resizeKeeping(size, p.window); err != nil {
		return err
	}
	_, err = io.ReadFull(p.stream, p.window[have:])
	return err
}

// Raw returns the page with its header, having verified its checksum. It is valid until Next.
func (p *Pages) Raw() ([]byte, error) {
	size := p.Header.Size + p.Header.CompressedSize
	if err := p.fill(size); err != nil {
		return nil, err
	}
	if p.Header.HasCRC && crc32.ChecksumIEEE(p.window[p.Header.Size:size]) != p.Header.CRC {
		return nil, errors.New("checksum mismatch")
	}
	return p.window[:size], nil
}

// Describe says where an error happened.
func (p *Pages) Describe(err error) error {
	return ReadError(p.input.File, fmt.Errorf("column %s: page %d: %w", p.input.Column.Name(), p.at.page, err))
}

// ReadError puts a file's name before an error. An error of the store has it already.
func ReadError(file string, err error) error {
	if failed, ok := errors.AsType[*store.Error](err); ok {
		return failed
	}
	return fmt.Errorf("read %s: %w", file, err)
}

func (p *Pages) closeStream() {
	if p.stream != nil {
		_ = p.stream.Close()
		p.stream = nil
	}
}

// Close releases the stream and the memory.
func (p *Pages) Close() {
	p.closeStream()
	p.storage.release()
}

// held is a recycled buffer whose growth is reserved first.
type held struct {
	data     []byte
	reserved int
	reserve  Reserve
}

func (h *held) resize(n int) ([]byte, error) { return h.resizeKeeping(n, nil) }

// resizeKeeping returns n bytes that start with keep, which may lie in the buffer.
func (h *held) resizeKeeping(n int, keep []byte) ([]byte, error) {
	if n > h.reserved {
		if err := h.reserve(n - h.reserved); err != nil {
			return nil, err
		}
		h.reserved = n
	}
	if old := h.data; cap(old) < n+buffer.Slack {
		h.data = buffer.Get(n)
		defer buffer.Put(old)
	}
	copy(h.data[:n], keep)
	return h.data[:n], nil
}

func (h *held) release() {
	buffer.Put(h.data)
	h.data = nil
}
