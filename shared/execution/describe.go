package execution

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
)

const (
	// staleTimeout is how long a description may lag behind what is known to have happened.
	staleTimeout = 2 * time.Minute
	// missingTimeout is the wait for an execution that the user has named, which may be new or a typo.
	missingTimeout = 2 * time.Second
	// redriveDateTolerance allows for two operations that round one date differently.
	redriveDateTolerance = time.Second
)

// describe polls DescribeExecution, which is eventually consistent, until its response is not evidently stale.
func (e *Execution) describe(ctx context.Context) (*sfn.DescribeExecutionOutput, error) {
	started := time.Now()
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 3*time.Second) {
		described, err := e.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: &e.ARN})
		if err != nil && !isMissingExecution(err) {
			return nil, failure("describe "+e.ARN, err)
		}
		pending := "the execution"
		if err == nil {
			e.isKnownToExist = true
			pending = e.getPendingUpdate(described)
		}
		switch elapsed := time.Since(started); {
		case pending == "":
			return described, nil
		case !e.isKnownToExist && elapsed > missingTimeout:
			return nil, fmt.Errorf("there is no execution %s: for an export's, or another state machine's, give its ARN", e.ARN)
		case elapsed > staleTimeout:
			return nil, fmt.Errorf("describe %s: Step Functions has not shown %s within %s", e.ARN, pending, staleTimeout)
		}
		if err := sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// getPendingUpdate names what a description should show and does not, or returns "".
func (e *Execution) getPendingUpdate(described *sfn.DescribeExecutionOutput) string {
	switch described.Status {
	case types.ExecutionStatusRunning, types.ExecutionStatusPendingRedrive:
		return ""
	case types.ExecutionStatusSucceeded:
		if aws.ToString(described.Output) == "" {
			return "the execution's output"
		}
		return ""
	}
	if aws.ToTime(described.RedriveDate).Add(redriveDateTolerance).Before(e.redriveDate) {
		return "the redrive"
	}
	return ""
}

func isMissingExecution(err error) bool {
	_, isMissing := errors.AsType[*types.ExecutionDoesNotExist](err)
	return isMissing
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
