package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/version"
)

// localCommand is what the commands that run on this machine share.
type localCommand struct {
	flags   *jobFlags
	options runner.Options
	out     output
	ballast int
	// parse builds the job from the arguments and flags.
	parse func(args []string) (job.Job, error)
}

// newLocalCommand completes a command. An error of work is a failure; those before it are of usage.
func newLocalCommand(command *cobra.Command, writes bool, work func(context.Context, job.Job, *localCommand) error) *localCommand {
	c := &localCommand{flags: addJobFlags(command), ballast: 64 << 20}
	c.parse = func(args []string) (job.Job, error) { return c.flags.job(args, writes) }
	set := command.Flags()
	set.Var(sizeFlag{&c.options.Memory}, "memory", "peak resident memory, a `SIZE` (default: half of the machine's or container's)")
	set.IntVar(&c.options.Workers, "workers", 0, "use `N` cores (default: all)")
	set.StringVar(&c.options.Work, "work", "", "`DIR` for intermediates (default: in a local DEST, else the user's cache folder)")
	set.BoolVar(&c.out.json, "json", false, "print the report as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		j, err := c.parse(args)
		if err == nil {
			err = c.limitProcess(set.Changed("workers"))
		}
		if err != nil {
			return err
		}
		c.out.progress = newProgress()
		defer c.out.progress.end(false)
		config := awsconfig.Lazy()
		c.options.Open, c.options.Catalog = store.NewBuckets(config).Opener(j.KMSKey), catalog.New(config)
		c.options.Progress, c.options.CreatedBy = c.out.progress.begin, version.CreatedBy
		return asFailure(work(command.Context(), j, c))
	}
	return c
}

// ballast spaces out the collections of a small heap, as of many small files. It is never touched, and so takes no memory.
// A Builder's Grow leaves it so, whereas make zeroes all of it when its first page has been used before.
var ballast strings.Builder

func (c *localCommand) limitProcess(hasWorkers bool) error {
	o := &c.options
	if o.Memory == 0 {
		machine, _ := memlimit.FromSystem()
		if container, err := memlimit.FromCgroup(); err == nil {
			machine = min(machine, container)
		}
		o.Memory = max(job.Size(machine/2), stage.MinMemory)
	}
	// A thread that waits for the disk keeps its place in Go's scheduler for a while, which would idle a core.
	waiting := 0
	if !hasWorkers {
		o.Workers, waiting = runtime.GOMAXPROCS(0), 1
	}
	const maxWorkers = 1024
	switch {
	case o.Memory < stage.MinMemory:
		return fmt.Errorf("--memory %s is under the minimum of %s", o.Memory, stage.MinMemory)
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("--workers %d is not between 1 and %d", o.Workers, maxWorkers)
	case o.Show < 0:
		return errors.New("--show cannot be negative")
	}
	runtime.GOMAXPROCS(o.Workers + waiting)
	// The heap is mostly buffers without pointers, so collecting it early costs little.
	debug.SetGCPercent(30)
	ballast.Grow(c.ballast)
	debug.SetMemoryLimit(stage.HeapLimit(o.Memory) - stage.UploadsOutsideHeap(o.Memory) + int64(c.ballast))
	return store.CheckLocation(o.Work)
}
