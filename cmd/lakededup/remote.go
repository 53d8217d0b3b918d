package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/execution"
	"github.com/lakededup/lakededup/shared/export"
)

// remoteCommand is what the commands that talk to Step Functions share.
type remoteCommand struct {
	machine string
	detach  bool
	out     output
}

func newRemoteCommand(command *cobra.Command, waits bool) *remoteCommand {
	c, set := &remoteCommand{}, command.Flags()
	set.StringVar(&c.machine, "state-machine", "lakededup", "`NAME` or ARN of the deployed workflow")
	if waits {
		set.BoolVar(&c.detach, "detach", false, "return at once, and leave the execution running")
	}
	set.BoolVar(&c.out.json, "json", false, "print the report as JSON")
	return c
}

func (c *remoteCommand) find(ctx context.Context, name string) (*execution.Execution, error) {
	return withAWS(func(config aws.Config) (*execution.Execution, error) {
		return execution.Find(ctx, config, c.machine, name)
	})
}

// start starts an execution of a state machine, and follows it.
func (c *remoteCommand) start(ctx context.Context, machine string, input any) error {
	started, err := withAWS(func(config aws.Config) (*execution.Execution, error) {
		return execution.Start(ctx, config, machine, input)
	})
	if err != nil {
		return err
	}
	return c.follow(ctx, started)
}

func withAWS[T any](work func(aws.Config) (*T, error)) (*T, error) {
	config, err := awsconfig.Lazy()()
	if err != nil {
		return nil, err
	}
	return work(config)
}

// follow shows each Map's progress, and then the report.
func (c *remoteCommand) follow(ctx context.Context, e *execution.Execution) error {
	if c.detach {
		return c.out.print(map[string]string{"execution": e.ARN, "console": e.Console()}, nil, e.ARN+"\n"+e.Console())
	}
	fmt.Fprintf(os.Stderr, "%s\n%s\n", e.ARN, e.Console())
	c.out.progress = newProgress()
	defer c.out.progress.end(false)
	var advance func(int64)
	shown, done := 0, int64(0)
	status, err := e.Follow(ctx, func(s *execution.Status) {
		for i := max(shown-1, 0); i < len(s.Maps) && (s.Maps[i].Tasks > 0 || i < len(s.Maps)-1); i++ {
			if i == shown {
				advance, shown, done = c.out.progress.begin(s.Maps[i].Stage, s.Maps[i].Tasks, "tasks"), shown+1, 0
			}
			advance(s.Maps[i].Succeeded - done)
			done = s.Maps[i].Succeeded
		}
	})
	if ctx.Err() != nil {
		// It does not wrap context.Canceled, for which the advice is to run the command again.
		return fmt.Errorf("interrupted, but the execution goes on: see `lakededup status %s`", e.ARN)
	} else if err != nil {
		return fmt.Errorf("%w; the execution may still be running: see `lakededup status %s`", err, e.ARN)
	}
	return c.conclude(status)
}

// conclude prints the report of an execution that has ended, or returns its cause.
func (c *remoteCommand) conclude(status *execution.Status) error {
	if !status.Succeeded() {
		return endedBadly(status)
	}
	var outcome struct {
		export.Report
		Skipped string
	}
	if err := json.Unmarshal(status.Report, &outcome); err != nil {
		return fmt.Errorf("the output of %s is not a report: %w", status.Execution, err)
	}
	switch {
	case outcome.Skipped != "":
		return c.out.print(status.Report, nil, "Skipped: "+printable(outcome.Skipped)+".")
	case outcome.Location == "":
		return c.out.printCheck(&outcome.Report.Report)
	case outcome.FilesIn == 0:
		return c.out.printExport(&outcome.Report)
	}
	return c.out.printRun(&outcome.Report.Report)
}

func endedBadly(status *execution.Status) error {
	parts := []string{"the execution has " + strings.ToLower(strings.ReplaceAll(string(status.Status), "_", " "))}
	for _, part := range []string{status.Error, status.Cause} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return errors.New(strings.Join(parts, ": "))
}
