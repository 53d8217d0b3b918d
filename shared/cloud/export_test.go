package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/store"
)

// crashing panics when a run's work store is opened, which follows the snapshot.
type crashing struct{ Buckets }

func (crashing) Opener(string) store.Opener {
	return func(_ context.Context, location string) (store.Store, error) {
		if strings.Contains(location, "/executions/") {
			panic("the first cause")
		}
		return store.NewMemory(location), nil
	}
}

func TestOpenReleasesTheSnapshotAfterAPanic(t *testing.T) {
	var released atomic.Bool
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		released.CompareAndSwap(false, r.Method == http.MethodDelete)
		if strings.HasSuffix(r.URL.Path, "/_mapping") {
			fmt.Fprint(w, `{"docs":{}}`)
		} else {
			fmt.Fprint(w, `{"version":{"number":"8.17.0"},"id":"point","hits":{}}`)
		}
	}))
	defer cluster.Close()
	t.Setenv(ClustersVariable, fmt.Sprintf(`[{"url":%q}]`, cluster.URL))
	f := &Function{Work: "s3://work", Concurrency: 2, Memory: 512 << 20, Buckets: crashing{}, Log: slog.New(slog.DiscardHandler)}
	var err error
	func() {
		defer parallel.Recover(&err)
		_, err = f.Open(t.Context(), Start{Input: fmt.Appendf(nil, `{"source":"%s/docs","destination":"s3://lake/out"}`, cluster.URL)})
	}()
	if !released.Load() || !strings.Contains(fmt.Sprint(err), "the first cause") {
		t.Fatalf("released: %t, error: %v", released.Load(), err)
	}
}

// connect sends no request, so the host is not contacted.
func TestConnect_TakesAllowHTTPFromTheClusterConfig(t *testing.T) {
	t.Setenv(search.APIKeyVariable, "secret-value")
	t.Setenv(ClustersVariable, `[{"url":"http://search.invalid/default"},{"url":"http://search.invalid/allowed","allowHttp":true}]`)
	if _, err := connect(t.Context(), "http://search.invalid/default/docs"); !strings.Contains(fmt.Sprint(err), "unencrypted") {
		t.Errorf("without allowHttp: got error %v", err)
	}
	if _, err := connect(t.Context(), "http://search.invalid/allowed/docs"); err != nil {
		t.Errorf("with allowHttp: %v", err)
	}
}
