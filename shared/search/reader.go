package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/cenkalti/backoff/v7"
)

// ErrSpoilt means that a page was read in part, or that a scroll lost one. What has been read since
// the last Cursor that can be resumed must be discarded.
var ErrSpoilt = errors.New("a page was lost")

// defaultWindow is the most documents in a page, unless an index says otherwise.
const defaultWindow = 10_000

// Cursor is how far a slice has been read. The zero value is its start.
type Cursor struct {
	// ID is the latest of the point in time, or the scroll's.
	ID string
	// After is the last document's sort value. AfterDoc precedes it if the snapshot has SortsByDocFirst.
	After, AfterDoc int64
	// Read counts the documents so far. Total is a scroll's own count.
	Read, Total int64
	Done        bool
}

// Limits bound a reader's pages.
type Limits struct {
	// PageBytes is the size that a page aims at. Only a page of one document may be far larger, up to DocumentBytes.
	PageBytes, DocumentBytes int
	// Documents, if not 0, is the most in a page.
	Documents int
}

// Reader reads a slice a page at a time.
type Reader struct {
	Cursor
	client   *Client
	snapshot *Snapshot
	slice    *Slice
	limits   Limits
	page     page
	// size is the next page's, and window the most that the cluster has been found to take.
	size, window int
	// detachedIndexes holds the snapshot's indexes that the target no longer resolves to. A scroll names them as well.
	detachedIndexes []string
}

// NewReader returns a reader of a slice, from a cursor.
func (c *Client) NewReader(s *Snapshot, slice int, from Cursor, limits Limits) *Reader {
	r := &Reader{Cursor: from, client: c, snapshot: s, slice: &s.Slices[slice], limits: limits}
	r.window = min(cmp.Or(limits.Documents, defaultWindow), defaultWindow)
	r.size = max(limits.PageBytes/s.DocumentBytes, 1)
	return r
}

// Close frees the reader's memory.
func (r *Reader) Close() { r.page.release() }

// EndScroll releases the reader's scroll, if it has one.
func (r *Reader) EndScroll(ctx context.Context) error {
	if r.snapshot.IsPointInTime() {
		return nil
	}
	id := r.ID
	r.ID = ""
	return r.client.Release(ctx, scroll, id)
}

// Next visits the documents of one page, and returns how many there were.
func (r *Reader) Next(ctx context.Context, visit func(*Hit)) (int, error) {
	limit := int64(unbounded)
	if r.slice.Index != "" {
		if limit = r.slice.Last; r.Read == 0 {
			r.After = r.slice.After
		}
		if r.Done = r.After >= limit; r.Done {
			return 0, nil
		}
	}
	startsScroll := !r.snapshot.IsPointInTime() && r.ID == ""
	if err := r.client.retry(ctx, func() error { return r.attempt(ctx, limit, visit) }); err != nil {
		return 0, r.client.fail("read", err)
	}
	if startsScroll {
		if err := r.checkScrollIndexes(ctx); err != nil {
			return 0, err
		}
	}
	p := &r.page
	if p.hits > 0 {
		r.Read, r.After, r.AfterDoc = r.Read+int64(p.hits), p.last, p.lastDoc
	}
	if r.snapshot.IsPointInTime() {
		r.ID, r.Done = cmp.Or(p.pointID, r.ID), p.passed || p.hits < r.size || r.After >= limit
		r.size = max(min(r.limits.PageBytes/(p.hitBytes/max(p.hits, 1)+1), r.size+r.size/4+1), 1)
	} else if r.Done = p.hits == 0 || r.Read >= r.Total; r.Done && r.Read != r.Total {
		return 0, r.client.fail("read", fmt.Errorf("%w: a scroll gave %d of its %d documents", ErrSpoilt, r.Read, r.Total))
	}
	return p.hits, nil
}

func (r *Reader) attempt(ctx context.Context, limit int64, visit func(*Hit)) error {
	p, continuesScroll := &r.page, !r.snapshot.IsPointInTime() && r.ID != ""
	request, most := r.request(), r.limits.DocumentBytes
	if r.size > 1 {
		most = min(most, 4*r.limits.PageBytes)
	}
	p.summary = summary{}
	err := r.client.send(ctx, request, &p.reply, most)
	if err == nil {
		err = p.read(limit, visit)
	}
	if p.scrollID != "" {
		if r.ID = p.scrollID; !continuesScroll {
			r.Total = p.total
		}
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	refused := new(refusal)
	isRefused, shrank := errors.As(err, &refused), false
	if refused.window > 0 && refused.window < r.size {
		r.window, shrank = refused.window, true
	} else if errors.Is(err, errTooLarge) && r.size > 1 {
		r.size, shrank = r.size/2, true
	} else if errors.Is(err, errTooLarge) && !isRefused {
		return backoff.Permanent(fmt.Errorf("a document is larger than the %d MiB that --memory leaves for one", most>>20))
	} else if !isRefused { // something on the way may cut large replies
		r.size = (r.size + 1) / 2
	}
	// A scroll that was turned away has mostly not moved. If it has, its count will tell.
	switch isTurnedAway := isRefused && refused.status != http.StatusOK && refused.cause == nil; {
	case p.hits > 0 || p.scrollID != "" || continuesScroll && !isTurnedAway:
		return backoff.Permanent(fmt.Errorf("%w: %w", ErrSpoilt, err))
	case shrank && refused.status != http.StatusTooManyRequests:
		return r.attempt(ctx, limit, visit)
	}
	return err
}

func (r *Reader) request() request {
	s := r.snapshot
	r.size = min(r.size, r.window)
	body := object{"track_total_hits": false, "sort": []string{"_doc"}}
	searchAfter := []int64{r.After}
	switch {
	case s.Method == scroll && r.ID != "":
		return request{http.MethodPost, "/_search/scroll", object{"scroll": keepAlive, "scroll_id": r.ID}}
	case s.Method == scroll:
		body["size"], body["track_total_hits"] = r.size, true
		return r.newScrollClient().search(s, "", r.slice, "&scroll="+keepAlive, body)
	case s.SortsByDocFirst:
		body["sort"], searchAfter = []string{"_doc", "_shard_doc"}, []int64{r.AfterDoc, r.After}
	case s.Method == elasticPoint:
		body["sort"] = []string{"_shard_doc"}
	default: // so that little of the next range is fetched too
		left := r.slice.Last - r.After
		r.size = int(min(int64(r.size), left, int64(float64(left)*r.slice.Density)+16))
	}
	if body["size"] = r.size; r.Read > 0 || s.Method == openPoint && r.After >= 0 {
		body["search_after"] = searchAfter
	}
	return r.client.search(s, cmp.Or(r.ID, s.ID), r.slice, "", body)
}
