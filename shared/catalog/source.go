package catalog

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Source is a table that is to be read.
type Source struct {
	Location string

	name  job.Table
	table *types.Table
	// A partitioned table has one of these. Folders are relative to Location, and end in a slash.
	registered map[string][]string
	projection *projection
	// indexAccessPartitions holds the keys of registered whose partition sets indexAccessParameter.
	indexAccessPartitions map[string]bool
}

// Source reads a table, and refuses one whose rows are not simply the Parquet files below its location.
func (c *Catalog) Source(ctx context.Context, name string) (*Source, error) {
	h, err := c.open(name)
	if err != nil {
		return nil, err
	}
	return h.source(ctx)
}

func (h *handle) source(ctx context.Context) (*Source, error) {
	table, err := h.get(ctx)
	if err != nil {
		return nil, err
	}
	s := &Source{Location: locationOf(table.StorageDescriptor), name: h.Table, table: table}
	if problem := unsuitable(table); problem != "" {
		return nil, fmt.Errorf("table %s %s", h, problem)
	}
	if isEnabled(table.Parameters, "projection.enabled") && len(table.PartitionKeys) > 0 {
		s.projection, err = newProjection(table, s.Location)
	} else if len(table.PartitionKeys) > 0 {
		var partitions []types.Partition
		if partitions, err = h.partitions(ctx); err != nil {
			return nil, err
		}
		err = s.register(partitions)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", h, err)
	}
	return s, nil
}

func unsuitable(table *types.Table) string {
	storage, parameters := table.StorageDescriptor, table.Parameters
	switch {
	case table.TargetTable != nil:
		return "is a resource link: name the table's s3:// location instead"
	case aws.ToString(table.TableType) == "VIRTUAL_VIEW" || storage == nil:
		return "is a view, and has no files"
	}
	serde := ""
	if storage.SerdeInfo != nil {
		serde = aws.ToString(storage.SerdeInfo.SerializationLibrary)
	}
	inputFormat := aws.ToString(storage.InputFormat)
	kind := strings.ToLower(strings.Join([]string{parameters["table_type"], parameters["spark.sql.sources.provider"], inputFormat}, " "))
	for _, format := range []string{"Iceberg", "Delta", "Hudi", "Hoodie", "Symlink"} {
		if strings.Contains(kind, strings.ToLower(format)) {
			return fmt.Sprintf("is in the %s format, whose files are not its rows", format)
		}
	}
	switch {
	case strings.EqualFold(parameters["transactional"], "true"):
		return "is a Hive ACID table, whose files are not its rows"
	case !strings.Contains(strings.ToLower(serde+kind), "parquet"):
		return fmt.Sprintf("is not Parquet: its SerDe is %q", serde)
	case storage.NumberOfBuckets > 0 || parameters["spark.sql.sources.schema.numBuckets"] != "":
		return "is bucketed: Athena finds a bucket by its file's name, which a rewrite changes"
	case len(storage.AdditionalLocations) > 0:
		return "has files outside its location, in " + storage.AdditionalLocations[0]
	case !store.IsS3(locationOf(storage)) || store.CheckLocation(locationOf(storage)) != nil:
		return fmt.Sprintf("is at %q, which is not on S3", locationOf(storage))
	}
	return ""
}

func (s *Source) register(partitions []types.Partition) error {
	s.registered = map[string][]string{}
	s.indexAccessPartitions = map[string]bool{}
	shared := func(a, b []string) error {
		return fmt.Errorf("partitions %s and %s share files", s.hivePath(a), s.hivePath(b))
	}
	for _, partition := range partitions {
		location := locationOf(partition.StorageDescriptor)
		folder, isInside := store.Within(location+"/", s.Location)
		if !isInside {
			return fmt.Errorf("partition %s is at %s, outside the table's location %s", s.hivePath(partition.Values), location, s.Location)
		} else if other := s.registered[folder]; other != nil {
			return shared(other, partition.Values)
		}
		s.registered[folder] = partition.Values
		if hasIndexAccess(partition.Parameters, partition.StorageDescriptor) {
			s.indexAccessPartitions[folder] = true
		}
	}
	folders := slices.Sorted(maps.Keys(s.registered))
	for i := 1; i < len(folders); i++ {
		if strings.HasPrefix(folders[i], folders[i-1]) {
			return shared(s.registered[folders[i-1]], s.registered[folders[i]])
		}
	}
	return nil
}

// hivePath spells a partition as Hive would name its folder.
func (s *Source) hivePath(values []string) string {
	var names []string
	for i := range min(len(values), len(s.table.PartitionKeys)) {
		names = append(names, url.QueryEscape(aws.ToString(s.table.PartitionKeys[i].Name))+"="+url.PathEscape(values[i]))
	}
	return strings.Join(names, "/")
}

// PartitionTypes returns the lower-case Hive type of each partition column, by its name in the catalog.
// A nil Source has none.
func (s *Source) PartitionTypes() map[string]string {
	if s == nil {
		return nil
	}
	typesByName := map[string]string{}
	for _, column := range s.table.PartitionKeys {
		typesByName[aws.ToString(column.Name)] = strings.ToLower(strings.TrimSpace(aws.ToString(column.Type)))
	}
	return typesByName
}

// restoredObjectsParameter makes Athena read the archived objects that have been restored. It skips all others.
const restoredObjectsParameter = "read_restored_glacier_objects"

// RemoveArchived removes, in place, the files that Athena skips for their storage class, and returns their count.
// It fails if no file is left.
func (s *Source) RemoveArchived(files []store.Object) (kept []store.Object, archivedCount int, err error) {
	readsRestored := isEnabled(s.table.Parameters, restoredObjectsParameter)
	kept = slices.DeleteFunc(files, func(file store.Object) bool { return file.IsArchived && (!file.IsRestored || !readsRestored) })
	if len(kept) == 0 {
		return nil, 0, fmt.Errorf("table %s has no rows, since Athena skips all its files as archived in Glacier: restore them, and set the table property %s to true", s.name, restoredObjectsParameter)
	}
	return kept, len(files) - len(kept), nil
}

// Select keeps the files that Athena would read: a row in a folder that is no partition must not beat
// one that is in the table. It also returns each folder's partition, as a Hive path.
func (s *Source) Select(files []store.Object) (kept []store.Object, hivePaths map[string]string) {
	hivePaths, skipped := map[string]string{}, map[string]bool{}
	for _, file := range files {
		folder, _ := path.Split(file.Key)
		if _, known := hivePaths[folder]; !known && !skipped[folder] {
			if values, ok := s.valuesOf(folder); ok {
				hivePaths[folder] = s.hivePath(values)
			} else {
				skipped[folder] = true
			}
		}
		if !skipped[folder] {
			kept = append(kept, file)
		}
	}
	return kept, hivePaths
}

func (s *Source) valuesOf(folder string) ([]string, bool) {
	switch {
	case s.projection != nil:
		return s.projection.valuesOf(folder)
	case s.registered != nil:
		_, values, ok := enclosing(s.registered, folder)
		return values, ok
	}
	return nil, true
}

// enclosing finds the partition that a folder is in.
func enclosing(partitions map[string][]string, folder string) (string, []string, bool) {
	for {
		if values, ok := partitions[folder]; ok || folder == "" {
			return folder, values, ok
		}
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
	}
}
