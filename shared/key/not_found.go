package key

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lakededup/lakededup/shared/parquet"
)

// notFound lists the columns of some files, and suggests the nearest.
func (r *resolver) notFound(problem, name string, files []File) error {
	var names []string
	seen, schemas := map[string]bool{}, map[*parquet.Schema]bool{}
	for _, file := range files {
		var found []string
		if !schemas[file.Schema] {
			schemas[file.Schema], found = true, r.trees[file.Schema].names("")
		}
		for _, p := range r.rules.partitionsOf(file.Key) {
			found = append(found, p.name)
		}
		for _, candidate := range found {
			if !seen[candidate] {
				seen[candidate], names = true, append(names, candidate)
			}
		}
	}
	nearest, least := "", len(name)/2+1
	for _, candidate := range names {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance <= least && (nearest == "" || distance < least) {
			nearest, least = candidate, distance
		}
	}
	if index := slices.IndexFunc(names, func(candidate string) bool {
		return strings.HasSuffix(strings.ToLower(candidate), "."+strings.ToLower(name))
	}); index >= 0 {
		nearest = names[index]
	}
	if nearest != "" {
		problem += fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	const most = 100
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return fmt.Errorf("%s; the columns are %s", problem, strings.Join(names, ", "))
}
