package stage

import (
	"context"

	"github.com/lakededup/lakededup/shared/catalog"
)

// Publish follows Commit: it points the job's table at the output, removes old runs, and returns the report.
func Publish(ctx context.Context, env *Env) (*Report, error) {
	report, err := Committed(ctx, env)
	if err != nil {
		return nil, err
	}
	if report.Table = env.Plan.Job.Publish; report.Table != "" {
		definition, err := Load[catalog.Definition](ctx, env.Work, definitionKey)
		if err == nil {
			err = env.publisher.Publish(ctx, report.Location, definition)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, output := range env.Plan.Outputs {
		fileCount, err := env.publisher.Retain(ctx, output.Location, output.Removed)
		if err != nil {
			return nil, err
		}
		report.FilesRemoved += fileCount
	}
	return report, nil
}
