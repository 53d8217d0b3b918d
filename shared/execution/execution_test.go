package execution_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/lakededup/lakededup/shared/execution"
	"github.com/lakededup/lakededup/shared/store/storetest"
)

const (
	machineARN   = "arn:aws:states:us-east-1:111122223333:stateMachine:lakededup"
	executionARN = "arn:aws:states:us-east-1:111122223333:execution:lakededup:one"

	missing   = `{"__type": "ExecutionDoesNotExist", "message": "Execution Does Not Exist"}`
	running   = `{"status": "RUNNING"}`
	succeeded = `{"status": "SUCCEEDED", "output": "{\"rowsOut\":7}"}`
)

// mockResponses holds the successive responses of each operation of Step Functions. The last one repeats.
type mockResponses map[string][]string

func startMock(t *testing.T, responses mockResponses) *httptest.Server {
	t.Parallel()
	var mutex sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		operation := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSStepFunctions.")
		queue := responses[operation]
		if len(queue) > 1 {
			responses[operation] = queue[1:]
		}
		w.Header().Set("Content-Type", "application/x-amz-json-1.0")
		if queue[0] == missing {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, queue[0])
	}))
	t.Cleanup(server.Close)
	return server
}

func findExecution(t *testing.T, responses mockResponses) *execution.Execution {
	if responses["ListMapRuns"] == nil {
		responses["ListMapRuns"] = []string{`{"mapRuns": []}`}
	}
	found, err := execution.Find(t.Context(), storetest.NewMockConfig(startMock(t, responses)), machineARN, executionARN)
	storetest.Must(t, err)
	return found
}

func TestFollow_WaitsForNewExecutionAndItsOutput(t *testing.T) {
	server := startMock(t, mockResponses{
		"StartExecution":    {`{"executionArn": "` + executionARN + `", "startDate": 1800000000}`},
		"DescribeExecution": {missing, running, missing, `{"status": "SUCCEEDED"}`, succeeded},
		"ListMapRuns":       {missing, `{"mapRuns": []}`},
	})
	started, err := execution.Start(t.Context(), storetest.NewMockConfig(server), machineARN, struct{}{})
	storetest.Must(t, err)
	status, err := started.Follow(t.Context(), func(*execution.Status) {})
	storetest.Must(t, err)
	if string(status.Report) != `{"rowsOut":7}` {
		t.Fatalf("got %+v", status)
	}
}

func TestFollow_IgnoresFailuresFromBeforeRedrive(t *testing.T) {
	redriven := findExecution(t, mockResponses{
		"RedriveExecution": {`{"redriveDate": 1800000000.25}`},
		"DescribeExecution": {
			`{"status": "FAILED", "error": "first"}`, running,
			`{"status": "FAILED", "error": "second", "redriveDate": 1799999000}`,
			`{"status": "FAILED", "error": "third", "redriveDate": 1800000000}`,
		},
	})
	storetest.Must(t, redriven.Redrive(t.Context()))
	status, err := redriven.Follow(t.Context(), func(*execution.Status) {})
	storetest.Must(t, err)
	if status.Error != "third" {
		t.Fatalf("got %+v", status)
	}
}

func TestStatus_WaitsForDetachedExecution(t *testing.T) {
	status, err := findExecution(t, mockResponses{"DescribeExecution": {missing, running}}).Status(t.Context())
	if err != nil || !status.Running() {
		t.Fatalf("got %+v, %v", status, err)
	}
}

func TestStatus_WaitsForFailedTask(t *testing.T) {
	status, err := findExecution(t, mockResponses{
		"DescribeExecution": {`{"status": "FAILED", "error": "States.ExceedToleratedFailureThreshold"}`, missing, `{"status": "FAILED", "error": "Lakededup.BadInput"}`},
		"ListMapRuns":       {`{"mapRuns": [{"mapRunArn": "lakededup/Dedup:1"}]}`},
		"DescribeMapRun":    {`{"itemCounts": {"total": 1, "failed": 1}}`},
		"ListExecutions":    {`{"executions": [{"executionArn": "child"}]}`},
	}).Status(t.Context())
	if err != nil || status.Error != "Lakededup.BadInput" {
		t.Fatalf("got %+v, %v", status, err)
	}
}

func TestStatus_ReportsUnknownExecution(t *testing.T) {
	_, err := findExecution(t, mockResponses{"DescribeExecution": {missing}}).Status(t.Context())
	if err == nil || !strings.Contains(err.Error(), "there is no execution "+executionARN) {
		t.Fatalf("got %v", err)
	}
}
