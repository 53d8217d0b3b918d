package dest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakededup/lakededup/shared/store"
)

// Destination is a place for one run's output.
type Destination struct {
	Store store.Store
	// ID names the output. Token names this attempt at it; it alone proves ownership.
	ID, Token string
	Overwrite bool
	// Started, if set, keeps the run from replacing output that was committed after it began, or unseating a later run.
	Started time.Time

	// Resumed says that Claim found finished files of an earlier attempt.
	Resumed bool

	// committer tells this process's Commit from another of the same run, such as an attempt that was given up on.
	committer string
	// locked says that Claim was given a lock, and did not refuse the destination.
	locked bool
}

// contents is a destination's listing, sorted by who wrote what.
type contents struct {
	own              map[string]store.Object // this run's visible data files
	replaced         []store.Object          // other runs' data files
	replacedMarkers  []string
	marked, finished bool
}

// inspect refuses a destination that this run may not write to.
func (d *Destination) inspect(ctx context.Context) (*contents, error) {
	c := &contents{own: map[string]store.Object{}}
	err := d.Store.List(ctx, "", func(object store.Object) error {
		switch id := runOf(object.Key); {
		case object.Target != "":
			return fmt.Errorf("destination %s holds a link, which could lead to the source: %s", d.Store.URL(""), d.Store.URL(object.Key))
		case isControl(object.Key), object.IsFolder(), isFinderMetadata(object.Key):
		case !isOurs(object.Key) || id == "" && object.Size > 0:
			return d.foreign(object.Key)
		case id == d.ID:
			c.own[object.Key] = object
		case id != "":
			c.replaced = append(c.replaced, object)
		case object.Key == successKey:
			c.finished = true
		case object.Key == MarkerPrefix+d.ID:
			c.marked = true
		case !d.Started.IsZero() && object.Modified > d.Started.Unix():
			return d.lost()
		default:
			c.replacedMarkers = append(c.replacedMarkers, object.Key)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case c.finished && !c.marked && len(c.replacedMarkers) == 0:
		return nil, d.foreign(successKey)
	case len(c.replaced) > 0 && !d.Overwrite:
		return nil, fmt.Errorf("destination %s holds the output of another run (the source or the job differs): use --overwrite to replace it", d.Store.URL(""))
	}
	return c, nil
}

func (d *Destination) foreign(key string) error {
	if prefixName.MatchString(key) {
		return fmt.Errorf("destination %s holds runs of --keep or --publish, each in a prefix of its own: use one of those flags, or another destination", d.Store.URL(""))
	}
	return fmt.Errorf("destination %s holds a file that lakededup did not write, and is left alone even with --overwrite: %s", d.Store.URL(""), d.Store.URL(key))
}

// Check refuses what Claim would refuse, without writing anything.
func (d *Destination) Check(ctx context.Context) error {
	_, err := d.inspect(ctx)
	return err
}

// CheckNotNested rejects a location inside another run's output, such as one of its partitions.
func CheckNotNested(ctx context.Context, open store.Opener, location string) error {
	canonical, err := store.Canonical(location)
	if err != nil {
		return err
	}
	for _, ancestor := range store.GetAncestors(canonical) {
		s, err := open(ctx, ancestor)
		if err != nil {
			return err
		}
		const maxEntries = 1000
		marker, err := store.FindObject(ctx, s, MarkerPrefix, maxEntries, func(object store.Object) bool { return markerName.MatchString(object.Key) })
		if marker != nil {
			return fmt.Errorf("destination %s lies inside the output of another run, %s, and writing there would damage that table: choose a destination outside it", location, ancestor)
		}
		if err != nil && !errors.Is(err, store.ErrDenied) { // credentials may be limited to the destination
			return err
		}
	}
	return nil
}

// Probe tries the calls that Compact and Commit will need, so that a missing permission shows before the work.
func (d *Destination) Probe(ctx context.Context) error {
	upload, err := d.Store.Stage(ctx, probeKey)
	if err != nil {
		return err
	}
	defer upload.Close()
	if _, err = upload.Write([]byte{0}); err == nil {
		err = upload.Finish()
	}
	if err == nil {
		err = d.Store.Delete(ctx, []string{probeKey})
	}
	if err != nil {
		return err
	}
	return d.sweep(ctx, true, d.Verify)
}

// staged lists lakededup's uploads. Other programs' are none of its business.
func (d *Destination) staged(ctx context.Context) ([]store.Staged, error) {
	return d.Store.ListStaged(ctx, isOurs)
}

func (d *Destination) isReusable(upload store.Staged) bool {
	return upload.Finished && runOf(upload.Key) == d.ID
}

// Written returns the keys of this run's files that need not be written again.
func (d *Destination) Written(ctx context.Context) (map[string]bool, error) {
	c, err := d.inspect(ctx)
	if err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for key := range c.own {
		// A visible file may be damaged, or from a source that changed without a new size or modification time.
		written[key] = !d.Overwrite
	}
	uploads, err := d.staged(ctx)
	for _, upload := range uploads {
		if d.isReusable(upload) {
			written[upload.Key] = true
		}
	}
	return written, err
}
