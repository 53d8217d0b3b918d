package search

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Without its hit, a shard's count does not say where the shard ends, nor a sample how large a page can be.
func TestABusyClusterIsDividedAsAnIdleOne(t *testing.T) {
	for busyAt := range 3 {
		searches := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body struct{ Size int }
			_ = json.NewDecoder(r.Body).Decode(&body)
			if searches++; searches == busyAt {
				http.Error(w, `{"error":{"type":"circuit_breaking_exception"}}`, http.StatusTooManyRequests)
			} else {
				fmt.Fprintf(w, `{"hits":{"total":{"value":100},"hits":[%s]}}`, strings.Repeat(`{"_id":"a","sort":[99]}`, min(body.Size, 1)))
			}
		}))
		client, err := Connect(t.Context(), Target{server.URL, "docs"}, Access{}, nil)
		snapshot := &Snapshot{Method: openPoint, shards: []Slice{{Max: 1, Index: "docs"}}}
		if err == nil {
			client.Patience = 2 * time.Second
			err = client.Divide(t.Context(), snapshot, 1)
		}
		if server.Close(); err != nil || snapshot.Slices[0].Last != 99 || snapshot.DocumentBytes > 100 {
			t.Errorf("busy at search %d: %+v, %v", busyAt, snapshot, err)
		}
	}
}
