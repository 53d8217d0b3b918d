package shred

import (
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/lakededup/lakededup/shared/jsonscan"
)

// extras builds a document's _extra: a JSON object of the values that no column holds exactly,
// each under its path in the document, such as items[2].note.
type extras struct {
	path []pathStep
	// muted is set inside a value that has been kept whole.
	muted      bool
	json, name []byte
	used       map[uint64]int
	counts     map[string]*int64
}

func newExtras() extras { return extras{counts: map[string]*int64{}, used: map[uint64]int{}} }

// pathStep is a member's name, with its escapes, or an element's position.
type pathStep struct {
	name      []byte
	isElement bool
	position  int64
}

// Counts holds the number of values in _extra, by field.
type Counts map[string]int64

const (
	// These bound the report, since some documents use data as names.
	maxCounted, maxCountedName = 500, 200
	otherFields                = "(other fields)"
)

// Plus adds other counts to these, which may be nil, and returns them.
func (c Counts) Plus(other Counts) Counts {
	if c == nil {
		c = Counts{}
	}
	for name, count := range other {
		if c[name] == 0 && len(c) >= maxCounted {
			name = otherFields
		}
		c[name] += count
	}
	return c
}

// Extras returns the batch's counts.
func (e *extras) Extras() Counts {
	counts := Counts{}
	for raw, count := range e.counts {
		name, _ := jsonscan.AppendText(nil, []byte(raw))
		counts[string(name)] += *count
	}
	return counts
}

// keep moves the value at the scanner to _extra.
func (e *extras) keep(s *jsonscan.Scanner) {
	if e.muted {
		s.Skip()
		return
	}
	e.json, e.name = append(e.json, `,"`...), e.name[:0]
	start := len(e.json)
	for i, step := range e.path {
		if step.isElement {
			e.json = append(strconv.AppendInt(append(e.json, '['), step.position, 10), ']')
			continue
		} else if i > 0 {
			e.json, e.name = append(e.json, '.'), append(e.name, '.')
		}
		e.json, e.name = append(e.json, step.name...), append(e.name, step.name...)
	}
	// {"a.b": 1, "a": {"b": 2}} has one path twice, and readers would keep only one of two equal keys.
	for {
		key := xxhash.Sum64(e.json[start:])
		if e.used[key]++; e.used[key] == 1 {
			break
		}
		e.json = strconv.AppendInt(append(e.json, '#'), int64(e.used[key]), 10)
	}
	e.json = s.AppendValue(append(e.json, `":`...))
	e.count()
}

func (e *extras) count() {
	e.name = e.name[:min(len(e.name), maxCountedName)]
	if len(e.counts) >= maxCounted && e.counts[string(e.name)] == nil {
		e.name = append(e.name[:0], otherFields...)
	}
	count := e.counts[string(e.name)]
	if count == nil {
		count = new(int64)
		e.counts[string(e.name)] = count
	}
	*count++
}

// reopenDocument continues object, which is a result of endDocument.
func (e *extras) reopenDocument(object []byte) {
	var s jsonscan.Scanner
	s.Reset(object)
	for s.Expect('{'); s.More('}'); s.Skip() {
		key, _ := s.Key()
		e.used[xxhash.Sum64(key)]++
	}
	e.json = append(append(e.json[:0], ','), object[1:len(object)-1]...)
}

// endDocument returns the document's _extra, or nil. It is valid until the next keep.
func (e *extras) endDocument() []byte {
	if len(e.json) == 0 {
		return nil
	}
	object := append(e.json, '}')
	object[0], e.json = '{', object[:0]
	clear(e.used)
	return object
}
