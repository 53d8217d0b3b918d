package catalog

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/store"
)

func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
		t.Errorf("got the error %v, expected %q", err, expected)
	}
}

func TestCheckColumnAccess_RejectsOnlyConflicts(t *testing.T) {
	file := fileOf[struct{ ID, Version int64 }](t, "a")
	for columns, expected := range map[string]string{
		"id version":       "",
		"id":               "",
		"id version added": "",
		"version id":       `column "version" (position 1) as the column "ID" of a`,
		"id renamed":       `column "renamed" (position 2) as the column "Version" of a`,
	} {
		source := newSource(strings.Fields(columns)...)
		assertError(t, source.CheckColumnAccess([]key.File{file}), "")
		source.table.Parameters[indexAccessParameter] = "TRUE"
		assertError(t, source.CheckColumnAccess([]key.File{file}), expected)
	}
}

func TestCheckColumnAccess_AppliesPartitionPropertyToItsFiles(t *testing.T) {
	source := newSource("version", "id")
	source.Location = "s3://b/t"
	byPosition := &types.SerDeInfo{Parameters: map[string]string{indexAccessParameter: "true"}}
	must(t, source.register([]types.Partition{
		{Values: []string{"1"}, StorageDescriptor: &types.StorageDescriptor{Location: aws.String("s3://b/t/1")}},
		{Values: []string{"2"}, StorageDescriptor: &types.StorageDescriptor{Location: aws.String("s3://b/t/2"), SerdeInfo: byPosition}},
	}))
	type row struct{ ID, Version int64 }
	assertError(t, source.CheckColumnAccess([]key.File{fileOf[row](t, "1/a")}), "")
	assertError(t, source.CheckColumnAccess([]key.File{fileOf[row](t, "1/a"), fileOf[row](t, "2/x/a")}), "of 2/x/a")
}

func TestRemoveArchived_FollowsTableProperty(t *testing.T) {
	files := []store.Object{{Key: "archived", IsArchived: true}, {Key: "restored", IsArchived: true, IsRestored: true}, {Key: "standard"}}
	for property, expected := range map[string][]store.Object{"": files[2:], "true": files[1:]} {
		source := newSource()
		source.table.Parameters[restoredObjectsParameter] = property
		kept, archivedCount, err := source.RemoveArchived(slices.Clone(files))
		if err != nil || !slices.Equal(kept, expected) || archivedCount != len(files)-len(expected) {
			t.Errorf("property %q: kept %v, counted %d, error %v", property, kept, archivedCount, err)
		}
	}
	_, _, err := newSource().RemoveArchived(files[:2])
	assertError(t, err, "table shop.t has no rows")
}

func TestPartitionTypes_LowersTypesAndKeepsNames(t *testing.T) {
	source := newSource()
	source.table.PartitionKeys = []types.Column{{Name: aws.String("Sales Day"), Type: aws.String("DATE")}, {Name: aws.String("v"), Type: aws.String("Decimal(4,1)")}}
	if actual := source.PartitionTypes(); !maps.Equal(actual, map[string]string{"Sales Day": "date", "v": "decimal(4,1)"}) {
		t.Fatal(actual)
	}
}
