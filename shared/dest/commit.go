package dest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

// ErrUnwritten means that a file has no finished upload, which no further Commit can mend.
var ErrUnwritten = errors.New("has not been written")

// File is a data file that a run must end with.
type File struct {
	Key  string
	Rows int64
}

// FilesPerStep keeps a step of Commit, which renews ownership once, well within Patience.
const FilesPerStep = 4 * store.SmallRequests

// Commit makes files the destination's table, and returns their size. It can be repeated from any point.
func (d *Destination) Commit(ctx context.Context, files []File) (int64, error) {
	if err := d.beginCommit(ctx); err != nil {
		return 0, err
	}
	before, err := d.inspect(ctx)
	if err != nil {
		return 0, err
	}
	uploads, err := d.toReveal(ctx, files, before)
	if err != nil {
		return 0, err
	}
	if before.finished && before.marked && len(uploads)+len(before.replaced)+len(before.replacedMarkers) == 0 {
		return d.checkFiles(ctx, files, before)
	}
	// Everything that a step removes was listed before ownership was last proved.
	step := func(change func() error) {
		if err == nil {
			err = d.renew(ctx)
		}
		if err == nil {
			err = change()
		}
	}
	put := func(key string) func() error {
		return func() error {
			_, err := d.Store.Put(ctx, key, store.Any)
			return err
		}
	}
	var size int64
	step(func() error { return d.Store.Delete(ctx, []string{successKey}) })
	step(put(MarkerPrefix + d.ID))
	for batch := range slices.Chunk(uploads, FilesPerStep) {
		step(func() error { return d.Store.Reveal(ctx, batch) })
	}
	var after *contents
	step(func() (err error) {
		after, err = d.inspect(ctx)
		return err
	})
	for batch := range slices.Chunk(files, FilesPerStep) {
		step(func() error {
			checked, err := d.checkFiles(ctx, batch, after)
			size += checked
			return err
		})
	}
	for _, keys := range [][]string{getKeys(before.replaced), before.replacedMarkers} {
		for batch := range slices.Chunk(keys, 1000) {
			step(func() error { return d.Store.Delete(ctx, batch) })
		}
	}
	step(put(successKey))
	return size, err
}

func getKeys(objects []store.Object) []string {
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	return keys
}

// toReveal picks one finished upload for each file that is not yet visible or, with Overwrite, that was written again.
func (d *Destination) toReveal(ctx context.Context, files []File, c *contents) ([]store.Staged, error) {
	uploads, err := d.staged(ctx)
	if err == nil {
		err = d.Verify(ctx)
	}
	if err != nil {
		return nil, err
	}
	finished := map[string]store.Staged{}
	for _, upload := range uploads {
		if upload.Finished {
			finished[upload.Key] = upload
		}
	}
	var chosen []store.Staged
	strays := maps.Clone(c.own)
	for _, file := range files {
		delete(strays, file.Key)
		upload, ok := finished[file.Key]
		if _, visible := c.own[file.Key]; visible && (!ok || !d.Overwrite) {
			continue
		}
		if !ok {
			return nil, &store.Error{Op: "commit", URL: d.Store.URL(file.Key), Err: ErrUnwritten}
		}
		chosen = append(chosen, upload)
	}
	for key, stray := range strays {
		if !d.Overwrite { // a copy that someone made would repeat its rows
			return nil, d.foreign(key)
		}
		c.replaced = append(c.replaced, stray)
	}
	return chosen, nil
}

// checkFiles compares each footer with its count. It removes a bad file, so that a rerun writes it again.
func (d *Destination) checkFiles(ctx context.Context, files []File, c *contents) (size int64, err error) {
	counter := newRowCounter(d.Store)
	for _, file := range files {
		size += c.own[file.Key].Size
	}
	return size, parallel.Each(ctx, len(files), store.SmallRequests, func(ctx context.Context, i int) error {
		rowCount, err := counter.countRows(ctx, c.own[files[i].Key])
		if err == nil && rowCount != files[i].Rows {
			err = fmt.Errorf("has %d rows instead of %d", rowCount, files[i].Rows)
		}
		var failed *store.Error
		if err == nil || errors.As(err, &failed) || ctx.Err() != nil {
			return err
		}
		if err := d.renew(ctx); err != nil {
			return err
		}
		if err := d.Store.Delete(ctx, []string{successKey, files[i].Key}); err != nil {
			return err
		}
		return fmt.Errorf("output %s %w: run the same command again to replace it", d.Store.URL(files[i].Key), err)
	})
}
