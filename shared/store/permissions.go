package store

import (
	"io/fs"
	"os"
	"syscall"
)

// PrivateUmask denies access to everyone but the owner.
const PrivateUmask = groupPermissions | otherPermissions

const groupPermissions, otherPermissions = 0o070, 0o007

// getUmask returns the permissions that would let more users read a copy than can read a file, or enter a directory.
func getUmask(info fs.FileInfo) uint16 {
	access := fs.FileMode(0o444)
	if info.IsDir() {
		access = 0o111
	}
	granted := info.Mode() & access
	if granted&otherPermissions != 0 {
		return 0
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && granted&groupPermissions != 0 && int(stat.Gid) == os.Getegid() {
		return otherPermissions
	}
	return PrivateUmask
}

// ReadUmask returns the Umask of a local file or directory, and 0 for any other location.
func ReadUmask(location string) uint16 {
	if IsS3(location) {
		return 0
	}
	info, err := os.Stat(location)
	if err != nil {
		return 0
	}
	return getUmask(info)
}

// GetDirectoryUmask returns the Umask of a canonical directory and of its ancestors, as it applies to a copy in the canonical
// location copyLocation. A directory that holds the copy too protects both, and does not count.
func GetDirectoryUmask(directory, copyLocation string) (umask uint16) {
	for _, ancestor := range append(GetAncestors(directory), directory) {
		if _, holdsCopy := Within(copyLocation, ancestor); !holdsCopy {
			umask |= ReadUmask(ancestor)
		}
	}
	return umask
}

// SetUmask withholds permissions from what a local store creates. In other stores, access does not depend on the object.
func SetUmask(s Store, umask uint16) {
	if local, isLocal := s.(*Local); isLocal {
		local.umask = fs.FileMode(umask)
	}
}
