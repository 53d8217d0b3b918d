package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// jobFlags turns a command line into a job. Flags are applied over the job file, if there is one.
type jobFlags struct {
	file    string
	changes []func(*job.Job) error
	// replaced holds the lists that a flag has taken over from the file.
	replaced map[string]bool
}

// deferredFlag records its values, to be applied once the job file is read.
type deferredFlag struct {
	flags *jobFlags
	kind  string
	set   func(j *job.Job, text string) error
}

func (f deferredFlag) String() string { return "" }
func (f deferredFlag) Type() string   { return f.kind }

func (f deferredFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	f.flags.changes = append(f.flags.changes, func(j *job.Job) error { return f.set(j, text) })
	return nil
}

// extend appends to a list, which its first flag empties.
func extend[L ~[]T, T any](f *jobFlags, name string, list *L, items ...T) error {
	if !f.replaced[name] {
		f.replaced[name], *list = true, nil
	}
	*list = append(*list, items...)
	return nil
}

func addJobFlags(command *cobra.Command) *jobFlags {
	f, set := &jobFlags{replaced: map[string]bool{}}, command.Flags()
	set.SortFlags = false
	add := func(name, usage string, apply func(*job.Job, string) error, choices ...string) {
		set.Var(deferredFlag{f, "string", apply}, name, usage)
		if name != "removed" {
			_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	text := func(name, usage string, field func(*job.Job) *string, choices ...string) {
		add(name, usage, func(j *job.Job, text string) error { *field(j) = text; return nil }, choices...)
	}
	order := func(name, usage string, of func(column string) job.Order) {
		add(name, usage, func(j *job.Job, text string) error {
			for _, column := range job.SplitColumnList(text) {
				_ = extend(f, "order", &j.Order, of(column))
			}
			return nil
		})
	}
	toggle := func(name, usage string, field func(*job.Job) *bool) {
		value := set.Bool(name, false, usage)
		f.changes = append(f.changes, func(j *job.Job) error {
			if set.Changed(name) {
				*field(j) = *value
			}
			return nil
		})
	}
	add("key", "`COLUMNS` that identify a row, such as tenant,id or 'after.id|before.id' or email:trim:lower",
		func(j *job.Job, text string) error {
			j.Distinct = j.Distinct && set.Changed("distinct")
			return extend(f, "key", &j.Key, job.SplitColumnList(text)...)
		})
	toggle("distinct", "the whole row is the key", func(j *job.Job) *bool {
		if !set.Changed("key") && set.Lookup("distinct").Value.String() == "true" {
			j.Key = nil
		}
		return &j.Distinct
	})
	order("latest", "the row with the greatest `COLUMNS` wins; add :number or :timestamp to parse text (repeatable)", func(c string) job.Order { return job.Order{Latest: c} })
	order("earliest", "the row with the least `COLUMNS` wins (repeatable)", func(c string) job.Order { return job.Order{Earliest: c} })
	text("null-keys", "`POLICY` for rows whose whole key is null: keep (default), collapse or fail (default with --delete-when)",
		func(j *job.Job) *string { return (*string)(&j.NullKeys) }, job.NullKeyChoices...)
	add("delete-when", "remove a key whose winner has `COLUMN=VALUE`, such as Op=D, or whose COLUMN is not null (repeatable)", func(j *job.Job, text string) error {
		condition, err := job.ParseDeleteCondition(text)
		if err != nil {
			return err
		}
		return extend(f, "delete-when", &j.DeleteWhen, condition)
	})
	toggle("allow-placeholders", "write rows that hold __debezium_unavailable_value, instead of failing", func(j *job.Job) *bool { return &j.AllowPlaceholders })
	add("base", "`GLOB` of a full load's files, whose rows lose to all others (repeatable)",
		func(j *job.Job, text string) error { return extend(f, "base", &j.Base, text) })
	add("exclude", "`GLOB` of files to leave out (repeatable)",
		func(j *job.Job, text string) error { return extend(f, "exclude", &j.Exclude, text) })
	add("max-removed", "fail, before any output, if more than this `PERCENT` of the rows would go", func(j *job.Job, text string) error {
		j.MaxRemoved = new(job.Percent)
		return named("--max-removed", j.MaxRemoved.Set(text))
	})
	add("max-shrink", "fail if the source has changed and the table that is replaced would lose more than this `PERCENT` of its rows (default 20%)", func(j *job.Job, text string) error {
		j.MaxShrink = new(job.Percent)
		return named("--max-shrink", j.MaxShrink.Set(text))
	})
	text("removed", "also write the dropped rows, as a table in `DIR`", func(j *job.Job) *string { return &j.Removed })
	add("file-size", "output file `SIZE` to aim at (default 256MiB)",
		func(j *job.Job, text string) error { return named("--file-size", j.FileSize.Set(text)) })
	text("compression", "`CODEC` of the output: none, snappy, gzip, zstd or lz4 (default: as in the source)",
		func(j *job.Job) *string { return &j.Compression }, job.CompressionChoices...)
	text("kms-key", "KMS key `ARN` to send with every S3 write, or AES256 for S3's own keys", func(j *job.Job) *string { return &j.KMSKey })
	toggle("overwrite", "replace another run's output", func(j *job.Job) *bool { return &j.Overwrite })
	text("publish", "write a new prefix below DEST, and point the Glue table `DB.TABLE` at it", func(j *job.Job) *string { return &j.Publish })
	add("keep", "write a new prefix below DEST, and keep the last `N` (default with --publish: 3)", func(j *job.Job, text string) (err error) {
		if j.Keep, err = strconv.Atoi(text); err != nil || j.Keep < 1 {
			return fmt.Errorf("--keep %q is not a number from 1 up", text)
		}
		return nil
	})
	set.StringVar(&f.file, "job", "", "read the job from a JSON `FILE`; flags and arguments override it")
	return f
}

// These flags have no effect on a command that only counts. The first ask for an output, and the others only configure one.
var (
	outputRequestFlags = []string{"removed", "overwrite", "publish", "keep"}
	outputSettingFlags = []string{"allow-placeholders", "max-shrink", "file-size", "compression"}
)

// checkOutputFlags rejects the flags that a check cannot honour, and names those that it ignores.
func checkOutputFlags(set *pflag.FlagSet) error {
	for _, name := range outputRequestFlags {
		if set.Changed(name) {
			return fmt.Errorf("--%s applies to an output, and a check writes none: omit it, or use run", name)
		}
	}
	for _, name := range outputSettingFlags {
		if set.Changed(name) {
			fmt.Fprintf(os.Stderr, "lakededup: --%s has no effect, since a check writes no output\n", name)
		}
	}
	return nil
}

func named(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %w", flag, err)
	}
	return nil
}

func readJobFile[T any](file string, j *T) error {
	if file == "" {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if *j, err = job.Decode[T](data); err != nil {
		return fmt.Errorf("job %s: %w", file, err)
	}
	return nil
}

// apply puts the flags and arguments in a job. writes says that the command takes a destination.
func (f *jobFlags) apply(j *job.Job, args []string, writes bool) error {
	for _, change := range f.changes {
		if err := change(j); err != nil {
			return err
		}
	}
	places := []*string{&j.Source, &j.Destination}
	if !writes {
		places = places[:1]
		j.OnlyCount()
	}
	if len(args) > len(places) {
		return fmt.Errorf("%d paths are too many: if the shell expanded a glob, quote it, as in 'data/*.parquet'; between columns, put commas", len(args))
	}
	for i, arg := range args {
		*places[i] = arg
	}
	return nil
}

func (f *jobFlags) job(args []string, writes bool) (j job.Job, err error) {
	if err = readJobFile(f.file, &j); err == nil {
		err = f.apply(&j, args, writes)
	}
	if err != nil {
		return j, err
	}
	if err := j.Validate(); err != nil || !writes {
		return j, err
	}
	if j.Destination == "" {
		return j, errors.New("no destination given")
	}
	if info, err := os.Stat(j.Destination); err == nil && !info.IsDir() && !store.IsS3(j.Destination) {
		return j, fmt.Errorf("destination %s is a file, not a folder: if the shell expanded a glob for the source, quote it", j.Destination)
	}
	return j, nil
}

// sizeFlag adapts a size to pflag.
type sizeFlag struct{ *job.Size }

var _ pflag.Value = sizeFlag{}

func (sizeFlag) Type() string   { return "size" }
func (sizeFlag) String() string { return "" }
