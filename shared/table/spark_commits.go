package table

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

func (l *lister) newUncommittedError(file store.Object, evidence string) error {
	return fmt.Errorf("%s is not committed according to %s, so Spark does not read it. It is from a failed, replaced or running write: "+
		"delete it, leave it out with --exclude, or wait for the write to finish", l.Store.URL(file.Key), evidence)
}

// checkSparkLog rejects a file that the log of a Structured Streaming sink does not list.
// Files are matched by name, which holds a UUID, since the table may have moved since the log was written.
func (l *lister) checkSparkLog(ctx context.Context, p *probe) error {
	objects, err := store.ListAll(ctx, p.store, p.parent+p.name)
	if err != nil || len(objects) == 0 {
		return ignoreDenied(err)
	}
	// A sink writes only into its own directory and its partitions.
	isInSink := func(file store.Object) bool {
		relativePath, isBelow := p.getRelativePath(file)
		steps := strings.Split(relativePath, "/")
		return isBelow && !slices.ContainsFunc(steps[:len(steps)-1], func(step string) bool { return !strings.Contains(step, "=") })
	}
	getName := func(file store.Object) string {
		relativePath, _ := p.getRelativePath(file)
		return path.Base(relativePath)
	}
	isCommitted := map[string]bool{}
	for _, file := range l.Files {
		if isInSink(file) {
			isCommitted[getName(file)] = false
		}
	}
	if len(isCommitted) == 0 {
		return nil
	}
	for _, batch := range selectSparkBatches(objects) {
		if err := readSparkBatch(ctx, p.store, batch, isCommitted); err != nil {
			return err
		}
	}
	for _, file := range l.Files {
		if isInSink(file) && !isCommitted[getName(file)] {
			return l.newUncommittedError(file, p.store.URL(p.parent+p.name))
		}
	}
	return nil
}

// selectSparkBatches returns the newest compacted batch, which lists all earlier files, and the batches after it.
func selectSparkBatches(objects []store.Object) (batches []store.Object) {
	slices.SortFunc(objects, func(a, b store.Object) int { return ComparePaths(a.Key, b.Key) })
	for _, object := range objects {
		batchID, isCompacted := strings.CutSuffix(path.Base(object.Key), ".compact")
		if _, err := strconv.ParseUint(batchID, 10, 64); err != nil || object.IsFolder() {
			continue
		}
		if isCompacted {
			batches = batches[:0]
		}
		batches = append(batches, object)
	}
	return batches
}

// readSparkBatch updates the entries of isCommitted. A batch is a version line, and then a JSON object for each file.
func readSparkBatch(ctx context.Context, s store.Store, batch store.Object, isCommitted map[string]bool) error {
	body, err := s.Open(ctx, batch, 0, batch.Size)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(bufio.NewReaderSize(body, int(min(batch.Size, 1<<20))))
	for lineNumber := 1; lines.Scan(); lineNumber++ {
		if lineNumber == 1 || len(lines.Bytes()) == 0 {
			continue
		}
		var entry struct{ Path, Action string }
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
			return fmt.Errorf("line %d of Spark's commit log %s is invalid: %w", lineNumber, s.URL(batch.Key), err)
		}
		name := path.Base(entry.Path)
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = unescaped
		}
		if _, isInSource := isCommitted[name]; isInSource {
			isCommitted[name] = entry.Action != "delete"
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read Spark's commit log %s: %w", s.URL(batch.Key), err)
	}
	return nil
}

// Databricks writes these markers beside the files of a transaction, whose id follows the prefix and is in the files' names.
const committedPrefix, startedPrefix = "_committed_", "_started_"

var transactionInName = regexp.MustCompile(`-tid-(\d+)-`)

// checkCommitMarkers rejects the files that Databricks would not read.
func (l *lister) checkCommitMarkers(ctx context.Context) error {
	if !l.hasListedRoot() {
		for _, prefix := range []string{committedPrefix, startedPrefix} {
			markers, err := store.ListAll(ctx, l.Store, prefix)
			if ignoreDenied(err) != nil {
				return err
			}
			for _, marker := range markers {
				l.metadata.observe(marker)
			}
		}
	}
	var directories []string
	filesByDirectory := map[string][]store.Object{}
	for _, file := range l.Files {
		directory := getDirectory(file.Key)
		if l.metadata.commitMarkers[directory] == nil {
			continue
		}
		if filesByDirectory[directory] == nil {
			directories = append(directories, directory)
		}
		filesByDirectory[directory] = append(filesByDirectory[directory], file)
	}
	return parallel.Each(ctx, len(directories), store.SmallRequests, func(ctx context.Context, i int) error {
		return l.checkDirectoryCommits(ctx, l.metadata.commitMarkers[directories[i]], filesByDirectory[directories[i]])
	})
}

// checkDirectoryCommits accepts a file whose transaction has no marker: VACUUM deletes those of old transactions.
func (l *lister) checkDirectoryCommits(ctx context.Context, markers, files []store.Object) error {
	markerByTransaction, markerByRemovedName, isAdded := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, marker := range markers {
		transaction, isCommit := strings.CutPrefix(path.Base(marker.Key), committedPrefix)
		markerByTransaction[strings.TrimPrefix(transaction, startedPrefix)] = marker.Key
		if !isCommit || marker.Size == 0 {
			continue
		}
		var commit struct{ Added, Removed []string }
		data, _, err := store.ReadAll(ctx, l.Store, marker.Key)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &commit); err != nil {
			return fmt.Errorf("the commit marker %s is invalid: %w", l.Store.URL(marker.Key), err)
		}
		for _, name := range commit.Added {
			isAdded[name] = true
		}
		for _, name := range commit.Removed {
			markerByRemovedName[name] = marker.Key
		}
	}
	for _, file := range files {
		name := path.Base(file.Key)
		marker := markerByRemovedName[name]
		if match := transactionInName.FindStringSubmatch(name); marker == "" && match != nil && !isAdded[name] {
			marker = markerByTransaction[match[1]]
		}
		if marker != "" {
			return l.newUncommittedError(file, l.Store.URL(marker))
		}
	}
	return nil
}
