package stage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/dest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

// snapshot is a source's files at one moment.
type snapshot struct {
	root    string
	store   store.Store
	files   []store.Object
	listing *table.Listing
	// These are set for a table of the catalog.
	table     *catalog.Source
	hivePaths map[string]string
	// archivedCount is the number of files that the table skips for their storage class.
	archivedCount int
}

// takeSnapshot lists the source, and refuses places to write that are not apart from it.
func takeSnapshot(ctx context.Context, open store.Opener, request *Request, admit func(store.Object) error) (_ *snapshot, err error) {
	s, location, locate := &snapshot{}, request.Job.Source, table.Locate
	if job.IsTable(location) {
		if s.table, err = request.Catalog.Source(ctx, location); err != nil {
			return nil, err
		}
		location, locate = s.table.Location, table.Folder
	}
	source, err := locate(ctx, open, location)
	if err != nil {
		return nil, err
	}
	if s.root, err = store.Canonical(source.Root); err != nil {
		return nil, err
	}
	places, err := placesOf(request)
	if err == nil {
		err = places.checkApartFromRoot(source, s.root)
	}
	if err != nil {
		return nil, err
	}
	listing, err := source.List(ctx, open, request.Job.Exclude, admit)
	if err != nil {
		return nil, err
	}
	s.listing = listing
	for _, output := range places {
		if !output.isWork {
			listing.Umask |= store.GetDirectoryUmask(s.root, output.canonical)
		}
	}
	if s.store, s.files = source.Store, listing.Files; s.table != nil {
		if s.files, s.hivePaths = s.table.Select(s.files); len(s.files) == 0 {
			return nil, fmt.Errorf("source %s has no files in its partitions, though %s has some: register its partitions, or give that location as the source", request.Job.Source, location)
		}
		if s.files, s.archivedCount, err = s.table.RemoveArchived(s.files); err != nil {
			return nil, err
		}
	}
	return s, places.checkApartFromFiles(source, s.root, listing)
}

func hashOf(digits int, values ...any) string {
	digest := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(digest, "%#v\n", value)
	}
	return hex.EncodeToString(digest.Sum(nil))[:digits]
}

func (s *snapshot) hash() string {
	digest := sha256.New()
	// The ids of stored outputs depend on this order.
	for _, file := range slices.SortedFunc(slices.Values(s.files), func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) }) {
		_, _ = fmt.Fprintf(digest, "%q %d %q\n", file.Key, file.Size, file.Version)
	}
	return hashOf(2*sha256.Size, s.root, digest.Sum(nil))
}

// sourceDigits is how much of a run's id depends on the listing alone, so that Promote can
// tell from an output's name whether its source has changed.
const sourceDigits = dest.IDLength / 2

func (s *snapshot) runID(rest ...any) string {
	hash := s.hash()
	return hash[:sourceDigits] + hashOf(dest.IDLength-sourceDigits, append(rest, hash)...)
}
