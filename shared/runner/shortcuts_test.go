package runner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// These tests reach the paths that exist only for speed, at the edges where each gives way to the general one.

// keep runs a job on some files, wants certain rows, and returns the first file.
func keep[T any](t *testing.T, source files, j job.Job, want []T) *parquet.File {
	t.Helper()
	b := storetest.Memory(t)
	b.Put(t, "src", source)
	mustRun(t, b, j)
	out := b.Files(t, "out")
	if got := tabletest.Read[T](t, out); !reflect.DeepEqual(got, want) {
		t.Fatalf("the %d rows that stay are not the %d expected", len(got), len(want))
	}
	return tabletest.Open(t, out[tabletest.DataKeys(out)[0]])
}

// nearMisses returns a text with each of its bytes changed to every other.
func nearMisses(text string) (all []string) {
	for at := range len(text) {
		for b := range 256 {
			if byte(b) != text[at] {
				all = append(all, text[:at]+string([]byte{byte(b)})+text[at+1:])
			}
		}
	}
	return append(all, text)
}

func TestTextsThatAreAlmostAUUIDStayApart(t *testing.T) {
	var rows []tagged
	for _, text := range nearMisses("01234567-89ab-cdef-f0e1-9a8b7c6d5e4f") {
		rows = append(rows, tagged{text})
	}
	keep(t, files{"a": one(t, rows...), "b": one(t, rows...)}, job.Job{Key: []string{"tag"}}, rows)
}

// Keys, orders and merged dictionaries are compared a word at a time, so every length and place must count.
func TestEveryByteOfAValueCounts(t *testing.T) {
	type row struct {
		Key   string `parquet:"key,dict"`
		Order string `parquet:"order,dict"`
	}
	var winners, losers []row
	for size := 1; size <= 40; size++ {
		for at := range size {
			with := func(middle string) string { return strings.Repeat("m", at) + middle + strings.Repeat("m", size-at-1) }
			winners, losers = append(winners, row{with("k"), with("n")}), append(losers, row{with("k"), with("m")})
		}
	}
	half := len(winners) / 2
	source := files{"a": one(t, winners[:half]...), "b": one(t, losers...), "c": one(t, winners[half:]...)}
	keep(t, source, job.Job{Key: []string{"key"}, Order: []job.Order{{Latest: "order"}}}, winners)
}

func TestIntegersOfEverySizeKeepTheirOrder(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for shift := range 63 {
		numbers = append(numbers, 1<<shift, 1<<shift-1, -1<<shift, -1<<shift-1)
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	var winners, losers []tabletest.Customer
	for i, number := range numbers[1:] {
		winners, losers = append(winners, tabletest.Customer{ID: number, Version: number}), append(losers, tabletest.Customer{ID: number, Version: numbers[i]})
	}
	keep(t, files{"a": one(t, winners...), "b": one(t, losers...)}, latestByID, winners)
}

func TestPagesAreSearchedForRepeatsAgainOnceThereAreSome(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		Blob []byte `parquet:"blob"`
	}
	const blobSize, randomRows = 4 << 10, 512
	random, rows := rand.NewChaCha8([32]byte{}), make([]row, 4*randomRows)
	for i := range rows {
		rows[i] = row{int64(max(i, 1)), rows[max(i-1, 0)].Blob}
		if i < randomRows {
			rows[i].Blob = make([]byte, blobSize)
			_, _ = random.Read(rows[i].Blob)
		}
	}
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip} {
		source := tabletest.Write(t, rows, parquet.Compression(codec))
		if file := keep(t, files{"a": source}, job.Job{Key: []string{"id"}}, rows[1:]); file.Size() > int64(len(source))*11/10 {
			t.Errorf("%s: %d bytes became %d", codec, len(source), file.Size())
		}
	}
}

func TestOnlyADictionaryThatSavesNothingIsDropped(t *testing.T) {
	type row struct {
		ID       int64  `parquet:"id,dict"`
		Few      int64  `parquet:"few,dict"`
		Sparse   *int32 `parquet:"sparse,dict"`
		Category string `parquet:"category,dict"`
	}
	rows := make([]row, 40_000)
	for i := range rows {
		if rows[i] = (row{ID: int64(max(i, 1)), Few: int64(i % 7), Category: fmt.Sprint(i)}); i > len(rows)/2 {
			rows[i].Sparse = new(int32(i))
		}
	}
	file := keep(t, files{"a": one(t, rows...)}, job.Job{Key: []string{"id"}}, rows[1:])
	checkIndexes(t, file)
	for i, want := range []bool{false, true, false, true} {
		if chunk := file.Metadata().RowGroups[0].Columns[i].MetaData; chunk.DictionaryPageOffset > 0 != want {
			t.Errorf("%s has a dictionary: %v", chunk.PathInSchema, !want)
		}
	}
}

func TestLongValuesAreCopiedInRuns(t *testing.T) {
	type row struct {
		ID    int64     `parquet:"id"`
		Text  *string   `parquet:"text,plain"`
		Fixed [200]byte `parquet:"fixed"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	var rows, want []row
	for i := range 3000 {
		r := row{ID: int64(i), Fixed: [200]byte{0: byte(i), 199: byte(i >> 8)}}
		if i%11 > 0 {
			r.Text = new(strings.Repeat(fmt.Sprint(i), random.IntN(200)))
		}
		if rows = append(rows, r); i > 0 && i < 2999 && random.IntN(3) > 0 {
			want = append(want, r)
		} else {
			rows[i].ID = -1
		}
	}
	last := row{ID: -1}
	keep(t, files{"a": one(t, rows...), "b": one(t, last)}, job.Job{Key: []string{"id"}}, append(want, last))
}
