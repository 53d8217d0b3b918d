package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// keepAlive is how long a snapshot outlasts its last request. It covers a function that hangs until its timeout.
const keepAlive = "30m"

// Snapshot is the documents to read, and how.
type Snapshot struct {
	Method Method
	// HidesVectors says that the cluster leaves vectors out of _source unless it is asked for them.
	HidesVectors bool
	// HasSemanticFields means that a request for vectors also returns the embeddings in _inference_fields.
	HasSemanticFields bool
	// SortsByDocFirst means that the sort is [_doc, _shard_doc] instead of [_shard_doc].
	SortsByDocFirst bool
	// IndexOptions holds URL parameters, each after an &, for the requests that resolve the target.
	IndexOptions string
	// Indexes holds the names of the snapshot's indexes, sorted bytewise.
	Indexes []string
	// AliasExclusions holds a query for each filtered alias's index, which matches the documents outside the filter.
	AliasExclusions []json.RawMessage
	// ID is of the point in time.
	ID     string
	Query  json.RawMessage
	Fields []string
	Slices []Slice
	// SkipClosed leaves closed indexes out, instead of failing.
	SkipClosed bool
	// Documents is the count. A scroll's is from before it started, and only an estimate.
	Documents int64
	// DocumentBytes is a first guess at a document's size.
	DocumentBytes int
	// shards has a slice for each shard. Open passes it to Divide.
	shards []Slice
}

// Slice is a part of a snapshot that can be read by itself.
type Slice struct {
	// ID and Max are for the cluster's slice parameter.
	ID, Max int
	// With an Index, the slice is a shard's documents numbered above After and up to Last, of
	// which about the share Density are wanted.
	Index       string
	After, Last int64
	Density     float64
}

// IsPointInTime reports whether a page of the snapshot can be read again.
func (s *Snapshot) IsPointInTime() bool { return s.Method != scroll }

// maxOpenAttempts bounds how often Open starts again because the target's indexes have changed.
const maxOpenAttempts = 4

// Open resolves the target's indexes and takes a snapshot of exactly those. It must be released, also if Open fails.
func (c *Client) Open(ctx context.Context, s *Snapshot) (*Indexes, error) {
	before, err := c.resolveIndexes(ctx, s.SkipClosed)
	if err != nil {
		return nil, err
	}
	versionOptions := s.IndexOptions
	for range maxOpenAttempts {
		s.Indexes, s.IndexOptions = before.listOpenNames(), versionOptions
		if len(before.Closed) > 0 {
			s.IndexOptions += "&ignore_unavailable=true"
		}
		if err := c.openPointInTime(ctx, s); err != nil {
			return nil, err
		}
		if err := c.listShards(ctx, s); err != nil {
			return nil, c.fail("list the shards of", err)
		}
		// Only mappings that are read after the snapshot is taken are sure to have all of its fields.
		after, err := c.resolveIndexes(ctx, s.SkipClosed)
		if err != nil {
			return nil, err
		}
		if slices.Equal(s.Indexes, after.listOpenNames()) {
			s.HasSemanticFields = after.hasSemanticFields()
			return after, nil
		}
		if err := c.Release(ctx, s.Method, s.ID); err != nil {
			return nil, err
		}
		s.ID, before = "", after
	}
	return nil, c.fail("take a snapshot of", fmt.Errorf("its set of indexes changed during each of %d attempts: start the export again", maxOpenAttempts))
}

func (c *Client) openPointInTime(ctx context.Context, s *Snapshot) error {
	if s.Method == scroll {
		return nil
	}
	path := "/_pit?keep_alive=" + keepAlive
	if s.Method == openPoint {
		path = "/_search/point_in_time?allow_partial_pit_creation=false&keep_alive=" + keepAlive
	}
	return c.fail("take a snapshot of", c.retry(ctx, func() error {
		var reply struct {
			ID      string
			PointID string `json:"pit_id"`
			Shards  shards `json:"_shards"`
		}
		// Ctrl-C must wait for the id, or nothing could release the snapshot.
		if err := c.once(context.WithoutCancel(ctx), request{http.MethodPost, c.path(path + s.IndexOptions), nil}, &reply); err != nil {
			return err
		}
		s.ID = cmp.Or(reply.ID, reply.PointID)
		if err := reply.Shards.check(false); err != nil {
			return errors.Join(err, c.Release(ctx, s.Method, s.ID))
		}
		return nil
	}))
}

// Release ends a point in time or a scroll, if there is one, even when ctx has ended.
func (c *Client) Release(ctx context.Context, method Method, id string) error {
	if id == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(c.Patience, 20*time.Second))
	defer cancel()
	err := c.call(ctx, map[Method]request{
		scroll:       {http.MethodDelete, "/_search/scroll", object{"scroll_id": []string{id}}},
		elasticPoint: {http.MethodDelete, "/_pit", object{"id": id}},
		openPoint:    {http.MethodDelete, "/_search/point_in_time", object{"pit_id": []string{id}}},
	}[method], new(struct{}))
	if refused := new(refusal); errors.As(err, &refused) && refused.status == http.StatusNotFound {
		return nil
	}
	return c.fail("release the snapshot of", err)
}

// search is the request for a slice's documents. extra is added to its body.
func (c *Client) search(s *Snapshot, id string, slice *Slice, parameters string, extra object) request {
	filters := []any{}
	if s.Query != nil {
		filters = append(filters, s.Query)
	}
	if slice.Index != "" {
		filters = append(filters, isIndex(slice.Index))
	}
	if s.Method == scroll { // which resolves the target again when it starts
		filters = append(filters, object{"terms": object{"_index": s.Indexes}})
	}
	if len(s.AliasExclusions) > 0 {
		filters = append(filters, object{"bool": object{"must_not": s.AliasExclusions}})
	}
	if len(filters) > 0 {
		extra["query"] = object{"bool": object{"filter": filters}}
	}
	source := object{}
	if len(s.Fields) > 0 {
		source["includes"] = s.Fields
	}
	if s.HidesVectors {
		source["exclude_vectors"] = false
	}
	if s.HidesVectors && s.HasSemanticFields { // not always, since a filter makes the cluster parse each document
		source["excludes"] = []string{"_inference_fields"}
	}
	if len(source) > 0 && extra["stored_fields"] == nil {
		extra["_source"] = source
	}
	if slice.Max > 1 {
		extra["slice"] = object{"id": slice.ID, "max": slice.Max}
	}
	path := "/_search?allow_partial_search_results=false" + parameters
	if s.Method == scroll {
		return request{http.MethodPost, c.path(path + s.IndexOptions), extra}
	}
	extra["pit"] = object{"id": id, "keep_alive": keepAlive}
	return request{http.MethodPost, path, extra}
}

func isIndex(name string) object { return object{"term": object{"_index": name}} }

// HasLaterIDs reports whether a Cursor may hold an id other than the snapshot's.
func (s *Snapshot) HasLaterIDs() bool { return s.Method != openPoint }
