// Package execution starts, follows and redrives executions of a deployed workflow.
package execution

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

// Execution is one execution, which may have ended.
type Execution struct {
	ARN    string
	client *sfn.Client
	// isKnownToExist says that this process has started, redriven, listed or described the execution.
	isKnownToExist bool
	// redriveDate is set if this process has redriven the execution.
	redriveDate time.Time
}

// clientFor returns a client in the region of the first name that is an ARN, or else in the configured one.
func clientFor(config aws.Config, names ...string) *sfn.Client {
	for _, name := range names {
		if parsed, err := arn.Parse(name); err == nil {
			config.Region = parsed.Region
			break
		}
	}
	return sfn.NewFromConfig(config)
}

func failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, awsconfig.Cause(err))
}

// findMachine returns the ARN of a state machine, which is given by name or ARN.
func findMachine(ctx context.Context, client *sfn.Client, machine string) (string, error) {
	if arn.IsARN(machine) {
		return machine, nil
	}
	for pages := sfn.NewListStateMachinesPaginator(client, &sfn.ListStateMachinesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", failure("find the state machine "+machine, err)
		}
		for _, found := range page.StateMachines {
			if aws.ToString(found.Name) == machine {
				return aws.ToString(found.StateMachineArn), nil
			}
		}
	}
	return "", fmt.Errorf("there is no state machine %s in %s: run `npx cdk deploy`, set AWS_REGION, or name another with --state-machine", machine, client.Options().Region)
}

// Start starts an execution. Its name is chosen here, so that a request that is retried starts only one.
func Start(ctx context.Context, config aws.Config, machine string, input any) (*Execution, error) {
	client := clientFor(config, machine)
	machineARN, err := findMachine(ctx, client, machine)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	name := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
	started, err := client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &machineARN, Name: &name, Input: aws.String(string(text))})
	if err != nil {
		return nil, failure("start "+machine, err)
	}
	return &Execution{ARN: aws.ToString(started.ExecutionArn), client: client, isKnownToExist: true}, nil
}

// Find returns an execution by its ARN, or by its name in a state machine.
func Find(ctx context.Context, config aws.Config, machine, name string) (*Execution, error) {
	client := clientFor(config, name, machine)
	if arn.IsARN(name) {
		return &Execution{ARN: name, client: client}, nil
	}
	machineARN, err := findMachine(ctx, client, machine)
	return &Execution{ARN: strings.Replace(machineARN, ":stateMachine:", ":execution:", 1) + ":" + name, client: client}, err
}

// Redrive resumes a failed execution at what is unfinished.
func (e *Execution) Redrive(ctx context.Context) error {
	redriven, err := e.client.RedriveExecution(ctx, &sfn.RedriveExecutionInput{ExecutionArn: &e.ARN})
	if err != nil {
		return failure("redrive "+e.ARN, err)
	}
	e.isKnownToExist = true
	e.redriveDate = aws.ToTime(redriven.RedriveDate)
	return nil
}

// Console returns the address of the execution's page.
func (e *Execution) Console() string {
	parsed, _ := arn.Parse(e.ARN)
	host := map[string]string{"aws-cn": "console.amazonaws.cn", "aws-us-gov": "console.amazonaws-us-gov.com"}[parsed.Partition]
	if host == "" {
		host = parsed.Region + ".console.aws.amazon.com"
	}
	return fmt.Sprintf("https://%s/states/home?region=%s#/v2/executions/details/%s", host, parsed.Region, url.PathEscape(e.ARN))
}
