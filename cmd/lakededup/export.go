package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/search"
)

func newExport() *cobra.Command {
	command := &cobra.Command{
		Use:   "export INDEX_URL DEST",
		Short: "Write a snapshot of Elasticsearch or OpenSearch indexes as Parquet",
		Long: `Write one snapshot of an index, an alias or a pattern to DEST, with a schema made from the
mappings and the documents. What fits no column is kept as JSON in the column _extra.

Credentials come from ` + search.UsernameVariable + ` and ` + search.PasswordVariable + `,
or ` + search.APIKeyVariable + `, or from --secret or --sigv4.`,
		Example: `  lakededup export https://localhost:9200/orders out

  # Yesterday's errors, as an Athena table
  lakededup export 'https://host/logs-*' s3://lake/errors --publish logs.errors --max-shrink 100% --sigv4 \
    --query '{"range": {"@timestamp": {"gte": "now-1d/d", "lt": "now/d"}}}'

  # Rolled-over indexes that hold some ids twice
  lakededup export 'https://host/orders-*' out --key _id --latest updated_at`,
	}
	var j export.Job
	var access search.Access
	var caFile string
	set := command.Flags()
	selection := addSelectionFlags(command)
	set.StringVar(&access.Secret, "secret", "", "read the credentials from the secret `ID` in Secrets Manager")
	set.BoolVar(&access.SigV4, "sigv4", false, "sign requests with your AWS credentials, for Amazon OpenSearch Service")
	set.StringVar(&caFile, "ca-cert", "", "trust the authorities in the PEM `FILE` instead of the system's")
	set.BoolVar(&access.AllowHTTP, "allow-http", false, "send the credentials unencrypted to an http:// URL that is not loopback")
	local := newLocalCommand(command, true, func(ctx context.Context, _ job.Job, c *localCommand) error {
		target, _ := search.ParseTarget(j.Source)
		client, err := search.Connect(ctx, target, access, awsconfig.Lazy())
		if err != nil {
			return err
		}
		defer client.Close()
		report, err := runner.Export(ctx, j, client, c.options)
		if err != nil {
			return err
		}
		return c.out.printExport(report)
	})
	selection.join(local.flags)
	local.ballast = 0 // its heap is large
	local.parse = func(args []string) (_ job.Job, err error) {
		if j, err = selection.job(args); err == nil && set.Changed("ca-cert") {
			access.CACert, err = os.ReadFile(caFile)
		}
		return j.Job, err
	}
	return command
}

// selectionFlags turns a command line into an export's job.
type selectionFlags struct {
	command *cobra.Command
	common  *jobFlags
	given   export.Selection
	query   string
}

func addSelectionFlags(command *cobra.Command) *selectionFlags {
	f, set := &selectionFlags{command: command}, command.Flags()
	set.StringVar(&f.query, "query", "", "export only what matches a `QUERY`, in JSON or as @FILE")
	set.StringSliceVar(&f.given.Fields, "fields", nil, "export only these `FIELDS`, such as id,user.*")
	set.IntVar(&f.given.Slices, "slices", export.DefaultSlices, "have up to `N` searches under way at once")
	set.IntVar(&f.given.Rate, "rate", 0, "read at most `N` documents a second")
	set.BoolVar(&f.given.SkipClosed, "skip-closed", false, "leave closed indexes out, instead of failing")
	return f
}

// join takes over the flags of run, less those that are about a source's files.
func (f *selectionFlags) join(common *jobFlags) {
	f.common = common
	set := f.command.Flags()
	for _, name := range []string{"distinct", "base", "exclude"} {
		set.Lookup(name).Hidden = true
	}
	set.Lookup("key").Usage = "keep one row for each value of `COLUMNS`, such as _id"
	set.Lookup("compression").Usage = "`CODEC` of the output: none, snappy, gzip, zstd (default) or lz4"
}

func (f *selectionFlags) job(args []string) (j export.Job, err error) {
	if err = readJobFile(f.common.file, &j); err == nil {
		err = f.common.apply(&j.Job, args, true)
	}
	if err != nil {
		return j, err
	}
	set := f.command.Flags()
	if file, isFile := strings.CutPrefix(f.query, "@"); isFile {
		if j.Query, err = os.ReadFile(file); err != nil {
			return j, fmt.Errorf("--query: %w", err)
		}
	} else if set.Changed("query") {
		j.Query = append([]byte{}, f.query...)
	}
	if set.Changed("fields") {
		j.Fields = job.SplitColumnList(strings.Join(f.given.Fields, ","))
	}
	if set.Changed("slices") {
		if j.Slices = f.given.Slices; j.Slices == 0 { // which Validate would take for the default
			return j, errors.New("--slices must be at least 1")
		}
	}
	if set.Changed("rate") {
		j.Rate = f.given.Rate
	}
	if set.Changed("skip-closed") {
		j.SkipClosed = f.given.SkipClosed
	}
	return j, j.Validate()
}

// shownExtras is how many fields of _extra the summary names. The JSON report has more.
const shownExtras = 10

func (o *output) printExport(report *export.Report) error {
	lines := countLines(&report.Report)
	if lines[0] = (line{"documents", report.RowsIn, ""}); report.Duplicates == 0 {
		lines = slices.Delete(lines, 1, 2)
	}
	names := slices.SortedFunc(maps.Keys(report.Extra), func(a, b string) int {
		return cmp.Or(cmp.Compare(report.Extra[b], report.Extra[a]), cmp.Compare(a, b))
	})
	for _, name := range names[:min(len(names), shownExtras)] {
		lines = append(lines, line{"in _extra", report.Extra[name], printable(name)})
	}
	note := ""
	if len(names) > shownExtras {
		note = fmt.Sprintf("_extra holds %s more, which --json names.\n", plural(len(names)-shownExtras, "field"))
	}
	if len(report.NotInSource) > 0 {
		note += fmt.Sprintf("Left out of _source, and so not exported: %s.\n", printable(strings.Join(report.NotInSource, ", ")))
	}
	if report.ClosedCount > 0 {
		note += fmt.Sprintf("Closed, and so not exported (%d): %s.\n", report.ClosedCount, printable(strings.Join(report.Closed, ", ")))
	}
	if report.Unreleased != "" {
		note += fmt.Sprintf("The snapshot is left to expire: %s.\n", printable(report.Unreleased))
	}
	return o.print(report, append(lines, rowsOut(&report.Report)), note+wrote(&report.Report))
}
