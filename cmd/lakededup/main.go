// Command lakededup keeps one row per key in a Parquet table.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/version"
)

// Exit statuses.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitDuplicates = 3
)

// failure is an error of the work. Any other error is one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func asFailure(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

var errDuplicates = errors.New("duplicates found")

func main() { os.Exit(execute()) }

func execute() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	command, err := newRoot().ExecuteContextC(ctx)
	var failed failure
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDuplicates):
		return exitDuplicates
	case !errors.As(err, &failed):
		fmt.Fprintf(os.Stderr, "lakededup: %s\nSee '%s --help'.\n", printable(err.Error()), command.CommandPath())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "lakededup: interrupted: run the same command again to finish")
		return exitFailed
	}
	fmt.Fprintln(os.Stderr, "lakededup:", printable(err.Error()))
	var crash *parallel.PanicError
	if errors.As(err, &crash) && os.Getenv("GOTRACEBACK") != "" {
		_, _ = os.Stderr.Write(crash.Stack)
	}
	return exitFailed
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "lakededup",
		Short: "Keep one row per key in a Parquet table of any size",
		Example: `  lakededup check customer --key id
  lakededup run customer out --key id --latest last_modified
  lakededup run s3://lake/customer s3://lake/customer_clean --distinct`,
		Version:       version.Full(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newRun(), newCheck(), newPlan(), newStart(), newStatus(), newRedrive(), newPromote(), newExport())
	return root
}
