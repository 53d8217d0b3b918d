package export_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// elasticsearch answers as Elastic's API specification says that a version does, for one index of
// two shards. It refuses whatever that version would, and anything that it does not know.
type elasticsearch struct {
	minor     int // 710 is 7.10
	mapping   string
	documents []string
	window    int
	// routingByDocument holds routing values by the index in documents.
	routingByDocument map[int]string
	// isServerless is the newest version, whatever it calls itself.
	isServerless bool
	// isFrozen makes requests omit the index unless they have ignore_throttled=false.
	isFrozen bool
	// meddle, if set, may answer a search itself. It is told how many there have been.
	meddle func(w http.ResponseWriter, searches int, reply string) bool

	mutex            sync.Mutex
	searches, served int
	// These describe the search that is under way.
	hidesVectors, showsInferenceFields, sortsByDocFirst bool
	// pointOmitsIndex is set if the point in time was opened without the frozen index.
	pointOmitsIndex bool
	// scannedCount counts the matches that searches of a point in time had to visit.
	scannedCount int
	points       map[string]bool // each id that a point in time has had
	scrolls      map[string]*scrollState
}

type scrollState struct {
	left        []int
	size, total int
}

type searchBody struct {
	Size        int
	Sort        []string
	Slice       *struct{ ID, Max int }
	SearchAfter []int64 `json:"search_after"`
	Track       *bool   `json:"track_total_hits"`
	PIT         *struct {
		ID        string
		KeepAlive string `json:"keep_alive"`
	}
	Source *struct {
		ExcludeVectors *bool `json:"exclude_vectors"`
		Excludes       []string
	} `json:"_source"`
	Query      any
	ID, Scroll string
	ScrollID   any `json:"scroll_id"`
}

func (e *elasticsearch) start(t interface{ Cleanup(func()) }) *httptest.Server {
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	return server
}

func refuse(w http.ResponseWriter, status int, kind, reason string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"root_cause":[{"type":%q,"reason":%q}],"type":%[1]q,"reason":%[2]q},"status":%d}`, kind, reason, status)
}

func (e *elasticsearch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.points == nil {
		e.points, e.scrolls = map[string]bool{}, map[string]*scrollState{}
	}
	var body searchBody
	decoder := json.NewDecoder(r.Body)
	if decoder.DisallowUnknownFields(); r.ContentLength > 0 && decoder.Decode(&body) != nil {
		refuse(w, 400, "parsing_exception", "unknown key")
		return
	}
	switch route := r.Method + " " + r.URL.Path; route {
	case "GET /":
		flavor := map[bool]string{false: "default", true: "serverless"}[e.isServerless]
		fmt.Fprintf(w, `{"version":{"number":"%d.%d.0","build_flavor":%q},"tagline":"You Know, for Search"}`, e.minor/100, e.minor%100, flavor)
	case "GET /docs/_mapping":
		fmt.Fprintf(w, `{"docs":{"mappings":%s}}`, e.mapping)
	case "GET /docs/_search_shards":
		fmt.Fprint(w, `{"indices":{"docs":{}},"shards":[[{"index":"docs","shard":0}],[{"index":"docs","shard":1}]]}`)
	case "POST /docs/_pit":
		e.pointOmitsIndex = e.omitsIndex(r)
		parameters := r.URL.Query()
		if e.minor < 900 && !e.isServerless {
			parameters.Del("ignore_throttled")
		}
		if keys := slices.Collect(maps.Keys(parameters)); !slices.Equal(keys, []string{"keep_alive"}) {
			refuse(w, 400, "illegal_argument_exception", fmt.Sprint("unrecognized parameters: ", keys))
		} else if e.points["point"] = true; e.minor < 816 {
			fmt.Fprint(w, `{"id":"point"}`)
		} else {
			fmt.Fprint(w, `{"id":"point","_shards":{"total":2,"successful":2,"skipped":0,"failed":0}}`)
		}
	case "DELETE /_pit":
		if !e.points[body.ID] {
			w.WriteHeader(404)
		} else {
			clear(e.points)
		}
		fmt.Fprint(w, `{"succeeded":true,"num_freed":0}`)
	case "DELETE /_search/scroll":
		delete(e.scrolls, body.ScrollID.([]any)[0].(string))
		fmt.Fprint(w, `{"succeeded":true,"num_freed":1}`)
	case "POST /_search/scroll":
		e.continueScroll(w, body.ScrollID.(string))
	case "POST /_search", "POST /docs/_search":
		e.search(w, r, &body)
	default:
		refuse(w, 400, "illegal_argument_exception", "no handler found for "+route)
	}
}

func (e *elasticsearch) omitsIndex(r *http.Request) bool {
	return e.isFrozen && r.URL.Query().Get("ignore_throttled") != "false"
}

// getSortValues returns a document's values in the sort of the search that is under way.
func (e *elasticsearch) getSortValues(document int) []int64 {
	if e.sortsByDocFirst {
		return []int64{int64(document / 2), sortValue(document)}
	}
	return []int64{sortValue(document)}
}

// sortValue is _shard_doc, which takes more than 32 bits.
func sortValue(document int) int64 { return int64(document%2)<<32 | int64(document/2) }

func (e *elasticsearch) search(w http.ResponseWriter, r *http.Request, body *searchBody) {
	isScroll, isPoint := r.URL.Query().Has("scroll"), body.PIT != nil
	wantsVectors := body.Source != nil && body.Source.ExcludeVectors != nil && !*body.Source.ExcludeVectors
	e.hidesVectors = (e.minor >= 902 || e.isServerless) && !wantsVectors
	e.showsInferenceFields = wantsVectors && !slices.Contains(body.Source.Excludes, "_inference_fields")
	e.sortsByDocFirst = slices.Equal(body.Sort, []string{"_doc", "_shard_doc"})
	for reason, applies := range map[string]bool{
		"[indices] cannot be used with point in time":                                      isPoint == (r.URL.Path != "/_search"),
		"[slice] can only be used with [scroll] requests":                                  body.Slice != nil && !isScroll && (!isPoint || e.minor < 715),
		"Unknown key [exclude_vectors]":                                                    wantsVectors && e.minor < 901 && !e.isServerless,
		"max must be greater than 1":                                                       body.Slice != nil && body.Slice.Max < 2,
		"No mapping found for [_shard_doc]":                                                slices.Contains(body.Sort, "_shard_doc") && (!isPoint || e.minor < 712),
		"search_after has 1 value(s) but sort has 2":                                       body.SearchAfter != nil && (len(body.SearchAfter) != len(body.Sort) || !slices.Contains(body.Sort, "_shard_doc")),
		"[indicesOptions] cannot be used with point in time":                               isPoint && r.URL.Query().Has("ignore_throttled"),
		"disabling [track_total_hits] is not allowed in a scroll":                          isScroll && body.Track != nil && !*body.Track,
		fmt.Sprintf("size must be less than or equal to: [%d] but was too many", e.window): e.window > 0 && body.Size > e.window,
	} {
		if applies {
			refuse(w, 400, "illegal_argument_exception", reason)
			return
		}
	}
	matches := e.findMatches(body)
	if isPoint && e.pointOmitsIndex || !isPoint && e.omitsIndex(r) {
		matches = nil
	}
	id := fmt.Sprint("id-", e.searches)
	switch head := ""; {
	case isScroll:
		e.scrolls[id] = &scrollState{matches, body.Size, len(matches)}
		e.continueScroll(w, id)
	case isPoint && !e.points[body.PIT.ID]:
		refuse(w, 404, "search_context_missing_exception", "No search context found for id [1]")
	default:
		if isPoint {
			e.points[id], head = true, fmt.Sprintf(`"pit_id":%q,`, id)
		}
		e.reply(w, head, len(matches), matches[:min(len(matches), body.Size)])
	}
}

// findMatches returns the documents of the body's slice that follow its search_after, in sort order.
func (e *elasticsearch) findMatches(body *searchBody) (matches []int) {
	for i := range e.documents {
		values := e.getSortValues(i)
		isAfter := slices.Compare(values, body.SearchAfter) > 0
		if e.minor == 715 && e.sortsByDocFirst && body.SearchAfter != nil { // LUCENE-10020
			isAfter = values[0] > body.SearchAfter[0]
		}
		if isAfter && (body.Slice == nil || i%body.Slice.Max == body.Slice.ID) {
			matches = append(matches, i)
		}
	}
	slices.SortFunc(matches, func(a, b int) int { return slices.Compare(e.getSortValues(a), e.getSortValues(b)) })
	if e.minor >= 800 && slices.Equal(body.Sort, []string{"_shard_doc"}) { // elastic/elasticsearch#155559
		e.scannedCount += len(e.documents)
	} else {
		e.scannedCount += min(len(matches), body.Size)
	}
	return matches
}

func (e *elasticsearch) continueScroll(w http.ResponseWriter, id string) {
	scroll := e.scrolls[id]
	if scroll == nil {
		refuse(w, 404, "search_context_missing_exception", "No search context found for id [1]")
		return
	}
	page := scroll.left[:min(len(scroll.left), scroll.size)]
	scroll.left = scroll.left[len(page):]
	e.reply(w, fmt.Sprintf(`"_scroll_id":%q,`, id), scroll.total, page)
}

func (e *elasticsearch) reply(w http.ResponseWriter, head string, total int, page []int) {
	kind := ""
	if e.minor < 800 {
		kind = `"_type":"_doc",`
	}
	hits := make([]string, len(page))
	for n, i := range page {
		source := e.documents[i]
		if before, _, hasVector := strings.Cut(source, `,"vector":`); hasVector && e.hidesVectors {
			source = before + "}"
		}
		if e.showsInferenceFields && strings.Contains(e.mapping, "semantic_text") {
			source = strings.TrimSuffix(source, "}") + `,"_inference_fields":{"body":{"inference":{"inference_id":"elser","chunks":{}}}}}`
		}
		metadata := `"_ignored":["x"]`
		if routing, ok := e.routingByDocument[i]; ok {
			metadata += fmt.Sprintf(`,"_routing":%q`, routing)
		}
		sortValues, _ := json.Marshal(e.getSortValues(i))
		hits[n] = fmt.Sprintf(`{"_index":"docs",%s"_id":"%d","_score":null,%s,"_source":%s,"sort":%s}`, kind, i, metadata, source, sortValues)
	}
	reply := fmt.Sprintf(`{%s"took":1,"timed_out":false,"_shards":{"total":2,"successful":2,"skipped":0,"failed":0},`+
		`"hits":{"total":{"value":%d,"relation":"eq"},"max_score":null,"hits":[%s]}}`, head, total, strings.Join(hits, ","))
	e.searches, e.served = e.searches+1, e.served+len(page)
	if e.meddle == nil || !e.meddle(w, e.searches, reply) {
		fmt.Fprint(w, reply)
	}
}

func (e *elasticsearch) wantReleased(t testing.TB) {
	t.Helper()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.points)+len(e.scrolls) > 0 {
		t.Fatalf("still open: %v %v", e.points, e.scrolls)
	}
}
