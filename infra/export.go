package infra

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/statemachine"
)

var (
	clusterForm = form{regexp.MustCompile(`^https?://[^/@?#]+(/[^?#]*)?$`), "https://host:9200, with no credentials"}
	secretForm  = form{regexp.MustCompile(`^arn:aws[\w-]*:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+-\w{6}$`), "arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME-a1B2c3, in full"}
	domainForm  = form{regexp.MustCompile(`^arn:aws[\w-]*:es:[\w-]+:\d{12}:domain/[a-z][a-z0-9-]+$`), "arn:aws:es:REGION:ACCOUNT:domain/NAME"}
)

func checkClusters(clusters cloud.Clusters) error {
	var problems []error
	for i, c := range clusters {
		problems = append(problems,
			// The URL is not repeated, since what is wrong with it may be a password.
			require(clusterForm.pattern.MatchString(c.URL), "clusters: the url of number %d is not like %s", i+1, clusterForm.example),
			secretForm.check("clusters: secret", optional(c.Secret)...), domainForm.check("clusters: domain", optional(c.Domain)...))
		if !clusterForm.pattern.MatchString(c.URL) || c.Secret+c.Domain == "" {
			continue
		}
		access := c.Access()
		problems = append(problems, access.CheckEncryption(c.URL))
	}
	return errors.Join(problems...)
}

// addExport adds the export's workflow, which shares the functions from Partition on with the other.
func (w *Workflow) addExport() {
	if len(w.config.Clusters) == 0 {
		return
	}
	w.ExportStateMachine = w.addStateMachine("Export", w.config.Name+cloud.ExportSuffix, statemachine.Export)
	clusters, _ := json.Marshal(w.config.Clusters)
	for _, stage := range []string{"Open", "Slice", "Settle", "Abandon"} {
		w.Functions[stage].AddEnvironment(jsii.String(cloud.ClustersVariable), jsii.String(string(clusters)), nil)
		w.grantClusters(grantee{w.Functions[stage].Role().(awsiam.Role)})
	}
}

// searchAPIs are all that an export calls, by action.
// IAM's * spans slashes, so they cannot rule out every write: the domain's own roles must.
var searchAPIs = []struct {
	action string
	paths  []string
}{
	{"es:ESHttpGet", []string{"/", "/*/_mapping", "/*/_search_shards"}},
	{"es:ESHttpPost", []string{"/_search", "/_search/scroll", "/*/_search", "/*/_search/point_in_time", "/*/_pit"}},
	{"es:ESHttpDelete", []string{"/_search/scroll", "/_search/point_in_time", "/_pit"}},
}

func (w *Workflow) grantClusters(g grantee) {
	var secrets, domains []string
	for _, c := range w.config.Clusters {
		secrets, domains = append(secrets, optional(c.Secret)...), append(domains, optional(c.Domain)...)
	}
	if g.allow([]string{"secretsmanager:GetSecretValue"}, secrets, nil); len(secrets) > 0 {
		throughSecrets := map[string]any{"StringLike": map[string]any{"kms:ViaService": "secretsmanager.*." + *awscdk.Aws_URL_SUFFIX()}}
		g.allow([]string{"kms:Decrypt"}, w.config.KMSKeys, throughSecrets)
	}
	for _, api := range searchAPIs {
		var resources []string
		for _, domain := range domains {
			for _, path := range api.paths {
				resources = append(resources, domain+path)
			}
		}
		g.allow([]string{api.action}, resources, nil)
	}
}
