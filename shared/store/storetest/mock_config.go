package storetest

import (
	"net/http/httptest"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// NewMockConfig returns settings that send every AWS client to server, and read nothing from the environment.
func NewMockConfig(server *httptest.Server) aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}, RetryMaxAttempts: 1}
}
