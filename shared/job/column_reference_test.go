package job_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/lakededup/lakededup/shared/job"
)

func TestParseColumnReference(t *testing.T) {
	for text, expected := range map[string]job.ColumnReference{
		"after.id|before.id":        {Paths: []string{"after.id", "before.id"}},
		"dc:title|name:lower:trim":  {Paths: []string{"dc:title", "name"}, Trim: true, Lower: true},
		"a:textual":                 {Paths: []string{"a:textual"}},
		"ts:trim:timestamp=HH:mm|x": {Paths: []string{"ts"}, Trim: true, Type: job.AsTimestamp, TimestampPattern: "HH:mm|x"},
	} {
		if got, err := job.ParseColumnReference(text); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"a|", ":trim", "a:timestamp=", "a:text:timestamp=HH"} {
		if _, err := job.ParseColumnReference(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestSplitColumnList_KeepsCommasWithinPatterns(t *testing.T) {
	got := job.SplitColumnList("a, b:timestamp=MMM d, yyyy HH:mm:ss,SSS, seq,Serial")
	if expected := []string{"a", "b:timestamp=MMM d, yyyy HH:mm:ss,SSS", "seq", "Serial"}; !slices.Equal(got, expected) {
		t.Fatalf("got %q", got)
	}
}
