package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
)

func newRun() *cobra.Command {
	command := &cobra.Command{
		Use:   "run SOURCE DEST",
		Short: "Deduplicate a table on this machine",
		Long: `Write SOURCE to DEST with one row per key.

SOURCE is a folder, a file or a quoted glob, local or s3://, or glue://db/table. It is never written.
DEST is a folder or an s3:// prefix. Its files appear only when all are complete.
After an interruption, the same command finishes the job.`,
		Example: `  # The latest row of each id
  lakededup run customer out --key id --latest last_modified

  # Drop exact copies, and keep them for inspection
  lakededup run 's3://lake/events/day=2027-01-*' s3://lake/clean --distinct --removed dropped

  # The current state of a table that AWS DMS replicates
  lakededup run dms/orders orders --key id --latest ts --delete-when Op=D --base 'LOAD*'`,
	}
	newLocalCommand(command, true, func(ctx context.Context, j job.Job, c *localCommand) error {
		report, err := runner.Run(ctx, j, c.options)
		if err != nil {
			return err
		}
		return c.out.printRun(report)
	})
	return command
}

func (o *output) printRun(report *stage.Report) error {
	return o.print(report, append(countLines(report), rowsOut(report)), wrote(report))
}

func rowsOut(report *stage.Report) line {
	return line{"rows out", report.RowsOut, filesAndBytes(report.FilesOut, report.BytesOut)}
}

func wrote(report *stage.Report) string {
	closing := describeSource(report) + fmt.Sprintf("Wrote %s in %s.", printable(report.Location), seconds(report.Seconds))
	if report.FilesReused > 0 {
		closing += fmt.Sprintf(" An earlier run had already written %s.", plural(report.FilesReused, "file"))
	}
	if report.FilesRemoved > 0 {
		closing += fmt.Sprintf(" Removed %s of earlier runs.", plural(report.FilesRemoved, "file"))
	}
	if report.PartitionsRemoved > 0 {
		closing += fmt.Sprintf(" The table has lost %s.", plural(report.PartitionsRemoved, "partition"))
	}
	if report.Table != "" {
		closing += fmt.Sprintf(" The table %s now shows it.", printable(report.Table))
	}
	return closing
}
