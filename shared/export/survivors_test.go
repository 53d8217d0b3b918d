package export_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/store"
)

// deduplicate exports some documents as the command does. Even and odd ones are in different files.
func deduplicate(t *testing.T, rules job.Job, documents ...string) (map[string]leaves, error) {
	t.Helper()
	const twoSlicesCount = 2000
	padded := append(slices.Clone(documents), slices.Repeat([]string{"{}"}, twoSlicesCount-len(documents))...)
	server := &elasticsearch{minor: 817, documents: padded, mapping: `{"properties": {
		"n": {"type": "long"}, "t": {"type": "date"}, "gone": {"type": "boolean"}, "host": {"type": "keyword"},
		"labels": {"type": "flattened"}, "user": {"properties": {"id": {"type": "long"}}}}}`}
	run := &exportRun{work: store.NewMemory("work"), out: store.NewMemory("out")}
	rules.Source, rules.Destination = server.start(t).URL+"/docs", "out"
	j := export.Job{Job: rules}
	must(t, j.Validate())
	target, _ := search.ParseTarget(j.Source)
	client, err := search.Connect(t.Context(), target, search.Access{}, testAWS)
	must(t, err)
	defer client.Close()
	options := runner.Options{Open: run.open, Memory: 1 << 30, Workers: 2, Work: "work", CreatedBy: "lakededup version 0.0.0"}
	_, err = runner.Export(t.Context(), j, client, options)
	rows := run.rows(t)
	for i := len(documents); i < twoSlicesCount; i++ {
		delete(rows, fmt.Sprint(i))
	}
	return rows, err
}

func timed(times ...string) (documents []string) {
	for _, at := range times {
		documents = append(documents, fmt.Sprintf(`{"host":"a","t":%q}`, at))
	}
	return documents
}

func TestDatesDecideWithAllTheirDigits(t *testing.T) {
	const second = "2026-01-01T00:00:00."
	for _, test := range []struct {
		times []string // the first is the latest
		unit  func(time.Time) int64
	}{
		{[]string{second + "123900Z", second + "123100Z", second + "123Z", "0001-01-01T00:00:00Z"}, time.Time.UnixMicro},
		{[]string{second + "123001Z", second + "123000002Z", second + "123Z", second + "123000001Z"}, time.Time.UnixNano},
		{[]string{second + "123001Z", second + "123Z", second + "123000001Z"}, time.Time.UnixNano},
	} {
		rows, err := deduplicate(t, job.Job{Key: []string{"host", "T"}}, timed(test.times...)...)
		must(t, err)
		for i, text := range test.times {
			want, _ := time.Parse(time.RFC3339Nano, text)
			if row := rows[fmt.Sprint(i)]; row["t"] != fmt.Sprint(test.unit(want)) || row["_extra"] != "" {
				t.Errorf("%s became %v", text, row)
			}
		}
		rows, err = deduplicate(t, job.Job{Key: []string{"host"}, Order: []job.Order{{Latest: "t"}}}, timed(test.times...)...)
		if must(t, err); len(rows) != 1 || rows["0"] == nil {
			t.Errorf("the latest of %v is %v", test.times, rows)
		}
	}
}

func TestNanosecondsBesideAFarDateFail(t *testing.T) {
	const far, fine, plain = "9999-12-31T00:00:00Z", "2026-01-01T00:00:00.000000001Z", "2026-01-01"
	for _, times := range [][]string{{far, fine}, {far, plain, fine}, {fine, plain, far}} {
		_, err := deduplicate(t, job.Job{Key: []string{"t"}}, timed(times...)...)
		wantError(t, err, far)
	}
}

func TestAnInexactValueDecidesNothing(t *testing.T) {
	key := func(name string) job.Job { return job.Job{Key: []string{name}} }
	latest := job.Job{Key: []string{"host"}, Order: []job.Order{{Latest: "t"}}}
	deletes := job.Job{Key: []string{"host"}, DeleteWhen: job.DeleteConditions{{Column: "gone", Equals: "true"}}}
	for _, test := range []struct {
		rules                job.Job
		document, use, value string
	}{
		{key("n"), `{"n":5.7000000000000000001}`, "--key n", "5.7000000000000000001"},
		{key("n"), `{"n":"x"}`, "--key n", `"x"`},
		{key("n"), `{"n":[[5]]}`, "--key n", "[5]"},
		{key("host"), `{"host":{"a":1}}`, "--key host", `{"a":1}`},
		{key("user.id"), `{"user.id":1e30}`, "--key user.id", "1e30"},
		{key("user"), `{"user":{"id":1,"unmapped":2}}`, "--key user", "2"},
		{key("labels"), `{"labels.team":3}`, "--key labels", "3"},
		{latest, `{"t":"soon"}`, "--latest t", `"soon"`},
		{deletes, `{"gone":"yes"}`, "--delete-when gone", `"yes"`},
	} {
		_, err := deduplicate(t, test.rules, `{"n":5}`, test.document)
		wantError(t, err, fmt.Sprintf(`document "1" of index docs: %s cannot compare the value %s,`, test.use, test.value))
	}
}

func TestExport_ComparesFractionsInAnIntegerField(t *testing.T) {
	rows, err := deduplicate(t, job.Job{Key: []string{"host"}, Order: []job.Order{{Latest: "n"}}},
		`{"host":"a","n":5.7}`, `{"host":"a","n":5}`, `{"host":"a","n":5.2}`)
	must(t, err)
	expectRows(t, rows, leaves{"host": "a", "n": "5.7"})
}

// The fraction is in an earlier document of the same file, in another file, and in a later document.
func TestExport_RejectsAKeyThatWideningRounds(t *testing.T) {
	for _, fractionAt := range []int{0, 1, 4} {
		documents := []string{"{}", "{}", `{"n":9007199254740993}`, "{}", "{}"}
		documents[fractionAt] = `{"n":0.5}`
		_, err := deduplicate(t, job.Job{Key: []string{"n"}}, documents...)
		wantError(t, err, `document "2" of index docs: --key n cannot compare the value 9007199254740993,`)
	}
}

func TestOtherColumnsMayBeInexact(t *testing.T) {
	rows, err := deduplicate(t, job.Job{Key: []string{"user.id"}},
		`{"user":{"id":1,"unmapped":2},"n":5.7}`, `{"user":{"id":"2.0"},"t":"soon"}`, `{"user":{"id":null}}`)
	if must(t, err); !slices.Equal(slices.Sorted(maps.Keys(rows)), []string{"0", "1", "2"}) || rows["0"]["n"] != "5.7" {
		t.Fatal(rows)
	}
}

func TestTies_GoToTheGreatestIDInElasticsearchSlices(t *testing.T) {
	// Document 1 is in the later slice, and so is read last.
	rows, err := deduplicate(t, job.Job{Key: []string{"host"}}, `{"host":"a"}`, `{"host":"a"}`, `{"host":"a"}`)
	must(t, err)
	if len(rows) != 1 || rows["2"] == nil {
		t.Fatalf("kept %v", rows)
	}
}
