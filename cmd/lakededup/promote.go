package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
)

func newPromote() *cobra.Command {
	command := &cobra.Command{
		Use:   "promote DEST glue://db/table",
		Short: "Point the source's own table at a finished result",
		Long: `Point an unpartitioned table at the result that was made from it, in one update.

It refuses if the table's files have changed since that run. It deletes nothing, and prints how to undo it.
If files change during the switch itself, it lists them and exits with 1.`,
		Example: "  lakededup promote s3://lake/customer_clean glue://shop/customer",
		Args:    cobra.ExactArgs(2),
	}
	var out output
	command.Flags().BoolVar(&out.json, "json", false, "print the report as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		if _, err := job.ParseTable(args[1]); err != nil {
			return err
		} else if !store.IsS3(args[0]) || store.CheckLocation(args[0]) != nil {
			return fmt.Errorf("%s is not an s3:// prefix", args[0])
		}
		config := awsconfig.Lazy()
		done, err := stage.Promote(command.Context(), store.NewBuckets(config).Opener(""), catalog.New(config), args[0], args[1])
		if done == nil {
			return asFailure(err)
		}
		text := printable(fmt.Sprintf("%s already points at %s.", done.Table, done.To))
		if len(done.Undo) > 0 {
			text = printable(fmt.Sprintf("%s now points at %s. Its old files are still in %s. To undo this, run in Athena:", done.Table, done.To, done.From))
		}
		for _, statement := range done.Undo {
			text += "\n  " + printable(statement)
		}
		for _, file := range done.ChangedFiles {
			text += "\nChanged during the switch: " + printable(file)
		}
		return asFailure(errors.Join(err, out.print(done, nil, text)))
	}
	return command
}
