package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/lakededup/lakededup/shared/parallel"
)

const (
	sampleSize = 10
	// smallestRange is the documents below which a shard is not worth dividing.
	smallestRange = 2000
)

// count returns a search's exact count, with a few of its hits.
func (c *Client) count(ctx context.Context, s *Snapshot, slice *Slice, body object) (*page, error) {
	p := &page{}
	defer p.release()
	body["track_total_hits"] = true
	return p, c.retry(ctx, func() error {
		err := c.send(ctx, c.search(s, s.ID, slice, "", body), &p.reply, maxSample)
		// Only the sample can do without its hits, and a cluster that is merely busy will give them later.
		refused := new(refusal)
		isTooMany := errors.As(err, &refused) && refused.window > 0 || errors.Is(err, errTooLarge)
		if isTooMany && refused.status != http.StatusTooManyRequests && body["size"] == sampleSize {
			body["size"] = 0
			err = c.send(ctx, c.search(s, s.ID, slice, "", body), &p.reply, maxSample)
		}
		if err != nil {
			return err
		}
		return p.read(unbounded, func(*Hit) {})
	})
}

const maxSample = 8 << 20

// Divide counts an open snapshot's documents, and cuts it into slices for some readers to share.
func (c *Client) Divide(ctx context.Context, s *Snapshot, readers int) error {
	all, err := c.count(ctx, s, &Slice{}, object{"size": sampleSize})
	if err != nil {
		return c.fail("count", err)
	}
	s.ID, s.Documents, s.DocumentBytes = cmp.Or(all.pointID, s.ID), all.total, maxSample/sampleSize
	if all.hits > 0 {
		s.DocumentBytes = all.hitBytes/all.hits + 1
	}
	switch s.Method {
	case openPoint:
		return c.fail("count", c.divideShards(ctx, s, readers))
	case scroll: // each further scroll would be a snapshot of another moment
		readers = 1
	default:
		readers = int(min(int64(readers), s.Documents/smallestRange+1))
	}
	for id := range readers {
		s.Slices = append(s.Slices, Slice{ID: id, Max: readers})
	}
	return nil
}

// listShards sets s.AliasExclusions, because a point in time of OpenSearch 2 ignores an alias's filter, as
// does a scroll that names the alias's index. It also sets s.shards.
func (c *Client) listShards(ctx context.Context, s *Snapshot) error {
	if s.Method == elasticPoint {
		return nil
	}
	var reply struct {
		Indices map[string]struct{ Filter json.RawMessage }
		Shards  [][]struct {
			Index string
			Shard int
		}
	}
	if err := c.call(ctx, request{http.MethodGet, c.path("/_search_shards"), nil}, &reply); err != nil {
		return err
	}
	byIndex := map[string][]int{}
	for _, copies := range reply.Shards {
		if len(copies) > 0 {
			byIndex[copies[0].Index] = append(byIndex[copies[0].Index], copies[0].Shard)
		}
	}
	s.shards, s.AliasExclusions = nil, nil
	for _, index := range s.Indexes {
		for _, shard := range slices.Sorted(slices.Values(byIndex[index])) {
			s.shards = append(s.shards, Slice{ID: shard, Max: slices.Max(byIndex[index]) + 1, Index: index})
		}
		filter := reply.Indices[index].Filter
		if filter == nil {
			continue
		}
		exclusion, err := json.Marshal(object{"bool": object{"filter": isIndex(index), "must_not": filter}})
		if err != nil {
			return err
		}
		s.AliasExclusions = append(s.AliasExclusions, exclusion)
	}
	return nil
}

// divideShards cuts the shards into ranges, whose documents the cluster can read in the order that it stores them.
func (c *Client) divideShards(ctx context.Context, s *Snapshot, readers int) error {
	shards := s.shards
	counts, total := make([]*page, len(shards)), int64(0)
	if err := parallel.Each(ctx, len(shards), readers, func(ctx context.Context, i int) (err error) {
		counts[i], err = c.count(ctx, s, &shards[i], object{"size": 1, "sort": object{"_doc": "desc"}, "stored_fields": "_none_"})
		return err
	}); err != nil {
		return err
	}
	share := max(s.Documents/int64(readers), smallestRange)
	for i, shard := range shards {
		documents, numbers := counts[i].total, counts[i].last+1
		if total += documents; documents == 0 {
			continue
		}
		ranges := max((documents+share/2)/share, 1)
		for n := range ranges {
			shard.After, shard.Last, shard.Density = numbers*n/ranges-1, numbers*(n+1)/ranges-1, float64(documents)/float64(numbers)
			s.Slices = append(s.Slices, shard)
		}
	}
	if total != s.Documents {
		return fmt.Errorf("its shards have %d documents, and the snapshot %d: the indexes changed as it was taken, or %s", total, s.Documents, UnsteadyQuery)
	}
	if len(s.Slices) == 0 {
		s.Slices = []Slice{{Index: "none", After: -1, Last: -1}} // so that no Map is empty
	}
	return nil
}

// UnsteadyQuery is the usual reason for counts that differ.
const UnsteadyQuery = "the query's matches change with time, as they do with now outside a range query"
