package search

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/cenkalti/backoff/v7"
)

// Method is how a cluster's version lets a snapshot be read.
type Method int

const (
	// scroll is for versions with no point in time that can be sliced. One scroll reads
	// everything, so that there is one snapshot. Its pages cannot be requested twice.
	scroll Method = iota
	// elasticPoint is a point in time, in the cluster's own slices, with _shard_doc as the unique sort value.
	elasticPoint
	// openPoint is a point in time, in ranges of one shard's document numbers. OpenSearch has
	// _shard_doc only from 3.3, and there it repeats between indexes.
	openPoint
)

// OrderDependsOnSlices reports whether the order in which one index's documents are read changes with the number of slices.
func (s *Snapshot) OrderDependsOnSlices() bool { return s.Method == elasticPoint }

// greetings is how often a cluster that has never answered is tried, so that a wrong URL fails soon.
const greetings = 3

// Detect asks the cluster what it is, and notes in a snapshot how to read it.
func (c *Client) Detect(ctx context.Context, s *Snapshot) error {
	var reply struct {
		Version struct {
			Distribution, Number string
			Flavor               string `json:"build_flavor"`
			Lucene               string `json:"lucene_version"`
		}
	}
	unanswered := 0
	if err := c.retry(ctx, func() error {
		err := c.once(ctx, request{http.MethodGet, "/", nil}, &reply)
		if err != nil && !errors.As(err, new(*refusal)) {
			if unanswered++; unanswered == greetings {
				return backoff.Permanent(err)
			}
		}
		return err
	}); err != nil {
		return fmt.Errorf("reach %s: %w", c.Cluster, err)
	}
	version := reply.Version
	// Serverless is always the newest, and calls itself 8.11.
	isOpenSearch, isServerless := version.Distribution == "opensearch", version.Flavor == "serverless"
	// Before 9.0, Elasticsearch can have frozen indexes, which a search omits by default.
	if !isOpenSearch && !isServerless && !isVersionAtLeast(version.Number, 9, 0) {
		s.IndexOptions = "&ignore_throttled=false"
	}
	switch isCompatibilityMode := version.Number == compatibleVersion; {
	case isCompatibilityMode && isVersionAtLeast(version.Lucene, 9, 4): // the Lucene of OpenSearch 2.4
		s.Method, s.IndexOptions = openPoint, ""
	case isOpenSearch && !isCompatibilityMode && isVersionAtLeast(version.Number, 2, 4):
		s.Method = openPoint
	case !isOpenSearch && isVersionAtLeast(version.Number, 7, 15):
		s.Method, s.HidesVectors = elasticPoint, isServerless || isVersionAtLeast(version.Number, 9, 2)
		// From 8.0, a sort by _shard_doc alone scans all matches for each page (elastic/elasticsearch#155559).
		// Before Lucene 8.10, a sort that starts with _doc skips other shards' documents of the same number (LUCENE-10020).
		s.SortsByDocFirst = isVersionAtLeast(version.Number, 8, 0)
	case isOpenSearch || isVersionAtLeast(version.Number, 7, 10):
		s.Method = scroll
	default:
		return fmt.Errorf("%s has the version %q: lakededup reads OpenSearch, and Elasticsearch from 7.10", c.Cluster, version.Number)
	}
	return nil
}

func isVersionAtLeast(version string, minMajor, minMinor int) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return major > minMajor || major == minMajor && minor >= minMinor
}

// compatibleVersion is what any OpenSearch calls itself in compatibility mode.
const compatibleVersion = "7.10.2"
