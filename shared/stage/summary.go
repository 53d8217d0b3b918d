package stage

import (
	"crypto/sha256"
	"iter"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// sourceFile is what the layout of the output depends on, taken from a footer.
type sourceFile struct {
	store.Object
	Meaning [sha256.Size]byte
	Columns int
	Groups  []sourceGroup
	// HasOrderedDictionary keeps row groups from merging: two dictionaries may disagree on the order of their categories.
	HasOrderedDictionary bool

	footerMemory, footerSize int64
}

type sourceGroup struct {
	First int64
	Weight

	storedBytes int64
}

// Weight measures some rows in the ways that limit a row group.
type Weight struct {
	Rows int64
	// Bytes is the expected size in the output.
	Bytes int64
	// Indexes is the most dictionary indexes in one column, which wait in memory for their dictionary.
	Indexes int64
	// DictionaryBytes is the largest dictionary whose entries repeat. A chunk needs all of it, whatever share of its rows survives.
	DictionaryBytes int64
}

func (w Weight) plus(other Weight) Weight {
	return Weight{w.Rows + other.Rows, w.Bytes + other.Bytes, w.Indexes + other.Indexes, w.DictionaryBytes + other.DictionaryBytes}
}

// extend adds more rows of the same source row group, which share its dictionaries.
func (w Weight) extend(other Weight) Weight {
	other.DictionaryBytes = 0
	return w.plus(other)
}

func (w Weight) within(limit Weight) bool {
	return w.Rows <= limit.Rows && w.Bytes <= limit.Bytes && w.Indexes <= limit.Indexes && w.DictionaryBytes <= limit.DictionaryBytes
}

// of returns the weight of some of the rows.
func (w Weight) of(rows int64) Weight {
	share := float64(rows) / float64(w.Rows)
	return Weight{rows, int64(float64(w.Bytes)*share) + 1, int64(float64(w.Indexes) * share), w.DictionaryBytes}
}

var codecs = map[string]format.CompressionCodec{
	"none": format.Uncompressed, "snappy": format.Snappy, "gzip": format.Gzip, "zstd": format.Zstd, "lz4": format.Lz4Raw,
}

// typicalPercent is how small each codec makes encoded pages. File boundaries may depend only on
// the source and the job, so a change of codec is estimated and not tried.
var typicalPercent = map[format.CompressionCodec]int64{
	format.Uncompressed: 100, format.Snappy: 65, format.Lz4: 65, format.Lz4Raw: 65,
	format.Gzip: 45, format.Zstd: 45, format.Brotli: 45,
}

func summarize(object store.Object, footer *parquet.Footer, compression string) sourceFile {
	file := sourceFile{Object: object, Meaning: footer.Meaning(), Columns: len(footer.Schema.Columns), footerMemory: footer.Memory(), footerSize: int64(len(footer.Raw))}
	file.HasOrderedDictionary = footer.Schema.HasOrderedDictionary()
	codec, recompresses := codecs[compression]
	for _, group := range footer.RowGroups {
		w, stored := Weight{Rows: group.Rows}, int64(0)
		for i := range group.Chunks {
			chunk := &group.Chunks[i]
			switch stored += chunk.Size; {
			case !recompresses:
				w.Bytes += chunk.Size
			case codec == format.Uncompressed:
				w.Bytes += max(chunk.UncompressedSize, chunk.Size)
			default:
				w.Bytes += min(chunk.Size*typicalPercent[codec]/typicalPercent[chunk.Codec], max(chunk.UncompressedSize, chunk.Size))
			}
			if chunk.HasDictionary {
				w.Indexes = max(w.Indexes, chunk.NumValues)
				w.DictionaryBytes = max(w.DictionaryBytes, chunk.EstimateRepeatedDictionaryBytes())
			}
		}
		file.Groups = append(file.Groups, sourceGroup{Weight: w, storedBytes: stored})
	}
	return file
}

func (f *sourceFile) span(group int, from, to int64) table.Span {
	return table.Span{File: f.Object, RowGroup: group, From: from, To: to, First: f.Groups[group].First + from}
}

// units cuts a row group into the smallest parts that Layout places, and yields their bounds.
// Drops are counted by unit. Unlike tasks, units depend only on the source and the job.
func (g *sourceGroup) units(plan *Plan) iter.Seq2[int64, int64] {
	step := g.unitRows(plan)
	return func(yield func(from, to int64) bool) {
		for from := int64(0); from < g.Rows && yield(from, min(from+step, g.Rows)); {
			from += step
		}
	}
}

func (g *sourceGroup) unitRows(plan *Plan) int64 {
	count := max(ceilDiv(g.Rows, 128<<10), ceilDiv(g.Bytes, min(int64(plan.Job.FileSize)/8, 16<<20)), ceilDiv(g.Indexes, 256<<10))
	return ceilDiv(g.Rows, count)
}

// unitStarts returns the first row of each unit, and then the number of rows.
func unitStarts(plan *Plan, files []sourceFile) (starts []int64) {
	for _, file := range files {
		for _, group := range file.Groups {
			for from := range group.units(plan) {
				starts = append(starts, group.First+from)
			}
		}
	}
	return append(starts, plan.Rows)
}
