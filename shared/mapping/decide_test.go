package mapping

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// wantDecision merges indexes named i0, i1 and so on. With an empty want, the column must be accepted.
func wantDecision(t *testing.T, want, flag, name string, wanted []string, mappings ...string) {
	t.Helper()
	indexes := map[string]json.RawMessage{}
	for i, text := range mappings {
		indexes[fmt.Sprint("i", i)] = []byte(`{"mappings": {` + text + `}}`)
	}
	table, err := Merge(indexes, wanted)
	if err == nil {
		err = table.Decide(flag, name, flag == "--latest")
	}
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s %s of %s: got %v, want %q", flag, name, mappings, err, want)
	}
}

func typed(name string) string { return `"properties": {"v": {"type": "` + name + `"}}` }

func TestIndexesMustAgreeOnTheKind(t *testing.T) {
	for _, flag := range []string{"--key", "--latest"} {
		wantDecision(t, "it is long in index i0, but text in index i1", flag, "v", nil, typed("long"), typed("text"))
		wantDecision(t, "it is date in index i0, but long in index i1", flag, "V", nil, typed("date"), typed("long"))
		wantDecision(t, "", flag, "v", nil, typed("integer"), typed("long"), typed("float"))
		wantDecision(t, "", flag, "v", nil, typed("date"), typed("date_nanos"))
		wantDecision(t, "", flag, "v", nil, typed("keyword"), typed("text"), `"properties": {}`)
	}
}

func TestTextThatSortsWronglyGivesNoOrder(t *testing.T) {
	for _, name := range []string{"ip", "version", "flattened", `date", "format": "dd/MM/YYYY`} {
		wantDecision(t, "does not sort as its values do", "--latest", "v", nil, typed(name))
		wantDecision(t, "", "--key", "v", nil, typed(name))
	}
}

func TestDecide_RejectsAScriptedField(t *testing.T) {
	const scripted = `"properties": {"v": {"type": "long", "script": {"source": "emit(doc['w'].value)", "lang": "painless"}}, "w": {"type": "long"}}`
	for _, flag := range []string{"--key", "--latest", "--delete-when"} {
		wantDecision(t, `field "v" is computed by a script in index i1`, flag, "v", nil, typed("long"), scripted)
		wantDecision(t, "", flag, "w", nil, scripted)
	}
}

func TestAColumnMustHoldTheWholeField(t *testing.T) {
	const order = `"properties": {"order_id": {"type": "long"}, "ORDER_ID": {"type": "long"}, "unit price": {"type": "long"},
		"user": {"properties": {"a": {"type": "long"}, "b": {"type": "long"}}}}`
	wantDecision(t, `"order_id" is left out by --fields`, "--key", "order_id", []string{"user"}, order)
	wantDecision(t, `"user.b" is left out by --fields`, "--key", "user", []string{"user.a"}, order)
	wantDecision(t, "", "--key", "user.a", []string{"user.a"}, order)
	wantDecision(t, "another has its name", "--key", "ORDER_ID", nil, order)
	wantDecision(t, "", "--key", "ORDER_ID", []string{"ORDER_ID"}, order)
	wantDecision(t, `which is "unit_price"`, "--latest", "unit price", nil, order)
	wantDecision(t, "", "--latest", "unit_price", []string{"unit price"}, order)
	wantDecision(t, "left out of _source in index i1", "--latest", "v", nil, typed("long"), typed("long")+`, "_source": {"excludes": ["v"]}`)
	for pattern, want := range map[string]string{"v.secret": "left out of _source", "*.secret": "left out of _source", "w.*": ""} {
		wantDecision(t, want, "--key", "v", nil, typed("flattened")+`, "_source": {"excludes": ["`+pattern+`"]}`)
	}
	wantDecision(t, "", "--key", "v", nil, typed("constant_keyword"))
	wantDecision(t, "is a constant_keyword inside a nested field", "--key", "items", nil,
		`"properties": {"items": {"type": "nested", `+typed("constant_keyword")+`}}`)
	for _, targets := range []string{`"v"`, `["x", "v"]`} {
		copied := `"properties": {"v": {"type": "keyword"}, "w": {"type": "keyword", "copy_to": ` + targets + `}}`
		wantDecision(t, "is filled by copy_to", "--key", "v", nil, copied)
		wantDecision(t, "", "--key", "w", nil, copied)
	}
	wantDecision(t, "is an alias in index i1", "--key", "v", nil, typed("long"), typed("alias"))
}
