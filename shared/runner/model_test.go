package runner_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// propertyT lets helpers that take a testing.TB fail one case of a property.
type propertyT struct {
	testing.TB
	rapid *rapid.T
}

func (p propertyT) Fatal(args ...any)                 { p.rapid.Fatal(args...) }
func (p propertyT) Fatalf(format string, args ...any) { p.rapid.Fatalf(format, args...) }

func drawJob(t propertyT) (*randomTable, job.Job) {
	r := t.rapid
	keys, orders := rapid.IntRange(1, 3).Draw(r, "keys"), rapid.IntRange(0, 3).Draw(r, "orders")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
	table := newRandomTable(t, random, keys, orders, rapid.IntRange(1, 7).Draw(r, "files"), rapid.Bool().Draw(r, "deletes"))
	j := job.Job{
		Removed:     "removed",
		NullKeys:    pick(random, job.KeepNullKeys, job.KeepNullKeys, job.CollapseNullKeys, job.CollapseNullKeys, ""),
		FileSize:    pick[job.Size](random, 0, 0, 4<<10, 64<<10),
		Compression: pick(random, "", "", "", "none", "snappy", "gzip", "zstd", "lz4"),
	}
	for i, d := range table.keys {
		paths := fmt.Sprint("k", i)
		if i == 0 && table.hasAlternatives {
			paths += "|alt"
		}
		j.Key = append(j.Key, paths+d.modifiers)
	}
	if table.isPartitioned {
		j.Key = append(j.Key, "day")
	}
	for i, d := range table.orders {
		column := fmt.Sprint("o", i, d.modifiers)
		j.Order = append(j.Order, pick(random, job.Order{Latest: column}, job.Order{Earliest: column}))
	}
	if table.hasDeletes {
		j.DeleteWhen = job.DeleteConditions{{Column: "op", Equals: "D"}, {Column: "op", Equals: "X"}, {Column: "removed_at"}}
	}
	if random.IntN(2) == 0 && slices.ContainsFunc(slices.Collect(maps.Keys(table.files)), func(name string) bool { return strings.Contains(name, "full") }) {
		j.Base = job.Globs{"full*"}
	}
	return table, j
}

func TestRowsMatchTheModel(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		t := propertyT{t, r}
		table, j := drawJob(t)
		b := storetest.Memory(t)
		b.Put(t, "src", table.files)
		checkAgainstModel(t, b, table, j)
	})
}

func TestSettingsNeverChangeAByte(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		t := propertyT{t, r}
		table, j := drawJob(t)
		b := storetest.Memory(t)
		b.Put(t, "src", table.files)
		_, firstErr := run(t.Context(), b, j)
		j.Source, j.Destination, j.Removed = "src", "out2", "removed2"
		_, secondErr := run(t.Context(), b, j, func(o *runner.Options) {
			o.Workers, o.Memory = rapid.IntRange(1, 5).Draw(r, "workers"), rapid.SampledFrom([]job.Size{stage.MinMemory, 8 << 30}).Draw(r, "memory")
			taskBytes, bucketBytes := rapid.Int64Range(8<<10, 1<<20).Draw(r, "task"), rapid.Int64Range(500, 1<<20).Draw(r, "bucket")
			hashMask := rapid.SampledFrom([]uint64{^uint64(0), 0xF<<60 | 7}).Draw(r, "hash")
			o.Adjust = func(s *stage.Sizing, _ *stage.Resources) {
				s.TaskBytes, s.MaxTaskBytes, s.BucketBytes, s.HashMask = taskBytes, taskBytes, bucketBytes, hashMask
				s.CompactBytes, s.MaxReadBytes = taskBytes/8, taskBytes
			}
		})
		// Of several null keys, the first that a task comes to is named.
		isNullKey := func(err error) bool { return strings.Contains(fmt.Sprint(err), "has a null key") }
		if fmt.Sprint(firstErr) != fmt.Sprint(secondErr) && (!isNullKey(firstErr) || !isNullKey(secondErr)) {
			t.Fatalf("the first run gave %v, and the second %v", firstErr, secondErr)
		}
		for _, name := range []string{"out", "removed"} {
			if !reflect.DeepEqual(b.Files(t, name), b.Files(t, name+"2")) {
				t.Fatalf("%s differs", name)
			}
		}
	})
}

func TestEveryKeyHasTheSameHash(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		t := propertyT{t, r}
		table, j := drawJob(t)
		b := storetest.Memory(t)
		b.Put(t, "src", table.files)
		checkAgainstModel(t, b, table, j, func(o *runner.Options) {
			o.Adjust = func(s *stage.Sizing, _ *stage.Resources) {
				s.HashMask, s.TaskBytes, s.MaxTaskBytes, s.BucketBytes = 0, 32<<10, 32<<10, 4<<10
			}
		})
	})
}

func checkAgainstModel(t testing.TB, b storetest.Backend, table *randomTable, j job.Job, adjust ...func(*runner.Options)) {
	got, err := run(t.Context(), b, j, adjust...)
	expected := newModel(table, j)
	if len(expected.failures) > 0 {
		if !slices.ContainsFunc(expected.failures, func(part string) bool { return strings.Contains(fmt.Sprint(err), part) }) || len(b.Files(t, "out")) > 0 {
			t.Fatalf("got %v, expected no output and one of %q", err, slices.Compact(expected.failures))
		}
		return
	}
	must(t, err)
	kept, want := expected.kept, expected.report
	counts := func(r *stage.Report) [5]int64 {
		return [...]int64{r.RowsIn, r.RowsOut, r.Duplicates, r.Deleted, r.NullKeys}
	}
	if counts(got) != counts(&want) {
		t.Fatalf("in, out, duplicates, deleted, null keys: got %v, want %v", counts(got), counts(&want))
	}
	sources, seen := map[string]*parquet.File{}, map[int]bool{}
	for name, data := range table.files {
		sources[name] = tabletest.Open(t, data)
	}
	for _, output := range []string{"out", "removed"} {
		written := b.Files(t, output)
		if len(tabletest.DataKeys(written)) == 0 {
			t.Fatalf("%s has no file", output)
		}
		for _, name := range tabletest.DataKeys(written) {
			file := tabletest.Open(t, written[name])
			checkIndexes(t, file)
			idColumn, _ := file.Schema().Lookup("id")
			last, checked := -1, ""
			for _, row := range tabletest.Rows(t, file) {
				source := table.rows[row[slices.IndexFunc(row, func(v parquet.Value) bool { return v.Column() == idColumn.ColumnIndex })].Int64()]
				switch {
				case kept[source.id] != (output == "out") || seen[source.id]:
					t.Fatalf("%s/%s has row %d, with key %v and order %v", output, name, source.id, source.key, source.order)
				case source.id < last || path.Dir(name) != path.Dir(source.file):
					t.Fatalf("%s has row %d of %s after row %d", name, source.id, source.file, last)
				case !slices.EqualFunc(row, source.stored, sameEntry):
					t.Fatalf("%s: got row\n%+v, want\n%+v", name, row, source.stored)
				case source.file != checked && !reflect.DeepEqual(file.Metadata().Schema, sources[source.file].Metadata().Schema):
					t.Fatalf("%s has another schema than %s", name, source.file)
				}
				seen[source.id], last, checked = true, source.id, source.file
			}
		}
	}
	if len(seen) != len(table.rows) {
		t.Fatalf("the outputs have %d of %d rows", len(seen), len(table.rows))
	}
}

func sameEntry(a, b parquet.Value) bool {
	return a.Column() == b.Column() && a.RepetitionLevel() == b.RepetitionLevel() && a.DefinitionLevel() == b.DefinitionLevel() &&
		a.IsNull() == b.IsNull() && bytes.Equal(a.Bytes(), b.Bytes())
}

// checkIndexes verifies that no statistic, page index or bloom filter would hide a value.
func checkIndexes(t testing.TB, file *parquet.File) {
	for g, group := range file.RowGroups() {
		for c, chunk := range group.ColumnChunks() {
			statistics := file.Metadata().RowGroups[g].Columns[c].MetaData.Statistics
			low, high, hasBounds := chunk.(*parquet.FileColumnChunk).Bounds()
			index, _ := chunk.ColumnIndex()
			offsets, err := chunk.OffsetIndex()
			must(t, err)
			pages, nulls, rows := chunk.Pages(), int64(0), int64(0)
			for p := range offsets.NumPages() {
				page, err := pages.ReadPage()
				must(t, err)
				if offsets.FirstRowIndex(p) != rows || index != nil && index.NullCount(p) != page.NumNulls() {
					t.Fatalf("column %d: the index of page %d is wrong", c, p)
				}
				nulls, rows = nulls+page.NumNulls(), rows+page.NumRows()
				values := make([]parquet.Value, page.NumValues())
				n, _ := page.Values().ReadValues(values)
				for _, value := range slices.DeleteFunc(values[:n], parquet.Value.IsNull) {
					outside := func(low, high parquet.Value) bool {
						return cmp.Or(min(chunk.Type().Compare(value, low), 0), max(chunk.Type().Compare(value, high), 0)) != 0
					}
					inFilter := true
					if filter := chunk.BloomFilter(); filter != nil {
						inFilter, err = filter.Check(value)
						must(t, err)
					}
					if !inFilter || hasBounds && outside(low, high) || index != nil && outside(index.MinValue(p), index.MaxValue(p)) {
						t.Fatalf("column %d (%s), page %d: a filter would miss %v", c, chunk.Type(), p, value)
					}
				}
			}
			if must(t, pages.Close()); statistics.NullCount != nulls || rows != group.NumRows() {
				t.Fatalf("column %d: has %d nulls in %d rows, but says %d in %d", c, nulls, rows, statistics.NullCount, group.NumRows())
			}
		}
	}
}
