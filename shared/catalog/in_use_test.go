package catalog

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakededup/lakededup/shared/store/storetest"
)

func TestInUse_AssumesNoCatalogOnlyForS3Server(t *testing.T) {
	for _, test := range []struct {
		server, requestIDHeader, contentType, body string
		status                                     int
		expected                                   string
	}{
		{"S3", "X-Amz-Request-Id", "application/xml", "<Error><Code>BadRequest</Code></Error>", 400, ""},
		{"overloaded S3", "X-Amz-Request-Id", "application/xml", "<Error><Code>SlowDown</Code></Error>", 503, "the Glue databases"},
		{"Glue", "X-Amzn-Requestid", "application/x-amz-json-1.1", `{"__type": "AccessDeniedException"}`, 400, "access denied"},
		{"proxy", "X-Request-Id", "text/html", "<html>Forbidden</html>", 403, "the Glue databases"},
	} {
		t.Run(test.server, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set(test.requestIDHeader, "1")
				w.Header().Set("Content-Type", test.contentType)
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			}))
			defer server.Close()
			glue := New(func() (aws.Config, error) { return storetest.NewMockConfig(server), nil })
			assertError(t, glue.CheckListable(t.Context()), test.expected)
			_, err := glue.InUse(t.Context(), "s3://lake/clean")
			assertError(t, err, test.expected)
		})
	}
}
