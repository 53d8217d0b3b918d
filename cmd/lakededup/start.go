package main

import (
	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/cloud"
)

func newStart() *cobra.Command {
	command := &cobra.Command{
		Use:   "start SOURCE DEST",
		Short: "Deduplicate a table on Step Functions",
		Long: `Run the job on the deployed workflow, and show its progress until the report.

SOURCE is s3:// or glue://db/table, and DEST an s3:// prefix. Ctrl-C leaves the execution running.`,
		Example: `  lakededup start s3://lake/customer s3://lake/customer_clean --key id --latest last_modified
  lakededup start glue://shop/customer s3://lake/clean/customer --key id --publish shop.customer_clean --detach
  lakededup start s3://lake/customer --key id --check`,
	}
	flags, set := addJobFlags(command), command.Flags()
	var input cloud.Input
	set.BoolVar(&input.Check, "check", false, "only count and show duplicates, like the check command")
	show := set.Int("show", 10, "with --check, show the `N` most repeated keys")
	remote := newRemoteCommand(command, true)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if input.Check {
			if err := checkOutputFlags(set); err != nil {
				return err
			}
		}
		if set.Changed("show") {
			input.Show = show
		}
		if input.Job, err = flags.job(args, !input.Check || len(args) == 2); err == nil {
			err = input.Validate()
		}
		if err != nil {
			return err
		}
		return asFailure(remote.start(command.Context(), remote.machine, input))
	}
	command.Args = cobra.ArbitraryArgs
	command.AddCommand(newStartExport())
	return command
}
