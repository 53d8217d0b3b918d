package store

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/lakededup/lakededup/shared/parallel"
)

// An upload of dir/NAME is the hidden file dir/.NAME.ID.writing, renamed to .staged once it is on disk.
var stagedName = regexp.MustCompile(`^\.(.+)\.([A-Z2-7]{26})\.(writing|staged)$`)

func stagedKey(upload Staged) string {
	dir, name := path.Split(upload.Key)
	state := ".writing"
	if upload.Finished {
		state = ".staged"
	}
	return dir + "." + name + "." + upload.ID + state
}

func parseStaged(key string) (Staged, bool) {
	dir, name := path.Split(key)
	if !strings.HasPrefix(name, ".") {
		return Staged{}, false
	}
	match := stagedName.FindStringSubmatch(name)
	if match == nil {
		return Staged{}, false
	}
	return Staged{Key: dir + match[1], ID: match[2], Finished: match[3] == "staged"}, true
}

// Stage implements Store.
func (l *Local) Stage(ctx context.Context, key string) (Upload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	staged := Staged{Key: key, ID: rand.Text()}
	file, err := l.create(stagedKey(staged))
	if err != nil {
		return nil, l.fail("write", key, err)
	}
	return newLocalUpload(ctx, l, staged, file), nil
}

// ListStaged implements Store.
func (l *Local) ListStaged(ctx context.Context, matches func(string) bool) ([]Staged, error) {
	var uploads []Staged
	err := l.walk(ctx, "", func(object Object) error {
		if object.Target != "" {
			return SkipFolder
		}
		if upload, ok := parseStaged(object.Key); ok && matches(upload.Key) {
			uploads = append(uploads, upload)
		}
		return nil
	})
	return uploads, err
}

// Reveal implements Store.
func (l *Local) Reveal(ctx context.Context, uploads []Staged) error {
	if err := parallel.Each(ctx, len(uploads), runtime.GOMAXPROCS(0), func(_ context.Context, i int) error {
		upload := Staged{uploads[i].Key, uploads[i].ID, true}
		return l.fail("reveal", upload.Key, os.Rename(l.URL(stagedKey(upload)), l.URL(upload.Key)))
	}); err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, upload := range uploads {
		for dir := path.Dir(upload.Key); !changed[dir]; dir = path.Dir(dir) {
			changed[dir] = true
		}
	}
	dirs, renamed := slices.Collect(maps.Keys(changed)), l.syncer.now()
	return parallel.Each(ctx, len(dirs), SmallRequests, func(_ context.Context, i int) error {
		dir, err := os.OpenFile(l.URL(dirs[i]), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			err = errors.Join(l.syncer.sync(dir, renamed), dir.Close())
		}
		return l.fail("sync", dirs[i], err)
	})
}

// Discard implements Store.
func (l *Local) Discard(ctx context.Context, uploads []Staged) error {
	keys := make([]string, len(uploads))
	for i, upload := range uploads {
		keys[i] = stagedKey(upload)
	}
	return l.Delete(ctx, keys)
}
