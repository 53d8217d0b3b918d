package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/cloud"
	"github.com/lakededup/lakededup/shared/cost"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
)

type planReport struct {
	RunID          string         `json:"runId"`
	Files          int            `json:"files"`
	Rows           int64          `json:"rows"`
	Bytes          int64          `json:"bytes"`
	PartitionTasks int            `json:"partitionTasks"`
	DedupTasks     int            `json:"dedupTasks"`
	OutputFiles    int            `json:"outputFiles"`
	WorkBytes      int64          `json:"workBytes"`
	AWS            *cost.Estimate `json:"aws"`
}

func newPlan() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan SOURCE",
		Short: "Show a job's size and tasks, and estimate its time and cost on AWS",
		Long:  "Read SOURCE's footers and a few of its pages, and write nothing.",
		Example: `  lakededup plan s3://lake/customer --key id --latest last_modified
  lakededup plan glue://shop/customer --key id --expect-removed 30% --concurrency 1000`,
	}
	var concurrency, megabytes int
	removed := job.Percent(10)
	newLocalCommand(command, false, func(ctx context.Context, j job.Job, c *localCommand) error {
		draft, err := runner.Plan(ctx, j, c.options)
		if err != nil {
			return err
		}
		plan, memory := draft.Plan, job.Size(megabytes)<<20
		estimate, err := draft.Estimate(ctx, memory, concurrency, float64(removed)/100)
		if err != nil {
			return err
		}
		report := planReport{
			plan.ID, plan.Files, plan.Rows, plan.Bytes, plan.PartitionTasks(), plan.DedupTasks, draft.OutputFiles(),
			plan.Rows * (plan.RecordSize + 4), estimate,
		}
		return c.out.print(report, []line{
			{"rows in", report.Rows, filesAndBytes(report.Files, report.Bytes)},
			{"partition tasks", int64(report.PartitionTasks), "that read the keys, in a run on this machine"},
			{"dedup tasks", int64(report.DedupTasks), "that pick the winners"},
			{"output files", int64(report.OutputFiles), "if no row is dropped"},
		}, fmt.Sprintf("Intermediates will take up to about %s.\n\nModelled for AWS, with up to %d functions of %d MB, if %s of the rows go:\n%s",
			job.Size(report.WorkBytes), concurrency, megabytes, removed, estimateTable(report.AWS)))
	})
	set := command.Flags()
	set.IntVar(&concurrency, "concurrency", cloud.DefaultConcurrency, "estimate for `N` functions at once")
	set.IntVar(&megabytes, "function-memory", cloud.DefaultMemory, "estimate for functions of `MB` megabytes")
	set.Func("expect-removed", "estimate for this `PERCENT` of the rows going (default 10%)", removed.Set)
	command.PreRunE = func(*cobra.Command, []string) error {
		if concurrency < 1 || megabytes < cloud.MinMemory || megabytes > cloud.MaxMemory {
			return fmt.Errorf("--concurrency must be at least 1, and --function-memory between %d and %d", cloud.MinMemory, cloud.MaxMemory)
		}
		return nil
	}
	return command
}

func estimateTable(e *cost.Estimate) string {
	var text strings.Builder
	row := func(name, tasks string, requests, bytes int64, seconds, dollars float64) {
		fmt.Fprintf(&text, "\n%-9s  %6s  %10s  %9s  %7s  %8s", name, tasks, humanize.Comma(requests), job.Size(bytes),
			time.Duration(seconds+0.5)*time.Second, fmt.Sprintf("$%.3f", dollars))
	}
	fmt.Fprintf(&text, "%-9s  %6s  %10s  %9s  %7s  %8s", "", "tasks", "requests", "moved", "time", "cost")
	for _, s := range e.Stages {
		row(s.Stage, humanize.Comma(s.Tasks), s.Reads+s.Writes, s.BytesRead+s.BytesWritten, s.Seconds, s.Dollars)
	}
	row("in all", "", e.Requests, e.Bytes, e.Seconds, e.Dollars)
	return text.String()
}
