//go:build e2e

package store_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
)

func TestS3(t *testing.T) { testStore(t, storetest.S3) }

// throughProxy sends the test's S3 requests through handle, which may pass them on.
func throughProxy(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, proxy httputil.ReverseProxy)) {
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
		}})
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
}

func TestS3ResumesCutBodiesAndRetriesSlowDown(t *testing.T) {
	b, data := storetest.S3(t), randomBytes(1<<20)
	b.Put(t, "x", map[string][]byte{"k": data})
	var reads atomic.Int64
	throughProxy(t, func(w http.ResponseWriter, r *http.Request, proxy httputil.ReverseProxy) {
		if r.Header.Get("Range") != "" && reads.Add(1) == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ModifyResponse = func(response *http.Response) error {
			response.Body = io.NopCloser(io.LimitReader(response.Body, 300_000))
			return nil
		}
		proxy.ServeHTTP(w, r)
	})
	b.Open = store.NewOpener("")
	if got := b.Files(t, "x")["k"]; !bytes.Equal(got, data) || reads.Load() != 5 {
		t.Fatalf("equal: %v, after %d reads", bytes.Equal(got, data), reads.Load())
	}
}

func TestS3SendsTheKMSKeyWithEveryWrite(t *testing.T) {
	const arn = "arn:aws:kms:us-east-1:111122223333:key/example"
	b := storetest.S3(t)
	var encrypted atomic.Int64
	throughProxy(t, func(w http.ResponseWriter, r *http.Request, proxy httputil.ReverseProxy) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			proxy.ServeHTTP(w, r)
			return
		}
		if r.Header.Get("X-Amz-Server-Side-Encryption") == "aws:kms" && r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") == arn {
			encrypted.Add(1)
		}
		w.WriteHeader(http.StatusForbidden) // the test server has no KMS
	})
	b.Open = store.NewOpener(arn)
	s := b.Store(t, "x")
	_, err := s.Put(t.Context(), "k", store.Any, []byte("data"))
	wantError(t, err, store.ErrDenied)
	_, err = s.Stage(t.Context(), "k")
	wantError(t, err, store.ErrDenied)
	if encrypted.Load() != 2 {
		t.Fatalf("%d of 2 writes named the key", encrypted.Load())
	}
}

func TestS3TellsFinishedUploadsAtAnyPartSize(t *testing.T) {
	b, buckets := storetest.S3(t), store.NewBuckets(awsconfig.Lazy())
	buckets.PartSize = 2 * store.PartUnit
	b.Open = buckets.Opener("")
	for _, size := range []int{store.PartUnit, 2 * store.PartUnit, 3*store.PartUnit + 1} {
		name, data := fmt.Sprint(size), randomBytes(size)
		s := b.Store(t, name)
		upload, err := s.Stage(t.Context(), "k")
		must(t, err)
		_, err = upload.Write(data)
		if must(t, err); b.Staged(t, name)[0].Finished {
			t.Fatalf("%d bytes look finished before Finish", size)
		}
		must(t, upload.Finish())
		upload.Close()
		if must(t, s.Reveal(t.Context(), b.Staged(t, name))); !bytes.Equal(b.Files(t, name)["k"], data) {
			t.Fatalf("%d bytes came back different", size)
		}
	}
}
