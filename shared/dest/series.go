package dest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lakededup/lakededup/shared/store"
)

// A series is a destination that gives each run a prefix of its own, itself a Destination:
//
//	DEST/run-20270105T030000.000Z-<line>-<id>/
//
// The line tells apart the jobs that share a destination, each of which keeps its own runs.
var prefixName = regexp.MustCompile(fmt.Sprintf(`^run-(\d{8}T\d{6}\.\d{3}Z)-([0-9a-f]{%d})-([0-9a-f]{%d})/`, LineLength, IDLength))

// LineLength is the number of hex digits in a line.
const LineLength = 8

const prefixTime = "20060102T150405.000Z"

// Run is a prefix of a series. Prefixes sort by age.
type Run struct {
	Prefix, Line, ID string
	Started          time.Time
	Finished         bool
}

// NewRun names the prefix of a run.
func NewRun(line, id string, started time.Time) Run {
	started = started.UTC().Truncate(time.Millisecond)
	return Run{Prefix: "run-" + started.Format(prefixTime) + "-" + line + "-" + id, Line: line, ID: id, Started: started}
}

// Series returns the runs that have left anything in a series, oldest first, and one key that is in none of them, if any.
func Series(ctx context.Context, root store.Store) (runs []Run, stray string, err error) {
	byPrefix := map[string]Run{}
	observe := func(key string) bool {
		match := prefixName.FindStringSubmatch(key)
		if match == nil {
			return false
		}
		started, err := time.Parse(prefixTime, match[1])
		if run, rest := NewRun(match[2], match[3], started), key[len(match[0]):]; err == nil && isOurs(rest) {
			run.Finished = byPrefix[run.Prefix].Finished || rest == successKey
			byPrefix[run.Prefix] = run
		}
		return err == nil
	}
	if err := root.List(ctx, "", func(object store.Object) error {
		if object.Target != "" || !observe(object.Key) && !object.IsFolder() && !isFinderMetadata(object.Key) {
			stray = object.Key
			return store.SkipFolder
		}
		return nil
	}); err != nil {
		return nil, "", err
	}
	_, err = root.ListStaged(ctx, func(key string) bool {
		observe(key)
		return false // only the names matter
	})
	return slices.SortedFunc(maps.Values(byPrefix), func(a, b Run) int { return strings.Compare(a.Prefix, b.Prefix) }), stray, err
}

// Retire removes what the run with an id wrote in its prefix, and nothing else. An execution that still has it loses it.
// It returns the number of data files that it removed.
func Retire(ctx context.Context, prefix store.Store, id string) (fileCount int, err error) {
	d := &Destination{Store: prefix, Token: rand.Text()}
	unlock, err := d.Lock(ctx)
	if errors.Is(err, store.ErrLocked) {
		return 0, nil // a later run will find it free
	} else if err != nil {
		return 0, err
	} else if unlock != nil {
		defer os.Remove(prefix.URL("")) // the folder, if that leaves it empty
		defer unlock()
	}
	_, version, err := d.awaitSilence(ctx, func(owner) bool { return unlock == nil })
	if err == nil {
		err = d.writeOwner(ctx, version)
	}
	if err == nil {
		err = d.sweep(ctx, false, d.Verify)
	}
	var data []string
	success := []string{successKey}
	if err == nil {
		err = prefix.List(ctx, "", func(object store.Object) error {
			if object.Target != "" {
				return store.SkipFolder
			} else if runOf(object.Key) == id && !object.IsFolder() {
				data = append(data, object.Key)
			} else if markerName.MatchString(object.Key) && object.Key != MarkerPrefix+id {
				success = nil // another run has overwritten the prefix
			}
			return nil
		})
	}
	// In this order, a prefix that is half gone reads as unfinished.
	for _, keys := range [][]string{success, data, {MarkerPrefix + id}, {ownerKey}} {
		if err == nil {
			err = prefix.Delete(ctx, keys)
		}
	}
	if errors.Is(err, ErrLost) { // another run is removing it
		return 0, nil
	}
	return len(data), err
}

// Finished returns the id and the data files of the finished output that a store holds.
func Finished(ctx context.Context, s store.Store) (id string, keys []string, err error) {
	objects, err := store.ListAll(ctx, s, "")
	if err != nil {
		return "", nil, err
	}
	var ids []string
	hasSuccess, newest := false, ""
	for _, object := range objects {
		if prefix := prefixName.FindString(object.Key); object.Key == prefix+successKey {
			newest = max(newest, prefix)
		}
		if hasSuccess = hasSuccess || object.Key == successKey; markerName.MatchString(object.Key) {
			ids = append(ids, strings.TrimPrefix(object.Key, MarkerPrefix))
		}
	}
	if !hasSuccess && newest != "" {
		return "", nil, fmt.Errorf("%s has a prefix for each run: name one, such as the newest, %s", s.URL(""), s.URL(newest))
	} else if !hasSuccess || len(ids) != 1 {
		return "", nil, fmt.Errorf("%s is not the finished output of a lakededup run", s.URL(""))
	}
	for _, object := range objects {
		if runOf(object.Key) == ids[0] {
			keys = append(keys, object.Key)
		} else if !object.IsFolder() && !isFinderMetadata(object.Key) && (!isOurs(object.Key) || runOf(object.Key) != "") {
			return "", nil, fmt.Errorf("%s holds a file that its run did not write: %s", s.URL(""), s.URL(object.Key))
		}
	}
	return ids[0], keys, nil
}
