// Package dest keeps the rules of a destination: who owns it, what it may hold, and how new files
// take the place of old ones.
//
//	DEST/<folder>/part-<id>-00000.parquet   data, visible only from Commit on
//	DEST/_lakededup-<id>                    empty; written before a run's first file is revealed
//	DEST/_SUCCESS                           empty; there only while exactly one run's files all are
//	DEST/_lakededup/                        lock, owner and intermediates; there only during a run
package dest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/store"
)

// IDLength is the number of hex digits in a run's id.
const IDLength = 20

const (
	controlFolder = "_lakededup/"
	lockKey       = controlFolder + "lock"
	ownerKey      = controlFolder + "owner"
	probeKey      = controlFolder + "probe"
	successKey    = "_SUCCESS"
	// MarkerPrefix starts the name of the marker of each run whose files a destination holds.
	MarkerPrefix = "_lakededup-"

	// WorkFolder is where the owner of a destination may keep intermediates.
	WorkFolder = controlFolder + "work/"
)

var (
	dataName   = regexp.MustCompile(fmt.Sprintf(`^part-([0-9a-f]{%d})-\d{5,}\.parquet$`, IDLength))
	markerName = regexp.MustCompile(fmt.Sprintf(`^%s[0-9a-f]{%d}$`, MarkerPrefix, IDLength))
)

// DataKey names a run's nth file. The folder is "" or ends in a slash.
func DataKey(folder, id string, n int) string {
	return fmt.Sprintf("%spart-%s-%05d.parquet", folder, id, n)
}

// runOf returns the id of the run that wrote a data file, or "" for any other key.
func runOf(key string) string {
	if match := dataName.FindStringSubmatch(path.Base(key)); match != nil {
		return match[1]
	}
	return ""
}

func isControl(key string) bool { return strings.HasPrefix(key, controlFolder) }

// isFinderMetadata reports whether macOS wrote a key when its directory was viewed or copied. Readers skip these, and lakededup leaves them.
func isFinderMetadata(key string) bool {
	name := path.Base(key)
	return name == ".DS_Store" || strings.HasPrefix(name, "._") && !strings.HasSuffix(key, "/")
}

// isOurs reports whether lakededup writes keys like this one.
func isOurs(key string) bool {
	return key == successKey || isControl(key) || markerName.MatchString(key) || runOf(key) != ""
}

// Markers finds lakededup's unfinished outputs in a listing, at any depth.
type Markers map[string]markerCount

type markerCount struct {
	runs    int
	success bool
}

// Observe takes note of a key.
func (m Markers) Observe(key string) {
	folder, name := path.Split(key)
	if name == successKey {
		m[folder] = markerCount{m[folder].runs, true}
	} else if strings.HasPrefix(name, MarkerPrefix) && markerName.MatchString(name) {
		m[folder] = markerCount{m[folder].runs + 1, m[folder].success}
	}
}

// Unfinished returns a folder in which a Commit has begun and not ended.
func (m Markers) Unfinished() (string, bool) {
	for _, folder := range slices.Sorted(maps.Keys(m)) {
		if count := m[folder]; count.runs > 1 || count.runs == 1 && !count.success {
			return folder, true
		}
	}
	return "", false
}

// UnfinishedAround returns the folder, at or above a canonical one, in which the Commit that revealed a file has not ended, if any.
func UnfinishedAround(ctx context.Context, open store.Opener, folder, file string) (string, error) {
	for id, name := runOf(file), file; id != "" && name != ""; folder, name = store.Split(folder) {
		s, err := open(ctx, folder)
		if err != nil {
			return "", err
		}
		if _, err = s.Stat(ctx, MarkerPrefix+id); err == nil {
			if _, err = s.Stat(ctx, successKey); errors.Is(err, store.ErrNotFound) {
				return folder, nil
			}
		} else if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if errors.Is(err, store.ErrDenied) { // a role may see only the source
			break
		}
		return "", err
	}
	return "", nil
}
