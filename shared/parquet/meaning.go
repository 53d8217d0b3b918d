package parquet

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// meaningKeys start the footer keys that change how values are read.
var meaningKeys = []string{
	"ARROW:", "pandas", "geo", "org.apache.spark.", "writer.", "parquet.avro.schema", "avro.schema",
	"parquet.proto.", "thrift.", "iceberg.schema", "pig.schema",
}

// rowKeys start the footer keys that hold a file's own rows, counts or offsets.
var rowKeys = []string{"hoodie_", "org.apache.hudi.", "content_defined_chunking"}

func (p KeyValue) startsWithAny(starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(string(p.Key), start) })
}

// HasMeaning reports whether the key changes how values are read.
func (p KeyValue) HasMeaning() bool { return p.startsWithAny(meaningKeys) }

// DescribesRows reports whether the key would be untrue of a rewritten file.
func (p KeyValue) DescribesRows() bool { return p.startsWithAny(rowKeys) }

// HasINT96 reports whether any column is INT96, which Hive reads by who wrote the file.
func (s *Schema) HasINT96() bool {
	return slices.ContainsFunc(s.Columns, func(c *Column) bool { return c.Physical == format.Int96 })
}

// Meaning is equal for files whose rows may share an output file.
func (f *Footer) Meaning() [sha256.Size]byte {
	if last := f.Schema.lastMeaning.Load(); last.matches(f.Keys) && !f.Schema.HasINT96() {
		return last.result
	}
	meaning := f.computeMeaning()
	f.Schema.lastMeaning.Store(newCachedResult(f.Keys, meaning))
	return meaning
}

func (f *Footer) computeMeaning() [sha256.Size]byte {
	keys := map[string][]byte{}
	for _, pair := range f.Keys {
		if pair.HasMeaning() {
			keys[string(pair.Key)] = pair.Value
		}
	}
	digest := sha256.New()
	digest.Write(f.Schema.Raw)
	if pandas, ok := keys[pandasKey]; ok {
		keys[pandasKey] = normalizePandasMetadata(pandas)
	}
	if arrow := parseArrowSchema(keys[arrowSchemaKey]); arrow != nil {
		arrow.writeFingerprint(digest)
		keys[arrowSchemaKey] = nil
	}
	if f.Schema.HasINT96() {
		writer, _, _ := strings.Cut(f.CreatedBy, " ")
		keys["created by"] = []byte(writer)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		_, _ = fmt.Fprintf(digest, "%q %d ", key, len(keys[key]))
		digest.Write(keys[key])
	}
	return [sha256.Size]byte(digest.Sum(nil))
}

func findKey(keys []KeyValue, name string) (index int) {
	return slices.IndexFunc(keys, func(pair KeyValue) bool { return string(pair.Key) == name })
}

// getKeyValue returns nil for an absent key.
func getKeyValue(keys []KeyValue, name string) []byte {
	if index := findKey(keys, name); index >= 0 {
		return keys[index].Value
	}
	return nil
}

// setKeyValue replaces the value of a key, if it is present.
func setKeyValue(keys []KeyValue, name string, value []byte) {
	if index := findKey(keys, name); index >= 0 {
		keys[index].Value = value
	}
}

const geoKey = "geo"

const boundingBox = `"bbox"\s*:\s*\[[-+\d.eE,\s]*\]`

var boundingBoxes = regexp.MustCompile(`,\s*` + boundingBox + `|` + boundingBox + `\s*,`)

// forgetBoundingBoxes removes GeoParquet's, which would keep a trace of dropped rows and keep files from merging.
func (f *Footer) forgetBoundingBoxes() {
	if findKey(f.Keys, geoKey) < 0 {
		return
	}
	for i, pair := range f.Keys {
		if string(pair.Key) == geoKey {
			f.Keys[i].Value = boundingBoxes.ReplaceAll(pair.Value, nil)
		} else if message, err := base64.StdEncoding.AppendDecode(nil, pair.Value); string(pair.Key) == arrowSchemaKey && err == nil {
			// Its copy of the key is in a flatbuffer, where nothing may move.
			message = boundingBoxes.ReplaceAllFunc(message, func(box []byte) []byte { return bytes.Repeat([]byte{' '}, len(box)) })
			f.Keys[i].Value = base64.StdEncoding.AppendEncode(nil, message)
		}
	}
}
