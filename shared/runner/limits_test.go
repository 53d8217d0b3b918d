package runner_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
	"github.com/lakededup/lakededup/shared/thrift"
)

// endless lists files for as long as anyone listens.
type endless struct {
	store.Store
	listed *int
}

func (e endless) List(_ context.Context, _ string, visit func(store.Object) error) (err error) {
	for *e.listed = 0; err == nil; *e.listed++ {
		err = visit(store.Object{Key: fmt.Sprint("part-", *e.listed), Size: 100})
	}
	return err
}

func TestTooManyFilesEndTheListing(t *testing.T) {
	list := func(memory job.Size) (listed int, err error) {
		_, err = run(t.Context(), storetest.Memory(t), latestByID, func(o *runner.Options) {
			o.Memory, o.Open = memory, func(_ context.Context, location string) (store.Store, error) {
				return endless{store.NewMemory(location), &listed}, nil
			}
		})
		return listed, err
	}
	listed, err := list(1 << 30)
	if wantError(t, err, "src", "limit of 500000 files"); listed != 500_001 {
		t.Fatalf("listed %d files", listed)
	}
	_, err = list(stage.MinMemory)
	wantError(t, err, "src", "too many files", "--memory 128 MiB")
}

// chainSchema returns the raw schema of some repeated INT64 columns, which lie in groups within groups.
func chainSchema(groups, columns int, groupName string) *parquet.Schema {
	var w thrift.Writer
	w.Structs(thrift.Item, 1+groups+columns, func(i int) {
		if i > groups {
			writeInts(&w, int(format.Int64), 0, int(format.Repeated))
			w.Bytes(4, []byte("x"))
		} else if w.Bytes(4, []byte(groupName)); i == groups {
			w.Int(5, thrift.I32, int64(columns))
		} else {
			w.Int(5, thrift.I32, 1)
		}
	})
	return &parquet.Schema{Raw: w.Data, Columns: []*parquet.Column{{Physical: format.Int64}}}
}

// fileOfFooter returns a file with no pages, whose footer has a schema and whatever more is written.
func fileOfFooter(schema *parquet.Schema, more func(w *thrift.Writer)) []byte {
	var w thrift.Writer
	w.Struct(thrift.Item, func() {
		w.RawList(2, schema.Raw)
		more(&w)
	})
	return withFooter([]byte(parquet.Magic), w.Data)
}

func dataPage(values, uncompressedSize int, body []byte) []byte {
	var w thrift.Writer
	w.Struct(thrift.Item, func() {
		writeInts(&w, int(format.DataPage), uncompressedSize, len(body))
		w.Struct(5, func() { writeInts(&w, values, int(format.Plain), int(format.RLE), int(format.RLE)) })
	})
	return append(w.Data, body...)
}

// Each is refused without the memory that it asks for, and before anything is written.
func TestClaimsBeyondTheLimits(t *testing.T) {
	column, nothing := chainSchema(0, 1, ""), func(*thrift.Writer) {}
	zeros := []byte{5, 0, 0, 0, 0x80, 0x80, 0x80, 0x40, 0} // a run of 2^26 levels
	emptyLists := dataPage(1<<26, 2*len(zeros), slices.Concat(zeros, zeros))
	for name, test := range map[string]struct {
		file []byte
		want string
	}{
		"rows":              {fileOfPages(column, format.Snappy, 1<<38+1, 1<<38+1, nil), "src/a: brings the table over the limit of 274877906944 rows"},
		"nesting":           {fileOfFooter(chainSchema(100, 1, "g"), nothing), "src/a: column g: nesting is deeper than the limit of 100"},
		"footer for memory": {withFooter([]byte(parquet.Magic), make([]byte, 12<<20)), "src/a: its footer cannot fit in --memory 128 MiB"},
		"page":              {fileOfPages(column, format.Snappy, 1, 1, dataPage(1, 50<<20, nil)), "src/a: column x: page 0: cannot fit in --memory 128 MiB"},
		"values":            {fileOfPages(column, format.Uncompressed, 1<<26, 1<<48, emptyLists), "too many files, row groups and rows"},
		"fields":            {fileOfFooter(chainSchema(0, 400_000, ""), nothing), "its footer cannot fit"},
		"deep fields":       {fileOfFooter(chainSchema(99, 50_000, "g"), nothing), "its footer cannot fit"},
		"long paths":        {fileOfFooter(chainSchema(1, 10_000, strings.Repeat("g", 100_000)), nothing), "its footer cannot fit"},
		"keys": {fileOfFooter(column, func(w *thrift.Writer) {
			w.Structs(5, 1_000_000, func(int) { w.Bytes(1, nil) })
		}), "its footer cannot fit"},
	} {
		t.Run(name, func(t *testing.T) {
			b := storetest.Memory(t)
			b.Put(t, "src", files{"a": test.file})
			_, err := runOnAnything(t, b, job.Job{Distinct: true})
			if wantError(t, err, test.want); len(b.Files(t, "out"))+len(b.Staged(t, "out")) > 0 {
				t.Fatal("the refused run left files")
			}
		})
	}
}

func TestEmptyRowGroupsCostNoMemory(t *testing.T) {
	checkFooterIsReserved(t, fileOfFooter(chainSchema(0, 1_000, ""), func(w *thrift.Writer) {
		w.Structs(4, 10_000, func(int) { w.Structs(1, 1, func(int) {}) }) // each with one of the columns
	}))
}

func TestTheDeepestNestingIsRead(t *testing.T) {
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": fileOfFooter(chainSchema(99, 1, "g"), func(w *thrift.Writer) { w.Structs(4, 0, nil) })})
	mustRun(t, b, job.Job{Distinct: true})
}

func TestAFooterOverTheLimitIsNotRead(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", files{"a": {}})
	file, err := os.OpenFile(b.At("src/a"), os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteAt(append(binary.LittleEndian.AppendUint32(nil, 256<<20+1), parquet.Magic...), 300<<20) // behind a hole
	must(t, err)
	_, err = runOnAnything(t, b, latestByID)
	wantError(t, err, "src/a", "over the limit of 256 MiB")
}

func TestOrderValuesOverTheLimit(t *testing.T) {
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": oneRow(t, 1, strings.Repeat("a", 8<<20))})
	_, err := run(t.Context(), b, job.Job{Key: []string{"id"}, Order: []job.Order{{Latest: "note"}}})
	wantError(t, err, "src/a: row 1", "limit of 8 MiB")
}

// wideFile returns rows of an id, which is repeated in each of some more columns.
func wideFile(t *testing.T, columns int, ids []int64, hasBlooms bool) []byte {
	group, filters := parquetgo.Group{}, []parquetgo.BloomFilterColumn(nil)
	for i := range columns {
		if group[fmt.Sprint("c", i)] = parquetgo.Int(64); hasBlooms {
			filters = append(filters, parquetgo.SplitBlockFilter(1, fmt.Sprint("c", i)))
		}
	}
	var file strings.Builder
	writer := parquetgo.NewWriter(&file, parquetgo.NewSchema("table", group), parquetgo.BloomFilters(filters...), parquetgo.PageBufferSize(4096))
	row := make(parquetgo.Row, columns)
	for _, id := range ids {
		for i := range row {
			row[i] = parquetgo.Int64Value(id).Level(0, 0, i)
		}
		_, err := writer.WriteRows([]parquetgo.Row{row})
		must(t, err)
	}
	must(t, writer.Close())
	return []byte(file.String())
}

func TestLargeBloomFiltersDoNotWaitForTheirRowGroup(t *testing.T) {
	b, ids := storetest.Memory(t), make([]int64, 30_000)
	for i := range ids {
		ids[i] = int64(i)
	}
	b.Put(t, "src", files{"a": wideFile(t, 40, ids, true)})
	mustRun(t, b, job.Job{Key: []string{"c0"}})
	out := b.Files(t, "out")
	file := tabletest.Open(t, out[tabletest.DataKeys(out)[0]])
	for i, chunk := range file.RowGroups()[0].ColumnChunks() {
		if at := file.Metadata().RowGroups[0].Columns[i].MetaData; at.BloomFilterOffset != at.DataPageOffset+at.TotalCompressedSize {
			t.Fatalf("the filter of column %d is not right behind it", i)
		}
		for _, id := range ids[:100] {
			if found, err := chunk.BloomFilter().Check(parquetgo.Int64Value(id)); !found {
				t.Fatalf("the filter of column %d lacks %d: %v", i, id, err)
			}
		}
	}
	if rows := tabletest.Rows(t, file); len(rows) != len(ids) || rows[7][39].Int64() != 7 {
		t.Fatalf("read %d rows", len(rows))
	}
}

func TestAWideTableHasFewRowGroupsInAFile(t *testing.T) {
	const columns, sources = 11_000, 5
	b, source := storetest.Memory(t), files{}
	for i := range int64(sources) {
		source[fmt.Sprint(i)] = wideFile(t, columns, []int64{i}, false)
	}
	b.Put(t, "src", source)
	mustRun(t, b, job.Job{Key: []string{"c0"}})
	var rows [][]int64
	out := b.Files(t, "out")
	for i, key := range tabletest.DataKeys(out) {
		footer, err := readFooter(out[key], parquet.Unlimited)
		must(t, err)
		rows = append(rows, nil)
		for _, group := range footer.RowGroups {
			rows[i] = append(rows[i], group.Rows)
		}
	}
	if want := [][]int64{{2, 2}, {1}}; !slices.EqualFunc(rows, want, slices.Equal) {
		t.Fatalf("the files' row groups have %v rows, want %v", rows, want)
	}
}

func TestTheMemoryThatARefusalSuggestsIsEnough(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		Text string `parquet:"text,dict"`
	}
	rows := make([]row, 400)
	for i := range rows {
		rows[i] = row{int64(max(i, 1)), fmt.Sprint(i, strings.Repeat(".", 100_000))}
	}
	b, j := storetest.Memory(t), job.Job{Key: []string{"id"}}
	b.Put(t, "src", files{"a": tabletest.Write(t, rows, parquetgo.Compression(&parquetgo.Snappy))})
	for _, memory := range []job.Size{128 << 20, 192 << 20} { // too little for the page, and for its copy
		_, err := run(t.Context(), b, j, func(o *runner.Options) { o.Memory = memory })
		wantError(t, err, "src/a: column text", "so try 512 MiB")
	}
	if report := mustRun(t, b, j, func(o *runner.Options) { o.Memory = 512 << 20 }); report.RowsOut != 399 {
		t.Fatalf("kept %d rows", report.RowsOut)
	}
}
