package parquet

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// annotations are the parts of column types that writers record in footer keys, outside the Parquet schema.
type annotations struct {
	// arrowLeafCount must equal the column count for arrowColumns to apply.
	arrowLeafCount       int
	arrowColumns         []arrowColumnAnnotation
	fields               []fieldAnnotation
	hasAdjustableIndexes bool
	// calendar applies to dates and INT64 timestamps.
	calendar, int96Calendar Calendar
}

type arrowColumnAnnotation struct {
	columnIndex, durationScale                      int
	isDuration, isOrderedCategorical, isWideInteger bool
}

// fieldAnnotation applies to a field and everything below it. Its path omits the wrappers of lists and maps.
type fieldAnnotation struct {
	path                  []string
	collation             string
	isVariant, isGeometry bool
}

func parseAnnotations(keys []KeyValue) (a annotations) {
	a.addArrowSchema(parseArrowSchema(getKeyValue(keys, arrowSchemaKey)))
	a.addCalendars(keys)
	if sparkSchema := getKeyValue(keys, "org.apache.spark.sql.parquet.row.metadata"); bytes.Contains(sparkSchema, []byte(sparkCollationsKey)) || bytes.Contains(sparkSchema, []byte(`"variant"`)) {
		var sparkType any
		_ = json.Unmarshal(sparkSchema, &sparkType) // Spark also ignores a schema that it cannot parse
		a.addSparkType(sparkType, nil)
	}
	if value := getKeyValue(keys, geoKey); value != nil {
		var geo struct{ Columns map[string]any }
		_ = json.Unmarshal(value, &geo) // an invalid key declares no geometry
		for _, name := range slices.Sorted(maps.Keys(geo.Columns)) {
			a.fields = append(a.fields, fieldAnnotation{path: []string{name}, isGeometry: true})
		}
	}
	return a
}

func (a *annotations) isEmpty() bool {
	return len(a.arrowColumns)+len(a.fields) == 0 && !a.hasAdjustableIndexes && a.calendar == ProlepticCalendar && a.int96Calendar == ProlepticCalendar
}

func (a *annotations) addArrowSchema(schema *arrowSchema) {
	if schema == nil {
		return
	}
	for i, leaf := range schema.leaves {
		a.hasAdjustableIndexes = a.hasAdjustableIndexes || leaf.hasAdjustableIndexWidth()
		column := arrowColumnAnnotation{columnIndex: i, isOrderedCategorical: leaf.isOrderedCategorical(), isWideInteger: leaf.isWideInteger()}
		column.durationScale, column.isDuration = leaf.getDurationScale()
		if column.isDuration || column.isOrderedCategorical || column.isWideInteger {
			a.arrowLeafCount, a.arrowColumns = len(schema.leaves), append(a.arrowColumns, column)
		}
	}
}

// addCalendars follows the keys by which Spark and Hive decide to rebase old dates.
func (a *annotations) addCalendars(keys []KeyValue) {
	legacyCalendar := LegacyCalendarInLocalZone
	for _, zoneKey := range []string{"org.apache.spark.timeZone", "writer.time.zone"} {
		if slices.Contains([]string{"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"}, string(getKeyValue(keys, zoneKey))) {
			legacyCalendar = LegacyCalendarInUTC
		}
	}
	hasKey := func(name string) bool { return findKey(keys, name) >= 0 }
	sparkVersion := string(getKeyValue(keys, "org.apache.spark.version"))
	isAllLegacy := strings.HasPrefix(sparkVersion, "2.") || string(getKeyValue(keys, "writer.date.proleptic")) == "false"
	if isAllLegacy || hasKey("org.apache.spark.legacyDateTime") {
		a.calendar = legacyCalendar
	}
	if isAllLegacy || strings.HasPrefix(sparkVersion, "3.0.") || hasKey("org.apache.spark.legacyINT96") {
		a.int96Calendar = legacyCalendar
	}
}

const sparkCollationsKey = "__COLLATIONS"

// addSparkType walks the JSON form of a Spark data type.
func (a *annotations) addSparkType(sparkType any, path []string) {
	if sparkType == "variant" {
		a.fields = append(a.fields, fieldAnnotation{path: path, isVariant: true})
	}
	object, isObject := sparkType.(map[string]any)
	if !isObject || len(path) > MaxDepth {
		return
	}
	for _, member := range []string{"elementType", "keyType", "valueType"} {
		a.addSparkType(object[member], path)
	}
	fields, _ := object["fields"].([]any)
	for _, item := range fields {
		field, _ := item.(map[string]any)
		name, _ := field["name"].(string)
		metadata, _ := field["metadata"].(map[string]any)
		collations, _ := metadata[sparkCollationsKey].(map[string]any)
		fieldPath := append(slices.Clip(path), name)
		for _, key := range slices.Sorted(maps.Keys(collations)) {
			if collation, _ := collations[key].(string); !strings.HasSuffix(collation, "UTF8_BINARY") {
				a.fields = append(a.fields, fieldAnnotation{path: fieldPath, collation: collation})
			}
		}
		a.addSparkType(field["type"], fieldPath)
	}
}

// apply completes the column types of a newly parsed schema.
func (a *annotations) apply(schema *Schema) {
	schema.HasAdjustableIndexes = a.hasAdjustableIndexes
	for _, column := range schema.Columns {
		if column.Physical == format.Int96 {
			column.Calendar = a.int96Calendar
		} else if column.Kind == KindDate || column.Kind == KindTimestamp {
			column.Calendar = a.calendar
		}
	}
	if a.arrowLeafCount == len(schema.Columns) {
		for _, annotation := range a.arrowColumns {
			annotation.apply(schema.Columns[annotation.columnIndex])
		}
	}
	for _, annotation := range a.fields {
		field := schema.Root
		for i := 0; i < len(annotation.path) && field != nil; i++ {
			field = field.findDescendant(annotation.path[i])
		}
		if field != nil {
			annotation.apply(field)
		}
	}
}

func (a *arrowColumnAnnotation) apply(column *Column) {
	if a.isDuration && column.Physical == format.Int64 && column.Kind == KindNumber {
		column.Kind, column.Scale = KindDuration, a.durationScale
	}
	if a.isWideInteger && column.Kind == KindBytes {
		column.NonBytewiseType = "a 128-bit integer"
	}
	if a.isOrderedCategorical && column.Kind == KindBytes {
		column.HasOrderedDictionary, column.NonBytewiseType = true, "an ordered categorical"
	}
}

func (a *fieldAnnotation) apply(field *Field) {
	field.IsVariant = field.IsVariant || a.isVariant
	if column := field.Column; column != nil && column.Kind == KindBytes {
		if a.isGeometry {
			column.NonBytewiseType = "a geometry"
		} else if a.collation != "" {
			column.Collation, column.NonBytewiseType = a.collation, "text with the collation "+a.collation
		}
	}
	for _, child := range field.Children {
		a.apply(child)
	}
}

// findDescendant returns the shallowest field of a name below f, or nil.
func (f *Field) findDescendant(name string) *Field {
	for level := f.Children; len(level) > 0; {
		var next []*Field
		for _, field := range level {
			if field.Name == name {
				return field
			}
			next = append(next, field.Children...)
		}
		level = next
	}
	return nil
}
