package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Promote points a table at the output that was made from its files, if they are still the same. It lists them again
// after the switch. If they have changed, or cannot be listed, it returns both the promotion and an error.
func Promote(ctx context.Context, open store.Opener, glue *catalog.Catalog, output, table string) (*catalog.Promotion, error) {
	s, err := open(ctx, output)
	if err != nil {
		return nil, err
	}
	id, _, err := dest.Finished(ctx, s)
	if err != nil {
		return nil, err
	}
	var before *snapshot
	promotion, err := glue.Promote(ctx, table, output, func(source *catalog.Source) (err error) {
		if before, err = listPromotedSource(ctx, open, source, output); err != nil {
			return err
		}
		if !strings.HasPrefix(before.hash(), id[:sourceDigits]) {
			return fmt.Errorf("the source %s has changed since %s was written, or that run did not read exactly its files: stop its writers, and run again", source.Location, output)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if before == nil { // the table pointed at output already
		return promotion, nil
	}
	after, err := listPromotedSource(ctx, open, before.table, output)
	if err != nil {
		return promotion, fmt.Errorf("table %s was switched, but %s could not be checked for files that were added meanwhile: %w", promotion.Table, promotion.From, err)
	}
	promotion.ChangedFiles = listChangedFiles(before, after)
	if len(promotion.ChangedFiles) > 0 {
		return promotion, fmt.Errorf("table %s was switched, but it lacks the changes that were made meanwhile to %s (changed files: %d): undo the switch, stop the table's writers, and run again",
			promotion.Table, promotion.ChangedFiles[0], len(promotion.ChangedFiles))
	}
	return promotion, nil
}

// listPromotedSource lists an unpartitioned table's files by its location, which the catalog no longer has after the switch.
func listPromotedSource(ctx context.Context, open store.Opener, source *catalog.Source, output string) (*snapshot, error) {
	request := &Request{Job: job.Job{Source: source.Location + "/", Destination: output}}
	listed, err := takeSnapshot(ctx, open, request, func(store.Object) error { return nil })
	if err != nil {
		return nil, err
	}
	listed.table = source
	listed.files, _, err = source.RemoveArchived(listed.files)
	return listed, err
}

// listChangedFiles returns the sorted URLs of the files that are in only one snapshot, or have two versions.
func listChangedFiles(before, after *snapshot) []string {
	versions := map[string]string{}
	for _, file := range before.files {
		versions[file.Key] = file.Version
	}
	var changed []string
	for _, file := range after.files {
		if version, existed := versions[file.Key]; !existed || version != file.Version {
			changed = append(changed, after.store.URL(file.Key))
		}
		delete(versions, file.Key)
	}
	for removed := range versions {
		changed = append(changed, before.store.URL(removed))
	}
	slices.Sort(changed)
	return changed
}
