package table

import (
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// excludeMatcher applies a job's exclude globs, and records which of them have matched.
type excludeMatcher struct {
	globs job.Globs
	// forms holds each glob, and for one that starts with the source also the rest. Errors name files in that way, and users paste them.
	forms      []job.Globs
	hasMatched []bool
}

func newExcludeMatcher(globs job.Globs, source string) *excludeMatcher {
	m := &excludeMatcher{globs: globs, hasMatched: make([]bool, len(globs))}
	for _, glob := range globs {
		forms := job.Globs{glob}
		if rest, hasSource := strings.CutPrefix(glob, store.Join(source, "")); hasSource && rest != "" {
			forms = append(forms, "./"+rest)
		}
		m.forms = append(m.forms, forms)
	}
	return m
}

func (m *excludeMatcher) match(key string) (isExcluded bool) {
	for i, forms := range m.forms {
		if forms.Match(key) {
			m.hasMatched[i], isExcluded = true, true
		}
	}
	return isExcluded
}

func (m *excludeMatcher) getUnmatched() (unmatched []string) {
	for i, glob := range m.globs {
		if !m.hasMatched[i] {
			unmatched = append(unmatched, glob)
		}
	}
	return unmatched
}
