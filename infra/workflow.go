// Package infra is the CDK construct that deploys lakededup's workflow, for this repository's app or your own.
package infra

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/lakededup/lakededup/statemachine"
)

// Workflow is a deployment.
type Workflow struct {
	Scope        constructs.Construct
	StateMachine sfn.StateMachine
	WorkBucket   awss3.IBucket
	Alerts       awssns.Topic
	// ExportStateMachine is set if the config has clusters.
	ExportStateMachine sfn.StateMachine
	// Functions are by stage. Another account's bucket policy must name their roles.
	Functions map[string]awslambda.Function

	config   Config
	key      awskms.IKey
	logs     awslogs.LogGroup
	binaries string
	// workKey encrypts the work bucket. It is nil if that has no KMS key.
	workKey awskms.IKey
}

// New validates a config, builds the functions with the local Go, and adds everything to scope.
func New(scope constructs.Construct, id string, config Config) (*Workflow, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	binaries, cleanUp, err := buildFunctions(config.Architecture)
	if err != nil {
		return nil, err
	}
	defer cleanUp()
	return assemble(scope, id, config, binaries), nil
}

func assemble(scope constructs.Construct, id string, config Config, binaries string) *Workflow {
	w := &Workflow{Scope: constructs.NewConstruct(scope, &id), Functions: map[string]awslambda.Function{}, config: config, binaries: binaries}
	setARNSizeEstimate(w.Scope, &config)
	if config.EncryptionKey != "" {
		w.key = awskms.Key_FromKeyArn(w.Scope, jsii.String("Key"), &config.EncryptionKey)
	}
	if config.PermissionsBoundary != "" {
		awsiam.PermissionsBoundary_Of(w.Scope).Apply(awsiam.ManagedPolicy_FromManagedPolicyArn(w.Scope, jsii.String("Boundary"), &config.PermissionsBoundary))
	}
	w.addWorkBucket()
	w.addLogs()
	w.addAlerts()
	w.StateMachine = w.addStateMachine("Dedup", config.Name, statemachine.Dedup)
	w.addExport()
	w.addSchedules()
	w.addDashboard()
	return w
}

// workDays outlasts the 14 days in which an execution can be redriven.
const workDays = 16

func (w *Workflow) addWorkBucket() {
	w.workKey = w.key
	if w.config.WorkBucket != "" {
		w.WorkBucket = awss3.Bucket_FromBucketName(w.Scope, jsii.String("Work"), &w.config.WorkBucket)
		return
	}
	if w.workKey == nil && len(w.config.KMSKeys) > 0 { // intermediates hold the tables' values, so s3:GetObject alone must not read them either
		w.workKey = awskms.NewKey(w.Scope, jsii.String("WorkKey"), &awskms.KeyProps{
			Description: jsii.String("lakededup: the intermediates of " + w.config.Name), EnableKeyRotation: jsii.Bool(true), RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
		})
	}
	props := &awss3.BucketProps{
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(), EnforceSSL: jsii.Bool(true), Encryption: awss3.BucketEncryption_S3_MANAGED,
		LifecycleRules: &[]*awss3.LifecycleRule{{
			Expiration: awscdk.Duration_Days(jsii.Number(workDays)), AbortIncompleteMultipartUploadAfter: awscdk.Duration_Days(jsii.Number(workDays)),
		}},
	}
	if w.workKey != nil { // without a bucket key, each of a run's reads would be a call to KMS
		props.Encryption, props.EncryptionKey, props.BucketKeyEnabled = awss3.BucketEncryption_KMS, w.workKey, jsii.Bool(true)
	}
	w.WorkBucket = awss3.NewBucket(w.Scope, jsii.String("Work"), props)
	suppress(w.WorkBucket, "AwsSolutions-S1", "It holds short-lived intermediates, and a large run would log a million reads of them.")
}

func (w *Workflow) addStateMachine(id, name string, define func(constructs.Construct, statemachine.Parts) sfn.IChainable) sfn.StateMachine {
	scope := constructs.NewConstruct(w.Scope, &id)
	definition := define(scope, statemachine.Parts{Function: w.function, Work: w.WorkBucket, Concurrency: w.config.Concurrency})
	role := awsiam.NewRole(scope, jsii.String("Role"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(jsii.String("states.amazonaws.com"), nil)})
	machine := sfn.NewStateMachine(scope, jsii.String("StateMachine"), &sfn.StateMachineProps{
		StateMachineName: &name, DefinitionBody: sfn.DefinitionBody_FromChainable(definition), Role: role,
	})
	// CDK allows these on the machine's own executions, but a Map's children are named machine/label:name.
	children := fmt.Sprintf("arn:%s:states:%s:%s:execution:%s/*", *awscdk.Aws_PARTITION(), *awscdk.Aws_REGION(), *awscdk.Aws_ACCOUNT_ID(), name)
	grantee{role}.allow([]string{"states:DescribeExecution", "states:StopExecution"}, []string{children}, nil)
	if w.workKey != nil { // for the Maps' items
		w.workKey.GrantDecrypt(role)
	}
	const wildcardReason = "The wildcards stand for the Maps' items in the work bucket, their child executions, and the functions' versions."
	suppress(scope, wildcardRule, wildcardReason)
	awscdk.Aspects_Of(role).Add(&managedPolicyAspect{wildcardReason}, nil)
	suppress(machine, "AwsSolutions-SF1", "A Standard execution keeps its whole history for 90 days, and delivering it to a log needs permissions on every resource.")
	suppress(machine, "AwsSolutions-SF2", "The history has each task's timing, and tracing needs permissions on every resource.")
	w.alertOnFailure(scope, machine)
	return machine
}

// service is an AWS service that acts for this account only.
func (w *Workflow) service(name string) awsiam.IPrincipal {
	return awsiam.NewServicePrincipal(jsii.String(name+".amazonaws.com"), &awsiam.ServicePrincipalOpts{
		Conditions: &map[string]any{"StringEquals": map[string]any{"aws:SourceAccount": awscdk.Aws_ACCOUNT_ID()}},
	})
}

const wildcardRule = "AwsSolutions-IAM5"

// suppress excuses everything in scope from a rule of cdk-nag.
func suppress(scope constructs.IConstruct, rule, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(scope, &[]*cdknag.NagPackSuppression{{Id: &rule, Reason: &reason}}, jsii.Bool(true))
}
