package runner_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/fuzztest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
	"github.com/lakededup/lakededup/shared/thrift"
)

func leastMemory(o *runner.Options) { o.Memory, o.Show = stage.MinMemory, 1 }

// runOnAnything runs a job on src. It must give a table, or an error that names the source.
func runOnAnything(t *testing.T, b storetest.Backend, j job.Job) (report *stage.Report, err error) {
	// A page may claim a third of the memory, and several tasks read it.
	fuzztest.Bounded(t, 4*int(stage.MinMemory), func() { report, err = run(t.Context(), b, j, leastMemory) })
	if crash, ok := errors.AsType[*parallel.PanicError](err); ok {
		t.Fatalf("%v\n%s", crash, crash.Stack)
	} else if err != nil && !strings.Contains(err.Error(), b.At("src")) {
		t.Fatalf("the error does not name the source: %v", err)
	}
	return report, err
}

func withFooter(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(parquet.Magic))
}

func cutFooter(file []byte) (body, footer []byte) {
	end := len(file) - 8
	start := end - int(binary.LittleEndian.Uint32(file[end:]))
	return file[:start], file[start:end]
}

func readFooter(file []byte, reserve parquet.Reserve) (*parquet.Footer, error) {
	return parquet.ReadFooter(int64(len(file)), func(offset int64, dst []byte) error {
		copy(dst, file[offset:])
		return nil
	}, new(parquet.Schemas), reserve)
}

// checkFooterIsReserved fails if reading a footer takes far more than the memory that it was granted.
func checkFooterIsReserved(t *testing.T, file []byte) {
	granted := 8*len(file) + 1<<20
	left := granted
	fuzztest.Bounded(t, 4*granted, func() {
		if footer, err := readFooter(file, func(n int) error {
			if left -= n; left < 0 {
				return errors.New("is too large")
			}
			return nil
		}); err == nil {
			footer.Meaning()
		}
	})
}

// FuzzFooter puts any footer behind sound pages, so that what it claims reaches the planner and the rewrite.
func FuzzFooter(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 3))
	var seeds [][]byte
	for range 12 {
		seeds = append(seeds, smallRandomFile(f, random))
	}
	// Keys whose values are parsed, and a writer whose chunks are copied with their indexes.
	seeds = append(seeds, tabletest.Write(f, []tabletest.Customer{{ID: 1, Country: "a", Note: "b"}, {ID: 2, Country: "a", Note: "c"}},
		parquetgo.CreatedBy("lakededup", "1", ""), parquetgo.BloomFilters(parquetgo.SplitBlockFilter(10, "id")),
		parquetgo.KeyValueMetadata("pandas", `{"index_columns": [{"kind": "range", "name": null}], "columns": []}`),
		parquetgo.KeyValueMetadata("geo", `{"bbox": [1, 2], "a": 1}`),
		parquetgo.KeyValueMetadata("ARROW:schema", "/////3gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAA=")))
	for i, seed := range seeds {
		_, footer := cutFooter(seed)
		f.Add(uint8(i), footer)
	}
	f.Fuzz(func(t *testing.T, seed uint8, footer []byte) {
		body, _ := cutFooter(seeds[int(seed)%len(seeds)])
		file := withFooter(body, footer)
		checkFooterIsReserved(t, file)
		b := storetest.Memory(t)
		b.Put(t, "src", files{"a": file, "b": file})
		_, _ = runOnAnything(t, b, job.Job{Distinct: true, Removed: "removed"})
	})
}

// FuzzPage puts any pages before a sound footer. What is accepted must come out as a table that reads back the same.
func FuzzPage(f *testing.F) {
	var schemas []*parquet.Schema
	for i, file := range everyEncoding(f) {
		footer, err := readFooter(file, parquet.Unlimited)
		must(f, err)
		schemas = append(schemas, footer.Schema)
		group := footer.RowGroups[0]
		// Damage gets further in a page that is not compressed.
		for _, codec := range []format.CompressionCodec{format.Uncompressed, readableCodecs[i%len(readableCodecs)]} {
			f.Add(uint8(i), uint8(codec), uint16(group.Rows), uint16(group.Chunks[0].NumValues), repage(f, file, footer, codec))
		}
	}
	f.Fuzz(func(t *testing.T, schema, codec uint8, rows, values uint16, pages []byte) {
		file := fileOfPages(schemas[int(schema)%len(schemas)], format.CompressionCodec(codec%8), int64(rows), int64(values), pages)
		b := storetest.Memory(t)
		b.Put(t, "src", files{"a": file, "b": file})
		first, err := runOnAnything(t, b, job.Job{Distinct: true, Removed: "removed"})
		if err != nil {
			return
		}
		// Each row has a copy, so with the right values both outputs add no row to the source's.
		for _, output := range []string{"out", "removed"} {
			written := b.Files(t, output)
			for _, key := range tabletest.DataKeys(written) {
				b.Put(t, "src", files{key: written[key]})
			}
		}
		if all := mustRun(t, b, job.Job{Source: "src", Distinct: true}); all.RowsIn != 2*first.RowsIn || all.RowsOut != first.RowsOut {
			t.Fatalf("the source had %+v, and with the outputs %+v", first, all)
		}
	})
}

var readableCodecs = []format.CompressionCodec{format.Snappy, format.Gzip, format.Brotli, format.Lz4, format.Zstd, format.Lz4Raw}

// everyEncoding returns uncompressed files of one column: each physical type in each of its encodings, in v1 and v2 pages.
func everyEncoding(t testing.TB) (seeds [][]byte) {
	random, seen := rand.New(rand.NewPCG(4, 4)), map[string]bool{}
	for range 3000 {
		s, version := randomShape(random, 0), 1+random.IntN(2)
		node := s.node(random)
		kind := fmt.Sprint(node.Type().Kind(), node.Encoding(), version)
		if seen[kind] {
			continue
		}
		seen[kind] = true
		var file bytes.Buffer
		writer := parquetgo.NewWriter(&file, parquetgo.NewSchema("table", parquetgo.Group{"x": node}), parquetgo.DataPageVersion(version), parquetgo.PageBufferSize(128))
		for range 20 {
			columns := map[int][]parquetgo.Value{}
			s.shred(random, columns, 0, 0, 0, 0, true)
			_, err := writer.WriteRows([]parquetgo.Row{columns[0]})
			must(t, err)
		}
		must(t, writer.Close())
		seeds = append(seeds, file.Bytes())
	}
	return seeds
}

// repage returns the pages of a file's first chunk in another codec, and without the checksums that would stop all damage.
func repage(t testing.TB, file []byte, footer *parquet.Footer, codec format.CompressionCodec) []byte {
	chunk := &footer.RowGroups[0].Chunks[0]
	pages := parquet.NewPages(parquet.Input{Chunk: chunk, Loaded: buffer.Append(nil, file[chunk.Offset:chunk.End()])}, parquet.Unlimited)
	defer pages.Close()
	var w thrift.Writer
	for {
		more, err := pages.Next()
		if must(t, err); !more {
			return w.Data
		}
		raw, err := pages.Raw()
		must(t, err)
		h := pages.Header
		levels, values := raw[h.Size:][:h.RepSize+h.DefSize], raw[h.Size+h.RepSize+h.DefSize:]
		page, err := (&parquet.Compressor{Codec: codec}).Append(buffer.Append(nil, levels), h.Type, h.Encoding, values)
		must(t, err)
		w.Struct(thrift.Item, func() {
			writeInts(&w, int(h.Type), h.UncompressedSize, len(page))
			w.Struct(5+int(h.Type), func() {
				if h.Type == format.DataPageV2 {
					writeInts(&w, h.NumValues, 0, h.NumRows, int(h.Encoding), h.DefSize, h.RepSize)
				} else {
					writeInts(&w, h.NumValues, int(h.Encoding), int(h.DefEncoding), int(h.RepEncoding))
				}
			})
		})
		w.Data = append(w.Data, page...)
	}
}

// writeInts writes a struct's first fields.
func writeInts(w *thrift.Writer, values ...int) {
	for i, value := range values {
		w.Int(i+1, thrift.I32, int64(value))
	}
}

// fileOfPages returns a file of one column and one row group, whatever its pages hold.
func fileOfPages(schema *parquet.Schema, codec format.CompressionCodec, rows, values int64, pages []byte) []byte {
	var w thrift.Writer
	w.Struct(thrift.Item, func() {
		w.RawList(2, schema.Raw)
		w.Structs(4, 1, func(int) {
			w.Structs(1, 1, func(int) {
				w.Struct(3, func() {
					w.Int(1, thrift.I32, int64(schema.Columns[0].Physical))
					w.List(2, thrift.I32, 1, func(int) { w.Int(thrift.Item, thrift.I32, int64(format.RLEDictionary)) })
					w.Int(4, thrift.I32, int64(codec))
					w.Int(5, thrift.I64, values)
					w.Int(6, thrift.I64, int64(len(pages)))
					w.Int(7, thrift.I64, int64(len(pages)))
					w.Int(9, thrift.I64, int64(len(parquet.Magic)))
				})
			})
			w.Int(3, thrift.I64, rows)
		})
	})
	return withFooter(append([]byte(parquet.Magic), pages...), w.Data)
}
