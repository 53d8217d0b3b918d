package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/thrift"
)

const pandasKey = "pandas"

// normalizePandasMetadata omits what differs between files of one table: range indexes, versions and category counts.
func normalizePandasMetadata(value []byte) []byte {
	var metadata struct {
		Index         []any            `json:"index_columns"`
		ColumnIndexes json.RawMessage  `json:"column_indexes"`
		Columns       []map[string]any `json:"columns"`
		Attributes    any              `json:"attributes"`
	}
	if json.Unmarshal(value, &metadata) != nil {
		return value
	}
	metadata.Index = slices.DeleteFunc(metadata.Index, func(index any) bool {
		_, isColumn := index.(string)
		return !isColumn
	})
	for _, column := range metadata.Columns {
		if details, _ := column["metadata"].(map[string]any); column["pandas_type"] == "categorical" {
			delete(details, "num_categories")
			delete(column, "numpy_type") // the width of the codes
		}
	}
	normalized, _ := json.Marshal(metadata)
	return normalized
}

// rangeIndex is an index of evenly spaced integers, which pandas stores in the footer and not as a column.
type rangeIndex struct {
	Kind              string
	Name              json.RawMessage
	Start, Stop, Step int64
}

func (r *rangeIndex) hasLength(rowCount int64) bool {
	if r.Step == 0 {
		return false
	}
	span := new(big.Int).Sub(big.NewInt(r.Stop), big.NewInt(r.Start))
	length, remainder := span.QuoRem(span, big.NewInt(r.Step), new(big.Int))
	if remainder.Sign() != 0 && (remainder.Sign() > 0) == (r.Step > 0) {
		length.Add(length, big.NewInt(1))
	}
	return length.Cmp(big.NewInt(rowCount)) == 0
}

// materializeRangeIndex turns a named range index into a column, as pandas stores any other index.
// A range would give other values once a row is dropped.
func (f *Footer) materializeRangeIndex(schemas *Schemas, reserve Reserve) error {
	value := getKeyValue(f.Keys, pandasKey)
	if !bytes.Contains(value, []byte(`"range"`)) || bytes.Contains(value, []byte(`[{"kind": "range", "name": null, `)) {
		return nil
	}
	var metadata map[string]json.RawMessage
	var indexes []rangeIndex
	var columns []json.RawMessage
	isValid := json.Unmarshal(value, &metadata) == nil && json.Unmarshal(metadata["index_columns"], &indexes) == nil && json.Unmarshal(metadata["columns"], &columns) == nil
	if !isValid || len(indexes) != 1 || indexes[0].Kind != "range" || indexes[0].Name == nil || string(indexes[0].Name) == "null" {
		return nil
	}
	index := indexes[0]
	if !index.hasLength(f.Rows()) && len(f.RowGroups) > 0 {
		return fmt.Errorf("pandas stored its index %s as a range that does not fit the file's %d rows, as it does for each part of a partitioned frame, "+
			"so the index would be lost: write the files with index=True", index.Name, f.Rows())
	}
	columnName := f.chooseIndexColumnName(index.Name)
	description, _ := json.Marshal(map[string]any{"name": index.Name, "field_name": columnName, "pandas_type": "int64", "numpy_type": "int64", "metadata": nil})
	metadata["index_columns"], _ = json.Marshal([]string{columnName})
	metadata["columns"], _ = json.Marshal(append(columns, description))
	value, _ = json.Marshal(metadata)
	setKeyValue(f.Keys, pandasKey, value)
	if arrow := parseArrowSchema(getKeyValue(f.Keys, arrowSchemaKey)); arrow != nil {
		clear(getKeyValue(arrow.metadata, pandasKey)) // the old message stays embedded, and must not keep the range's bounds
		setKeyValue(arrow.metadata, pandasKey, value)
		setKeyValue(f.Keys, arrowSchemaKey, arrow.encodeWithInt64Field(columnName))
	}
	return f.appendRangeColumn(columnName, index, schemas, reserve)
}

// chooseIndexColumnName follows pyarrow: an index that has the name of a column is stored under a generated one.
func (f *Footer) chooseIndexColumnName(jsonName json.RawMessage) string {
	name := string(jsonName)
	_ = json.Unmarshal(jsonName, &name) // a name that is not a string keeps its JSON form
	for i := 0; slices.ContainsFunc(f.Schema.Root.Children, func(field *Field) bool { return field.Name == name }); i++ {
		name = fmt.Sprintf("__index_level_%d__", i)
	}
	return name
}

func (f *Footer) appendRangeColumn(name string, index rangeIndex, schemas *Schemas, reserve Reserve) (err error) {
	if f.Schema, err = schemas.parse(appendInt64Element(f.Schema, name), f.Keys, reserve); err != nil {
		return err
	}
	if err := reserve(int(f.Rows()/rangePageRows+int64(len(f.RowGroups))) * maxRangePageBytes); err != nil {
		return err
	}
	firstValue := index.Start
	for i := range f.RowGroups {
		group := &f.RowGroups[i]
		pages := encodeRangePages(firstValue, index.Step, group.Rows)
		size := int64(len(pages))
		group.Chunks = append(group.Chunks, Chunk{Size: size, UncompressedSize: size, NumValues: group.Rows, Codec: group.Chunks[0].Codec, generated: &pages})
		firstValue += index.Step * group.Rows
	}
	return nil
}

// appendInt64Element returns the schema's encoding with an optional INT64 column at the end of its root.
func appendInt64Element(schema *Schema, name string) []byte {
	var rootName string
	var rootEnd, elementCount int
	r := thrift.NewListReader(schema.Raw)
	for i := range r.Items() {
		elementCount++
		if i == 0 {
			rootName = parseElement(r).name
			rootEnd = r.Offset()
		}
	}
	var w thrift.Writer
	w.List(thrift.Item, thrift.Struct, elementCount+1, func(int) {})
	w.Struct(thrift.Item, func() {
		w.Int(3, thrift.I32, int64(format.Required))
		w.Bytes(4, []byte(rootName))
		w.Int(5, thrift.I32, int64(len(schema.Root.Children)+1))
	})
	w.Data = append(w.Data, schema.Raw[rootEnd:]...)
	w.Struct(thrift.Item, func() {
		w.Int(1, thrift.I32, int64(format.Int64))
		w.Int(3, thrift.I32, int64(format.Optional))
		w.Bytes(4, []byte(name))
	})
	return w.Data
}

const rangePageRows, maxRangePageBytes = 64 << 10, 128

// encodeRangePages returns uncompressed v2 pages that hold firstValue, firstValue+step, and so on.
// In DELTA_BINARY_PACKED, a constant step takes zero bits for each value.
func encodeRangePages(firstValue, step, rowCount int64) []byte {
	var w thrift.Writer
	for row := int64(0); row < rowCount; row += rangePageRows {
		valueCount := min(rowCount-row, rangePageRows)
		body := append(binary.AppendUvarint(nil, uint64(valueCount)<<1), 1) // one run of definition level 1
		levelBytes := len(body)
		for _, header := range []int64{rangePageRows, 1, valueCount} { // block size, miniblock count, value count
			body = binary.AppendUvarint(body, uint64(header))
		}
		body = binary.AppendVarint(body, firstValue+row*step)
		body = append(binary.AppendVarint(body, step), 0)
		w.Struct(thrift.Item, func() {
			w.Int(1, thrift.I32, int64(format.DataPageV2))
			w.Int(2, thrift.I32, int64(len(body)))
			w.Int(3, thrift.I32, int64(len(body)))
			w.Struct(8, func() {
				w.Int(1, thrift.I32, valueCount)
				w.Int(3, thrift.I32, valueCount)
				w.Int(4, thrift.I32, int64(format.DeltaBinaryPacked))
				w.Int(5, thrift.I32, int64(levelBytes))
				w.Bool(7, false)
			})
		})
		w.Data = append(w.Data, body...)
	}
	return slices.Grow(w.Data, buffer.Slack)
}
