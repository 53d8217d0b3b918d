package rewrite

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/lakededup/lakededup/shared/parquet"
)

// File writes one Parquet file. One goroutine lays out its row groups and chunks in order;
// any number may then write the chunks.
type File struct {
	ctx      context.Context
	sequence *sequence
	stop     func() bool
	groups   []*rowGroupInfo
}

// NewFile starts a file that holds at most memory bytes of chunks that are ahead of their turn.
// After any error, ctx must be ended, so that no other chunk waits for the one that failed.
func NewFile(ctx context.Context, out io.Writer, memory int64) *File {
	f := &File{ctx: ctx}
	f.sequence, f.stop = newSequence(ctx, out, memory)
	_ = f.sequence.emit([]byte(parquet.Magic)) // the next emit returns its error
	return f
}

// StartRowGroup begins a row group. sortingColumns is the raw list, if it still holds.
func (f *File) StartRowGroup(rows int64, sortingColumns []byte) {
	f.groups = append(f.groups, &rowGroupInfo{rows: rows, sortingColumns: sortingColumns})
}

// Chunk is the place of one column in a row group.
type Chunk struct {
	file    *File
	section *section
	group   *rowGroupInfo
}

// AddChunk makes room for the row group's next column.
func (f *File) AddChunk() Chunk { return Chunk{f, f.sequence.add(), f.groups[len(f.groups)-1]} }

// AwaitTurn returns when every earlier chunk is written, so that this one will wait for no other.
func (c Chunk) AwaitTurn() error { return c.section.awaitTurn() }

// heldBloomBytes bounds the bloom filters that wait for the end of a row group.
const heldBloomBytes = 2 << 20

// Write fills the chunk.
func (c Chunk) Write(job ChunkJob) error {
	info, err := writeChunk(c.file.ctx, job, c.section)
	if err != nil {
		return err
	}
	// Readers like the filters together behind their row group, but only small ones can wait for that.
	if len(info.bloom) > heldBloomBytes/len(job.Pieces[0].Footer.Schema.Columns) {
		if _, err := c.section.Write(info.bloom); err != nil {
			return err
		}
		info.bloomAt.Size, info.bloom = int64(len(info.bloom)), nil
	}
	return c.finish(info)
}

func (c Chunk) finish(info *chunkInfo) error {
	return c.section.finish(func() error {
		info.bloomAt.Offset = c.file.sequence.offset - info.bloomAt.Size
		info.offset = info.bloomAt.Offset - info.size
		c.group.chunks = append(c.group.chunks, info)
		return nil
	})
}

// EndRowGroup follows the row group's last AddChunk.
func (f *File) EndRowGroup() error {
	group := f.groups[len(f.groups)-1]
	return f.sequence.add().finish(func() (err error) {
		for _, chunk := range group.chunks {
			if chunk.bloom == nil {
				continue
			} else if chunk.bloomAt, err = f.place(chunk.bloom); err != nil {
				return err
			}
			chunk.bloom = nil
		}
		return nil
	})
}

func (f *File) place(data []byte) (parquet.Extent, error) {
	extent := parquet.Extent{Offset: f.sequence.offset, Size: int64(len(data))}
	return extent, f.sequence.emit(data)
}

// Finish writes the indexes and the footer, once every chunk's Write has returned.
func (f *File) Finish(heritage *Heritage) error {
	f.stop()
	for _, group := range f.groups {
		for _, chunk := range group.chunks {
			chunk.columnIndexAt, _ = f.place(chunk.columnIndex)
		}
	}
	for _, group := range f.groups {
		for _, chunk := range group.chunks {
			if chunk.pages != nil {
				chunk.offsetIndexAt, _ = f.place(encodeOffsetIndex(chunk.pages, chunk.offset))
			}
		}
	}
	footer := encodeFooter(heritage, f.groups)
	return f.sequence.emit(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquet.Magic...))
}
