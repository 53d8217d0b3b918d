package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/jsonscan"
)

// Hit is a document. It is valid only during its visit.
type Hit struct {
	// Routing is empty for a document that was indexed without a routing value.
	Index, ID, Routing []byte
	// Source is at the document's opening brace, or nil if the reply has none. A visit that reads it must read all of it.
	Source *jsonscan.Scanner
}

// unbounded is a limit that no sort value exceeds.
const unbounded = math.MaxInt64

// page reads replies to searches.
type page struct {
	reply   []byte
	scanner jsonscan.Scanner
	hit     Hit
	summary
}

type summary struct {
	pointID, scrollID string
	shards            shards
	timedOut          bool
	total             int64
	// hits were visited, the last of them with the sort value last, which lastDoc precedes in a sort
	// by two values. passed says that more came, beyond the limit.
	hits, hitBytes int
	last, lastDoc  int64
	passed         bool
}

func (p *page) release() {
	buffer.Put(p.reply)
	p.reply = nil
}

// read visits the hits whose sort value is within limit. A reply says that it is partial before
// its hits, so one that is will mostly fail with none visited.
func (p *page) read(limit int64, visit func(*Hit)) (err error) {
	s, hasHits := &p.scanner, false
	if !utf8.Valid(p.reply) {
		p.reply = jsonscan.EscapeInvalid(nil, p.reply)
	}
	s.Reset(p.reply)
	p.hit.ID = p.hit.ID[:0]
	p.summary = summary{}
	for s.Expect('{'); err == nil && s.More('}'); {
		switch key, _ := s.Key(); string(key) {
		case "pit_id":
			err = p.decode(&p.pointID)
		case "_scroll_id":
			err = p.decode(&p.scrollID)
		case "timed_out":
			err = p.decode(&p.timedOut)
		case "_shards":
			err = p.decode(&p.shards)
		case "hits":
			if hasHits, err = true, p.shards.check(p.timedOut); err == nil {
				err = p.readHits(limit, visit)
			}
		default:
			s.Skip()
		}
	}
	switch {
	case s.Err() != nil && len(p.hit.ID) > 0:
		return fmt.Errorf("the reply %w, at document %s of index %s", s.Err(), p.hit.ID, p.hit.Index)
	case s.Err() != nil:
		return fmt.Errorf("the reply %w", s.Err())
	case err != nil:
		return err
	case !hasHits:
		return errors.New("the reply has no hits")
	}
	return p.shards.check(p.timedOut)
}

func (p *page) decode(value any) error {
	start := p.scanner.Offset()
	p.scanner.Skip()
	return json.Unmarshal(p.scanner.Since(start), value)
}

func (p *page) readHits(limit int64, visit func(*Hit)) (err error) {
	s := &p.scanner
	for s.Expect('{'); err == nil && s.More('}'); {
		switch key, _ := s.Key(); string(key) {
		case "total":
			var total struct{ Value int64 }
			err = p.decode(&total)
			p.total = total.Value
		case "hits":
			start, allWithin := s.Offset(), limit == unbounded || p.lastSortValue() <= limit
			for s.Expect('['); s.More(']'); {
				p.readHit(limit, allWithin, visit)
				if !p.passed {
					p.hitBytes = s.Offset() - start
				}
			}
		default:
			s.Skip()
		}
	}
	return err
}

// lastSortValue looks at the end of the reply, which follows the last hit's source.
func (p *page) lastSortValue() int64 {
	const opening = `"sort":[`
	tail := p.reply[max(len(p.reply)-64, 0):]
	if at := bytes.LastIndex(tail, []byte(opening)); at >= 0 {
		if digits, ok := bytes.CutSuffix(tail[at+len(opening):], []byte("]}]}}")); ok {
			if value, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
				return value
			}
		}
	}
	return unbounded
}

// readHit visits a hit at its source, so that the source is read once. It comes back to the source
// only if the id or the sort value that it needs comes later.
func (p *page) readHit(limit int64, isWithin bool, visit func(*Hit)) {
	s, hit := &p.scanner, &p.hit
	hit.Index, hit.ID, hit.Routing, hit.Source = hit.Index[:0], hit.ID[:0], hit.Routing[:0], nil
	var sortValue, docValue int64
	source, visited := 0, false
	for s.Expect('{'); s.More('}'); {
		switch key, _ := s.Key(); string(key) {
		case "_index":
			raw, _ := s.String()
			hit.Index, _ = jsonscan.AppendText(hit.Index, raw)
		case "_id":
			raw, _ := s.String()
			hit.ID, _ = jsonscan.AppendText(hit.ID, raw)
		case "_routing": // which both products write before _source
			raw, _ := s.String()
			hit.Routing, _ = jsonscan.AppendText(hit.Routing, raw)
		case "sort":
			for s.Expect('['); s.More(']'); {
				docValue = sortValue
				sortValue, _ = strconv.ParseInt(string(s.Word()), 10, 64)
			}
		case "_source":
			s.Take("\ufeff")
			hit.Source, source = s, s.Offset()
			if visited = isWithin && len(hit.Index) > 0 && len(hit.ID) > 0; visited {
				visit(hit)
			}
			if s.Offset() == source {
				s.Skip()
			}
		default:
			s.Skip()
		}
	}
	if !visited && (sortValue > limit || s.Err() != nil) {
		p.passed = true
		return
	}
	if end := s.Offset(); !visited {
		s.Seek(source)
		visit(hit)
		s.Seek(end)
	}
	p.hits, p.last, p.lastDoc = p.hits+1, sortValue, docValue
}
