package parquet

import (
	"crypto/sha256"
	"encoding/binary"
)

// cachedResult is a value that was derived from some footer keys.
type cachedResult[T any] struct {
	keysDigest [sha256.Size]byte
	result     T
}

func newCachedResult[T any](keys []KeyValue, result T) *cachedResult[T] {
	return &cachedResult[T]{hashKeys(keys), result}
}

func (c *cachedResult[T]) matches(keys []KeyValue) bool {
	return c != nil && c.keysDigest == hashKeys(keys)
}

func hashKeys(keys []KeyValue) (sum [sha256.Size]byte) {
	digest := sha256.New()
	for _, pair := range keys {
		for _, field := range [][]byte{pair.Key, pair.Value} {
			digest.Write(binary.AppendUvarint(sum[:0], uint64(len(field))))
			digest.Write(field)
		}
	}
	digest.Sum(sum[:0])
	return sum
}
