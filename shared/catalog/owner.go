package catalog

import (
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// startedParameter marks a table as lakededup's, and says when the run that it shows began. jobParameter is that run's job hash.
// tableParameter names the table, so that a user's copy of the definition is not mistaken for it.
const startedParameter, jobParameter, tableParameter = "lakededup.started", "lakededup.job", "lakededup.table"

// Owner is the run that is to publish a table.
type Owner struct {
	Started time.Time
	// JobHash identifies its canonical source and its rules.
	JobHash string
	// Version1Line identifies the job in the location of a table that has no jobParameter.
	Version1Line string
	// Overwrite lets it take over the table of another job.
	Overwrite bool
}

// IsInFuture reports whether a start time is later than clocks ordinarily differ by.
func IsInFuture(started time.Time) bool { return time.Until(started) > 5*time.Minute }

// checkReplaceable rejects a table that is a user's, another job's, or a later run's.
func (o Owner) checkReplaceable(name string, current *types.Table) error {
	location := locationOf(current.StorageDescriptor)
	shown, err := time.Parse(time.RFC3339Nano, current.Parameters[startedParameter])
	if err != nil || current.Parameters[tableParameter] != name {
		return fmt.Errorf("table %s exists, and lakededup did not create it: publish under another name", name)
	}
	if shown.After(o.Started) && IsInFuture(shown) {
		return fmt.Errorf("table %s shows a run that is dated %s, which is in the future: correct this machine's clock or, if that run's clock was wrong, drop the table",
			name, shown.Format(time.RFC3339))
	}
	if shown.After(o.Started) {
		return fmt.Errorf("table %s %w, at %s", name, ErrNewer, location)
	}
	jobHash, hasJobHash := current.Parameters[jobParameter]
	isSameJob := jobHash == o.JobHash || !hasJobHash && strings.Contains(location, "Z-"+o.Version1Line+"-")
	if !isSameJob && !o.Overwrite {
		return fmt.Errorf("table %s shows the output of a job with another source or other rules, at %s: publish under another name, or use --overwrite to take it over", name, location)
	}
	return nil
}

func (o Owner) setParameters(name string, parameters map[string]string) {
	parameters[startedParameter] = o.Started.UTC().Format(time.RFC3339Nano)
	parameters[jobParameter] = o.JobHash
	parameters[tableParameter] = name
}
