package search

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// newScrollClient returns the reader's client with detachedIndexes added to its target. A list of all the
// snapshot's indexes could exceed the cluster's 4 KB for a URL, and a user may have permissions only on an alias.
func (r *Reader) newScrollClient() *Client {
	client := *r.client
	client.Indexes = strings.Join(append([]string{client.Indexes}, r.detachedIndexes...), ",")
	return &client
}

// checkScrollIndexes follows a scroll's first page. If an index of the snapshot may be missing from the scroll,
// as after a rollover that moves an alias, it returns ErrSpoilt, and the next scroll names that index.
func (r *Reader) checkScrollIndexes(ctx context.Context) error {
	indexes, err := r.newScrollClient().resolveIndexes(ctx, r.snapshot.SkipClosed)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(r.snapshot.Indexes), func(name string) bool { return indexes.Mappings[name] != nil })
	if len(missing) == 0 {
		return nil
	}
	for _, name := range missing {
		if slices.Contains(r.detachedIndexes, name) {
			return r.client.fail("read", fmt.Errorf("index %s was closed or replaced after the export started: start the export again", name))
		}
	}
	r.detachedIndexes = append(r.detachedIndexes, missing...)
	return r.client.fail("read", fmt.Errorf("%w: the target no longer includes %s", ErrSpoilt, formatIndexNames(missing)))
}
