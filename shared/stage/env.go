// Package stage holds the steps of a run. They shuffle keys, never rows:
//
//	Plan -> Partition* -> Shuffle -> Dedup* -> Layout -> Compact* -> Commit -> Publish
//
// A starred stage is many tasks, each a function of an Env and a task number. Tasks share nothing
// but the work store, may run twice, and each step fails unless every result of the last is there.
package stage

import (
	"context"
	"fmt"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/publish"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// Env is what one process brings to the tasks of one plan.
type Env struct {
	Plan      *Plan
	Source    *table.Reader
	Work      store.Store
	Resources *Resources
	// Outputs are the plan's destinations, in the same order.
	Outputs []*dest.Destination
	// Advance, if set, is told of rows as the current stage gets through them.
	Advance func(rows int64)

	publisher publish.Publisher
	unitCache unitCache
	// publishedLocation is where the job's table pointed when the plan was made, or "".
	publishedLocation string
}

func newEnv(plan *Plan, open store.Opener, glue *catalog.Catalog, resources *Resources) *Env {
	return &Env{Plan: plan, Resources: resources, publisher: publish.Publisher{Open: open, Catalog: glue, Job: &plan.Job, JobHash: plan.JobHash, Started: plan.Started}}
}

// LoadEnv joins the plan that was saved in a work store.
func LoadEnv(ctx context.Context, opener func(kmsKey string) store.Opener, glue *catalog.Catalog, work store.Store, resources *Resources) (*Env, error) {
	plan, err := Load[Plan](ctx, work, planKey)
	if err != nil {
		return nil, err
	}
	if plan.Format != formatVersion {
		return nil, fmt.Errorf("the plan in %s has format %d, and this version of lakededup needs %d: start the job again", work.URL(""), plan.Format, formatVersion)
	}
	open := opener(plan.Job.KMSKey)
	source, err := open(ctx, plan.SourceRoot)
	if err != nil {
		return nil, err
	}
	env := newEnv(plan, open, glue, resources)
	env.Source, env.Work = table.NewReader(source, resources.footers), work
	return env, env.openOutputs(ctx, open)
}

func (e *Env) openOutputs(ctx context.Context, open store.Opener) error {
	for _, output := range e.Plan.Outputs {
		s, err := open(ctx, output.Location)
		if err != nil {
			return err
		}
		store.SetUmask(s, e.Plan.Umask)
		e.Outputs = append(e.Outputs, &dest.Destination{Store: s, ID: output.ID, Token: e.Plan.Token, Overwrite: e.Plan.Job.Overwrite})
	}
	return nil
}

// Advanced tells Advance, if it is set, of some progress.
func (e *Env) Advanced(rows int64) {
	if e.Advance != nil {
		e.Advance(rows)
	}
}
