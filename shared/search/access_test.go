package search

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Connect sends no request, so none of these hosts is contacted.
func TestConnect_RejectsCredentialsOverHTTP(t *testing.T) {
	loadConfig := func() (aws.Config, error) { return aws.Config{}, nil }
	isRejectedByCluster := map[string]bool{
		"http://search.invalid:9200": true, "HTTP://search.invalid": true, "http://192.0.2.1": true,
		"http://localhost.invalid": true, "http://127.0.0.1.invalid": true,
		"https://search.invalid": false, "http://localhost:9200": false, "http://127.0.0.2:9200": false, "http://[::1]:9200": false,
	}
	for kind, variables := range map[string][]string{"basic": {UsernameVariable, PasswordVariable}, "API key": {APIKeyVariable}, "SigV4": nil, "none": nil} {
		t.Run(kind, func(t *testing.T) {
			for _, variable := range variables {
				t.Setenv(variable, "secret-value")
			}
			for cluster, isRejected := range isRejectedByCluster {
				target, _ := ParseTarget(cluster + "/docs")
				_, err := Connect(t.Context(), target, Access{SigV4: kind == "SigV4"}, loadConfig)
				if (err != nil) != (isRejected && kind != "none") {
					t.Errorf("%s: got error %v", cluster, err)
				}
				if err != nil && (!strings.Contains(err.Error(), "--allow-http") || strings.Contains(err.Error(), "secret-value")) {
					t.Errorf("%s: the error must name --allow-http and no credential: %v", cluster, err)
				}
				if _, err := Connect(t.Context(), target, Access{SigV4: kind == "SigV4", AllowHTTP: true}, loadConfig); err != nil {
					t.Errorf("%s with AllowHTTP: %v", cluster, err)
				}
			}
		})
	}
}
