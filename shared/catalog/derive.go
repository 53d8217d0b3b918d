package catalog

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/key"
)

// Glue's limits on a column, in characters.
const maxColumnName, maxColumnType = 255, 131072

// Derive defines a table that has every column of some files, and their Hive folders as partitions.
// It judges only the schemas. Define also judges the values of unsigned columns.
func Derive(files []key.File) (*Definition, error) { return Define(nil, files, &UnsignedOverflows{}) }

// Define returns the definition of the table to publish, or fails if no definition reads back the files' values.
// It starts from the definition of source, unless that is nil.
func Define(source *Source, files []key.File, overflows *UnsignedOverflows) (*Definition, error) {
	if slices.ContainsFunc(files, func(f key.File) bool { return f.HasRows }) {
		files = slices.DeleteFunc(slices.Clone(files), func(f key.File) bool { return !f.HasRows })
	}
	row := inferRowType(files, overflows)
	if source == nil {
		return newDefinition(row, files)
	}
	definition := source.copyDefinition()
	if err := definition.reconcileColumns(row); err != nil {
		return nil, fmt.Errorf("table %s: %w", source.name, err)
	}
	return definition, nil
}

func newDefinition(row *hiveType, files []key.File) (*Definition, error) {
	const hive = "org.apache.hadoop.hive.ql.io.parquet."
	storage := &types.StorageDescriptor{
		InputFormat: aws.String(hive + "MapredParquetInputFormat"), OutputFormat: aws.String(hive + "MapredParquetOutputFormat"),
		SerdeInfo: &types.SerDeInfo{SerializationLibrary: aws.String(hive + "serde.ParquetHiveSerDe")},
	}
	d := &Definition{Table: types.TableInput{
		TableType:         aws.String("EXTERNAL_TABLE"),
		Parameters:        map[string]string{"EXTERNAL": "TRUE", "classification": "parquet"},
		StorageDescriptor: storage,
	}}
	names, err := d.addPartitions(files)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		d.Table.PartitionKeys = append(d.Table.PartitionKeys, types.Column{Name: &name, Type: aws.String("string")})
	}
	for _, inferred := range row.children {
		if slices.Contains(names, inferred.label) { // Athena refuses a name twice
			continue
		}
		column, err := newColumn(inferred)
		if err != nil {
			return nil, err
		}
		storage.Columns = append(storage.Columns, column)
	}
	return d, nil
}

func newColumn(inferred *hiveType) (types.Column, error) {
	if err := inferred.checkTree(); err != nil {
		return types.Column{}, err
	}
	column := types.Column{Name: &inferred.label, Type: new(inferred.String())}
	return column, checkColumnSize(column)
}

func checkColumnSize(column types.Column) error {
	name := aws.ToString(column.Name)
	if utf8.RuneCountInString(name) > maxColumnName || utf8.RuneCountInString(aws.ToString(column.Type)) > maxColumnType {
		return fmt.Errorf("cannot publish column %s: Glue takes at most %d characters for a name, and %d for a type with all its fields", name, maxColumnName, maxColumnType)
	}
	return nil
}

func (d *Definition) addPartitions(files []key.File) (columns []string, err error) {
	d.Partitions = map[string][]string{}
	type witness struct{ folder, url string }
	byValues := map[string]witness{}
	for i, file := range files {
		folder, names, values := key.HiveFolder(file.Key)
		if i == 0 {
			columns = names
		}
		other, taken := byValues[valuesKey(values)]
		switch {
		case !slices.Equal(names, columns):
			return nil, fmt.Errorf("cannot publish %s and %s as one table: their partition folders have different names", files[0].URL, file.URL)
		case taken && other.folder != folder:
			return nil, fmt.Errorf("cannot publish %s and %s as one table: one partition would have two folders", other.url, file.URL)
		case len(names) > 0:
			byValues[valuesKey(values)], d.Partitions[folder] = witness{folder, file.URL}, values
		}
	}
	return columns, nil
}

func valuesKey(values []string) string { return fmt.Sprintf("%q", values) }
