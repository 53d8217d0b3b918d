package runner_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

func TestLocalSource(t *testing.T) { testSource(t, storetest.Local) }

func oneRow(t testing.TB, id int64, note string) []byte {
	return tabletest.Write(t, []tabletest.Customer{{ID: id, Note: note}})
}

func testSource(t *testing.T, newBackend storetest.NewBackend) {
	t.Run("chosen files", func(t *testing.T) { testChosenFiles(t, newBackend(t)) })
	t.Run("refused sources", func(t *testing.T) { testRefusedSources(t, newBackend(t)) })
}

func testChosenFiles(t *testing.T, b storetest.Backend) {
	all := []string{"2027/01/no-extension", "_day=9/a.parquet", "a.parquet", "b[1].parquet", "city=a b%2F+é/a.parquet", "tmp/x/a.parquet"}
	source := files{"_SUCCESS": {}, ".a.crc": {1}, "_temporary/0/a.parquet": {1}, "2027/.hidden/a": {1}, "2027_$folder$": {}}
	for i, key := range all {
		source[key] = oneRow(t, int64(i), key)
	}
	b.Put(t, "src", source)
	b.Put(t, "src_old", files{"a.parquet": {1}})
	for i, test := range []struct {
		source  string
		exclude job.Globs
		root    string
		want    []string
	}{
		{source: "src", want: all},
		{source: "src/", exclude: job.Globs{"a.parquet", "b*"}, want: all[:1]},
		{source: "src", exclude: job.Globs{"tmp", "2027/*", "city=*/"}, want: all[1:4]},
		{source: "src/a.parquet", want: all[2:3]},
		{source: "src/b[1].parquet", want: all[3:4]},
		{source: "src/*.parquet", want: all[2:4]},
		{source: "src/**/a.parquet", want: []string{all[1], all[2], all[4], all[5]}},
		{source: "src/20*", want: all[:1]},
		{source: "src/{tmp/x,2027}/*", want: []string{all[0], all[5]}},
		{source: "src/tmp/*/a.parquet", root: "tmp/", want: all[5:]},
	} {
		out := fmt.Sprint("out", i)
		mustRun(t, b, job.Job{Source: test.source, Destination: out, Key: []string{"id"}, Exclude: test.exclude})
		var got []string
		for key, data := range b.Files(t, out) {
			for _, row := range tabletest.Read[tabletest.Customer](t, files{key: data}) {
				if got = append(got, row.Note); path.Dir(test.root+key) != path.Dir(row.Note) {
					t.Errorf("%s: the row of %s is in %s", test.source, row.Note, key)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("%s less %q: read %q, want %q", test.source, test.exclude, got, test.want)
		}
	}
}

func testRefusedSources(t *testing.T, b storetest.Backend) {
	good := oneRow(t, 1, "a note that is long enough to find")
	hugeFooter := slices.Clone(good)
	binary.LittleEndian.PutUint32(hugeFooter[len(good)-8:], 1<<30)
	marker := "_lakededup-" + strings.Repeat("0", 20)
	part := dest.DataKey("", strings.Repeat("0", 20), 0)
	for i, test := range []struct {
		files  files
		within string
		want   []string
	}{
		{files{}, "", []string{"has no files"}},
		{files{"_hidden": good}, "", []string{"has no files"}},
		{files{"a": good, "b.csv": []byte("id,name\n1,one\n2,two\n")}, "", []string{"b.csv", "not Parquet"}},
		{files{"a": good, "cut": good[:len(good)-9]}, "", []string{"cut", "truncated"}},
		{files{"empty": {}}, "", []string{"has no files", "0 bytes"}},
		{files{"headless": good[100:]}, "", []string{"headless"}},
		{files{"secret": append(slices.Clone(good[:len(good)-4]), "PARE"...)}, "", []string{"secret", "encrypted"}},
		{files{"huge": hugeFooter}, "", []string{"huge", "footer"}},
		{files{"flipped": []byte(strings.ReplaceAll(string(good), "long", "lung"))}, "", []string{"flipped", "column note", "checksum mismatch"}},
		{files{"a": good, "_delta_log/0.json": {1}}, "", []string{"Delta"}},
		{files{"d=1/a": good, "_delta_log/0.json": {1}}, "/d=1", []string{"Delta"}},
		{files{"a": good, "_delta_log/0.json": {1}}, "/*", []string{"Delta"}},
		{files{"t/a": good, "t/.hoodie/hoodie.properties": {1}}, "", []string{"Hudi"}},
		{files{"data/a": good, "metadata/v1.metadata.json": {1}}, "", []string{"Iceberg"}},
		{files{"data/a": good, "metadata/v1.metadata.json": {1}}, "/data", []string{"Iceberg"}},
		{files{"a": good, marker: {}}, "", []string{"unfinished"}},
		{files{"d=1/" + part: good, marker: {}}, "/d=1", []string{"unfinished"}},
		{files{"d=1/" + part: good, marker: {}}, "/d=1/" + part, []string{"unfinished"}},
		{files{"LOAD00000001.parquet": good, "20270104-1.parquet": good}, "", []string{"LOAD00000001.parquet", "--base"}},
	} {
		name := fmt.Sprint("bad", i)
		b.Put(t, name, test.files)
		_, err := run(t.Context(), b, job.Job{Source: name + test.within, Destination: "out", Key: []string{"id"}})
		if wantError(t, err, test.want...); len(b.Files(t, "out"))+len(b.Staged(t, "out")) > 0 {
			t.Fatalf("%v left files", err)
		}
	}
}

func TestLinksBetweenSourceAndDestination(t *testing.T) {
	for _, test := range []struct{ link, target, destination string }{
		{"out", "src", "out"},
		{"alias", "src", "alias/new/out"},
		{"out/day=1", "src/day=1", "out"},
		{"out/_lakededup/work", "src", "out"},
		{"deep/down/link", "elsewhere", "deep/down/link/../src/out"},
		{"src/more", "out", "out"},
		{"src/more", "elsewhere", "elsewhere/out"},
	} {
		b := storetest.Local(t)
		b.Put(t, "src", tabletest.Customers(t, 2, 5))
		must(t, os.MkdirAll(b.At(test.target), 0o777))
		must(t, os.MkdirAll(path.Dir(b.At(test.link)), 0o777))
		must(t, os.Symlink(b.At(test.target), b.At(test.link)))
		_, err := run(t.Context(), b, job.Job{Source: "src", Destination: test.destination, Key: []string{"id"}, Overwrite: true})
		wantError(t, err, "source")
	}
}

func TestLinksInASourceAreFollowedButNotInCircles(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "", files{"src/a": oneRow(t, 1, ""), "far/b": oneRow(t, 2, "")})
	must(t, os.Symlink(b.At("far"), b.At("src/linked")))
	must(t, os.Symlink(b.At("src"), b.At("src/loop")))
	if report := mustRun(t, b, latestByID); report.RowsIn != 2 {
		t.Fatalf("read %d rows", report.RowsIn)
	}
	must(t, os.Symlink(b.At("far"), b.At("src/latest")))
	_, err := run(t.Context(), b, latestByID)
	wantError(t, err, "latest/b", "linked/b", "one file")
	must(t, os.Remove(b.At("src/latest")))
	must(t, os.Symlink(b.At("gone"), b.At("src/dangling")))
	_, err = run(t.Context(), b, latestByID)
	wantError(t, err, "dangling", "link")
}

func TestADestinationBesideAFileOrAGlobsMatches(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", files{"a.parquet": oneRow(t, 1, "")})
	mustRun(t, b, job.Job{Source: "src/a.parquet", Destination: "src/one", Key: []string{"id"}})
	mustRun(t, b, job.Job{Source: "src/*.parquet", Destination: "src/two", Key: []string{"id"}})
	for _, source := range []string{"src/**/*.parquet", "src/*"} {
		_, err := run(t.Context(), b, job.Job{Source: source, Destination: "src/three", Key: []string{"id"}})
		wantError(t, err, "source")
	}
}

func TestADotDotAfterALinkLeadsWhereTheShellWouldGo(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "", files{"src/a": oneRow(t, 1, ""), "far/down/b": {}})
	must(t, os.Symlink(b.At("far/down"), b.At("link")))
	mustRun(t, b, job.Job{Source: "src", Destination: "link/../src/out", Key: []string{"id"}})
	if len(b.Files(t, "src")) != 1 || len(b.Files(t, "far/src/out")) != 3 {
		t.Fatal("the output is not in far/src/out")
	}
}

func TestSpillingLeavesNoFolder(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", tabletest.Customers(t, 2, 50))
	mustRun(t, b, latestByID, spilling, func(o *runner.Options) { o.Work = "" })
	if _, err := os.Stat(b.At("out/_lakededup")); err == nil {
		t.Fatal("out/_lakededup is still there")
	}
}
