package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
)

// indexAccessParameter makes Athena match a table's columns to a file's by position, and not by name.
// A table, its SerDe or a partition's SerDe may set it.
const indexAccessParameter = "parquet.column.index.access"

func hasIndexAccess(parameters map[string]string, storage *types.StorageDescriptor) bool {
	if isEnabled(parameters, indexAccessParameter) {
		return true
	}
	return storage != nil && storage.SerdeInfo != nil && isEnabled(storage.SerdeInfo.Parameters, indexAccessParameter)
}

// CheckColumnAccess rejects a file that Athena reads by position, if reading it by name, as lakededup does,
// gives other columns. A nil Source has nothing to check.
func (s *Source) CheckColumnAccess(files []key.File) error {
	if s == nil {
		return nil
	}
	appliesToTable := hasIndexAccess(s.table.Parameters, s.table.StorageDescriptor)
	if !appliesToTable && len(s.indexAccessPartitions) == 0 {
		return nil
	}
	checked := map[*parquet.Schema]bool{}
	for _, file := range files {
		directory, _ := path.Split(file.Key)
		partition, _, _ := enclosing(s.registered, directory)
		if !file.HasRows || checked[file.Schema] || !appliesToTable && !s.indexAccessPartitions[partition] {
			continue
		}
		checked[file.Schema] = true
		if err := s.checkColumnPositions(file); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) checkColumnPositions(file key.File) error {
	fields := file.Schema.Root.Children
	for position, column := range s.table.StorageDescriptor.Columns {
		name := aws.ToString(column.Name)
		indexByName := slices.IndexFunc(fields, func(field *parquet.Field) bool { return strings.EqualFold(field.Name, name) })
		if indexByName == position || indexByName < 0 && position >= len(fields) {
			continue
		}
		byPosition := "null"
		if position < len(fields) {
			byPosition = fmt.Sprintf("the column %q", fields[position].Name)
		}
		return fmt.Errorf("table %s sets %s, so Athena reads its column %q (position %d) as %s of %s, which conflicts with lakededup's reading by name: "+
			"remove that property if the names in the files are right, or rewrite the file with the table's column names and order",
			s.name, indexAccessParameter, name, position+1, byPosition, file.URL)
	}
	return nil
}
