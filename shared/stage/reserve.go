package stage

import (
	"context"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// Reserve plans the outputs of a run whose source is yet to be written into its work store, so that they can
// be claimed first. It writes nothing. Begin and Adopt then stand for the rest of the Plan stage.
func Reserve(ctx context.Context, open store.Opener, request Request, resources *Resources) (*Env, error) {
	env, err := newPlan(ctx, open, &request, resources)
	if err == nil {
		_, err = placesOf(&request)
	}
	if err != nil {
		return nil, err
	}
	env.Plan.ID = hashOf(dest.IDLength, request.Token)
	return env, env.placeOutputs(ctx, open, false)
}

// The id of a run without a file listing is random, except for its start:
//
//	source version (versionDigits) | job hash (up to sourceDigits) | random
const versionDigits = 6

// SetSourceVersion gives a reserved run its final id, before its outputs are claimed. Unlike a listing, version need not change whenever the source does.
func (e *Env) SetSourceVersion(ctx context.Context, version ...any) error {
	plan := e.Plan
	plan.HasApproximateSourceVersion = true
	plan.ID = hashOf(versionDigits, version...) + plan.JobHash[versionDigits:sourceDigits] + plan.ID[sourceDigits:]
	plan.Outputs, e.Outputs = nil, nil
	return e.placeOutputs(ctx, e.publisher.Open, false)
}

// isSourceUnchanged reports whether the run with previousID read the same source, given that its output has more rows.
func (p *Plan) isSourceUnchanged(previousID string) bool {
	isSameStart := previousID[:sourceDigits] == p.ID[:sourceDigits]
	if p.HasApproximateSourceVersion { // the same job can give fewer rows only from a changed source
		return previousID[:versionDigits] == p.ID[:versionDigits] && !isSameStart
	}
	return isSameStart
}

// Codec returns the codec that the job names.
func (p *Plan) Codec() format.CompressionCodec { return codecs[p.Job.Compression] }

// CheckSchema refuses a job that could not run on a table with this schema.
func (p *Plan) CheckSchema(schema *parquet.Schema) error {
	files := []key.File{{URL: p.Job.Source, Schema: schema, HasRows: true}}
	_, err := key.Resolve(&p.Job, key.Table{Files: files})
	if err == nil && p.Job.Publish != "" {
		_, err = catalog.Derive(files)
	}
	return err
}

// Begin saves a reserved plan, so that LoadEnv can join it.
func (e *Env) Begin(ctx context.Context, work store.Store) error {
	e.Work, e.Source, e.Plan.SourceRoot = work, table.NewReader(work, e.Resources.footers), work.URL("")
	return Save(ctx, work, planKey, e.Plan)
}

// Adopt makes some files at the top of the work store the source of a reserved plan.
func (e *Env) Adopt(ctx context.Context, files []store.Object, sourceRules key.SourceRules) error {
	d, plan, id := &Draft{Env: e}, e.Plan, e.Plan.ID
	plan.Rows, plan.Bytes, plan.Ranges = 0, 0, nil // an earlier attempt may have saved them
	if err := d.survey(ctx, &snapshot{files: files}, sourceRules); err != nil {
		return err
	}
	plan.ID = id
	if d.cutTasks(); plan.KeepsAll() { // as if one Partition task had found no duplicates
		plan.Ranges, plan.DedupTasks = []int64{0, plan.Rows}, 0
		if err := Save(ctx, e.Work, partitionResultKey(0), &partitionResult{Offsets: []int64{0, frameHeader}}); err != nil {
			return err
		}
	}
	_, err := d.Save(ctx, e.Work)
	return err
}

// KeepsAll reports whether the job has no key, so that it goes from Adopt straight to Layout.
func (p *Plan) KeepsAll() bool { return len(p.Job.Key) == 0 && !p.Job.Distinct }
