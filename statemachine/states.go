// Package statemachine defines the workflows: their states, Maps and retries.
//
// Unless a snapshot must be released, no state has a Catch. A failure ends the execution where
// it happened, which is where a redrive resumes.
package statemachine

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	tasks "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctionstasks"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/lakededup/lakededup/shared/cloud"
)

// Parts is what a workflow is made from.
type Parts struct {
	// Function returns the function of a stage, by the stage's name.
	Function func(stage string) awslambda.IFunction
	// Work holds the Maps' items.
	Work        awss3.IBucket
	Concurrency int
}

type builder struct {
	Parts
	scope constructs.Construct
}

var retries = []struct {
	errors             []string
	attempts           int
	first, mostSeconds float64
}{
	// Throttling costs nothing, and lasts as long as other tasks hold the account's concurrency.
	{[]string{
		"Lambda.TooManyRequestsException", "Lambda.EC2ThrottledException", "Lambda.ResourceNotReadyException", "Lambda.ResourceConflictException",
		"Lambda.ENINotReadyException", "Lambda.CodeArtifactUserPendingException",
	}, 100, 1, 60},
	{[]string{
		cloud.Transient, "Lambda.ServiceException", "Lambda.AWSLambdaException", "Lambda.SdkClientException", "Lambda.ClientExecutionTimeoutException",
		"Lambda.EC2UnexpectedException", "Lambda.ENILimitReachedException", "Lambda.SubnetIPAddressLimitReachedException",
	}, 8, 1, 60},
	// Each of these may have cost a whole attempt's time.
	{[]string{"Sandbox.Timedout", "States.Timeout", "Lambda.Unknown", "Runtime.ExitError", "Runtime.OutOfMemory"}, 3, 1, 10},
}

// taskTimeout ends the wait for an invocation that Lambda has lost. It is a minute more than any can take.
const taskTimeout = 16

func (b *builder) invoke(name, stage string, payload sfn.TaskInput) tasks.LambdaInvoke {
	task := tasks.NewLambdaInvoke(b.scope, &name, &tasks.LambdaInvokeProps{
		LambdaFunction: b.Function(stage), Payload: payload, PayloadResponseOnly: jsii.Bool(true), RetryOnServiceExceptions: jsii.Bool(false),
		TaskTimeout: sfn.Timeout_Duration(awscdk.Duration_Minutes(jsii.Number(taskTimeout))),
	})
	for _, retry := range retries {
		task.AddRetry(&sfn.RetryProps{
			Errors: jsii.Strings(retry.errors...), MaxAttempts: jsii.Number(retry.attempts), BackoffRate: jsii.Number(2), JitterStrategy: sfn.JitterType_FULL,
			Interval: awscdk.Duration_Seconds(&retry.first), MaxDelay: awscdk.Duration_Seconds(&retry.mostSeconds),
		})
	}
	return task
}

// step runs a stage that is one task. Its output is the next state's input.
func (b *builder) step(stage string) tasks.LambdaInvoke { return b.invoke(stage, stage, nil) }

// first runs the stage that reads the execution's input.
func (b *builder) first(stage string) tasks.LambdaInvoke {
	return b.invoke(stage, stage, sfn.TaskInput_FromObject(&map[string]any{
		"input": sfn.JsonPath_EntirePayload(), "execution": sfn.JsonPath_ExecutionId(), "started": sfn.JsonPath_ExecutionStartTime(),
	}))
}

// unlessSkipped ends an execution that is a schedule's second delivery.
func (b *builder) unlessSkipped(next sfn.IChainable) sfn.Choice {
	return sfn.NewChoice(b.scope, jsii.String("Delivered before?"), nil).
		When(sfn.Condition_IsPresent(jsii.String("$.skipped")), sfn.NewSucceed(b.scope, jsii.String("Skipped"), nil), nil).
		Otherwise(next)
}

// ifTasks passes over some states if their first Map would be empty.
func (b *builder) ifTasks(question string, states sfn.INextable, next sfn.IChainable) sfn.Choice {
	return sfn.NewChoice(b.scope, &question, nil).
		When(sfn.Condition_NumberGreaterThan(jsii.String("$.tasks"), jsii.Number(0)), states.Next(next), nil).
		Otherwise(next)
}

// fanOut runs a stage's tasks, and passes its own input on.
func (b *builder) fanOut(stage string) sfn.DistributedMap {
	return b.mapOf(stage, &sfn.DistributedMapProps{MaxConcurrency: jsii.Number(b.Concurrency)}).ItemProcessor(b.invoke(stage+" task", stage, nil), nil)
}

// mapOf completes the props of a Map over a stage's tasks. The children are Standard executions,
// which may outlast five minutes and which a redrive leaves alone once they have succeeded.
func (b *builder) mapOf(stage string, props *sfn.DistributedMapProps) sfn.DistributedMap {
	props.Label, props.MapExecutionType, props.ResultPath = &stage, sfn.StateMachineType_STANDARD, sfn.JsonPath_DISCARD()
	props.ItemReader = sfn.NewS3JsonItemReader(&sfn.S3FileItemReaderProps{Bucket: b.Work, Key: sfn.JsonPath_StringAt(jsii.String("$.items"))})
	props.ItemSelector = &map[string]any{"run": sfn.JsonPath_EntirePayload(), "task": sfn.JsonPath_NumberAt(jsii.String("$$.Map.Item.Value"))}
	return sfn.NewDistributedMap(b.scope, &stage, props)
}
