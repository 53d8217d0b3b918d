package export_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/shred"
)

// exportCase is a document with its routing value and its expected row.
type exportCase struct {
	document, routing string
	expected          leaves
}

// expectInAnyOrder exports each rotation of cases, as one file and as a file for each document.
// The rows and the report's counts of _extra must be the same each time.
func expectInAnyOrder(t *testing.T, properties string, expectedCounts shred.Counts, cases ...exportCase) {
	t.Helper()
	for rotation := range cases {
		for _, batchBytes := range []int64{1, 1 << 20} {
			server := &elasticsearch{minor: 817, mapping: `{"properties":` + properties + `}`, window: 1, routingByDocument: map[int]string{}}
			var expected []leaves
			for i, c := range slices.Concat(cases[rotation:], cases[:rotation]) {
				server.documents, expected = append(server.documents, c.document), append(expected, c.expected)
				if c.routing != "" {
					server.routingByDocument[i] = c.routing
				}
			}
			run := &exportRun{url: server.start(t).URL, budget: export.Budget{Memory: 64 << 20, BatchBytes: batchBytes}}
			report, err := run.run(t.Context())
			must(t, err)
			rows := run.rows(t)
			for _, row := range rows {
				sortExtraMembers(t, row)
			}
			expectRows(t, rows, expected...)
			if !maps.Equal(report.Extra, expectedCounts) {
				t.Errorf("got counts %v, expected %v", report.Extra, expectedCounts)
			}
			if t.Failed() {
				t.Fatalf("failed with rotation %d and BatchBytes %d", rotation, batchBytes)
			}
		}
	}
}

func sortExtraMembers(t *testing.T, row leaves) {
	t.Helper()
	if row["_extra"] == "" {
		return
	}
	var members map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(row["_extra"]), &members))
	sorted, err := json.Marshal(members)
	must(t, err)
	row["_extra"] = string(sorted)
}

func TestExport_WidensIntegersToDouble(t *testing.T) {
	expectInAnyOrder(t, `{"i":{"type":"integer"},"l":{"type":"long"},"u":{"type":"unsigned_long"},"whole":{"type":"long"}}`,
		shred.Counts{"i": 1, "l": 3, "u": 1, "unmapped": 1},
		exportCase{document: `{"i":-7,"l":-7,"u":7,"whole":9007199254740993}`, expected: leaves{"i": "-7", "l": "-7", "u": "7", "whole": "9007199254740993"}},
		exportCase{document: `{"i":19.99,"l":"-0.5","u":25e-1,"whole":7.0}`, expected: leaves{"i": "19.99", "l": "-0.5", "u": "2.5", "whole": "7"}},
		exportCase{document: `{"i":3000000000,"l":-9223372036854775808}`, expected: leaves{"l": fmt.Sprint(-0x1p63), "_extra": `{"i":3000000000}`}},
		exportCase{document: `{"l":9007199254740993}`, expected: leaves{"l": fmt.Sprint(0x1p53), "_extra": `{"l":9007199254740993}`}},
		exportCase{document: `{"l":9007199254740992.5}`, expected: leaves{"l": fmt.Sprint(0x1p53), "_extra": `{"l":9007199254740992.5}`}},
		exportCase{
			document: `{"l":-9007199254740993,"u":18446744073709551615,"unmapped":[1]}`,
			expected: leaves{"l": fmt.Sprint(-0x1p53), "u": fmt.Sprint(0x1p64), "_extra": `{"l":-9007199254740993,"u":18446744073709551615,"unmapped":[1]}`},
		})
}

func TestExport_KeepsRoundedIntegersUnderTheirListPositions(t *testing.T) {
	rounded := fmt.Sprint(0x1p53)
	expectInAnyOrder(t, `{"items":{"type":"nested","properties":{"unit price":{"type":"long"}}}}`, shred.Counts{"items.unit price": 3},
		exportCase{
			document: `{"items":[{"unit price":[1,2]},{},{"unit price":[null,9007199254740993]}]}`,
			expected: leaves{
				"items": "{}", "items.unit_price": "1", "items.unit_price[1]": "2", "items[1]": "{}",
				"items[2]": "{}", "items[2].unit_price": "null", "items[2].unit_price[1]": rounded,
				"_extra": `{"items[2].unit price[1]":9007199254740993}`,
			},
		},
		exportCase{document: `{}`, expected: leaves{}},
		exportCase{
			document: `{"items":[{"unit price":[9007199254740993,9007199254740993]}]}`,
			expected: leaves{
				"items": "{}", "items.unit_price": rounded, "items.unit_price[1]": rounded,
				"_extra": `{"items[0].unit price[0]":9007199254740993,"items[0].unit price[1]":9007199254740993}`,
			},
		},
		exportCase{document: `{"items":{"unit price":0.5}}`, expected: leaves{"items": "{}", "items.unit_price": "0.5"}})
}

func TestExport_WidensDatesToMicroseconds(t *testing.T) {
	expectInAnyOrder(t, `{"fine":{"type":"date"},"coarse":{"type":"date"}}`, shred.Counts{"fine": 1},
		exportCase{document: `{"fine":"1970-01-01T00:00:01.002Z","coarse":"1970-01-01T00:00:01.002000Z"}`, expected: leaves{"fine": "1002000", "coarse": "1002"}},
		exportCase{document: `{"fine":"1970-01-01T00:00:01.002003Z"}`, expected: leaves{"fine": "1002003"}},
		exportCase{document: `{"fine":"9999-12-31"}`, expected: leaves{"fine": "253402214400000000"}},
		exportCase{
			document: `{"fine":"1970-01-01T00:00:01.002003004Z"}`,
			expected: leaves{"fine": "1002003", "_extra": `{"fine":"1970-01-01T00:00:01.002003004Z"}`},
		})
}

func TestExport_AddsTheRoutingColumnToEveryFile(t *testing.T) {
	expectInAnyOrder(t, `{"n":{"type":"long"}}`, nil,
		exportCase{document: `{"n":1}`, expected: leaves{"n": "1"}},
		exportCase{document: `{"n":2}`, routing: `tenant "a"`, expected: leaves{"n": "2", "_routing": `tenant "a"`}},
		exportCase{document: `{"n":[3]}`, expected: leaves{"n": "3"}})
}

func TestExport_FillsInConstantKeywords(t *testing.T) {
	stream := leaves{"env": "prod", "stream": "{}", "stream.type": "logs"}
	expectInAnyOrder(t, `{"env":{"type":"constant_keyword","value":"prod"},"unset":{"type":"constant_keyword"},
		"stream":{"properties":{"n":{"type":"long"},"type":{"type":"constant_keyword","value":"logs"}}}}`, nil,
		exportCase{document: `{}`, expected: stream},
		exportCase{document: `{"env":"prod","stream":{"type":"logs"}}`, expected: stream},
		exportCase{document: `{"stream":{},"stream.type":"logs"}`, expected: stream},
		exportCase{document: `{"stream":{"n":1}}`, expected: leaves{"env": "prod", "stream": "{}", "stream.n": "1", "stream.type": "logs"}})
}

func TestExport_ReadsBothFormatsOfSemanticText(t *testing.T) {
	const inference = `"inference":{"inference_id":"elser","model_settings":{"task_type":"sparse_embedding"},"chunks":[{"text":"a","embeddings":{"a":0.5}}]}`
	expectInAnyOrder(t, `{"body":{"type":"semantic_text","inference_id":"elser"}}`, nil,
		exportCase{document: `{"body":"from 8.18"}`, expected: leaves{"body": "from 8.18"}},
		exportCase{document: `{"body":{"text":"one",` + inference + `}}`, expected: leaves{"body": "one"}},
		exportCase{document: `{"body":{` + inference + `,"text":["a","b"]}}`, expected: leaves{"body": "a", "body[1]": "b"}},
		exportCase{document: `{"body":{` + inference + `}}`, expected: leaves{}})
}
