package shred

import (
	"encoding/json"
	"testing"

	"github.com/lakededup/lakededup/shared/jsonscan"
	"github.com/lakededup/lakededup/shared/mapping"
)

// In a sort by _doc, consecutive documents come from different indexes.
func TestAdd_DoesNotAllocateWhenIndexesAlternate(t *testing.T) {
	newMapping := func(format string) json.RawMessage {
		return []byte(`{"mappings":{"properties":{"price":{"type":"long"},"at":{"type":"date","format":"` + format + `"},
			"stream":{"properties":{"type":{"type":"constant_keyword","value":"logs"}}}}}}`)
	}
	table, err := mapping.Merge(map[string]json.RawMessage{"logs-1": newMapping("epoch_second"), "logs-2": newMapping("epoch_millis")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	batch, indexes := NewBatch(table, nil), [][]byte{[]byte("logs-1"), []byte("logs-2")}
	id, routing, document := []byte("id"), []byte("tenant"), []byte(`{"price":19.99,"at":1700000000}`)
	var scanner jsonscan.Scanner
	// The average is rounded down, so the buffers' occasional growth does not count.
	allocationCount := testing.AllocsPerRun(2000, func() {
		scanner.Reset(document)
		if err := batch.Add(indexes[batch.Rows()%2], id, routing, &scanner); err != nil {
			t.Fatal(err)
		}
	})
	if allocationCount > 0 {
		t.Fatalf("got %v allocations for each document, expected none", allocationCount)
	}
}
