package export_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/catalog"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/mapping"
	"github.com/lakededup/lakededup/shared/shred"
)

// glueColumns returns the columns for an index's fields, without the three that every table has.
func glueColumns(t *testing.T, properties string) (columns []string, err error) {
	table, err := mapping.Merge(map[string]json.RawMessage{"docs": []byte(`{"mappings":{"properties":{` + properties + `}}}`)}, nil)
	must(t, err)
	schema, err := shred.Schema(table, nil)
	must(t, err)
	definition, err := catalog.Derive([]key.File{{URL: "docs", Schema: schema, HasRows: true}})
	if err != nil {
		return nil, err
	}
	for _, column := range definition.Table.StorageDescriptor.Columns {
		columns = append(columns, *column.Name+" "+*column.Type)
	}
	return columns[2 : len(columns)-1], nil
}

func TestNamesThatAStructCannotHoldArePublished(t *testing.T) {
	const odd = `"@timestamp":{"type":"date"},"app/name:x":{"type":"keyword"},"user-agent":{"type":"keyword"}`
	columns, err := glueColumns(t, odd+`,"http":{"properties":{`+odd+`}}`)
	const want = "@timestamp timestamp, app_name_x string, http struct<_timestamp:timestamp,app_name_x:string,user_agent:string>, user-agent string"
	if got := strings.Join(columns, ", "); err != nil || got != want {
		t.Fatal(got, err)
	}
}

func TestColumnsThatGlueWouldRefuse(t *testing.T) {
	_, err := glueColumns(t, fmt.Sprintf(`%q:{"type":"long"}`, strings.Repeat("n", 256)))
	wantError(t, err, "at most 255")

	fields := make([]string, 5000)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"a_metric_with_the_number_%d":{"type":"long"}`, i)
	}
	_, err = glueColumns(t, `"metrics":{"properties":{`+strings.Join(fields, ",")+`}}`)
	wantError(t, err, "column metrics")
}
