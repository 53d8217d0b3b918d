package search

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestDetect_UsesLuceneVersionInCompatibilityMode(t *testing.T) {
	for luceneVersion, expected := range map[string]Method{"8.7.0": scroll, "9.3.0": scroll, "9.4.1": openPoint, "10.3.2": openPoint} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"version":{"number":"7.10.2","build_type":"tar","lucene_version":%q}}`, luceneVersion)
		}))
		t.Cleanup(server.Close)
		client, err := Connect(t.Context(), Target{server.URL, "docs"}, Access{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var snapshot Snapshot
		if err := client.Detect(t.Context(), &snapshot); err != nil || snapshot.Method != expected {
			t.Errorf("Lucene %s: got method %d and error %v, expected method %d", luceneVersion, snapshot.Method, err, expected)
		}
	}
}
