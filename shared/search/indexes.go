package search

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Indexes is what a target's names, aliases and patterns resolve to.
type Indexes struct {
	// Mappings holds each open index's entry in a reply to _mapping.
	Mappings map[string]json.RawMessage
	// Closed holds the names of the skipped indexes, sorted.
	Closed []string
}

func (i *Indexes) listOpenNames() []string { return slices.Sorted(maps.Keys(i.Mappings)) }

// hasSemanticFields searches the JSON text, to include multi-fields. A false positive only adds a _source filter.
func (i *Indexes) hasSemanticFields() bool {
	for _, mapping := range i.Mappings {
		if bytes.Contains(mapping, []byte(`"semantic`)) {
			return true
		}
	}
	return false
}

// resolveIndexes returns the target's indexes. A closed one is an error unless skipClosed is set.
// It only requests mappings, so it needs no further permission.
func (c *Client) resolveIndexes(ctx context.Context, skipClosed bool) (*Indexes, error) {
	open, err := c.getMappings(ctx, c.Target, "open")
	if err != nil {
		return nil, err
	}
	closed, err := c.getMappings(ctx, c.Target, "closed")
	if err != nil {
		return nil, err
	}
	// An index that is named in full, or by its alias or data stream, is in both replies whatever its state.
	// So one that a rollover has just added to an alias must not be taken for closed.
	closedNames := slices.Sorted(maps.Keys(closed))
	if slices.ContainsFunc(closedNames, func(name string) bool { return open[name] == nil }) {
		if open, err = c.getMappings(ctx, c.Target, "open"); err != nil {
			return nil, err
		}
	}
	indexes := &Indexes{Mappings: open}
	var named []string
	for _, name := range closedNames {
		if open[name] == nil {
			indexes.Closed = append(indexes.Closed, name)
		} else {
			named = append(named, name)
		}
	}
	if !skipClosed && len(indexes.Closed) > 0 {
		return nil, c.fail("resolve", errors.New(describeClosedIndexes(indexes.Closed)))
	}
	// Without skipClosed, the cluster itself rejects a search of a named index that is closed.
	if skipClosed && len(named) > 0 {
		if err := c.removeClosedIndexes(ctx, indexes, named); err != nil {
			return nil, err
		}
	}
	if len(indexes.Mappings) == 0 {
		return nil, c.fail("resolve", errors.New("no index matches, or only closed ones"))
	}
	return indexes, nil
}

// removeClosedIndexes moves the closed ones among sortedNames from indexes.Mappings to indexes.Closed.
// Only a pattern is filtered by state, and the narrowest is the most likely to be within the user's permissions.
func (c *Client) removeClosedIndexes(ctx context.Context, indexes *Indexes, sortedNames []string) error {
	prefix := []rune(sortedNames[0])
	for !strings.HasPrefix(sortedNames[len(sortedNames)-1], string(prefix)) {
		prefix = prefix[:len(prefix)-1]
	}
	closed, err := c.getMappings(ctx, Target{c.Cluster, string(prefix) + "*"}, "closed,hidden")
	if err != nil {
		return err
	}
	for _, name := range sortedNames {
		if closed[name] != nil {
			delete(indexes.Mappings, name)
			indexes.Closed = append(indexes.Closed, name)
		}
	}
	slices.Sort(indexes.Closed)
	return nil
}

func (c *Client) getMappings(ctx context.Context, target Target, expandWildcards string) (map[string]json.RawMessage, error) {
	var mappings map[string]json.RawMessage
	err := c.call(ctx, request{http.MethodGet, target.path("/_mapping?expand_wildcards=" + expandWildcards), nil}, &mappings)
	return mappings, c.fail("read the mappings of", err)
}

func describeClosedIndexes(names []string) string {
	if len(names) == 1 {
		return fmt.Sprintf("index %s is closed, so its documents would be missing: open it, or give --skip-closed", names[0])
	}
	return fmt.Sprintf("%d indexes are closed (%s), so their documents would be missing: open them, or give --skip-closed", len(names), formatIndexNames(names))
}

// formatIndexNames lists the first few names for an error message.
func formatIndexNames(names []string) string {
	const maxListed = 5
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
