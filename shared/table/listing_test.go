package table_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/table"
)

// listSource returns the keys of a source's files, or else the error.
func listSource(t testing.TB, b storetest.Backend, location string, exclude ...string) string {
	source, err := table.Locate(t.Context(), b.Open, b.At(location))
	storetest.Must(t, err)
	listing, err := source.List(t.Context(), b.Open, job.Globs(exclude), func(store.Object) error { return nil })
	if err != nil {
		return err.Error()
	}
	var keys []string
	for _, file := range listing.Files {
		keys = append(keys, file.Key)
	}
	return fmt.Sprint(keys)
}

func TestList_Local(t *testing.T) { testMetadata(t, storetest.Local(t)) }

func testMetadata(t *testing.T, b storetest.Backend) {
	const uuid = "0a1b2c3d-0000-4000-8000-00000000abcd"
	sparkLog := func(names ...string) string {
		log := "v1"
		for _, name := range names {
			log += fmt.Sprintf("\n"+`{"path":"s3a://elsewhere/day%%3D1/%s","size":1,"action":"add"}`, name)
		}
		return log
	}
	iceberg := map[string]string{"t/data/Ab3x/day=1/a": "x", "t/metadata/00001-a.metadata.json": "x", "plain/a": "x"}
	delta := map[string]string{"t/a": "x", "t/xy/b": "x", "t/_delta_log/0.json": "x"}
	streamed := map[string]string{
		"day=1/a": "x", "day=1/b": "x", "day=1/failed": "x", "other/c": "x",
		"_spark_metadata/8": sparkLog("failed"), "_spark_metadata/9.compact": sparkLog("a"), "_spark_metadata/10": sparkLog("b"), "_spark_metadata/.11.tmp": "x",
	}
	databricks := map[string]string{
		"_committed_1": `{"added":["p-tid-1-a"],"removed":["replaced"]}`, "_started_1": "", "_started_2": "",
		"p-tid-1-a": "x", "p-tid-1-retried": "x", "p-tid-2-running": "x", "p-tid-3-vacuumed": "x", "replaced": "x",
	}
	for i, test := range []struct {
		files            map[string]string
		source           string
		exclude          []string
		expectedFragment string
	}{
		{iceberg, "t/data/Ab3x/day=1", nil, "an Iceberg table"},
		{iceberg, "t/data/Ab3x/day=1/a", nil, "an Iceberg table"},
		{iceberg, "t/d*/*", nil, "an Iceberg table"},
		{iceberg, "*/data/**", nil, "an Iceberg table"},
		{iceberg, "t", []string{"metadata"}, "an Iceberg table"},
		{iceberg, "t", []string{"*.json"}, "an Iceberg table"},
		{iceberg, "", []string{"t"}, "[plain/a]"},
		{iceberg, "plain", nil, "[a]"},
		{delta, "t/a", nil, "a Delta table"},
		{delta, "t/xy", nil, "a Delta table"},
		{delta, "t/a*", nil, "a Delta table"},
		{delta, "t", []string{"_delta_log"}, "a Delta table"},
		{map[string]string{"2027/01/a": "x", ".hoodie/hoodie.properties": "x"}, "2027/01", nil, "a Hudi table"},
		{map[string]string{"base_0000002/000000_0": "x"}, "base_0000002", nil, "a Hive ACID table"},
		{map[string]string{"d=1/delete_delta_0000003_0000003_0000/bucket_00000": "x"}, "", nil, "a Hive ACID table"},
		{map[string]string{"bucket-0/data-" + uuid + "-0.parquet": "x"}, "", nil, "a Paimon table"},
		{map[string]string{"bucket-0/a": "x", "snapshot/snapshot-1": "x"}, "bucket-0", nil, "a Paimon table"},
		{map[string]string{"ducklake-" + uuid + ".parquet": "x"}, "", nil, "a DuckLake table"},
		{map[string]string{"base_20270104/a": "x", "delta_20270104_20270105/a": "x", "metadata/a": "x", "snapshot/a": "x"}, "", nil, "metadata/a snapshot/a]"},
		{map[string]string{"raw/orders/a": "x", "metadata/orders.metadata.json": "x"}, "raw/orders", nil, "[a]"},

		{streamed, "", nil, "day=1/failed is not committed"},
		{streamed, "day=1", nil, "day=1/failed is not committed"},
		{streamed, "day=1/failed", nil, "day=1/failed is not committed"},
		{streamed, "", []string{"failed"}, "[day=1/a day=1/b other/c]"},
		{databricks, "", nil, "p-tid-1-retried is not committed"},
		{databricks, "p-tid-2*", nil, "p-tid-2-running is not committed"},
		{databricks, "replaced", nil, "replaced is not committed"},
		{databricks, "", []string{"*re*", "*running"}, "[p-tid-1-a p-tid-3-vacuumed]"},

		{map[string]string{"m=10/part-9": "x", "m=10/part-10": "x", "m=9/part-11": "x", "m=09/a": "x", "zero": ""}, "", nil, "[m=09/a m=9/part-11 m=10/part-9 m=10/part-10]"},
	} {
		name, files := fmt.Sprint("case", i), map[string][]byte{}
		for key, content := range test.files {
			files[key] = []byte(content)
		}
		b.Put(t, name, files)
		if got := listSource(t, b, name+"/"+test.source, test.exclude...); !strings.Contains(got, test.expectedFragment) {
			t.Errorf("%s less %q: got %s, expected %s", test.source, test.exclude, got, test.expectedFragment)
		}
	}
}

func TestList_FollowsALinkIntoADeltaTable(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "", map[string][]byte{"src/a": {1}, "delta/day=1/a": {1}, "delta/_delta_log/0.json": {1}})
	storetest.Must(t, os.Symlink(b.At("delta/day=1"), b.At("src/day=1")))
	if got := listSource(t, b, "src"); !strings.Contains(got, "a Delta table") {
		t.Fatalf("got %s", got)
	}
}

func TestList_RejectsABrokenLinkThatAGlobCouldEnter(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", map[string][]byte{"day=1/a.parquet": {1}})
	storetest.Must(t, os.Symlink(b.At("unmounted"), b.At("src/day=2")))
	if got := listSource(t, b, "src/*/*.parquet"); !strings.Contains(got, "day=2 is a link to a file or directory that does not exist") {
		t.Fatalf("got %s", got)
	}
	for _, got := range []string{listSource(t, b, "src/*1/*.parquet"), listSource(t, b, "src/*/*.parquet", "day=2")} {
		if got != "[day=1/a.parquet]" {
			t.Fatalf("got %s", got)
		}
	}
}

func TestComparePaths_IsATotalOrder(t *testing.T) {
	ascending := []string{"", "a", "a-1", "a0", "a00", "a0b", "a01", "a1", "a1/9", "a1/10", "a1b", "a9", "a10", "a99999999999999999999999", "a100000000000000000000000", "ab"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := table.ComparePaths(a, b); got != slices.Compare([]int{i}, []int{j}) {
				t.Errorf("ComparePaths(%q, %q) = %d", a, b, got)
			}
		}
	}
}
