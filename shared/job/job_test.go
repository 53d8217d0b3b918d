package job_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/job"
)

func TestEveryFieldParsesAndSurvivesARoundTrip(t *testing.T) {
	got, err := job.Decode[job.Job]([]byte("\ufeff" + `{
		"source": "s3://a/b", "destination": "out", "key": ["a", "after.b"], "order": [{"latest": "t"}, {"earliest": "u"}],
		"nullKeys": "fail", "deleteWhen": {"column": "gone", "equals": true}, "base": "LOAD*", "exclude": ["x", "y/*"],
		"maxRemoved": "0.5%", "removed": "gone", "fileSize": "64MiB", "compression": "zstd", "kmsKey": "arn", "overwrite": true}`))
	want := job.Job{
		Source: "s3://a/b", Destination: "out", Key: []string{"a", "after.b"}, Order: []job.Order{{Latest: "t"}, {Earliest: "u"}},
		NullKeys: job.FailNullKeys, DeleteWhen: job.DeleteConditions{{Column: "gone", Equals: "true"}}, Base: job.Globs{"LOAD*"}, Exclude: job.Globs{"x", "y/*"},
		MaxRemoved: new(job.Percent(0.5)), Removed: "gone", FileSize: 64 << 20, Compression: "zstd", KMSKey: "arn", Overwrite: true,
	}
	if err != nil || got.Validate() != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	written, _ := json.Marshal(got)
	if again, err := job.Decode[job.Job](written); err != nil || !reflect.DeepEqual(again, want) {
		t.Fatalf("%s gave %+v, %v", written, again, err)
	}
}

func TestBadJobsAreExplained(t *testing.T) {
	const good = `{"source": "a", "key": ["id"], `
	for text, want := range map[string]string{
		``:                             "JSON object",
		`[]`:                           "JSON object",
		`{} {}`:                        "after top-level value",
		`{"key": ["id"]}`:              "no source",
		`{"source": "a"}`:              "--key",
		`{"source": "a", "key": "id"}`: `"key" has a JSON string where it needs a list`,
		`{"source": "a", "distinct": true, "nullKeys": "keep"}`: "implies",
		good + `"keys": []}`:                                          `unknown field "keys"`,
		good + `"order": [{"newest": "t"}]}`:                          `unknown field "newest"; the fields are latest, earliest`,
		good + `"order": ["t"]}`:                                      "whose fields are latest, earliest",
		good + `"order": [{"latest": "t", "earliest": "u"}]}`:         "one column",
		good + `"distinct": true}`:                                    "not both",
		good + `"nullKeys": "drop"}`:                                  "keep, collapse, fail",
		good + `"deleteWhen": {"equals": "D"}}`:                       "Op=D",
		good + `"deleteWhen": {"column": "Op", "equals": ""}}`:        "the value is empty",
		good + `"deleteWhen": [{"column": "Op", "is": "D"}]}`:         `unknown field "is"`,
		good + `"maxRemoved": 0.2}`:                                   "percentage",
		good + `"maxRemoved": "NaN%"}`:                                "percentage",
		good + `"fileSize": "big"}`:                                   "size",
		good + `"fileSize": 256}`:                                     "between",
		good + `"Key": ["name"]}`:                                     `"Key" is given twice`,
		good + "\n\"exclude\": \"donn\xe9es\"}":                       "line 2: invalid UTF-8",
		good + `"exclude": [1]}`:                                      `"exclude.0" has a JSON number where it needs text in quotes`,
		good + `"exclude": ["a",]}`:                                   "line 1: remove the comma",
		good + `"keep": 1.5}`:                                         `"keep" has a JSON number where it needs a whole number`,
		good + `"null_keys": "keep"}`:                                 `unknown field "null_keys"`,
		good + `"keep": 1`:                                            "line 1: unexpected EOF",
		good + "\n\n}":                                                "line 1: remove the comma",
		"\xff\xfe{\x00}\x00":                                          "UTF-16",
		good + `"destination": "s3:/lake/out"}`:                       "starts with s3://",
		good + `"destination": "s3://lake//out"}`:                     "doubled slash",
		good + `"destination": "~/out"}`:                              "home folder",
		good + `"destination": "glue://db/t"}`:                        "--publish",
		good + `"destination": "out", "publish": "db.t"}`:             "s3:// destination",
		good + `"publish": "t"}`:                                      "db.table",
		good + `"keep": -1}`:                                          "--keep",
		`{"source": "glue://db", "key": ["id"]}`:                      "glue://db/table",
		`{"source": "glue://db/T", "key": ["id"], "publish": "DB.t"}`: "promote",
		good + `"compression": "lzo"}`:                                "zstd",
		good + `"exclude": "[a"}`:                                     "glob",
		good + `"destination": "gs://b/c"}`:                           "s3://",
		good + `"removed": "s3://"}`:                                  "no bucket",
	} {
		j, err := job.Decode[job.Job]([]byte(text))
		if err == nil {
			err = j.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
