package execution

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
)

// Status is an execution at one moment.
type Status struct {
	Execution string                `json:"execution"`
	Status    types.ExecutionStatus `json:"status"`
	Console   string                `json:"console"`
	Maps      []Map                 `json:"maps"`
	// Error and Cause are those of the task that failed, even inside a Map.
	Error  string          `json:"error,omitempty"`
	Cause  string          `json:"cause,omitempty"`
	Report json.RawMessage `json:"report,omitempty"`
}

// Map is how far one of the Maps has got.
type Map struct {
	Stage     string `json:"stage"`
	Tasks     int64  `json:"tasks"`
	Succeeded int64  `json:"succeeded"`
	Failed    int64  `json:"failed"`

	arn string
}

// Running reports whether the execution has yet to end.
func (s *Status) Running() bool {
	return s.Status == types.ExecutionStatusRunning || s.Status == types.ExecutionStatusPendingRedrive
}

// Succeeded reports whether the execution has ended well.
func (s *Status) Succeeded() bool { return s.Status == types.ExecutionStatusSucceeded }

// Status asks how the execution is doing.
func (e *Execution) Status(ctx context.Context) (*Status, error) { return e.status(ctx, nil) }

// status does not ask again about the Maps that were complete before: DescribeMapRun allows an account one call a second.
func (e *Execution) status(ctx context.Context, before []Map) (*Status, error) {
	described, err := e.describe(ctx)
	if err != nil {
		return nil, err
	}
	s := &Status{Execution: e.ARN, Status: described.Status, Console: e.Console(), Maps: []Map{}, Report: []byte(aws.ToString(described.Output))}
	runs, err := e.client.ListMapRuns(ctx, &sfn.ListMapRunsInput{ExecutionArn: &e.ARN})
	if isMissingExecution(err) && s.Running() { // this call may lag behind DescribeExecution
		s.Maps = append(s.Maps, before...)
		return s, nil
	}
	if err != nil {
		return nil, failure("list the Maps of "+e.ARN, err)
	}
	slices.SortStableFunc(runs.MapRuns, func(a, b types.MapRunListItem) int { return aws.ToTime(a.StartDate).Compare(aws.ToTime(b.StartDate)) })
	for i, run := range runs.MapRuns {
		if i < len(before) && before[i].Tasks > 0 && before[i].Succeeded == before[i].Tasks {
			s.Maps = append(s.Maps, before[i])
			continue
		}
		counts, err := e.client.DescribeMapRun(ctx, &sfn.DescribeMapRunInput{MapRunArn: run.MapRunArn})
		if err != nil {
			return nil, failure("describe a Map of "+e.ARN, err)
		}
		// The ARN ends in machine/label:id.
		id := aws.ToString(run.MapRunArn)
		label, _, _ := strings.Cut(id[strings.LastIndex(id, "/")+1:], ":")
		items := cmp.Or(counts.ItemCounts, &types.MapRunItemCounts{})
		s.Maps = append(s.Maps, Map{strings.ToLower(label), items.Total, items.Succeeded, items.Failed + items.TimedOut, id})
	}
	if s.Running() || s.Succeeded() {
		return s, nil
	}
	return s, e.findCause(ctx, s, described)
}

// findCause looks into a failed Map, which itself says only that a task has failed.
func (e *Execution) findCause(ctx context.Context, s *Status, described *sfn.DescribeExecutionOutput) error {
	if at := slices.IndexFunc(s.Maps, func(m Map) bool { return m.Failed > 0 }); at >= 0 {
		children, err := e.client.ListExecutions(ctx, &sfn.ListExecutionsInput{MapRunArn: &s.Maps[at].arn, StatusFilter: types.ExecutionStatusFailed, MaxResults: 1})
		if err != nil {
			return failure("find the failed task of "+e.ARN, err)
		}
		if len(children.Executions) > 0 {
			child := &Execution{ARN: aws.ToString(children.Executions[0].ExecutionArn), client: e.client, isKnownToExist: true}
			if described, err = child.describe(ctx); err != nil {
				return err
			}
		}
	}
	var fromLambda struct{ ErrorMessage string }
	_ = json.Unmarshal([]byte(aws.ToString(described.Cause)), &fromLambda) // other causes are plain text
	s.Error, s.Cause = aws.ToString(described.Error), cmp.Or(fromLambda.ErrorMessage, aws.ToString(described.Cause))
	return nil
}

// Follow reports the status until the execution has ended, and returns the last.
func (e *Execution) Follow(ctx context.Context, report func(*Status)) (*Status, error) {
	s := &Status{}
	for pause := 250 * time.Millisecond; ; pause = min(pause*5/4, 3*time.Second) {
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		var err error
		if s, err = e.status(ctx, s.Maps); err != nil {
			return nil, err
		}
		if report(s); !s.Running() {
			return s, nil
		}
	}
}
