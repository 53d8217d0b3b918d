package infra

import (
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// IAM allows a role 10,240 characters of inline policies, and managed policies of 6,144 each. CDK moves the statements that
// exceed the first limit into managed policies. But it never splits a statement, it only estimates an ARN that holds a token,
// and it only warns of too many policies.
const (
	// maxManagedPolicies is IAM's default quota for a role.
	maxManagedPolicies = 10
	// maxStatementValueSize bounds the resources or prefixes of a statement, so that several statements fill a policy.
	maxStatementValueSize = 1600
	// defaultARNSize is CDK's estimate.
	defaultARNSize = 150
	// maxARNOverhead is the most that an ARN adds to an entry of "read" or "write".
	maxARNOverhead = 70
)

// setARNSizeEstimate keeps CDK from underestimating the longest ARN of config. scope must have no children yet.
func setARNSizeEstimate(scope constructs.Construct, config *Config) {
	estimate := defaultARNSize
	for _, entry := range slices.Concat(config.Read, config.Write) {
		estimate = max(estimate, len(entry)+maxARNOverhead)
	}
	scope.Node().SetContext(jsii.String("@aws-cdk/aws-iam.arnSizeEstimate"), estimate)
}

// splitStatementValues splits resources or prefixes into groups that each fit a statement.
func splitStatementValues(values []string) [][]string {
	var groups [][]string
	groupSize := 0
	for _, value := range values {
		size := len(value)
		if *awscdk.Token_IsUnresolved(value) {
			size = max(size, defaultARNSize)
		}
		if len(groups) == 0 || groupSize+size > maxStatementValueSize {
			groups = append(groups, nil)
			groupSize = 0
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], value)
		groupSize += size
	}
	return groups
}

// managedPolicyAspect is an aspect of a role. It runs after the role's own, which adds the managed policies.
type managedPolicyAspect struct{ wildcardReason string }

// Visit suppresses cdk-nag's wildcard rule for all policies of a role, and fails the synthesis if IAM would reject their number.
func (a *managedPolicyAspect) Visit(node constructs.IConstruct) {
	if !*awsiam.Role_IsRole(node) {
		return
	}
	suppress(node, wildcardRule, a.wildcardReason)
	policyCount := 0
	for _, child := range *node.Node().Children() {
		if _, isManaged := child.(awsiam.ManagedPolicy); isManaged {
			policyCount++
		}
	}
	if policyCount > maxManagedPolicies {
		awscdk.Annotations_Of(node).AddError(new(fmt.Sprintf(
			`%s needs %d managed policies, and IAM allows a role %d: replace entries of "read" and "write" by a common prefix or a table wildcard, or deploy a second stack with another "name"`,
			*node.Node().Id(), policyCount, maxManagedPolicies)))
	}
}
