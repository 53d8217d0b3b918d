package export

import (
	"slices"
	"strings"
	"testing"
)

func TestRankIndexes_OldestFirst(t *testing.T) {
	for name, oldestFirst := range map[string]string{
		"numbers":               "orders orders-2 orders-9 orders-010 orders-11 orders-99999999999999999999 orders-100000000000000000000",
		"dates":                 "logs-2026.9.30 logs-2026.10.1 logs-2026.10.02 logs-2027.1.1",
		"mounted snapshots":     "partial-logs-000001 restored-logs-000002 partial-restored-logs-000003 logs-000004",
		"random ids":            "shrink-zzzz-logs-1 shrink--_-9-logs-2 fm-clone-0a1b-logs-3 shrink-aaaa-logs-4 logs-5",
		"only copies":           "shrink-zzzz-logs-1 shrink-mmmm-logs-2 shrink-aaaa-logs-3",
		"shrink without an id":  "logs-1 shrink-logs-2 shrink-abcd-logs-3 shrink-logs-4 logs-5",
		"name resembles an id":  "logs-app-1 shrink-logs-app-2 logs-app-3",
		"copy and its original": "orders-1 restored-shrink-abcd-orders-2 shrink-abcd-orders-2 orders-2",
		"upgrade":               "reindexed-v8-orders-1 migrated-orders-2 orders-3",
		"not at the start":      "a-restored-2 b-partial-1",
		"data stream": `partial-.migrated-ds-m-2025.12.01-000001 .reindexed-v8-ds-m-2025.12.15-000002
			partial-restored-shrink-x7_q-downsample-1h-.ds-m-2026.01.01-000003 downsample-ab3d-.ds-m-2026.01.02-000004
			restored-fm-clone-9k-z-.ds-m-2026.01.02-000005 shrink-.ds-m-2026.02.01-000006 .ds-m-2026.03.01-000007`,
	} {
		expected := strings.Fields(oldestFirst)
		if ranked := rankIndexes(slices.Sorted(slices.Values(expected))); !slices.Equal(ranked, expected) {
			t.Errorf("%s: got %v, expected %v", name, ranked, expected)
		}
	}
}
