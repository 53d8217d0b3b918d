package key

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/lakededup/lakededup/shared/parquet"
)

// textType is how a partition directory stores its value.
var textType = parquet.Type{Kind: parquet.KindBytes}

var hiveNumberType = regexp.MustCompile(`^(tinyint|smallint|int|integer|bigint|float|double|decimal\b.*)$`)

// collectPartitionType adds the occurrence of a partition column. Its type is that of the modifiers, else the catalog's,
// else a number in an order whose values are all numbers, and else text.
func (r *resolver) collectPartitionType(p *Path, types *typeUnifier) error {
	var first, firstNumber, firstText *File
	for i := range r.Files {
		file := &r.Files[i]
		directory, isPartitioned := findPartition(r.rules.partitionsOf(file.Key), p.Name)
		if !file.HasRows || !isPartitioned || directory.isNull() {
			continue
		}
		if first == nil {
			first = file
		}
		if _, err := appendExactNumber(nil, []byte(directory.value)); err == nil && firstNumber == nil {
			firstNumber = file
		} else if err != nil && firstText == nil {
			firstText = file
		}
	}
	if first == nil {
		return nil
	}
	compared := types.field.getComparedType(&textType, true)
	switch catalogType := r.getPartitionType(p.Name); {
	case types.field.Modifiers.Type != "":
	case hiveNumberType.MatchString(catalogType):
		compared.kind = kindExactNumber
	case catalogType == "date" || catalogType == "timestamp":
		compared.kind, compared.scale = parquet.KindTimestamp, nanosecondScale
	case catalogType != "" || types.role != orderRole || firstNumber == nil:
	case firstText == nil:
		compared.kind = kindExactNumber
	default:
		return fmt.Errorf("order column %q is a number in the directory %s, but not in %s: leave one out with --exclude, or add :text to compare them bytewise",
			p.Name, getDirectory(firstNumber.URL), getDirectory(firstText.URL))
	}
	types.add(Node{ParentIndex: -1}, occurrence{file: *first, comparedType: compared})
	return nil
}

func getDirectory(url string) string {
	directory, _ := path.Split(url)
	return directory
}

func (r *resolver) getPartitionType(name string) string {
	for column, hiveType := range r.PartitionTypes {
		if strings.EqualFold(column, name) {
			return hiveType
		}
	}
	return ""
}

// checkPartitionValues rejects a partition value that does not parse as the field's type.
func (r *resolver) checkPartitionValues(field *Field) error {
	for _, p := range field.Paths {
		if !p.FromFolder {
			continue
		}
		e := newEncoder(field, &field.Nodes[0], &textType)
		for _, file := range r.Files {
			directory, isPartitioned := findPartition(r.rules.partitionsOf(file.Key), p.Name)
			if !file.HasRows || !isPartitioned {
				continue
			}
			if _, err := e.encodePartition(directory); err != nil {
				return fmt.Errorf("the directory %s has %s in the partition column %q, %w", getDirectory(file.URL), showBytes([]byte(directory.value)), p.Name, err)
			}
		}
	}
	return nil
}

func (e *encoder) encodePartition(p partition) ([]byte, error) {
	if p.isNull() {
		return []byte{nullCell}, nil
	}
	return e.encodeText(p.value)
}
