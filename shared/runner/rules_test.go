package runner_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

type tagged struct {
	Tag string `parquet:"tag"`
}

type change struct {
	Tag string `parquet:"tag"`
	ID  *int64 `parquet:"id"`
	At  *int64 `parquet:"at"`
	Op  string `parquet:"Op"`
}

func one[T any](t testing.TB, rows ...T) []byte { return tabletest.Write(t, rows) }

func TestWhichRowsSurvive(t *testing.T) {
	id, at := new(int64(1)), new(int64(5))
	row := func(tag string) []byte { return one(t, change{Tag: tag, ID: id}) }
	type envelope struct {
		Tag   string  `parquet:"tag"`
		After *change `parquet:"after"`
	}
	type flagged struct {
		Tag     string `parquet:"tag"`
		Deleted bool   `parquet:"deleted"`
		Code    int32  `parquet:"code"`
	}
	type dotted struct {
		Tag   string `parquet:"tag"`
		Lower int64  `parquet:"a.b"`
		Upper int64  `parquet:"A.B"`
	}
	flags := files{"a": one(t, flagged{"a", true, 3}, flagged{"b", false, -7})}
	byID, latestDay := []string{"id"}, []job.Order{{Latest: "DAY"}}
	for name, test := range map[string]struct {
		files files
		job   job.Job
		want  string
	}{
		"integer folders order as numbers":    {files{"day=9/a": row("9"), "day=10/a": row("10"), "day=-11/a": row("-11")}, job.Job{Key: byID, Order: latestDay}, "10"},
		"a mixture orders as text on request": {files{"day=9/a": row("9"), "day=10/a": row("10"), "day=1x/a": row("1x")}, job.Job{Key: byID, Order: []job.Order{{Latest: "day:text"}}}, "9"},
		"the null folder loses": {
			files{"day=9/a": row("9"), "day=10/a": row("10"), "day=__HIVE_DEFAULT_PARTITION__/a": row("null")},
			job.Job{Key: byID, Order: []job.Order{{Earliest: "day"}}}, "9",
		},
		"folders are text in a key": {files{"day=01/a": row("01"), "day=1/a": row("1"), "day=%31/a": row("escaped")}, job.Job{Key: []string{"id", "day"}}, "01 1"},
		"a null folder is a null key": {
			files{"day=__HIVE_DEFAULT_PARTITION__/a": row("a"), "day=__HIVE_DEFAULT_PARTITION__/b": row("b")}, job.Job{Key: []string{"day"}}, "a b",
		},
		"a file's column beats its folder": {files{"tag=x/a": row("a"), "tag=x/b": row("b")}, job.Job{Key: []string{"tag"}}, "a b"},
		"a struct's field": {
			files{"a": one(t, envelope{"old", &change{ID: id}}, envelope{"new", &change{ID: id}}, envelope{"none", nil})}, job.Job{Key: []string{"after.id"}}, "new none",
		},
		"a whole struct": {
			files{"a": one(t, envelope{"1", &change{ID: id}}, envelope{"2", &change{At: id}}, envelope{"3", &change{ID: id}})}, job.Job{Key: []string{"after"}}, "2 3",
		},
		"exact names come first": {files{"a": one(t, dotted{"1", 1, 1}, dotted{"2", 1, 2}, dotted{"3", 2, 2})}, job.Job{Key: []string{"A.B"}}, "1 3"},
		"a base loses to a null order": {
			files{"LOAD00000001.parquet": one(t, change{Tag: "load", ID: id, At: at}), "20270104-1.parquet": row("change")},
			job.Job{Key: byID, Order: []job.Order{{Latest: "at"}}, Base: job.Globs{"LOAD*"}}, "change",
		},
		"a base alone needs no delete column": {
			files{"LOAD00000001.parquet": one(t, tagged{"a"})},
			job.Job{Key: []string{"tag"}, Base: job.Globs{"LOAD*"}, DeleteWhen: job.DeleteConditions{{Column: "Op", Equals: "D"}}}, "a",
		},
		"a Boolean delete":           {flags, job.Job{Key: []string{"tag"}, DeleteWhen: job.DeleteConditions{{Column: "deleted", Equals: "true"}}}, "b"},
		"a number delete":            {flags, job.Job{Key: []string{"tag"}, DeleteWhen: job.DeleteConditions{{Column: "code", Equals: "-7"}}}, "a"},
		"an empty file needs no key": {files{"a": row("a"), "b": one[tagged](t)}, job.Job{Key: byID}, "a"},
		"distinct takes a missing column as null": {
			files{"a": one(t, envelope{Tag: "x"}, envelope{"y", &change{}}), "b": one(t, tagged{"x"}, tagged{"y"})}, job.Job{Distinct: true}, "x y y",
		},
		"distinct includes folders": {files{"d=1/a": row("x"), "d=1/b": row("x"), "d=2/a": row("x"), "plain/a": row("y"), "z": row("y")}, job.Job{Distinct: true}, "x x y"},
	} {
		t.Run(name, func(t *testing.T) {
			b := storetest.Memory(t)
			b.Put(t, "src", test.files)
			mustRun(t, b, test.job)
			var got []string
			for _, row := range tabletest.Read[tagged](t, b.Files(t, "out")) {
				got = append(got, row.Tag)
			}
			if slices.Sort(got); strings.Join(got, " ") != test.want {
				t.Fatalf("kept %q, want %q", got, test.want)
			}
		})
	}
}

func TestDistinctTellsNestedValuesApart(t *testing.T) {
	type item struct {
		Name *string `parquet:"name"`
	}
	type standard struct {
		Lists [][]int32 `parquet:"lists,list"`
		Items []item    `parquet:"items,list"`
	}
	type legacy struct {
		Items []item `parquet:"ITEMS"`
	}
	empty := new("")
	different := []standard{
		{}, {Lists: [][]int32{{}}}, {Lists: [][]int32{{}, {}}}, {Lists: [][]int32{{1, 2}}}, {Lists: [][]int32{{2, 1}}}, {Lists: [][]int32{{1}, {2}}},
		{Lists: [][]int32{{}, {1, 2}}}, {Lists: [][]int32{{1, 2}, {}}},
		{Items: []item{{}}}, {Items: []item{{empty}}}, {Items: []item{{}, {empty}}}, {Items: []item{{empty}, {}}},
	}
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": one(t, different...), "b": one(t, different...)})
	if report := mustRun(t, b, job.Job{Distinct: true}); report.RowsOut != int64(len(different)) {
		t.Fatalf("kept %d of %d different rows", report.RowsOut, len(different))
	}
	b.Put(t, "mixed", files{"a": one(t, different[8:]...), "b": one(t, legacy{[]item{{}, {empty}}}, legacy{[]item{{}, {}}})})
	if report := mustRun(t, b, job.Job{Source: "mixed", Key: []string{"items"}}); report.Duplicates != 1 {
		t.Fatalf("found %d lists that two layouts share, want 1", report.Duplicates)
	}
}

func TestJobsThatATableRefuses(t *testing.T) {
	type textID struct {
		ID string `parquet:"id"`
	}
	type twoCases struct {
		Lower int64   `parquet:"Id"`
		Upper int64   `parquet:"ID"`
		List  []int64 `parquet:"list"`
	}
	id := new(int64(1))
	good := one(t, change{ID: id, At: id})
	byID, deletes := []string{"id"}, job.DeleteConditions{{Column: "op", Equals: "D"}}
	for _, test := range []struct {
		files files
		job   job.Job
		want  []string
	}{
		{files{"a": good}, job.Job{Key: []string{"idd"}}, []string{`"idd"`, `did you mean "id"`, "tag, id, at, Op"}},
		{files{"day=1/a": good}, job.Job{Key: byID, Order: []job.Order{{Latest: "updated"}}}, []string{`order column "updated"`, "Op, day"}},
		{files{"a": good}, job.Job{Key: byID, DeleteWhen: job.DeleteConditions{{Column: "gone", Equals: "D"}}}, []string{`delete column "gone"`}},
		{files{"a": good}, job.Job{Key: byID, DeleteWhen: job.DeleteConditions{{Column: "at", Equals: "D"}}}, []string{`"at"`, `cannot equal "D"`}},
		{files{"a": good, "lacking": one(t, tagged{})}, job.Job{Key: byID}, []string{"src/lacking", "columns are tag"}},
		{files{"number": good, "text": one(t, textID{})}, job.Job{Key: byID}, []string{`"id"`, "src/number", "src/text"}},
		{files{"number": good, "text": one(t, textID{})}, job.Job{Distinct: true}, []string{`"id"`, "src/number", "src/text"}},
		{files{"a": one(t, twoCases{})}, job.Job{Key: byID}, []string{"src/a", `"Id" or "ID"`}},
		{files{"a": one(t, twoCases{})}, job.Job{Key: []string{"ID"}, Order: []job.Order{{Latest: "list"}}}, []string{`"list" in`, "src/a is a list"}},
		{files{"a": good}, job.Job{Key: byID, Base: job.Globs{"LAOD*"}}, []string{"LAOD*", "matches no file"}},
		{files{"a": one(t, change{ID: id}, change{})}, job.Job{Key: byID, NullKeys: job.FailNullKeys}, []string{"src/a: row 2", "null key"}},
		{files{"a": one(t, change{Op: "D"})}, job.Job{Key: byID, DeleteWhen: deletes}, []string{"src/a: row 1", "key is null"}},
		{files{"a": one(t, change{ID: id, Op: "D"})}, job.Job{Key: byID, Order: []job.Order{{Earliest: "at"}}, DeleteWhen: deletes}, []string{"src/a: row 1", "order is null"}},
	} {
		b := storetest.Memory(t)
		b.Put(t, "src", test.files)
		_, err := run(t.Context(), b, test.job)
		wantError(t, err, test.want...)
	}
}

func TestCheckShowsKeysAsPeopleReadThem(t *testing.T) {
	type key struct {
		Name   string    `parquet:"name"`
		At     time.Time `parquet:"at,timestamp(millisecond)"`
		Day    int32     `parquet:"day,date"`
		Amount int64     `parquet:"amount,decimal(2:10)"`
		UUID   [16]byte  `parquet:"uuid,uuid"`
		Tags   []float64 `parquet:"tags"`
	}
	often := key{strings.Repeat("x", 99), time.UnixMilli(1500), 365, -105, [16]byte{15: 0xAB}, []float64{0.5, 2}}
	rows := append(slices.Repeat([]key{often, {Name: "a\nb", At: time.Unix(0, 0)}, often}, 2), key{Name: "once"})
	b := storetest.Memory(t)
	b.Put(t, "src", files{"p=q/a": one(t, rows...), "p=q/b": one(t, often)})
	report := mustRun(t, b, job.Job{Source: "src", Distinct: true}, func(o *runner.Options) { o.Show = 5 })
	want := []stage.Repeat{
		{Count: 5, File: b.At("src/p=q/b"), Key: `name="` + often.Name[:80] + `"..., at=1970-01-01 00:00:01.5, day=1971-01-01, amount=-1.05, uuid=00000000-0000-0000-0000-0000000000ab, tags=[0.5, 2], p="q"`},
		{Count: 2, File: b.At("src/p=q/a"), Key: `name="a\nb", at=1970-01-01 00:00:00, day=1970-01-01, amount=0.00, uuid=00000000-0000-0000-0000-000000000000, tags=[], p="q"`},
	}
	if !reflect.DeepEqual(report.Repeats, want) {
		t.Fatalf("got %v\nwant %v", report.Repeats, want)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	nested := func(depth int) []byte {
		node := parquet.Int(64)
		for range depth - 1 {
			node = parquet.Group{"id": parquet.Optional(node)}
		}
		var file strings.Builder
		writer := parquet.NewWriter(&file, parquet.NewSchema("deep", parquet.Group{"id": node}))
		_, err := writer.WriteRows(slices.Repeat([]parquet.Row{{parquet.Int64Value(1).Level(0, depth-1, 0)}}, 2))
		must(t, err)
		must(t, writer.Close())
		return []byte(file.String())
	}
	b := storetest.Memory(t)
	b.Put(t, "100", files{"a": nested(100)})
	if report := mustRun(t, b, job.Job{Source: "100", Destination: "out", Key: []string{"id"}}); report.RowsOut != 1 {
		t.Fatalf("kept %d rows", report.RowsOut)
	}
	b.Put(t, "101", files{"a": nested(101)})
	_, err := run(t.Context(), b, job.Job{Source: "101", Key: []string{"id"}})
	wantError(t, err, "101/a", "limit of 100")

	b.Put(t, "page", files{"a": tabletest.Write(t, []tabletest.Customer{{}, {Note: strings.Repeat("x", 60<<20)}}, parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("note"), parquet.SkipPageStatistics("note"))})
	_, err = run(t.Context(), b, job.Job{Source: "page", Destination: "out2", Key: []string{"id"}}, func(o *runner.Options) { o.Memory = stage.MinMemory })
	wantError(t, err, "page/a", "column note", "--memory 128 MiB")

	many := files{}
	for i := range 500_001 {
		many[fmt.Sprint(i)] = nil
	}
	b.Put(t, "many", many)
	_, err = run(t.Context(), b, job.Job{Source: "many", Distinct: true})
	wantError(t, err, "limit of 500000 files")
}
