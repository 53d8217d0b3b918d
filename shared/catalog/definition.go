package catalog

import (
	"maps"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/store"
)

// Definition is a table that has no place yet. It survives gob.
type Definition struct {
	Table types.TableInput
	// Partitions holds the values of each folder that needs registering, if it gets files.
	Partitions map[string][]string
}

// copyDefinition returns the source's definition, without what must not apply to another table.
func (s *Source) copyDefinition() *Definition {
	d := &Definition{inputOf(s.table), s.registered}
	d.Table.LastAccessTime, d.Table.LastAnalyzedTime, d.Table.TableType = nil, nil, aws.String("EXTERNAL_TABLE")
	storage := *d.Table.StorageDescriptor
	storage.SchemaReference, d.Table.StorageDescriptor = nil, &storage // its columns are those of the files as they were read
	d.Table.Parameters = maps.Clone(d.Table.Parameters)
	maps.DeleteFunc(d.Table.Parameters, func(name, _ string) bool { return ofSourceOnly.MatchString(name) })
	// CheckColumnAccess has shown that the names agree with the positions. Columns that are added later may not.
	delete(d.Table.Parameters, indexAccessParameter)
	storage.SerdeInfo = cloneSerde(storage.SerdeInfo)
	delete(storage.SerdeInfo.Parameters, indexAccessParameter)
	return d
}

var (
	// statistics describe rows that have changed. Spark and Hive answer queries from them.
	statistics = regexp.MustCompile(`^(numRows|numFiles|totalSize|rawDataSize|recordCount|sizeKey|objectCount|averageRecordSize|COLUMN_STATS_ACCURATE|spark\.sql\.statistics\..*)$`)
	// ofSourceOnly would have a crawler claim the copy, or Athena look for a partition index that it lacks.
	ofSourceOnly = regexp.MustCompile(`^(UPDATED_BY_CRAWLER|CRAWL_RUN_ID|CrawlerSchema.*|transient_lastDdlTime|partition_filtering\.enabled)$`)
)

// moved returns a table at another location, with nothing left that names the old one or counts its rows.
func moved(table types.TableInput, location string) *types.TableInput {
	from := locationOf(table.StorageDescriptor)
	table.StorageDescriptor = movedStorage(*table.StorageDescriptor, location)
	table.Parameters = withoutStatistics(table.Parameters)
	if table.PartitionKeys == nil { // Athena requires an empty list, which the SDK sends only for a slice that is not nil
		table.PartitionKeys = []types.Column{}
	}
	name := templateName(table.Parameters)
	if rest, isInside := store.Within(normalize(table.Parameters[name])+"/", from); isInside && table.Parameters[name] != "" {
		table.Parameters[name] = store.Join(location, rest)
	}
	return &table
}

func movedStorage(storage types.StorageDescriptor, location string) *types.StorageDescriptor {
	storage.Location, storage.Parameters = aws.String(store.Join(location, "")), withoutStatistics(storage.Parameters)
	if storage.SchemaReference != nil { // Glue gives both, and takes only one
		storage.Columns = nil
	}
	storage.SerdeInfo = cloneSerde(storage.SerdeInfo)
	parameters := storage.SerdeInfo.Parameters
	if parameters[sparkPath] != "" {
		parameters[sparkPath] = location
	}
	if len(parameters) == 0 { // Athena's DDL statements fail without SerDe parameters. This is the one that it sets itself.
		parameters["serialization.format"] = "1"
	}
	return &storage
}

// cloneSerde returns a copy of serde, which may be nil, whose Parameters can be written.
func cloneSerde(serde *types.SerDeInfo) *types.SerDeInfo {
	clone := types.SerDeInfo{}
	if serde != nil {
		clone = *serde
	}
	parameters := map[string]string{}
	maps.Copy(parameters, clone.Parameters)
	clone.Parameters = parameters
	return &clone
}

// sparkPath is the SerDe parameter that Spark reads instead of the location.
const sparkPath = "path"

func withoutStatistics(parameters map[string]string) map[string]string {
	kept := map[string]string{}
	for name, value := range parameters {
		if !statistics.MatchString(name) {
			kept[name] = value
		}
	}
	return kept
}
