package table

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
)

// Span is the rows [From, To) of a row group.
type Span struct {
	File     store.Object
	RowGroup int
	From, To int64
	// First is the number, in the whole table, of the row at From.
	First int64
}

// Rows returns the span's length.
func (s *Span) Rows() int64 { return s.To - s.From }

// Reader reads the files of one store, and remembers as many footers as fit.
type Reader struct {
	store    store.Store
	isRemote bool
	schemas  parquet.Schemas

	mutex   sync.Mutex
	footers map[store.Object]*parquet.Footer
	room    int64
}

// NewReader returns a reader that keeps up to memory bytes of footers.
func NewReader(s store.Store, memory int64) *Reader {
	return &Reader{store: s, isRemote: store.IsS3(s.URL("")), footers: map[store.Object]*parquet.Footer{}, room: memory}
}

// URL names a file for people.
func (r *Reader) URL(file store.Object) string { return r.store.URL(file.Key) }

// Footer returns a file's footer.
func (r *Reader) Footer(ctx context.Context, file store.Object, reserve parquet.Reserve) (*parquet.Footer, error) {
	r.mutex.Lock()
	footer := r.footers[file]
	r.mutex.Unlock()
	if footer != nil {
		return footer, nil
	}
	footer, err := parquet.ReadFooter(file.Size, func(offset int64, dst []byte) error {
		return store.ReadAt(ctx, r.store, file, offset, dst)
	}, &r.schemas, reserve)
	if err != nil {
		return nil, parquet.ReadError(r.URL(file), err)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.footers[file]; known != nil {
		return known, nil
	}
	// Every stage scans the files in order, which defeats LRU; evicting at random does not.
	for other, evicted := range r.footers {
		if r.room >= footer.Memory() {
			break
		}
		r.room += evicted.Memory()
		delete(r.footers, other)
	}
	r.footers[file], r.room = footer, r.room-footer.Memory()
	return footer, nil
}

// Part is a span with its footer.
type Part struct {
	Span
	Footer *parquet.Footer
	url    string
}

// Group returns the part's row group.
func (p *Part) Group() *parquet.RowGroup { return &p.Footer.RowGroups[p.RowGroup] }

// RowInFile turns a row's number in the part's row group into its number in the file.
func (p *Part) RowInFile(row int64) int64 {
	for _, group := range p.Footer.RowGroups[:p.RowGroup] {
		row += group.Rows
	}
	return row
}

// Parts reads the footers of spans whose files' footers have been found to fit before.
func (r *Reader) Parts(ctx context.Context, spans []Span) ([]Part, error) {
	parts := make([]Part, len(spans))
	var firsts []int
	for i := range spans {
		if i == 0 || spans[i].File != spans[i-1].File {
			firsts = append(firsts, i)
		}
	}
	return parts, parallel.Each(ctx, len(firsts), store.Requests, func(ctx context.Context, n int) error {
		file := spans[firsts[n]].File
		footer, err := r.Footer(ctx, file, parquet.Unlimited)
		url := r.URL(file)
		for i := firsts[n]; i < len(spans) && spans[i].File == file; i++ {
			parts[i] = Part{spans[i], footer, url}
		}
		return err
	})
}

// Input returns the way to one column of a part.
func (r *Reader) Input(ctx context.Context, part *Part, column int) parquet.Input {
	return parquet.Input{
		File:   part.url,
		Column: part.Footer.Schema.Columns[column],
		Chunk:  &part.Group().Chunks[column],
		Rows:   part.Group().Rows,
		Loaded: part.Group().Chunks[column].GeneratedPages(),
		Open: func(extent parquet.Extent) (io.ReadCloser, error) {
			return r.store.Open(ctx, part.File, extent.Offset, extent.Size)
		},
	}
}

const (
	// SmallChunk is the size up to which a request of its own costs more than the chunk's bytes.
	SmallChunk = 256 << 10
	maxGap     = 16 << 10
)

// PreloadSize returns about how much memory Preload takes for a chunk.
func PreloadSize(chunk *parquet.Chunk) int64 {
	if chunk.Size > SmallChunk {
		return 0
	}
	return chunk.Size
}

// IsRemote reports whether each read is a request that takes time and costs money.
func (r *Reader) IsRemote() bool { return r.isRemote }

// Preload reads the chunks of up to largest bytes among some inputs, many at once, and neighbours in one request
// of up to about requestSize. The inputs of each part are in one slice. release ends their use.
func (r *Reader) Preload(ctx context.Context, inputs [][]*parquet.Input, largest, requestSize int64) (release func(), err error) {
	type read struct {
		parquet.Extent
		inputs []*parquet.Input
		data   []byte
	}
	var reads []read
	for _, ofPart := range inputs {
		small := slices.DeleteFunc(slices.Clone(ofPart), func(in *parquet.Input) bool { return in.Loaded != nil || in.Chunk.Size == 0 || in.Chunk.Size > largest })
		slices.SortFunc(small, func(a, b *parquet.Input) int { return cmp.Compare(a.Chunk.Offset, b.Chunk.Offset) })
		for i, input := range small {
			if i == 0 || reads[len(reads)-1].Size >= requestSize || input.Chunk.Offset > reads[len(reads)-1].End()+min(maxGap, input.Chunk.Size+256) {
				reads = append(reads, read{Extent: input.Chunk.Extent})
			}
			last := &reads[len(reads)-1]
			last.Size, last.inputs = max(last.Size, input.Chunk.End()-last.Offset), append(last.inputs, input)
		}
	}
	release = func() {
		for _, read := range reads {
			buffer.Put(read.data)
		}
	}
	return release, parallel.Each(ctx, len(reads), store.Requests, func(_ context.Context, i int) error {
		read := &reads[i]
		read.data = buffer.Get(int(read.Size))
		for _, input := range read.inputs {
			input.Loaded = read.data[input.Chunk.Offset-read.Offset:][:input.Chunk.Size]
		}
		return read.inputs[0].ReadExtent(read.Extent, read.data)
	})
}
