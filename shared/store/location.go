package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/awsconfig"
)

const s3Scheme = "s3://"

var anyScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// Opener returns the store rooted at a location.
type Opener func(ctx context.Context, location string) (Store, error)

// NewOpener opens folders and s3:// prefixes. Every S3 write carries kmsKey, if it is set.
func NewOpener(kmsKey string) Opener { return NewBuckets(awsconfig.Lazy()).Opener(kmsKey) }

func openLocal(location string) (_ Store, err error) {
	if slices.Contains(strings.Split(location, "/"), "..") { // after a link, it does not lead where the text suggests
		location, err = Canonical(location)
	}
	return NewLocal(location), err
}

// IsS3 reports whether a location is on S3.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// CheckLocation refuses what is neither a path nor an s3:// URL with a bucket.
func CheckLocation(location string) error {
	switch {
	case IsS3(location):
		if bucket, _ := SplitS3(location); bucket == "" {
			return fmt.Errorf("%s names no bucket", location)
		} else if strings.Contains(location[len(s3Scheme):], "//") {
			return fmt.Errorf("%s has a doubled slash", location)
		}
	case strings.HasPrefix(strings.ToLower(location), "s3:"):
		return fmt.Errorf("%s is not an S3 URL, which starts with s3://", location)
	case strings.HasPrefix(location, "~/"):
		return fmt.Errorf("%s starts with a ~ that no shell has expanded: spell the home folder out", location)
	case anyScheme.MatchString(location):
		return fmt.Errorf("%s is neither a local path nor an s3:// URL", location)
	}
	return nil
}

// Canonical spells a location so that equal places are equal strings: absolute, with links
// resolved and no trailing slash. The place need not exist.
func Canonical(location string) (string, error) {
	if IsS3(location) {
		return strings.TrimSuffix(location, "/"), nil
	}
	resolved, err := filepath.EvalSymlinks(location)
	if errors.Is(err, fs.ErrNotExist) {
		parent, name := filepath.Split(strings.TrimRight(location, "/"))
		if parent == "" {
			parent = "."
		}
		if parent == location {
			return "", err
		}
		resolved, err = Canonical(parent)
		return filepath.Join(resolved, name), err
	}
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	// The working directory may itself be spelt through a link.
	here, err := filepath.Abs(".")
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// Within returns the key of inner below outer, both canonical, if it is outer or lies in it.
func Within(inner, outer string) (string, bool) {
	if inner == outer {
		return "", true
	}
	return strings.CutPrefix(inner, asFolder(outer))
}

// Aliased reports whether a local folder is, or lies in, another under a different name: in another
// letter case, where the file system ignores that, or through a second mount.
func Aliased(inner, outer string) bool {
	target, err := os.Stat(outer)
	for ; err == nil && !IsS3(inner) && inner != outer && inner != filepath.Dir(inner); inner = filepath.Dir(inner) {
		if info, err := os.Stat(inner); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// Overlap reports whether one canonical location is, or lies in, the other.
func Overlap(a, b string) bool {
	_, aInB := Within(a, b)
	_, bInA := Within(b, a)
	return aInB || bInA
}

// Split returns a location's folder and its last name, which is empty for a bucket or "/".
func Split(location string) (folder, name string) {
	if !IsS3(location) {
		if location = filepath.Clean(location); location == "/" {
			return location, ""
		}
		return filepath.Dir(location), filepath.Base(location)
	}
	location = strings.TrimSuffix(location, "/")
	slash := strings.LastIndex(location, "/")
	if slash < len(s3Scheme) {
		return location, ""
	}
	return location[:slash], location[slash+1:]
}

// Join returns the location of a key below another.
func Join(location, key string) string { return asFolder(location) + key }

func asFolder(prefix string) string {
	if prefix == "" || strings.HasSuffix(prefix, "/") {
		return prefix
	}
	return prefix + "/"
}

// GetAncestors returns the directories above a canonical location, innermost first, up to the bucket or "/".
func GetAncestors(location string) (ancestors []string) {
	for parent, name := Split(location); name != ""; parent, name = Split(parent) {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}
