// Package job defines what the user asked for. Flags and JSON both end up in Job, and Validate judges both.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lakededup/lakededup/shared/store"
)

// Job says which table to deduplicate, by which rules, and where the result goes.
type Job struct {
	Source      string           `json:"source,omitempty"`
	Destination string           `json:"destination,omitempty"`
	Key         []string         `json:"key,omitempty"`
	Distinct    bool             `json:"distinct,omitempty"`
	Order       []Order          `json:"order,omitempty"`
	NullKeys    NullKeys         `json:"nullKeys,omitempty"`
	DeleteWhen  DeleteConditions `json:"deleteWhen,omitempty"`
	Base        Globs            `json:"base,omitempty"`
	Exclude     Globs            `json:"exclude,omitempty"`
	MaxRemoved  *Percent         `json:"maxRemoved,omitempty"`
	// MaxShrink bounds how many fewer rows the output may have than the one it replaces, if the source has changed. Nil is DefaultMaxShrink.
	MaxShrink *Percent `json:"maxShrink,omitempty"`
	// AllowPlaceholders lets a job with deletes write Debezium's placeholder for an unchanged value.
	AllowPlaceholders bool   `json:"allowPlaceholders,omitempty"`
	Removed           string `json:"removed,omitempty"`
	FileSize          Size   `json:"fileSize,omitempty"`
	Compression       string `json:"compression,omitempty"`
	KMSKey            string `json:"kmsKey,omitempty"`
	Overwrite         bool   `json:"overwrite,omitempty"`
	Publish           string `json:"publish,omitempty"`
	// Keep, if set, gives each run a prefix of its own below Destination, and says how many stay.
	Keep int `json:"keep,omitempty"`
}

// Order names one column that decides which row wins. Exactly one field is set.
type Order struct {
	Latest   string `json:"latest,omitempty"`
	Earliest string `json:"earliest,omitempty"`
}

// Column returns the column's name.
func (o Order) Column() string { return o.Latest + o.Earliest }

// NullKeys says what becomes of rows whose whole key is null.
type NullKeys string

// The choices for NullKeys.
const (
	KeepNullKeys     NullKeys = "keep"
	CollapseNullKeys NullKeys = "collapse"
	FailNullKeys     NullKeys = "fail"
)

// The values that the fields with a fixed set of choices may take.
var (
	NullKeyChoices     = []string{string(KeepNullKeys), string(CollapseNullKeys), string(FailNullKeys)}
	CompressionChoices = []string{"none", "snappy", "gzip", "zstd", "lz4"}
)

// Bounds of FileSize.
const (
	DefaultFileSize Size = 256 << 20
	minFileSize     Size = 1 << 10
	maxFileSize     Size = 16 << 30
)

// DefaultKeep is the Keep of a job that is published or scheduled.
const DefaultKeep = 3

// DefaultMaxShrink applies to a job without MaxShrink.
const DefaultMaxShrink Percent = 20

// Validate fills in the defaults, and refuses a job that makes no sense whatever the table holds.
func (j *Job) Validate() error {
	j.NullKeys = cmp.Or(j.NullKeys, j.getDefaultNullKeys())
	switch {
	case j.Source == "":
		return errors.New("no source given")
	case j.Distinct && len(j.Key) > 0:
		return errors.New("give --key or --distinct, not both")
	case !j.Distinct && len(j.Key) == 0:
		return errors.New("say what identifies a row: --key COLUMNS, or --distinct for the whole row")
	case slices.Contains(j.Key, ""):
		return errors.New("--key has an empty column name")
	case !slices.Contains(NullKeyChoices, string(j.NullKeys)):
		return notOneOf("--null-keys", string(j.NullKeys), NullKeyChoices)
	case j.Distinct && j.NullKeys != CollapseNullKeys:
		return fmt.Errorf("--distinct implies --null-keys collapse, not %s", j.NullKeys)
	case slices.ContainsFunc(j.DeleteWhen, func(condition DeleteCondition) bool { return condition.Column == "" }):
		return errors.New("--delete-when needs a column, as in Op=D or deleted_at")
	}
	for _, order := range j.Order {
		if (order.Latest == "") == (order.Earliest == "") {
			return errors.New("each order needs one column, as either latest or earliest")
		}
	}
	for _, glob := range slices.Concat(j.Base, j.Exclude) {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	if err := CheckSource(j.Source); err != nil {
		return err
	}
	return j.ValidateOutput()
}

func (j *Job) getDefaultNullKeys() NullKeys {
	switch {
	case j.Distinct:
		return CollapseNullKeys
	case len(j.DeleteWhen) > 0: // in a change log, a row without a key is a truncate event or a tombstone
		return FailNullKeys
	}
	return KeepNullKeys
}

// CheckSource refuses what is neither a location nor a Glue table.
func CheckSource(source string) error {
	if !IsTable(source) {
		return store.CheckLocation(source)
	}
	_, err := ParseTable(source)
	return err
}

// ValidateOutput is the part of Validate that concerns only what is written.
func (j *Job) ValidateOutput() error {
	if j.FileSize == 0 {
		j.FileSize = DefaultFileSize
	}
	if j.Publish != "" && j.Keep == 0 {
		j.Keep = DefaultKeep
	}
	switch j.Compression = strings.ToLower(j.Compression); {
	case j.Compression != "" && !slices.Contains(CompressionChoices, j.Compression):
		return notOneOf("--compression", j.Compression, CompressionChoices)
	case j.FileSize < minFileSize || j.FileSize > maxFileSize:
		return fmt.Errorf("--file-size %s is not between %s and %s", j.FileSize, minFileSize, maxFileSize)
	case j.Keep < 0:
		return errors.New("--keep must be at least 1")
	}
	for _, location := range []string{j.Destination, j.Removed} {
		if IsTable(location) {
			return fmt.Errorf("%s is a table: write to an s3:// prefix, and name the table with --publish", location)
		} else if err := store.CheckLocation(location); err != nil {
			return err
		}
	}
	if j.Publish == "" {
		return nil
	}
	published, err := ParseTable(j.Publish)
	switch source, _ := ParseTable(j.Source); {
	case err != nil:
		return fmt.Errorf("--publish %w", err)
	case j.Destination != "" && !store.IsS3(j.Destination):
		return errors.New("--publish needs an s3:// destination")
	case IsTable(j.Source) && source == published:
		return errors.New("--publish must name a table other than the source: to point the source at a result, use promote")
	}
	return nil
}

// OnlyCount takes away what the job would write.
func (j *Job) OnlyCount() { j.Destination, j.Removed, j.Publish, j.Keep = "", "", "", 0 }

func notOneOf(flag, value string, choices []string) error {
	return fmt.Errorf("%s %q is not one of %s", flag, value, strings.Join(choices, ", "))
}

// Shape returns the job without the fields that leave the output's files as they are.
func (j Job) Shape() Job {
	j.OnlyCount()
	j.Source, j.Exclude, j.MaxRemoved, j.MaxShrink, j.Overwrite = "", nil, nil, nil, false
	return j
}

// GetRules returns the job with only the fields that decide which rows survive.
func (j Job) GetRules() Job {
	return Job{Key: j.Key, Distinct: j.Distinct, Order: j.Order, NullKeys: j.NullKeys, DeleteWhen: j.DeleteWhen, Base: j.Base}
}
