package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// ErrExpired means that the snapshot is gone, so that no page of it can be read again.
var ErrExpired = errors.New("the snapshot has expired, was released, or was on a node that left")

// errTooLarge is a reply that a smaller page may cure.
var errTooLarge = errors.New("the reply is too large")

// refusal is a reply that is not a whole result.
type refusal struct {
	status int
	reason string
	// window is the most documents in a page, if that was the complaint.
	window int
	// cause is ErrExpired, errTooLarge or nil.
	cause error
}

func (r *refusal) Unwrap() error { return r.cause }

func (r *refusal) Error() string {
	text := fmt.Sprintf("HTTP %d: %s", r.status, r.reason)
	switch r.status {
	case http.StatusOK:
		text = r.reason
	case http.StatusUnauthorized:
		text += fmt.Sprintf(" (set %s and %s, or %s; or use a secret or SigV4)", UsernameVariable, PasswordVariable, APIKeyVariable)
	}
	if errors.Is(r.cause, ErrExpired) {
		return ErrExpired.Error() + ": " + text
	}
	return text
}

func (r *refusal) mayPass() bool {
	switch r.status {
	case http.StatusOK, http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return !errors.Is(r.cause, ErrExpired)
	}
	return false
}

type problem struct{ Type, Reason string }

func (p problem) String() string { return fmt.Sprintf("%s: %.500s", p.Type, p.Reason) }

var windowComplaint = regexp.MustCompile(`size must be less than or equal to: \[(\d+)\]`)

// withoutCredentials hides what a request's Authorization holds. An Amazon domain quotes one that is not SigV4.
func withoutCredentials(text, authorization string) string {
	_, token, _ := strings.Cut(authorization, " ")
	if token = strings.Trim(token, "= "); token == "" {
		return text
	}
	return strings.ReplaceAll(text, token, "(hidden)")
}

func newRefusal(status int, body []byte, authorization string) *refusal {
	if status == http.StatusForbidden && bytes.Contains(body, []byte("Request throttled")) { // a busy Amazon domain
		status = http.StatusTooManyRequests
	}
	var reply struct {
		Error struct {
			problem
			RootCause []problem `json:"root_cause"`
			Index     string
		}
		Message string // from Amazon's front end
	}
	_ = json.Unmarshal(body, &reply)
	// A signature error goes on to quote the request, with its session token.
	message, _, _ := strings.Cut(withoutCredentials(reply.Message, authorization), "\n")
	r := &refusal{status: status, reason: fmt.Sprintf("%.500s", cmp.Or(message, http.StatusText(status)))}
	if causes := append(reply.Error.RootCause, reply.Error.problem); causes[0].Type != "" {
		r.reason = problem{causes[0].Type, withoutCredentials(causes[0].Reason, authorization)}.String()
	}
	if reply.Error.Type == "index_closed_exception" && reply.Error.Index != "" {
		r.reason = describeClosedIndexes([]string{reply.Error.Index})
	}
	if match := windowComplaint.FindSubmatch(body); match != nil {
		r.window, _ = strconv.Atoi(string(match[1]))
	}
	if bytes.Contains(body, []byte(`"search_context_missing_exception"`)) {
		r.cause = ErrExpired
	} else if status == http.StatusRequestEntityTooLarge || bytes.Contains(body, []byte(`"circuit_breaking_exception"`)) {
		r.cause = errTooLarge
	}
	return r
}

// shards is the part of a reply that says whether every shard took part.
type shards struct {
	Total, Successful, Failed int
	Failures                  []struct{ Reason problem }
}

func (s *shards) check(timedOut bool) error {
	missing := max(s.Failed, s.Total-s.Successful) // a skipped shard counts as successful
	if timedOut {
		return &refusal{status: http.StatusOK, reason: "the search timed out, and its result is partial"}
	} else if missing <= 0 {
		return nil
	}
	r := &refusal{status: http.StatusOK, reason: fmt.Sprintf("%d of %d shards failed", missing, s.Total)}
	if len(s.Failures) > 0 {
		if r.reason += ": " + s.Failures[0].Reason.String(); s.Failures[0].Reason.Type == "search_context_missing_exception" {
			r.cause = ErrExpired
		}
	}
	return r
}
