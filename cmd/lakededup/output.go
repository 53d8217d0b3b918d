package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/stage"
)

// output prints a command's report on stdout.
type output struct {
	json, silent bool
	progress     *progress
}

// line is a row of a summary.
type line struct {
	label  string
	number int64
	note   string
}

func (o *output) print(report any, lines []line, closing string) error {
	if o.progress != nil {
		o.progress.end(true)
	}
	if o.silent {
		return nil
	} else if o.json {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	}
	labels, numbers := 0, 0
	for _, l := range lines {
		labels, numbers = max(labels, len(l.label)), max(numbers, len(humanize.Comma(l.number)))
	}
	var text strings.Builder
	for _, l := range lines {
		row := fmt.Sprintf("%-*s  %*s  %s", labels, l.label, numbers, humanize.Comma(l.number), l.note)
		text.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	_, err := fmt.Println(text.String() + closing)
	return err
}

func countLines(report *stage.Report) []line {
	share := func(rows int64) string {
		if rows == 0 {
			return ""
		}
		return fmt.Sprintf("%.1f%%", 100*float64(rows)/float64(report.RowsIn))
	}
	lines := []line{
		{"rows in", report.RowsIn, filesAndBytes(report.FilesIn, report.BytesIn)},
		{"duplicates", report.Duplicates, share(report.Duplicates)},
	}
	if report.Deleted > 0 {
		lines = append(lines, line{"deleted", report.Deleted, share(report.Deleted)})
	} else if len(report.DeleteWhen) > 0 {
		lines = append(lines, line{"deleted", 0, printable("no key's winner has " + report.DeleteWhen.String())})
	}
	if report.NullKeys > 0 {
		lines = append(lines, line{"null keys", report.NullKeys, share(report.NullKeys)})
	}
	if report.FilesArchived > 0 {
		lines = append(lines, line{"archived files", int64(report.FilesArchived), "in Glacier, and skipped as Athena skips them"})
	}
	return lines
}

// describeSource returns a line for each part of the source or the job that had no effect.
func describeSource(report *stage.Report) string {
	var notes strings.Builder
	if report.FilesEmpty > 0 {
		fmt.Fprintf(&notes, "Skipped %s of 0 bytes.\n", plural(report.FilesEmpty, "file"))
	}
	for _, glob := range report.UnmatchedExcludes {
		fmt.Fprintf(&notes, "--exclude %s matches no file or directory of the source.\n", printable(glob))
	}
	for _, missing := range report.MissingOrderColumns {
		files := strings.Join(missing.Files, ", ")
		if missing.FileCount > len(missing.Files) {
			files += ", ..."
		}
		fmt.Fprintf(&notes, "The order column %s is missing from %s, whose rows count as null in it: %s\n", printable(missing.Column), plural(missing.FileCount, "file"), printable(files))
	}
	return notes.String()
}

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func filesAndBytes(files int, bytes int64) string {
	return plural(files, "file") + ", " + job.Size(bytes).String()
}

func seconds(s float64) string {
	return time.Duration(s * float64(time.Second)).Round(time.Millisecond).String()
}

// printable keeps names and values from breaking a line or commanding the terminal.
func printable(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
