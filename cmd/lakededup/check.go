package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
)

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check SOURCE",
		Short: "Count and show a table's duplicates, writing nothing",
		Long: `Count the duplicates in SOURCE, and show the most repeated keys.

The exit status is 0 if there are none, and 3 if there are some.`,
		Example: `  lakededup check customer --key id
  lakededup check s3://lake/events --distinct --show 3 --json`,
	}
	local := newLocalCommand(command, false, func(ctx context.Context, j job.Job, c *localCommand) error {
		report, err := runner.Run(ctx, j, c.options)
		if err != nil {
			return err
		}
		return c.out.printCheck(report)
	})
	command.Flags().IntVar(&local.options.Show, "show", 10, "show the `N` most repeated keys")
	for _, name := range slices.Concat(outputRequestFlags, outputSettingFlags) {
		command.Flags().Lookup(name).Hidden = true
	}
	command.PreRunE = func(*cobra.Command, []string) error { return checkOutputFlags(command.Flags()) }
	return command
}

func (o *output) printCheck(report *stage.Report) error {
	lines := append(countLines(report), line{"would stay", report.RowsOut, ""})
	if err := o.print(report, lines, describeSource(report)+verdict(report)); err != nil || report.Duplicates == 0 {
		return err
	}
	return errDuplicates
}

func verdict(report *stage.Report) string {
	if report.Duplicates == 0 {
		return fmt.Sprintf("No duplicates. Checked in %s.", seconds(report.Seconds))
	}
	var text strings.Builder
	for i, repeat := range report.Repeats {
		if i == 0 {
			text.WriteString("\nMost repeated keys, each with the file of its winner:\n")
		}
		fmt.Fprintf(&text, "%8s x  %s  (%s)\n", humanize.Comma(repeat.Count), printable(repeat.Key), printable(repeat.File))
	}
	return fmt.Sprintf("%s\nFound duplicates. Checked in %s.", text.String(), seconds(report.Seconds))
}
