package catalog

import (
	"math"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// newSource returns the table shop.t, with columns given as "name type".
func newSource(columns ...string) *Source {
	storage := &types.StorageDescriptor{InputFormat: aws.String("MapredParquetInputFormat"), SerdeInfo: &types.SerDeInfo{}}
	for _, column := range columns {
		name, columnType, _ := strings.Cut(column, " ")
		storage.Columns = append(storage.Columns, types.Column{Name: &name, Type: &columnType})
	}
	return &Source{name: job.Table{Database: "shop", Name: "t"}, table: &types.Table{StorageDescriptor: storage, Parameters: map[string]string{}}}
}

// defineColumns returns the published columns as "name type, ...", or the error's text. The files are named a, b and so on.
func defineColumns(t *testing.T, source *Source, contents ...[]byte) string {
	var files []key.File
	var overflows UnsignedOverflows
	for i, data := range contents {
		name, footer := string(rune('a'+i)), readFooter(t, data)
		files = append(files, key.File{Key: name, URL: name, Schema: footer.Schema, HasRows: true})
		overflows.AddFooter(name, footer)
	}
	definition, err := Define(source, files, &overflows)
	if err != nil {
		return err.Error()
	}
	var columns []string
	for _, column := range definition.Table.StorageDescriptor.Columns {
		columns = append(columns, *column.Name+" "+*column.Type)
	}
	return strings.Join(columns, ", ")
}

// writeColumn returns a file whose only column, V, has one value.
func writeColumn[T any](t *testing.T, value T, options ...parquetgo.WriterOption) []byte {
	return tabletest.Write(t, []struct{ V T }{{value}}, options...)
}

// writeNode returns a file whose only column, V, has a Parquet type and one null.
func writeNode(t *testing.T, node parquetgo.Node) []byte {
	return tabletest.Write(t, []map[string]any{{}}, parquetgo.NewSchema("row", parquetgo.Group{"V": parquetgo.Optional(node)}))
}

func TestDefine_ReconcilesDeclaredTypes(t *testing.T) {
	type address struct {
		City  string
		Zip   int64
		Agent string `parquet:"user-agent"`
	}
	decimal := writeNode(t, parquetgo.Decimal(2, 9, parquetgo.Int32Type))
	for _, test := range []struct {
		declared string
		file     []byte
		expected string
	}{
		{"int", writeColumn(t, int64(1)), "bigint"},
		{"BIGINT", writeColumn(t, int32(1)), "BIGINT"},
		{"tinyint", writeNode(t, parquetgo.Int(8)), "tinyint"},
		{"tinyint", writeNode(t, parquetgo.Int(16)), "int"},
		{"smallint", writeNode(t, parquetgo.Uint(8)), "smallint"},
		{"smallint", writeNode(t, parquetgo.Uint(16)), "bigint"},
		{"double", writeColumn(t, float32(1)), "double"},
		{"float", writeColumn(t, int32(1)), "int"},
		{"float", writeColumn(t, 1.0), "double"},
		{"varchar(10)", writeColumn(t, "text"), "varchar(10)"},
		{"string", writeColumn(t, []byte("text")), "string"},
		{"string", writeNode(t, parquetgo.UUID()), "binary"},
		{"string", decimal, "decimal(9,2)"},
		{"decimal(12, 1)", decimal, "decimal(9,2)"},
		{"DECIMAL(18, 4)", decimal, "DECIMAL(18, 4)"},
		{"bigint", writeNode(t, parquetgo.Decimal(0, 9, parquetgo.Int32Type)), "bigint"},
		{"bigint", writeNode(t, parquetgo.Timestamp(parquetgo.Microsecond)), "timestamp"},
		{"array<int>", writeColumn(t, []int64{1}), "array<bigint>"},
		{"array<int>", writeColumn(t, "text"), "string"},
		{"map<varchar(3), int>", writeColumn(t, map[string]int64{"a": 1}), "map<varchar(3),bigint>"},
		{"struct<Zip:int,old:decimal(4,2)>", writeColumn(t, address{}), "struct<Zip:bigint,old:decimal(4,2),city:string>"},
	} {
		if actual := defineColumns(t, newSource("v "+test.declared), test.file); actual != "v "+test.expected {
			t.Errorf("declared %s: got %q, expected %s", test.declared, actual, test.expected)
		}
	}
}

func TestDefine_AppendsUndeclaredColumnsThatCanBeRead(t *testing.T) {
	source := newSource("removed date", "id bigint")
	source.table.PartitionKeys = []types.Column{{Name: aws.String("day")}}
	file := tabletest.Write(t, []struct {
		Added, Day string
		ID         int64
		Hash       uint64
	}{{Hash: math.MaxUint64}})
	if actual := defineColumns(t, source, file); actual != "removed date, id bigint, added string" {
		t.Fatal(actual)
	}
}

func TestDefine_RemovesSparkSchemaOnlyIfColumnsChange(t *testing.T) {
	const parameter = "spark.sql.sources.schema.part.0"
	for declared, expected := range map[string]string{"v bigint": "{}", "v int": ""} {
		source := newSource(declared)
		source.table.Parameters[parameter] = "{}"
		definition, err := Define(source, []key.File{fileOf[struct{ V int64 }](t, "a")}, &UnsignedOverflows{})
		must(t, err)
		if actual := definition.Table.Parameters[parameter]; actual != expected {
			t.Errorf("declared %s: got %q, expected %q", declared, actual, expected)
		}
	}
}

func TestDefine_RejectsOnlyValuesThatNoTypeReads(t *testing.T) {
	withoutStatistics := parquetgo.SkipPageBounds("V")
	microseconds := writeNode(t, parquetgo.Time(parquetgo.Microsecond))
	for _, test := range []struct {
		files    [][]byte
		expected string
	}{
		{[][]byte{writeColumn(t, uint32(math.MaxInt32)), writeColumn(t, uint64(math.MaxInt64))}, "v bigint"},
		{[][]byte{writeNode(t, parquetgo.Uint(64))}, "v bigint"},
		{[][]byte{writeColumn(t, uint16(math.MaxUint16), withoutStatistics)}, "v bigint"},
		{[][]byte{microseconds}, "v bigint"},
		{[][]byte{writeColumn(t, uint32(1)), writeColumn(t, uint32(1<<31))}, "column V: it is uint32 and holds 2147483648 in b"},
		{[][]byte{writeColumn(t, uint64(1<<63))}, "column V: it is uint64 and holds 9223372036854775808 in a"},
		{[][]byte{writeColumn(t, uint32(1), withoutStatistics)}, "column V: it is uint32 in a, which has no statistics"},
		{[][]byte{writeNode(t, parquetgo.Time(parquetgo.Millisecond))}, "column V: it is a time of day in milliseconds in a"},
		{[][]byte{microseconds, writeNode(t, parquetgo.Time(parquetgo.Nanosecond))}, "1e-6 seconds in a, but a time of day in units of 1e-9 seconds in b"},
	} {
		for _, source := range []*Source{nil, newSource("v bigint")} {
			if actual := defineColumns(t, source, test.files...); !strings.Contains(actual, test.expected) {
				t.Errorf("Glue source %t: got %q, expected %q", source != nil, actual, test.expected)
			}
		}
	}
}
