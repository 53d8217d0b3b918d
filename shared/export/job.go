// Package export holds the stages that turn search indexes into Parquet files in a work store,
// where the stages of a run take them over:
//
//	Open -> Slice* -> Settle -> Conform* -> Adopt -> (Partition* -> Shuffle -> Dedup*) -> Layout -> ...
//
// As in package stage, tasks share nothing but the work store, and any of them may run twice at once.
package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/search"
)

// Job is a job whose source is the URL of some indexes, and which needs no key.
type Job struct {
	job.Job
	Selection
}

// Selection says what to read, and how gently.
type Selection struct {
	Query  json.RawMessage `json:"query,omitempty"`
	Fields []string        `json:"fields,omitempty"`
	// Slices is how many searches run at once, and Rate the most documents a second, or 0.
	Slices int `json:"slices,omitempty"`
	Rate   int `json:"rate,omitempty"`
	// SkipClosed leaves closed indexes out, instead of failing.
	SkipClosed bool `json:"skipClosed,omitempty"`
}

// Bounds of Slices.
const (
	DefaultSlices = 4
	maxSlices     = 256
)

// Validate fills in the defaults, and refuses a job that makes no sense whatever the indexes hold.
func (j *Job) Validate() (err error) {
	if _, err := search.ParseTarget(j.Source); err != nil {
		return err
	}
	j.Slices, j.Compression = cmp.Or(j.Slices, DefaultSlices), cmp.Or(j.Compression, "zstd")
	switch hasKey := len(j.Key) > 0; {
	case j.Destination == "":
		return errors.New("no destination given")
	case j.Distinct || len(j.Base)+len(j.Exclude) > 0:
		return errors.New("--distinct, --base and --exclude do not apply to an export")
	case !hasKey && (len(j.Order) > 0 || j.DeleteWhen != nil || j.MaxRemoved != nil || j.Removed != "" || j.NullKeys != ""):
		return errors.New("--latest, --earliest, --null-keys, --delete-when, --max-removed and --removed need a --key, such as _id")
	case j.Slices < 1 || j.Slices > maxSlices:
		return fmt.Errorf("--slices %d is not between 1 and %d", j.Slices, maxSlices)
	case j.Rate < 0:
		return errors.New("--rate cannot be negative")
	case slices.Contains(j.Fields, ""):
		return errors.New("--fields has an empty name")
	case hasKey:
		source := j.Source
		j.Source = "index" // which is no location
		err, j.Source = j.Job.Validate(), source
	default:
		err = j.ValidateOutput()
	}
	if err == nil && j.Query != nil {
		j.Query, err = queryOf(j.Query)
	}
	return err
}

// queryOf takes a query by itself, or as the only member of a search's body.
func queryOf(text []byte) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &members)
	if inner, isBody := members["query"]; isBody && len(members) == 1 {
		return queryOf(inner)
	} else if err != nil || len(members) != 1 {
		return nil, errors.New(`--query must be one JSON query, such as {"term": {"status": "paid"}}, with no size or sort beside it`)
	}
	return json.Marshal(members)
}
