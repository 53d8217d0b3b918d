//go:build !linux

package store

import "os"

func bypassCache(*os.File, bool) {}

func preferHugePages([]byte) {}

type syncer struct{}

func (syncer) now() int64 { return 0 }

func (syncer) sync(file *os.File, _ int64) error { return file.Sync() }
