package infra

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/lakededup/lakededup/shared/cloud"
)

// formatSequence returns count strings, each with its index in format.
func formatSequence(format string, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	return values
}

func newDomainClusters(count int) cloud.Clusters {
	var clusters cloud.Clusters
	for _, name := range formatSequence("orders-%02d", count) {
		clusters = append(clusters, cloud.Cluster{
			URL: "https://search-" + name + "-abcdefghijklmnopqrstuvwxyz.eu-west-1.es.amazonaws.com", Domain: "arn:aws:es:eu-west-1:111122223333:domain/" + name,
		})
	}
	return clusters
}

// synthesizeWithNag returns a stack's resources, and the errors that would end cdk synth.
func synthesizeWithNag(t *testing.T, config Config) (map[string]resource, string) {
	stack, err := newTestStack(config, t.TempDir())
	must(t, err)
	awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	all, err := getResources(stack)
	must(t, err)
	var messages strings.Builder
	for _, message := range *assertions.Annotations_FromStack(stack).FindError(jsii.String("*"), assertions.Match_AnyValue()) {
		fmt.Fprintln(&messages, message.Entry.Data) //nolint:staticcheck // FindError returns no other type
	}
	return all, messages.String()
}

var (
	joinSyntax = regexp.MustCompile(`\{"Fn::Join":\["",\[(.*?)\]\]\}`)
	reference  = regexp.MustCompile(`\{"(Ref|Fn::GetAtt)":[^}]*\}`)
)

// resolvePolicy returns a policy as IAM gets it, with each reference replaced by a value of the largest usual size.
func resolvePolicy(document any) string {
	sizes := map[string]int{`{"Ref":"AWS::Partition"}`: 10, `{"Ref":"AWS::Region"}`: 14, `{"Ref":"AWS::AccountId"}`: 12, `{"Ref":"AWS::URLSuffix"}`: 16}
	resolved := reference.ReplaceAllStringFunc(text(document), func(match string) string {
		size, isKnown := sizes[match]
		if !isKnown {
			size = 100
		}
		return `"` + strings.Repeat("x", size) + `"`
	})
	return joinSyntax.ReplaceAllStringFunc(resolved, func(match string) string {
		return strings.ReplaceAll(joinSyntax.FindStringSubmatch(match)[1], `","`, "")
	})
}

func TestPolicies_FitIAMLimits(t *testing.T) {
	limits := map[string]int{"AWS::IAM::Policy": 10240, "AWS::IAM::ManagedPolicy": 6144}
	for name, config := range map[string]Config{
		"many entries": {
			Read:  append(formatSequence("s3://company-data-lake/raw/source-system/table-%03d", 130), formatSequence("glue://shop/table_%03d", 60)...),
			Write: formatSequence("s3://company-data-lake/clean/table-%03d", 40), Clusters: newDomainClusters(20),
		},
		"long prefixes": {Read: formatSequence("s3://lake/"+strings.Repeat("p", 900)+"%d", 12)},
	} {
		all, synthesisErrors := synthesizeWithNag(t, config)
		if synthesisErrors != "" {
			t.Errorf("%s: %s", name, synthesisErrors)
		}
		var planPolicies strings.Builder
		for id, r := range all {
			limit, isPolicy := limits[r.Type]
			if !isPolicy {
				continue
			}
			policy := resolvePolicy(r.Properties["PolicyDocument"])
			if len(policy) > limit {
				t.Errorf("%s: %s has %d characters, above the limit of %d", name, id, len(policy), limit)
			}
			if strings.Contains(id, "PlanRole") {
				planPolicies.WriteString(policy)
			}
		}
		for _, location := range prefixes(config.Read) {
			objects := strings.TrimPrefix(location, "s3://") + `/*"`
			_, prefix, _ := strings.Cut(objects, "/")
			if !strings.Contains(planPolicies.String(), ":::"+objects) || !strings.Contains(planPolicies.String(), `"`+prefix) {
				t.Errorf("%s: Plan cannot read and list %s", name, location)
			}
		}
	}
}

func TestPolicies_RejectTooManyPrefixes(t *testing.T) {
	_, synthesisErrors := synthesizeWithNag(t, Config{Write: formatSequence("s3://lake/clean/table-%03d", 250)})
	if !regexp.MustCompile(`PlanRole needs \d+ managed policies, and IAM allows a role 10`).MatchString(synthesisErrors) {
		t.Fatalf("got the errors %q", synthesisErrors)
	}
}

func TestValidate_RejectsClustersBeyondLambdaEnvironment(t *testing.T) {
	config := Config{Clusters: newDomainClusters(30)}
	if err := config.Validate(); err == nil || !strings.Contains(err.Error(), "Lambda allows 4096") {
		t.Fatalf("got %v", err)
	}
}

func TestWorkBucket_HasKMSKeyIfDataHasOne(t *testing.T) {
	all, synthesisErrors := synthesizeWithNag(t, Config{Read: []string{"s3://lake/raw"}, KMSKeys: []string{"arn:aws:kms:eu-west-1:111122223333:key/data"}})
	if synthesisErrors != "" {
		t.Error(synthesisErrors)
	}
	for id, r := range all {
		properties := text(r.Properties)
		needsKey := r.Type == "AWS::S3::Bucket" || r.Type == "AWS::IAM::Policy" && strings.Contains(properties, "s3:GetObject")
		if needsKey && !strings.Contains(properties, "WorkKey") {
			t.Errorf("%s does not name the work bucket's key: %s", id, properties)
		}
	}
}
