package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
)

var must = storetest.Must

func TestLocal(t *testing.T)  { testStore(t, storetest.Local) }
func TestMemory(t *testing.T) { testStore(t, storetest.Memory) }

func testStore(t *testing.T, newBackend storetest.NewBackend) {
	for name, test := range map[string]func(*testing.T, storetest.Backend){
		"keys": testKeys, "ranges": testRanges, "pinning": testPinning, "conditions": testConditions,
		"staging": testStaging, "discarding": testDiscarding,
	} {
		t.Run(name, func(t *testing.T) { test(t, newBackend(t)) })
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func testKeys(t *testing.T, b storetest.Backend) {
	files := map[string][]byte{"a": []byte("1"), "day=a b+c%2F/é&?#.x": []byte("22"), "d/e/empty": {}}
	b.Put(t, "customer", files)
	b.Put(t, "customer_old", map[string][]byte{"other": {1}})
	if got := b.Files(t, "customer"); !reflect.DeepEqual(got, files) {
		t.Fatalf("listed %q", got)
	}
	if got := b.Files(t, "missing"); len(got) > 0 {
		t.Fatalf("listed %q in a missing folder", got)
	}
	s := b.Store(t, "customer")
	must(t, s.Delete(t.Context(), []string{"a", "never there"}))
	must(t, store.DeleteFolder(t.Context(), s, "d/"))
	if got := slices.Collect(maps.Keys(b.Files(t, "customer"))); !slices.Equal(got, []string{"day=a b+c%2F/é&?#.x"}) {
		t.Fatalf("left %q", got)
	}
	_, err := s.Stat(t.Context(), "a")
	wantError(t, err, store.ErrNotFound)
}

func testRanges(t *testing.T, b storetest.Backend) {
	s, data := b.Store(t, "x"), randomBytes(1<<20+7)
	_, err := s.Put(t.Context(), "k", store.Any, data[:5], nil, data[5:])
	must(t, err)
	for _, r := range [][2]int{{0, 1}, {3, 700_000}, {len(data) - 1, len(data)}, {0, len(data)}} {
		got := make([]byte, r[1]-r[0])
		must(t, store.ReadAt(t.Context(), s, store.Object{Key: "k"}, int64(r[0]), got))
		if !bytes.Equal(got, data[r[0]:r[1]]) {
			t.Fatalf("range %v differs", r)
		}
	}
	if store.ReadAt(t.Context(), s, store.Object{Key: "k"}, int64(len(data)-1), make([]byte, 2)) == nil {
		t.Fatal("read past the end")
	}
}

func testPinning(t *testing.T, b storetest.Backend) {
	b.Put(t, "x", map[string][]byte{"k": []byte("old")})
	s := b.Store(t, "x")
	listed, err := store.ListAll(t.Context(), s, "")
	must(t, err)
	must(t, store.ReadAt(t.Context(), s, listed[0], 0, make([]byte, 3)))
	b.Put(t, "x", map[string][]byte{"k": []byte("newer")})
	wantError(t, store.ReadAt(t.Context(), s, listed[0], 0, make([]byte, 3)), store.ErrChanged)
	must(t, s.Delete(t.Context(), []string{"k"}))
	wantError(t, store.ReadAt(t.Context(), s, listed[0], 0, make([]byte, 3)), store.ErrChanged)
}

func testConditions(t *testing.T, b storetest.Backend) {
	s := b.Store(t, "x")
	first, err := s.Put(t.Context(), "k", store.Absent, []byte("1"))
	must(t, err)
	_, err = s.Put(t.Context(), "k", store.Absent, []byte("22"))
	wantError(t, err, store.ErrChanged)
	second, err := s.Put(t.Context(), "k", first, []byte("333"))
	must(t, err)
	_, err = s.Put(t.Context(), "k", first, []byte("4444"))
	wantError(t, err, store.ErrChanged)
	if data, version, err := store.ReadAll(t.Context(), s, "k"); string(data) != "333" || version != second {
		t.Fatalf("read %q at %s, %v", data, version, err)
	}
	must(t, s.Delete(t.Context(), []string{"k"}))
	_, err = s.Put(t.Context(), "k", second, []byte("5"))
	wantError(t, err, store.ErrChanged)
}

func stage(t *testing.T, s store.Store, key string, data []byte, finish bool) {
	t.Helper()
	upload, err := s.Stage(t.Context(), key)
	must(t, err)
	defer upload.Close()
	for part := range slices.Chunk(data, 3<<20) {
		_, err = upload.Write(part)
		must(t, err)
	}
	if finish {
		must(t, upload.Finish())
	}
}

func testStaging(t *testing.T, b storetest.Backend) {
	s := b.Store(t, "x")
	files := map[string][]byte{"a=b c+%41/small": []byte("data"), "whole parts": randomBytes(16 << 20), "large": randomBytes(17<<20 + 3)}
	for key, data := range files {
		stage(t, s, key, data, true)
	}
	stage(t, s, "unfinished", randomBytes(25<<20), false)
	if visible := b.Files(t, "x"); len(visible) > 0 {
		t.Fatalf("%d files are visible before Reveal", len(visible))
	}
	uploads := b.Staged(t, "x")
	finished := slices.DeleteFunc(slices.Clone(uploads), func(u store.Staged) bool { return !u.Finished })
	if len(uploads) != 4 || len(finished) != 3 {
		t.Fatalf("staged: %v", uploads)
	}
	must(t, s.Reveal(t.Context(), finished))
	if !reflect.DeepEqual(b.Files(t, "x"), files) {
		t.Fatal("the revealed files differ")
	}
	if left := b.Staged(t, "x"); len(left) != 1 || s.Reveal(t.Context(), left) == nil {
		t.Fatalf("revealed the unfinished one of %v", left)
	}
}

func testDiscarding(t *testing.T, b storetest.Backend) {
	s := b.Store(t, "x")
	stage(t, s, "d/k", []byte("data"), true)
	uploads := b.Staged(t, "x")
	must(t, s.Discard(t.Context(), uploads))
	must(t, s.Discard(t.Context(), uploads))
	if s.Reveal(t.Context(), uploads) == nil || len(b.Files(t, "x"))+len(b.Staged(t, "x")) > 0 {
		t.Fatal("a discarded upload came back")
	}
}

func TestLocalLockExcludesAndLeavesNothing(t *testing.T) {
	root := t.TempDir()
	s := store.NewLocal(filepath.Join(root, "new", "out"))
	unlock, err := s.Lock(t.Context(), "control/lock")
	must(t, err)
	_, err = s.Lock(t.Context(), "control/lock")
	wantError(t, err, store.ErrLocked)
	unlock()
	if left, err := os.ReadDir(root); len(left) > 0 || err != nil {
		t.Fatalf("left %v, %v", left, err)
	}
}

func TestLocalFilesThatShareASync(t *testing.T) {
	b, want := storetest.Local(t), map[string][]byte{}
	s := b.Store(t, "out")
	for i := range 400 {
		want[fmt.Sprint(i, "/a")] = []byte(fmt.Sprint(i))
	}
	keys := slices.Collect(maps.Keys(want))
	must(t, parallel.Each(t.Context(), len(keys), store.SmallRequests, func(ctx context.Context, i int) error {
		upload, err := s.Stage(ctx, keys[i])
		if err != nil {
			return err
		}
		_, err = upload.Write(want[keys[i]])
		return errors.Join(err, upload.Finish())
	}))
	uploads, err := s.ListStaged(t.Context(), func(string) bool { return true })
	must(t, err)
	must(t, s.Reveal(t.Context(), uploads))
	if got := b.Files(t, "out"); !reflect.DeepEqual(got, want) {
		t.Fatalf("%d files are visible, or one has other bytes", len(got))
	}
}

func TestLocalFilesOfSizesAroundAPart(t *testing.T) {
	const part = 2 << 20
	b, want := storetest.Local(t), map[string][]byte{}
	s := b.Store(t, "out")
	for _, size := range []int{0, 1, 4096, part - 1, part, part + 1, part + 4096, 2 * part, 8*part - 1, 8 * part, 11*part + 511} {
		want[fmt.Sprint(size)] = randomBytes(size)
		stage(t, s, fmt.Sprint(size), want[fmt.Sprint(size)], true)
	}
	must(t, s.Reveal(t.Context(), b.Staged(t, "out")))
	got := b.Files(t, "out")
	for size, data := range want {
		if stored, ok := got[size]; !ok || !bytes.Equal(stored, data) {
			t.Errorf("a file of %s bytes came back as %d, or as others", size, len(stored))
		}
	}
}

func TestLocalListsManyFoldersInOrder(t *testing.T) {
	b, files := storetest.Local(t), map[string][]byte{}
	var want []string
	for i := range 200 {
		key := fmt.Sprintf("%03d/inner/a", i)
		if files[key] = []byte{1}; i != 70 {
			want = append(want, key)
		}
		if i == 5 {
			want = append(want, "005link/inner/a")
		}
	}
	b.Put(t, "src", files)
	must(t, os.Symlink("199", b.At("src/005link")))
	must(t, os.Symlink(".", b.At("src/006loop")))
	var got []string
	must(t, b.Store(t, "src").List(t.Context(), "", func(object store.Object) error {
		if object.Key == "070/" {
			return store.SkipFolder
		} else if !object.IsFolder() {
			got = append(got, object.Key)
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Fatalf("listed %q", got)
	}
}
