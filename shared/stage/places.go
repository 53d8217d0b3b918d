package stage

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// place is somewhere that a run writes.
type place struct {
	role, location, canonical string
	// isWork says that the run only adds a folder of its own there, so it may contain the others.
	isWork bool
}

type places []place

func placesOf(request *Request) (all places, err error) {
	for _, p := range []place{
		{role: "destination", location: request.Job.Destination},
		{role: "--removed", location: request.Job.Removed},
		{role: "--work", location: request.Work, isWork: true},
	} {
		if p.location == "" {
			continue
		}
		if p.canonical, err = store.Canonical(p.location); err != nil {
			return nil, fmt.Errorf("%s %s: %w", p.role, p.location, err)
		}
		for _, other := range all {
			if p.clashesWith(other.canonical) {
				return nil, fmt.Errorf("%s %s must be apart from the %s %s", p.role, p.location, other.role, other.location)
			}
		}
		all = append(all, p)
	}
	return all, nil
}

func (p place) clashesWith(canonical string) bool {
	_, isInside := store.Within(p.canonical, canonical)
	return isInside || store.Aliased(p.canonical, canonical) || !p.isWork && (store.Overlap(p.canonical, canonical) || store.Aliased(canonical, p.canonical))
}

func (p place) overlapError(source *table.Source) error {
	return fmt.Errorf("%s %s may not contain, lie in or link to the source %s", p.role, p.location, source.Location)
}

func (all places) checkApartFromRoot(source *table.Source, root string) error {
	for _, p := range all {
		// The folder around a file or a glob's matches is not itself the source.
		if key, isInside := store.Within(p.canonical, root); isInside && key != "" && !source.IsFolder() && !source.Covers(key) {
			continue
		} else if p.clashesWith(root) && (source.IsFolder() || key != "" || !p.isWork) {
			return p.overlapError(source)
		}
	}
	return nil
}

func (all places) checkApartFromFiles(source *table.Source, root string, listing *table.Listing) error {
	for _, p := range all {
		if slices.ContainsFunc(listing.Links, p.clashesWith) {
			return p.overlapError(source)
		}
		for i := 0; i < len(listing.Files) && store.IsS3(root) && !store.IsS3(p.location) && !p.isWork; i++ {
			if file := listing.Files[i].Key; file != strings.TrimPrefix(path.Clean(file), "/") {
				return fmt.Errorf("%s is in a folder that the local %s cannot have", source.Store.URL(file), p.role)
			}
		}
		key, isInside := store.Within(p.canonical, root)
		if !isInside || p.isWork {
			continue
		}
		for _, file := range listing.Files {
			folder, _ := path.Split(file.Key)
			output := dest.DataKey(key+"/"+folder, strings.Repeat("0", dest.IDLength), 0)
			if strings.HasPrefix(file.Key, key+"/") || source.Covers(output) {
				return p.overlapError(source)
			}
		}
	}
	return nil
}
