package rewrite

import (
	"context"
	"io"
	"math"
	"regexp"

	"github.com/lakededup/lakededup/shared/parquet"
)

// copyChunk copies a chunk that loses no row, without decoding it. It returns nil, having
// written nothing, if the chunk has to be rewritten.
func copyChunk(ctx context.Context, job ChunkJob, out io.Writer) (*chunkInfo, error) {
	piece := &job.Pieces[0]
	chunk := piece.Chunk
	isWhole := len(job.Pieces) == 1 && piece.To-piece.From == piece.Rows && piece.Keep.Count(piece.Rows) == piece.Rows
	if !isWhole || chunk.Codec != job.Codec || !hasSoundStatistics(piece) || chunk.Bloom.Offset > 0 && chunk.Bloom.Size == 0 {
		return nil, nil
	}
	if ok, err := usesWholeDictionary(ctx, piece, job.Reserve()); !ok {
		return nil, err
	}
	if err := validateBatches(ctx, piece, job.Reserve()); err != nil {
		return nil, err
	}
	info := &chunkInfo{column: piece.Column, codec: chunk.Codec, statistics: chunk.Statistics, keys: chunk.Keys}
	if ok, err := copyIndexes(piece, info, job.Reserve()); !ok {
		return nil, err
	}
	pages := parquet.NewPages(piece.Input, job.Reserve())
	defer pages.Close()
	for ctx.Err() == nil {
		more, err := pages.Next()
		var raw []byte
		if more {
			raw, err = pages.Raw()
		}
		if err != nil {
			return nil, pages.Describe(err)
		} else if !more {
			return info, nil
		}
		info.addPage(&pages.Header)
		if _, err := out.Write(raw); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// trusted matches the writers whose statistics are known to be right. Others' are not: older Arrow's
// for decimals and dictionary columns, and Polars' for decimals, null counts and pages with NaN.
var trusted = regexp.MustCompile(`^(parquet-cpp-arrow version ([6-9]|\d\d)|parquet-mr version 1\.\d\d|parquet-mr-trino |DuckDB version v(1\.([4-9]|\d\d)|[2-9])|lakededup )`)

// hasSoundStatistics reports whether the source's statistics can stand under a new footer.
func hasSoundStatistics(piece *Piece) bool {
	column, s := piece.Column, piece.Chunk.Statistics
	switch {
	case !trusted.MatchString(piece.Footer.CreatedBy):
		return false
	case column.Order == parquet.Unordered:
		return s.Min == nil && s.Max == nil && piece.Chunk.ColumnIndex.Size == 0
	case s.Min == nil || s.Max == nil || column.Index >= len(piece.Footer.TypeOrdered) || !piece.Footer.TypeOrdered[column.Index]:
		return false
	case column.Width > 0 && (len(s.Min) != column.Width || len(s.Max) != column.Width):
		return false
	case column.Order == parquet.Floating:
		low, high := parquet.Float(s.Min), parquet.Float(s.Max)
		return low <= high && (low != 0 || math.Signbit(low)) && (high != 0 || !math.Signbit(high))
	}
	return true
}

// usesWholeDictionary guards against a leak: Arrow repeats a categorical's whole dictionary in every
// row group, so a chunk that loses no row may still hold a value that the table has lost.
func usesWholeDictionary(ctx context.Context, piece *Piece, reserve parquet.Reserve) (bool, error) {
	if !piece.Chunk.HasDictionary || piece.Column.HasOrderedDictionary {
		return true, nil
	}
	reader := parquet.NewReader(piece.Input, 0, reserve)
	defer reader.Close()
	var seen usage
	for ctx.Err() == nil {
		batch, err := reader.Next(piece.Rows)
		if batch == nil || !parquet.IsDictionary(batch.Encoding) {
			return false, err
		}
		if seen.used == nil {
			seen.reset(reader.Dictionary.Len())
		}
		if seen.mark(batch.Indexes) {
			return true, nil
		}
	}
	return false, ctx.Err()
}

// validateBatches decodes a chunk that will be copied, only to pass it to the piece's Validate.
func validateBatches(ctx context.Context, piece *Piece, reserve parquet.Reserve) error {
	if piece.Validate == nil {
		return nil
	}
	reader := parquet.NewReader(piece.Input, 0, reserve)
	defer reader.Close()
	for ctx.Err() == nil {
		batch, err := reader.Next(piece.Rows)
		if batch == nil {
			return err
		}
		if err := piece.Validate(batch, &reader.Dictionary); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func copyIndexes(piece *Piece, info *chunkInfo, reserve parquet.Reserve) (bool, error) {
	chunk := piece.Chunk
	var raw [3][]byte
	for i, extent := range [...]parquet.Extent{chunk.ColumnIndex, chunk.OffsetIndex, chunk.Bloom} {
		if extent.Size == 0 {
			continue
		}
		err := reserve(int(extent.Size))
		if err == nil {
			raw[i] = make([]byte, extent.Size)
			err = piece.ReadExtent(extent, raw[i])
		}
		if err != nil {
			return false, parquet.ReadError(piece.File, err)
		}
	}
	info.columnIndex, info.pages, info.bloom = raw[0], decodeOffsetIndex(raw[1], chunk.Offset), raw[2]
	return info.pages != nil || raw[0] == nil && raw[1] == nil, nil
}
