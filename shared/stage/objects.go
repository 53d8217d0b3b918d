package stage

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

// formatVersion is part of every run's id. Raise it when the same job would give other files,
// or an object below changes.
const formatVersion = 2

// The objects of a work store. A bundle holds one item per task.
const (
	planKey        = "plan"            // Plan
	filesKey       = "files"           // []sourceFile
	unitsKey       = "units"           // []int64: the first row of each unit
	partitionTasks = "partition/tasks" // bundle of partitionTask
	dedupTasks     = "dedup/tasks"     // bundle of dedupTask
	compactTasks   = "compact/tasks"   // bundle of compactTask
	definitionKey  = "definition"      // catalog.Definition
	reportKey      = "report"          // Report, once Commit is done
	manifestKey    = "manifest"        // manifest
)

func recordsKey(task int) string         { return fmt.Sprintf("partition/%d.records", task) }
func partitionResultKey(task int) string { return fmt.Sprintf("partition/%d.result", task) }
func dropsKey(task int) string           { return fmt.Sprintf("dedup/%d.drops", task) }
func dedupResultKey(task int) string     { return fmt.Sprintf("dedup/%d.result", task) }

// Everything in a work store is in frames, so that a damaged byte cannot drop the wrong row:
//
//	+------------+--------------+---------+
//	| size (u32) | CRC-32 (u32) | payload |
//	+------------+--------------+---------+
const frameHeader = 8

var errDamaged = errors.New("is damaged")

// seal fills in the header of a frame whose payload is in place.
func seal(frame []byte) []byte {
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameHeader))
	binary.LittleEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(frame[frameHeader:]))
	return frame
}

// cutFrame verifies the frame at the start of data, which is from key.
func cutFrame(work store.Store, key string, data []byte) (payload, rest []byte, err error) {
	if len(data) >= frameHeader {
		end := frameHeader + int(binary.LittleEndian.Uint32(data))
		if end <= len(data) && crc32.ChecksumIEEE(data[frameHeader:end]) == binary.LittleEndian.Uint32(data[4:]) {
			return data[frameHeader:end], data[end:], nil
		}
	}
	return nil, nil, &store.Error{Op: "read", URL: work.URL(key), Err: errDamaged}
}

func encode(value any) ([]byte, error) {
	frame := bytes.NewBuffer(make([]byte, frameHeader))
	err := gob.NewEncoder(frame).Encode(value)
	return seal(frame.Bytes()), err
}

func decode[T any](work store.Store, key string, frame []byte) (*T, error) {
	payload, _, err := cutFrame(work, key, frame)
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, gob.NewDecoder(bytes.NewReader(payload)).Decode(value)
}

// Save puts a value in a work store.
func Save(ctx context.Context, work store.Store, key string, value any) error {
	frame, err := encode(value)
	if err == nil {
		_, err = work.Put(ctx, key, store.Any, frame)
	}
	return err
}

// Load returns a value that was saved.
func Load[T any](ctx context.Context, work store.Store, key string) (*T, error) {
	frame, _, err := store.ReadAll(ctx, work, key)
	if err != nil {
		return nil, err
	}
	return decode[T](work, key, frame)
}

// Agree saves a value unless there is one, and returns the one that is there.
func Agree[T any](ctx context.Context, work store.Store, key string, value *T) (*T, error) {
	frame, err := encode(value)
	if err == nil {
		_, err = work.Put(ctx, key, store.Absent, frame)
	}
	if errors.Is(err, store.ErrChanged) {
		return Load[T](ctx, work, key)
	}
	return value, err
}

// eachResult loads the results of n tasks, several at once, and visits them in order.
func eachResult[T any](ctx context.Context, work store.Store, n int, keyOf func(int) string, visit func(task int, result *T)) error {
	for first := 0; first < n; first += store.Requests {
		results := make([]*T, min(store.Requests, n-first))
		if err := parallel.Each(ctx, len(results), len(results), func(ctx context.Context, i int) (err error) {
			results[i], err = Load[T](ctx, work, keyOf(first+i))
			return err
		}); err != nil {
			return err
		}
		for i, result := range results {
			visit(first+i, result)
		}
	}
	return nil
}

// saveBundle stores items so that a task can fetch its own: n+1 offsets (u64), then n frames. It returns n.
// The first bundle stays: a late attempt at a step must not renumber the tasks of a Map that has begun.
func saveBundle[T any](ctx context.Context, work store.Store, key string, items []T) (int, error) {
	parts := [][]byte{nil}
	offset := uint64(8 * (len(items) + 1))
	for i := range items {
		frame, err := encode(&items[i])
		if err != nil {
			return 0, err
		}
		parts[0] = binary.LittleEndian.AppendUint64(parts[0], offset)
		parts = append(parts, frame)
		offset += uint64(len(frame))
	}
	parts[0] = binary.LittleEndian.AppendUint64(parts[0], offset)
	_, err := work.Put(ctx, key, store.Absent, parts...)
	if errors.Is(err, store.ErrChanged) {
		err = store.ReadAt(ctx, work, store.Object{Key: key}, 0, parts[0][:8])
	}
	return int(binary.LittleEndian.Uint64(parts[0])/8 - 1), err
}

func loadItem[T any](ctx context.Context, work store.Store, key string, task int) (*T, error) {
	var offsets [16]byte
	if err := store.ReadAt(ctx, work, store.Object{Key: key}, 8*int64(task), offsets[:]); err != nil {
		return nil, err
	}
	start, end := binary.LittleEndian.Uint64(offsets[:]), binary.LittleEndian.Uint64(offsets[8:])
	frame := make([]byte, min(end-start, 1<<30))
	if err := store.ReadAt(ctx, work, store.Object{Key: key}, int64(start), frame); err != nil {
		return nil, err
	}
	return decode[T](work, key, frame)
}
