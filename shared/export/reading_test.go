package export_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/search"
)

const documents = 2500

func numbered(minor int) *elasticsearch {
	server := &elasticsearch{minor: minor, mapping: `{"properties":{"n":{"type":"long"}}}`}
	for i := range documents {
		server.documents = append(server.documents, fmt.Sprintf(`{"n":%d}`, i))
	}
	return server
}

func wantNumbered(t *testing.T, run *exportRun) {
	t.Helper()
	_, err := run.run(t.Context())
	must(t, err)
	rows := run.rows(t)
	for i := range documents {
		if row := rows[fmt.Sprint(i)]; row["n"] != fmt.Sprint(i) || len(rows) != documents {
			t.Fatalf("row %d of %d is %v", i, len(rows), row)
		}
	}
}

func eachMethod(t *testing.T, test func(t *testing.T, server *elasticsearch, run *exportRun)) {
	for name, minor := range map[string]int{"scroll": 710, "point in time": 817} {
		t.Run(name, func(t *testing.T) {
			server := numbered(minor)
			test(t, server, &exportRun{url: server.start(t).URL})
		})
	}
}

func TestEachVersionIsReadOnceAndReleased(t *testing.T) {
	for _, minor := range []int{710, 712, 714, 715, 717, 800, 816, 901} {
		server := numbered(minor)
		wantNumbered(t, &exportRun{url: server.start(t).URL})
		if server.wantReleased(t); server.served > documents+10 { // and the sample
			t.Fatalf("version %d served %d documents", minor, server.served)
		}
	}
	_, err := (&exportRun{url: numbered(709).start(t).URL}).run(t.Context())
	wantError(t, err, `"7.9.0"`)
}

func TestVectorsAreExported(t *testing.T) {
	for _, server := range []*elasticsearch{{minor: 817}, {minor: 901}, {minor: 902}, {minor: 811, isServerless: true}} {
		server.mapping, server.documents = `{"properties":{"n":{"type":"long"},"vector":{"type":"dense_vector"}}}`, []string{`{"n":1,"vector":[0.5,2]}`}
		run := &exportRun{url: server.start(t).URL}
		_, err := run.run(t.Context())
		if must(t, err); run.rows(t)["0"]["vector[1]"] != "2" {
			t.Errorf("version %d gave %v", server.minor, run.rows(t))
		}
	}
}

func TestExport_IncludesFrozenIndexes(t *testing.T) {
	for _, minor := range []int{710, 717, 817} {
		server := numbered(minor)
		server.isFrozen = true
		wantNumbered(t, &exportRun{url: server.start(t).URL})
	}
}

// Fewer than 2,000 documents are one slice, in which both shards have each _doc value.
func TestExport_ScansEachDocumentOnce(t *testing.T) {
	const documentCount, sampleSize = 101, 10
	for _, minor := range []int{715, 717, 800, 903} {
		server := numbered(minor)
		server.documents, server.window = server.documents[:documentCount], 11
		run := &exportRun{url: server.start(t).URL, budget: export.Budget{Until: time.Now()}}
		_, err := run.run(t.Context())
		must(t, err)
		if rowCount := len(run.rows(t)); rowCount != documentCount || server.scannedCount != documentCount+sampleSize {
			t.Errorf("version %d: got %d rows, and %d documents were scanned", minor, rowCount, server.scannedCount)
		}
	}
}

func TestExport_ExcludesInferenceFields(t *testing.T) {
	server := &elasticsearch{minor: 902, documents: []string{`{"body":"hello","vector":[0.5]}`}, mapping: `{"properties":{
		"body":{"type":"text","fields":{"embedded":{"type":"semantic_text","inference_id":"elser"}}},"vector":{"type":"dense_vector"}}}`}
	run := &exportRun{url: server.start(t).URL}
	_, err := run.run(t.Context())
	must(t, err)
	expectRows(t, run.rows(t), leaves{"body": "hello", "vector": "0.5"})
}

func TestExport_RejectsAnIndexWithoutAMapping(t *testing.T) {
	server := numbered(817)
	server.meddle = func(w http.ResponseWriter, _ int, reply string) bool {
		fmt.Fprint(w, strings.Replace(reply, `"_index":"docs","_id":"7"`, `"_index":"other","_id":"7"`, 1))
		return true
	}
	_, err := (&exportRun{url: server.start(t).URL}).run(t.Context())
	wantError(t, err, "document 7 is in index other, whose mapping the export has not read")
}

func TestSlicesStopAndGoOn(t *testing.T) {
	eachMethod(t, func(t *testing.T, server *elasticsearch, run *exportRun) {
		run.budget.Until = time.Now()
		wantNumbered(t, run)
		if server.wantReleased(t); server.served > documents+10 {
			t.Fatalf("served %d documents", server.served)
		}
	})
}

func TestSlicesRunTwiceAtOnce(t *testing.T) {
	eachMethod(t, func(t *testing.T, _ *elasticsearch, run *exportRun) {
		run.twins = 1
		wantNumbered(t, run)
	})
	wantNumbered(t, &exportRun{url: numbered(817).start(t).URL, twins: 2, budget: export.Budget{Until: time.Now()}})
}

// An attempt that dies after a checkpoint has moved the scroll on, so the next cannot simply continue.
func TestScrollThatMovedAfterItsCheckpoint(t *testing.T) {
	server := numbered(710)
	run := &exportRun{url: server.start(t).URL, budget: export.Budget{Until: time.Now()}}
	server.meddle = func(_ http.ResponseWriter, searches int, _ string) bool {
		for _, scroll := range server.scrolls {
			if searches == 5 {
				scroll.left = scroll.left[min(len(scroll.left), 7):]
			}
		}
		return false
	}
	wantNumbered(t, run)
}

func TestFaultsInEachSearch(t *testing.T) {
	const amazonIsBusy = "403 Request throttled due to too many requests /_search"
	swap := func(old, with string) func(http.ResponseWriter, string) {
		return func(w http.ResponseWriter, reply string) {
			lastHit := regexp.MustCompile(`,\{"_index"[^{]*\{[^}]*\}[^}]*\}\]\}\}$`)
			fmt.Fprint(w, lastHit.ReplaceAllString(strings.Replace(reply, old, with, 1), "]}}"))
		}
	}
	for name, fault := range map[string]func(http.ResponseWriter, string){
		"busy":        func(w http.ResponseWriter, _ string) { refuse(w, 429, "es_rejected_execution_exception", "full") },
		"breaker":     func(w http.ResponseWriter, _ string) { refuse(w, 429, "circuit_breaking_exception", "Data too large") },
		"throttled":   func(w http.ResponseWriter, _ string) { http.Error(w, amazonIsBusy, http.StatusForbidden) },
		"cut quietly": func(w http.ResponseWriter, reply string) { fmt.Fprint(w, reply[:len(reply)*2/3]) },
		"failed":      swap(`"successful":2,"skipped":0,"failed":0`, `"successful":1,"skipped":0,"failed":1`),
		"missing":     swap(`"successful":2`, `"successful":1`),
		"one skipped": swap(`"successful":2,"skipped":0`, `"successful":1,"skipped":1`),
		"timed out":   swap(`"timed_out":false`, `"timed_out":true`),
	} {
		t.Run(name, func(t *testing.T) {
			for _, minor := range []int{710, 817} {
				for when := 1; when < 9; when++ {
					server := numbered(minor)
					server.meddle = func(w http.ResponseWriter, searches int, reply string) bool {
						if searches == when {
							fault(w, reply)
						}
						return searches == when
					}
					if wantNumbered(t, &exportRun{url: server.start(t).URL}); server.searches < 9 {
						t.Fatalf("only %d searches", server.searches)
					}
				}
			}
		})
	}
}

func TestRepliesAreCapped(t *testing.T) {
	eachMethod(t, func(t *testing.T, server *elasticsearch, run *exportRun) {
		server.meddle = func(w http.ResponseWriter, _ int, reply string) bool {
			if len(reply) > 5000 {
				http.Error(w, `{"Message":"Response size exceeded"}`, http.StatusRequestEntityTooLarge)
			}
			return len(reply) > 5000
		}
		wantNumbered(t, run)
	})
}

func TestDocumentsOfVeryDifferentSizes(t *testing.T) {
	eachMethod(t, func(t *testing.T, server *elasticsearch, run *exportRun) {
		run.budget = export.Budget{Memory: 1 << 20, BatchBytes: 1 << 20}
		for i := 2000; i < 2040; i++ {
			server.documents[i] = fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("x", 100<<10))
		}
		wantNumbered(t, run)
		server.documents[2000] = fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 300<<10))
		_, err := run.run(t.Context())
		wantError(t, err, "--memory")
	})
}

func TestMissingDocumentsFailTheExport(t *testing.T) {
	server := numbered(817)
	server.meddle = func(http.ResponseWriter, int, string) bool {
		server.documents = server.documents[:documents-1]
		return false
	}
	_, err := (&exportRun{url: server.start(t).URL}).run(t.Context())
	wantError(t, err, "2499 documents were read")
	server.wantReleased(t)
}

func TestExpiredSnapshot(t *testing.T) {
	eachMethod(t, func(t *testing.T, server *elasticsearch, run *exportRun) {
		server.meddle = func(_ http.ResponseWriter, searches int, _ string) bool {
			if searches == 4 {
				clear(server.points)
				clear(server.scrolls)
			}
			return false
		}
		if server.minor == 710 { // the scroll starts again, with a new snapshot
			wantNumbered(t, run)
		} else if _, err := run.run(t.Context()); !errors.Is(err, search.ErrExpired) {
			t.Fatal(err)
		}
	})
}

func TestLastingTroubleEndsAndReleases(t *testing.T) {
	server := numbered(817)
	server.meddle = func(w http.ResponseWriter, searches int, _ string) bool {
		if searches > 3 {
			refuse(w, 429, "es_rejected_execution_exception", "the queue is full")
		}
		return searches > 3
	}
	_, err := (&exportRun{url: server.start(t).URL}).run(t.Context())
	wantError(t, err, "the queue is full")
	if server.wantReleased(t); server.searches > 60 {
		t.Fatalf("%d searches are no backing off", server.searches)
	}
}

func TestInterruptionReleases(t *testing.T) {
	server := numbered(817)
	ctx, cancel := context.WithCancel(t.Context())
	server.meddle = func(_ http.ResponseWriter, searches int, _ string) bool {
		if searches == 3 {
			cancel()
		}
		return false
	}
	if _, err := (&exportRun{url: server.start(t).URL}).run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	server.wantReleased(t)
}
