package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

const arrowSchemaKey = "ARROW:schema"

// Field indexes in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageVersion, messageHeaderType, messageHeader = 0, 1, 2
	schemaFields, schemaMetadata                     = 1, 2

	fieldName, fieldNullable, fieldTypeID, fieldType = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata    = 4, 5, 6

	dictionaryIndexType, dictionaryIsOrdered = 1, 2
	intBitWidth, intIsSigned                 = 0, 1
	durationUnit                             = 0
	pairKey, pairValue                       = 0, 1
)

// Members of Arrow's Type and MessageHeader unions.
const (
	arrowInt, arrowStruct, arrowDuration = 2, 13, 18
	arrowSchemaHeader                    = 1
)

// arrowTypeLayouts holds the byte width of each parameter of the types that have any. A string has width 0.
var arrowTypeLayouts = map[byte][]int{
	arrowInt: {4, 1}, 3: {2}, 7: {4, 4, 4}, 8: {2}, 9: {2, 4}, 10: {2, 0}, 11: {2}, 15: {4}, 16: {4}, 17: {1}, arrowDuration: {2},
}

// arrowSchema is the value of ARROW:schema: a base64 IPC message with the types that Parquet's own schema cannot express.
type arrowSchema struct {
	// message is the flatbuffer. The other fields point into it.
	message  []byte
	version  int16
	fields   []*arrowField
	metadata []KeyValue
	// leaves are the fields that have a Parquet column, in column order.
	leaves []*arrowField
	// budgetBytes bounds parsing, since a corrupt flatbuffer can refer to one table any number of times.
	budgetBytes int
}

type arrowField struct {
	table          flatbuffers.Table
	name           []byte
	isNullable     bool
	typeID         byte
	typeParameters [][]byte
	children       []*arrowField
	metadata       []KeyValue
	// indexBitWidth is the int32 in the message that gives a dictionary's index width. It is nil for other fields.
	indexBitWidth []byte
	isOrdered     bool
}

// parseArrowSchema returns nil if value is absent or malformed. Readers then use the Parquet schema alone.
func parseArrowSchema(value []byte) (schema *arrowSchema) {
	framed, err := base64.StdEncoding.AppendDecode(nil, value)
	if err != nil || len(framed) < 8 {
		return nil
	}
	defer func() {
		if recover() != nil { // package flatbuffers reports an offset that is out of range by panicking
			schema = nil
		}
	}()
	// The message follows its length and, since Arrow 0.15, a continuation marker.
	message := slices.Clip(bytes.TrimPrefix(framed, []byte{0xFF, 0xFF, 0xFF, 0xFF})[4:])
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	header, hasHeader := getTable(root, messageHeader)
	if !hasHeader {
		return nil
	}
	schema = &arrowSchema{message: message, version: root.GetInt16Slot(getSlot(messageVersion), 0), budgetBytes: 4 * len(message)}
	schema.fields = schema.parseFields(header, schemaFields, 0)
	schema.metadata = schema.parseMetadata(header, schemaMetadata)
	return schema
}

func getSlot(fieldIndex int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*fieldIndex) }

func getTable(parent flatbuffers.Table, fieldIndex int) (child flatbuffers.Table, isPresent bool) {
	offset := flatbuffers.UOffsetT(parent.Offset(getSlot(fieldIndex)))
	if offset == 0 {
		return child, false
	}
	parent.Union(&child, offset)
	return child, true
}

// getBytes returns a scalar of the given width or, for width 0, a string. An absent field is nil.
func (s *arrowSchema) getBytes(table flatbuffers.Table, fieldIndex, width int) []byte {
	offset := flatbuffers.UOffsetT(table.Offset(getSlot(fieldIndex)))
	if offset == 0 {
		return nil
	}
	if width > 0 {
		return table.Bytes[table.Pos+offset:][:width]
	}
	text := table.ByteVector(table.Pos + offset)
	s.consumeBudget(len(text))
	return text
}

func (s *arrowSchema) getTables(parent flatbuffers.Table, fieldIndex int) []flatbuffers.Table {
	offset := flatbuffers.UOffsetT(parent.Offset(getSlot(fieldIndex)))
	if offset == 0 {
		return nil
	}
	const minTableBytes = 16
	s.consumeBudget(minTableBytes * parent.VectorLen(offset))
	tables := make([]flatbuffers.Table, parent.VectorLen(offset))
	for i := range tables {
		tables[i] = flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(parent.Vector(offset) + flatbuffers.UOffsetT(4*i))}
	}
	return tables
}

func (s *arrowSchema) consumeBudget(byteCount int) {
	s.budgetBytes -= byteCount
	if s.budgetBytes < 0 {
		panic("the Arrow schema expands beyond its own size")
	}
}

func (s *arrowSchema) parseMetadata(parent flatbuffers.Table, fieldIndex int) (pairs []KeyValue) {
	for _, pair := range s.getTables(parent, fieldIndex) {
		pairs = append(pairs, KeyValue{s.getBytes(pair, pairKey, 0), s.getBytes(pair, pairValue, 0)})
	}
	return pairs
}

func (s *arrowSchema) parseFields(parent flatbuffers.Table, fieldIndex, depth int) (fields []*arrowField) {
	if depth > MaxDepth {
		panic("the Arrow schema is nested too deeply")
	}
	for _, table := range s.getTables(parent, fieldIndex) {
		field := s.parseField(table)
		field.children = s.parseFields(table, fieldChildren, depth+1)
		if len(field.children) == 0 && field.typeID != arrowStruct {
			s.leaves = append(s.leaves, field)
		}
		fields = append(fields, field)
	}
	return fields
}

func (s *arrowSchema) parseField(table flatbuffers.Table) *arrowField {
	field := &arrowField{
		table: table, name: s.getBytes(table, fieldName, 0), isNullable: table.GetBoolSlot(getSlot(fieldNullable), false),
		typeID: table.GetByteSlot(getSlot(fieldTypeID), 0), metadata: s.parseMetadata(table, fieldMetadata),
	}
	if parameters, hasType := getTable(table, fieldType); hasType {
		for i, width := range arrowTypeLayouts[field.typeID] {
			field.typeParameters = append(field.typeParameters, s.getBytes(parameters, i, width))
		}
	}
	if dictionary, isDictionary := getTable(table, fieldDictionary); isDictionary {
		field.isOrdered = dictionary.GetBoolSlot(getSlot(dictionaryIsOrdered), false)
		if indexType, hasIndexType := getTable(dictionary, dictionaryIndexType); hasIndexType {
			field.indexBitWidth = s.getBytes(indexType, intBitWidth, 4)
		}
	}
	return field
}

func (f *arrowField) hasMetadataPrefix(prefix string) bool {
	return slices.ContainsFunc(f.metadata, func(pair KeyValue) bool { return bytes.HasPrefix(pair.Key, []byte(prefix)) })
}

// isOrderedCategorical reports whether the order of the field's categories is part of its type.
func (f *arrowField) isOrderedCategorical() bool {
	return f.isOrdered || f.hasMetadataPrefix("_PL_ENUM_VALUES")
}

// hasAdjustableIndexWidth reports whether the index width only reflects the category count. In Polars it is part of the type.
func (f *arrowField) hasAdjustableIndexWidth() bool {
	return f.indexBitWidth != nil && !f.isOrdered && !f.hasMetadataPrefix("_PL_")
}

// isWideInteger reports whether the field is an integer of over 64 bits, which Polars stores as plain bytes.
func (f *arrowField) isWideInteger() bool {
	return f.typeID == arrowInt && len(f.typeParameters) > 0 && f.typeParameters[intBitWidth] != nil && binary.LittleEndian.Uint32(f.typeParameters[intBitWidth]) > 64
}

// getDurationScale returns the decimal digits of a second that a duration field counts.
func (f *arrowField) getDurationScale() (scale int, isDuration bool) {
	if f.typeID != arrowDuration || len(f.typeParameters) == 0 {
		return 0, false
	}
	const defaultScale = 3
	if unit := f.typeParameters[durationUnit]; unit != nil {
		return 3 * int(min(unit[0], 3)), true
	}
	return defaultScale, true
}

// writeFingerprint writes everything that determines how values are read. The pandas and geo keys
// are omitted: they repeat footer keys, which are compared without their per-file parts.
func (s *arrowSchema) writeFingerprint(w io.Writer) {
	for _, pair := range s.metadata {
		if name := string(pair.Key); name != pandasKey && name != geoKey {
			_, _ = fmt.Fprintf(w, "%q=%q ", pair.Key, pair.Value)
		}
	}
	writeFieldFingerprints(w, s.fields)
}

func writeFieldFingerprints(w io.Writer, fields []*arrowField) {
	for _, f := range fields {
		indexBitWidth := f.indexBitWidth
		if f.hasAdjustableIndexWidth() {
			indexBitWidth = []byte("any")
		}
		_, _ = fmt.Fprintf(w, "%q %t %d %q %q %t %q %d;", f.name, f.isNullable, f.typeID, f.typeParameters, indexBitWidth, f.isOrdered, f.metadata, len(f.children))
		writeFieldFingerprints(w, f.children)
	}
}

// WidenDictionaryIndexes gives 32-bit indexes to each unordered dictionary field in the ARROW:schema of keys for which
// exceedsCapacity is true. pandas picks 8 or 16 bits by a file's category count, and readers fail on a row group with more.
func WidenDictionaryIndexes(keys []KeyValue, exceedsCapacity func(columnIndex int, maxEntryCount int64) bool) {
	schema := parseArrowSchema(getKeyValue(keys, arrowSchemaKey))
	if schema == nil {
		return
	}
	isChanged := false
	for i, leaf := range schema.leaves {
		if !leaf.hasAdjustableIndexWidth() {
			continue
		}
		if bitWidth := binary.LittleEndian.Uint32(leaf.indexBitWidth); bitWidth >= 8 && bitWidth < 32 && exceedsCapacity(i, 1<<(bitWidth-1)-1) {
			binary.LittleEndian.PutUint32(leaf.indexBitWidth, 32)
			isChanged = true
		}
	}
	if isChanged {
		setKeyValue(keys, arrowSchemaKey, encodeArrowMessage(schema.message))
	}
}

func encodeArrowMessage(message []byte) []byte {
	paddingBytes := -len(message) & 7
	framed := binary.LittleEndian.AppendUint32([]byte{0xFF, 0xFF, 0xFF, 0xFF}, uint32(len(message)+paddingBytes))
	return base64.StdEncoding.AppendEncode(nil, slices.Concat(framed, message, make([]byte, paddingBytes)))
}

// encodeWithInt64Field returns the schema with its current metadata, and with a nullable int64 field appended.
// The new message embeds the old one and refers to its field tables, so that types unknown to this code survive.
func (s *arrowSchema) encodeWithInt64Field(name string) []byte {
	b := flatbuffers.NewBuilder(2 * len(s.message))
	b.Prep(8, len(s.message))
	b.CreateByteVector(s.message)
	messageStart := b.Offset() - flatbuffers.SizeUOffsetT // a builder counts offsets from the end of its buffer
	var fields, pairs []flatbuffers.UOffsetT
	for _, field := range s.fields {
		fields = append(fields, messageStart-field.table.Pos)
	}
	fields = append(fields, buildInt64Field(b, name))
	for _, pair := range s.metadata {
		key, value := b.CreateByteString(pair.Key), b.CreateByteString(pair.Value)
		b.StartObject(2)
		b.PrependUOffsetTSlot(pairKey, key, 0)
		b.PrependUOffsetTSlot(pairValue, value, 0)
		pairs = append(pairs, b.EndObject())
	}
	fieldVector, pairVector := b.CreateVectorOfTables(fields), b.CreateVectorOfTables(pairs)
	b.StartObject(schemaMetadata + 1)
	b.PrependUOffsetTSlot(schemaFields, fieldVector, 0)
	b.PrependUOffsetTSlot(schemaMetadata, pairVector, 0)
	header := b.EndObject()
	b.StartObject(messageHeader + 1)
	b.PrependInt16Slot(messageVersion, s.version, 0)
	b.PrependByteSlot(messageHeaderType, arrowSchemaHeader, 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.Finish(b.EndObject())
	return encodeArrowMessage(b.FinishedBytes())
}

func buildInt64Field(b *flatbuffers.Builder, name string) flatbuffers.UOffsetT {
	nameOffset, children := b.CreateString(name), b.CreateVectorOfTables(nil)
	b.StartObject(2)
	b.PrependInt32Slot(intBitWidth, 64, 0)
	b.PrependBoolSlot(intIsSigned, true, false)
	intType := b.EndObject()
	b.StartObject(fieldChildren + 1)
	b.PrependUOffsetTSlot(fieldName, nameOffset, 0)
	b.PrependBoolSlot(fieldNullable, true, false)
	b.PrependByteSlot(fieldTypeID, arrowInt, 0)
	b.PrependUOffsetTSlot(fieldType, intType, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	return b.EndObject()
}
