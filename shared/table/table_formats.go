package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

// formatDirectory is a directory in which a table format keeps its metadata, beside or above the data files.
type formatDirectory struct {
	format string
	// fileName matches the metadata files. If it is nil, the directory's name is evidence enough.
	fileName *regexp.Regexp
}

// SparkLogDirectory holds the commit log of a Structured Streaming sink.
const SparkLogDirectory = "_spark_metadata/"

var formatDirectories = map[string]formatDirectory{
	"_delta_log/": {format: "a Delta"},
	".hoodie/":    {format: "a Hudi"},
	"metadata/":   {"an Iceberg", regexp.MustCompile(`^(v\d+|\d{5}-[\w-]+)(\.gz)?\.metadata\.json|^snap-\d+-.*\.avro$|^[0-9a-f-]{36}-m\d+\.avro$`)},
	"snapshot/":   {"a Paimon", regexp.MustCompile(`^snapshot-\d+$`)},
}

// GetMetadataDirectories returns the names, each with its slash, of the directories that List looks for in every ancestor of a source.
func GetMetadataDirectories() []string {
	return append(slices.Sorted(maps.Keys(formatDirectories)), SparkLogDirectory)
}

// formatPaths recognize the data files of formats that keep their metadata in a database. Hive pads its ids to seven digits, and a date has eight.
var formatPaths = []struct {
	// substring is in every match, and is much faster to look for.
	format, substring string
	pattern           *regexp.Regexp
}{
	{"a Hive ACID", "base_", regexp.MustCompile(`/base_(\d{7}|\d{7,}_v\d+)/`)},
	{"a Hive ACID", "delta_", regexp.MustCompile(`/(delete_)?delta_(\d{7}_\d{7}|\d{7,}_\d{7,}(_\d{4}|_v\d+)+)/`)},
	{"a Paimon", "/bucket-", regexp.MustCompile(`/bucket-\d+/(data|changelog)-[0-9a-f-]{36}-\d+\.`)},
	{"a DuckLake", "/ducklake-", regexp.MustCompile(`/ducklake-[0-9a-f-]{36}(-delete)?\.parquet$`)},
}

// metadataIndex records where a listing has shown metadata, whether or not the source's glob and excludes take it.
type metadataIndex struct {
	directories map[metadataDirectory]bool
	// commitMarkers and hudiMarkers are by directory.
	commitMarkers map[string][]store.Object
	hudiMarkers   map[string]string
	lastDirectory string
}

// metadataDirectory is the directory parent+name, where name is one of GetMetadataDirectories.
type metadataDirectory struct{ parent, name string }

func (m *metadataIndex) observe(object store.Object) {
	if m.directories == nil {
		m.directories, m.commitMarkers, m.hudiMarkers = map[metadataDirectory]bool{}, map[string][]store.Object{}, map[string]string{}
	}
	directory, name := path.Split(object.Key)
	if strings.HasPrefix(name, committedPrefix) || strings.HasPrefix(name, startedPrefix) {
		m.commitMarkers[directory] = append(m.commitMarkers[directory], object)
	} else if strings.HasPrefix(name, ".hoodie_partition_metadata") {
		m.hudiMarkers[directory] = object.Key
	}
	if directory == m.lastDirectory {
		return
	}
	m.lastDirectory = directory
	offset := 0
	for step := range strings.SplitAfterSeq(directory, "/") {
		if _, isFormat := formatDirectories[step]; isFormat || step == SparkLogDirectory {
			m.directories[metadataDirectory{directory[:offset], step}] = true
		}
		offset += len(step)
	}
}

// probe is a metadata directory that may exist.
type probe struct {
	store store.Store
	metadataDirectory
	// getRelativePath returns a source file's path below the directory's parent, if it is there.
	getRelativePath func(file store.Object) (string, bool)
}

// checkMetadata rejects files that are not simply a table's rows: those of a table format, and those that Spark has not committed.
// Footers are no evidence, since a data file that was copied out of such a table is ordinary Parquet.
func (l *lister) checkMetadata(ctx context.Context, open store.Opener, root string) error {
	if err := l.checkFormatPaths(root); err != nil {
		return err
	}
	probes, err := l.findProbes(ctx, open, root)
	if err != nil {
		return err
	}
	// The first failure in order is reported, and not the first in time.
	failures := make([]error, len(probes))
	if err := parallel.Each(ctx, len(probes), store.Requests, func(ctx context.Context, i int) error {
		failures[i] = l.checkProbe(ctx, &probes[i])
		return nil
	}); err != nil {
		return err
	}
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return l.checkCommitMarkers(ctx)
}

func (l *lister) checkFormatPaths(root string) error {
	for _, file := range l.Files {
		if marker, isHudi := l.metadata.hudiMarkers[getDirectory(file.Key)]; isHudi {
			return l.newFormatError("a Hudi", l.Store.URL(marker))
		}
		canonicalPath := getCanonicalPath(root, file)
		for _, format := range formatPaths {
			if strings.Contains(canonicalPath, format.substring) && format.pattern.MatchString(canonicalPath) {
				return l.newFormatError(format.format, canonicalPath)
			}
		}
	}
	return nil
}

func getDirectory(key string) string {
	directory, _ := path.Split(key)
	return directory
}

func (l *lister) newFormatError(format, evidence string) error {
	return fmt.Errorf("source %s is part of %s table, whose files are not its rows (found %s): export the table to plain Parquet with an engine that reads it",
		l.Location, format, evidence)
}

// findProbes returns the metadata directories above source files that the listing has shown, and all that it could not show.
func (l *lister) findProbes(ctx context.Context, open store.Opener, root string) (probes []probe, err error) {
	listed := slices.SortedFunc(maps.Keys(l.metadata.directories), func(a, b metadataDirectory) int { return strings.Compare(a.parent+a.name, b.parent+b.name) })
	if !l.hasListedRoot() {
		for _, name := range GetMetadataDirectories() {
			listed = append(listed, metadataDirectory{"", name})
		}
	}
	for _, directory := range listed {
		if l.hasFileBelow(directory.parent) {
			probes = append(probes, probe{l.Store, directory, func(file store.Object) (string, bool) { return strings.CutPrefix(file.Key, directory.parent) }})
		}
	}
	for _, ancestor := range l.findUnlistedAncestors(root) {
		ancestorStore, err := open(ctx, ancestor)
		if err != nil {
			return nil, err
		}
		for _, name := range GetMetadataDirectories() {
			probes = append(probes, probe{ancestorStore, metadataDirectory{"", name}, func(file store.Object) (string, bool) {
				return store.Within(getCanonicalPath(root, file), ancestor)
			}})
		}
	}
	return probes, nil
}

// hasListedRoot reports whether the listing has shown every entry of the root directory.
func (s *Source) hasListedRoot() bool { return s.file == nil && s.listPrefix() == "" }

// findUnlistedAncestors returns the directories above the root, and above each file that a link brings in.
func (l *lister) findUnlistedAncestors(root string) (ancestors []string) {
	isSeen := map[string]bool{root: true}
	add := func(location string) {
		for _, ancestor := range store.GetAncestors(location) {
			if isSeen[ancestor] {
				return
			}
			isSeen[ancestor], ancestors = true, append(ancestors, ancestor)
		}
	}
	add(root)
	for _, file := range l.Files {
		if file.Target != "" {
			add(file.Target)
		}
	}
	return ancestors
}

// maxProbedEntries bounds the listing of a directory that only shares its name with a format's.
const maxProbedEntries = 1000

func (l *lister) checkProbe(ctx context.Context, p *probe) error {
	if p.name == SparkLogDirectory {
		return l.checkSparkLog(ctx, p)
	}
	directory := formatDirectories[p.name]
	found, err := store.FindObject(ctx, p.store, p.parent+p.name, maxProbedEntries, func(object store.Object) bool {
		return directory.fileName == nil || directory.fileName.MatchString(strings.TrimPrefix(object.Key, p.parent+p.name))
	})
	if found != nil {
		return l.newFormatError(directory.format, p.store.URL(found.Key))
	}
	return ignoreDenied(err)
}

// ignoreDenied allows for credentials that may list only the source.
func ignoreDenied(err error) error {
	if errors.Is(err, store.ErrDenied) {
		return nil
	}
	return err
}
