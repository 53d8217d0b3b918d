package stage

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/rewrite"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

type compactTask struct {
	Output  int
	Files   []outputFile
	Windows []maskWindow
}

// Compact stages some output files. It spreads their chunks over all of the process's slots.
func Compact(ctx context.Context, env *Env, task int) error {
	spec, err := loadItem[compactTask](ctx, env.Work, compactTasks, task)
	if err != nil {
		return err
	}
	destination := env.Outputs[spec.Output]
	if err := destination.Verify(ctx); err != nil {
		return err
	}
	keep, err := loadMasks(ctx, env, spec.Windows, env.Plan.Outputs[spec.Output].Removed)
	if err != nil {
		return err
	}
	resources := env.Resources
	files := store.SmallRequests // on disk, small files share a sync
	if store.IsS3(destination.Store.URL("")) {
		files = store.Requests
	}
	return parallel.Each(ctx, len(spec.Files), files, func(ctx context.Context, i int) error {
		file := &spec.Files[i]
		buffers := min(2*file.Weight.Bytes+1<<20, resources.ahead+store.UploadMemory(resources.PartSize))
		memory := min(buffers+file.footerMemory(), resources.files)
		if err := resources.fileMemory.Acquire(ctx, memory); err != nil {
			return err
		}
		defer resources.fileMemory.Release(memory)
		return stageFile(ctx, env, spec.Output, file, keep)
	})
}

func stageFile(ctx context.Context, env *Env, outputIndex int, file *outputFile, keep *masks) error {
	model, err := env.Source.Footer(ctx, file.Model, parquet.Unlimited)
	if err != nil {
		return err
	}
	upload, err := env.Outputs[outputIndex].Store.Stage(ctx, file.Key)
	if err != nil {
		return err
	}
	defer upload.Close()
	c := &compactor{env: env, keep: keep, heritage: rewrite.NewHeritage(model, env.Plan.CreatedBy)}
	c.rejectsPlaceholders = len(env.Plan.Job.DeleteWhen) > 0 && !env.Plan.Job.AllowPlaceholders && !env.Plan.Outputs[outputIndex].Removed
	c.heritage.WidensAllIndexes = file.WidensAllIndexes
	var chunksCtx context.Context
	c.chunks, chunksCtx = parallel.NewGroup(ctx)
	c.file = rewrite.NewFile(chunksCtx, upload, env.Resources.ahead)
	c.chunks.Go(func() error {
		for i := range file.Groups {
			if err := c.addGroup(chunksCtx, &file.Groups[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err := c.chunks.Wait(); err != nil {
		return err
	}
	if err := c.file.Finish(c.heritage); err != nil {
		return err
	}
	return upload.Finish()
}

// compactor starts the chunks of one file, in order.
type compactor struct {
	env      *Env
	keep     *masks
	file     *rewrite.File
	heritage *rewrite.Heritage
	chunks   parallel.Group

	rejectsPlaceholders bool
}

func (c *compactor) addGroup(ctx context.Context, group *outputGroup) error {
	parts, err := c.env.Source.Parts(ctx, group.Spans)
	if err != nil {
		return err
	}
	rows := int64(0)
	for i := range parts {
		c.heritage.Add(parts[i].Footer)
		rows += c.keep.of(&parts[i].Span).Count(parts[i].Rows())
	}
	if rows != group.Weight.Rows {
		return fmt.Errorf("internal error: the drop lists keep %d rows of a row group from %s, but %d were counted",
			rows, c.env.Source.URL(parts[0].File), group.Weight.Rows)
	}
	var sortingColumns []byte
	if len(parts) == 1 {
		sortingColumns = parts[0].Group().SortingColumns
	}
	c.file.StartRowGroup(rows, sortingColumns)
	for column := 0; column < len(parts[0].Group().Chunks); {
		if column, err = c.addBand(ctx, parts, column, rows); err != nil {
			return err
		}
	}
	return c.file.EndRowGroup()
}

// addBand starts as many columns from first as can be preloaded together, and returns the next.
func (c *compactor) addBand(ctx context.Context, parts []table.Part, first int, rows int64) (int, error) {
	resources, columns := c.env.Resources, len(parts[0].Group().Chunks)
	var band [][]rewrite.Piece
	inputs := make([][]*parquet.Input, len(parts))
	held := int64(0)
	for size := int64(0); first+len(band) < columns; {
		column := first + len(band)
		for i := range parts {
			size += c.preloadSize(&parts[i], column) + chunkMemory
		}
		if size > resources.preload && len(band) > 0 {
			break
		}
		pieces := make([]rewrite.Piece, len(parts))
		for i := range parts {
			part := &parts[i]
			pieces[i] = rewrite.Piece{Input: c.env.Source.Input(ctx, part, column), Footer: part.Footer, From: part.From, To: part.To, Keep: c.keep.of(&part.Span)}
			if c.rejectsPlaceholders {
				addPlaceholderGuard(&pieces[i], part)
			}
			if size <= resources.preload && c.preloadSize(part, column) > 0 {
				inputs[i], held = append(inputs[i], &pieces[i].Input), size
			}
		}
		band = append(band, pieces)
	}
	if err := resources.preloadMemory.Acquire(ctx, held); err != nil {
		return 0, err
	}
	unload, err := c.env.Source.Preload(ctx, inputs, resources.preload, resources.RequestSize)
	if err != nil {
		return 0, err
	}
	var finished atomic.Int64
	for next := 0; next < len(band); {
		// Slots are taken in file order, so the chunk that the others wait for always has one.
		if err := resources.slots.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		start, chunks := next, []rewrite.Chunk(nil)
		for size := int64(0); next < len(band) && size < smallestJob; next++ {
			chunks = append(chunks, c.file.AddChunk())
			for i := range band[next] {
				size += band[next][i].Chunk.UncompressedSize + band[next][i].Rows
			}
		}
		c.chunks.Go(func() (err error) {
			defer resources.slots.Release(1)
			for i := 0; i < len(chunks) && err == nil; i++ {
				err = c.writeChunk(ctx, chunks[i], band[start+i])
			}
			if finished.Add(int64(len(chunks))) == int64(len(band)) {
				unload()
				resources.preloadMemory.Release(held)
			}
			c.env.Advanced(rows*int64(first+start+len(chunks))/int64(columns) - rows*int64(first+start)/int64(columns))
			return err
		})
	}
	return first + len(band), nil
}

// preloadSize is 0 for a chunk that is to be streamed. On S3, a whole row group is one request instead of one for each column.
func (c *compactor) preloadSize(part *table.Part, column int) int64 {
	chunk := &part.Group().Chunks[column]
	if c.env.Source.IsRemote() && part.Rows() == part.Group().Rows && chunk.Size <= c.env.Resources.preload {
		return chunk.Size
	}
	return table.PreloadSize(chunk)
}

// smallestJob is about the bytes that are worth a goroutine and a turn at a slot. Smaller chunks share them.
const smallestJob = 64 << 10

func (c *compactor) writeChunk(ctx context.Context, chunk rewrite.Chunk, pieces []rewrite.Piece) error {
	memory := c.env.Resources.newLease(ctx, chunk.AwaitTurn)
	defer memory.release()
	return chunk.Write(rewrite.ChunkJob{Pieces: pieces, Codec: c.codecFor(pieces), Reserve: memory.fresh})
}

// codecFor returns the job's codec, or else the one that most of the pieces' values have.
func (c *compactor) codecFor(pieces []rewrite.Piece) format.CompressionCodec {
	if codec, ok := codecs[c.env.Plan.Job.Compression]; ok {
		return codec
	}
	values, most := map[format.CompressionCodec]int64{}, pieces[0].Chunk.Codec
	for i := range pieces {
		codec := pieces[i].Chunk.Codec
		if values[codec] += pieces[i].Chunk.NumValues; values[codec] > values[most] {
			most = codec
		}
	}
	return most
}
