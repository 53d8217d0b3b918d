package export

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/lakededup/lakededup/shared/table"
)

// lifecyclePrefixes match what Elasticsearch puts before the name of an index that it replaces with a copy.
// ILM adds restored- or partial- when it mounts a snapshot; shrink-<id>- (formerly shrink-), fm-clone-<id>- and
// downsample-<interval>- (formerly downsample-<id>-), where <id> is 4 random characters of URL-safe Base64.
// An upgrade adds migrated- or reindexed-v<major>-, after the name's leading dot if it has one.
var lifecyclePrefixes = []*regexp.Regexp{
	regexp.MustCompile(`^(?:shrink|fm-clone|downsample)-[\w-]{4}-(.+)`),
	regexp.MustCompile(`^(?:restored|partial|shrink|downsample-\d+[a-z]+)-(.+)`),
	regexp.MustCompile(`^(\.?)(?:migrated|reindexed-v\d+)-(.+)`),
}

var digitRun = regexp.MustCompile(`\d+`)

// rankIndexes returns names with the oldest index first: by the name without lifecyclePrefixes, in which
// runs of digits compare as numbers. A copy ranks before its original, which may have had later writes.
func rankIndexes(names []string) []string {
	// In shrink-logs-7, "logs" may be an <id>. The candidate that resembles the most other names is chosen.
	countByShape := map[string]int{}
	for _, name := range names {
		for _, candidate := range listOriginalNames(name) {
			countByShape[maskDigits(candidate)]++
		}
	}
	sortKeys := make(map[string]string, len(names))
	for _, name := range names {
		sortKeys[name] = slices.MaxFunc(listOriginalNames(name), func(a, b string) int {
			return cmp.Compare(countByShape[maskDigits(a)], countByShape[maskDigits(b)])
		})
	}
	return slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Or(table.ComparePaths(sortKeys[a], sortKeys[b]), cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
	})
}

// listOriginalNames returns each result of removing all lifecyclePrefixes from name, the most likely first.
func listOriginalNames(name string) []string {
	var candidates []string
	for _, prefix := range lifecyclePrefixes {
		if prefix.MatchString(name) {
			candidates = append(candidates, listOriginalNames(prefix.ReplaceAllString(name, "$1$2"))...)
		}
	}
	if candidates == nil {
		return []string{name}
	}
	return candidates
}

func maskDigits(name string) string { return digitRun.ReplaceAllString(name, "0") }
