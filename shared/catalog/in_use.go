package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

// concurrentTableScans is how many tables have their partitions listed at once.
const concurrentTableScans = 8

// CheckListable fails, before any work, if InUse could not reach the catalog.
func (c *Catalog) CheckListable(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	_, err = client.GetDatabases(ctx, &glue.GetDatabasesInput{MaxResults: aws.Int32(1)})
	if err == nil || isS3OnlyEndpoint(client, err) {
		return nil
	}
	return fmt.Errorf("--keep must read the Glue catalog, so as not to delete a run that a table points at (for an S3 server without Glue, set AWS_ENDPOINT_URL): %w",
		failure("list", "the Glue databases", err))
}

// isS3OnlyEndpoint reports whether a Glue request went to a custom endpoint, and an S3 server rejected it. Such a
// server has no catalog. Glue itself responds in JSON, and names its request id header differently.
func isS3OnlyEndpoint(client *glue.Client, err error) bool {
	rejection, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || client.Options().BaseEndpoint == nil {
		return false
	}
	status := rejection.HTTPStatusCode()
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError && status != http.StatusNotImplemented {
		return false
	}
	header := rejection.Response.Header
	return header.Get("X-Amz-Request-Id") != "" && !strings.Contains(header.Get("Content-Type"), "json")
}

// InUse returns the locations in root at which any table or partition of the catalog points.
func (c *Catalog) InUse(ctx context.Context, root string) ([]string, error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	var locations []string
	for pages := glue.NewGetDatabasesPaginator(client, &glue.GetDatabasesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if isS3OnlyEndpoint(client, err) {
			return locations, nil
		}
		if err != nil {
			return nil, failure("list", "the Glue databases", err)
		}
		for _, database := range page.DatabaseList {
			if database.TargetDatabase != nil || database.FederatedDatabase != nil { // in another catalog
				continue
			}
			found, err := findDatabaseLocations(ctx, client, aws.ToString(database.Name), normalize(root))
			if err != nil {
				return nil, err
			}
			locations = append(locations, found...)
		}
	}
	return locations, nil
}

func findDatabaseLocations(ctx context.Context, client *glue.Client, database, root string) ([]string, error) {
	var locations []string
	for pages := glue.NewGetTablesPaginator(client, &glue.GetTablesInput{DatabaseName: &database}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, failure("list", "database "+database, err)
		}
		byTable := make([][]string, len(page.TableList))
		err = parallel.Each(ctx, len(byTable), concurrentTableScans, func(ctx context.Context, i int) (err error) {
			table := &page.TableList[i]
			h := &handle{job.Table{Database: database, Name: aws.ToString(table.Name)}, client}
			byTable[i], err = h.findLocations(ctx, table, root)
			return err
		})
		if err != nil {
			return nil, err
		}
		locations = append(locations, slices.Concat(byTable...)...)
	}
	return locations, nil
}

// findLocations lists the partitions of every partitioned table, since one may lie outside its table's location.
func (h *handle) findLocations(ctx context.Context, table *types.Table, root string) ([]string, error) {
	var locations []string
	addLocations := func(candidates ...string) {
		for _, candidate := range candidates {
			if _, isInside := store.Within(normalize(candidate), root); isInside {
				locations = append(locations, normalize(candidate))
			}
		}
	}
	template, _, _ := strings.Cut(table.Parameters[templateName(table.Parameters)], "${")
	addLocations(template)
	addLocations(listStorageLocations(table.StorageDescriptor)...)
	if len(table.PartitionKeys) == 0 || table.TargetTable != nil {
		return locations, nil
	}
	err := h.visitPartitions(ctx, func(partition types.Partition) { addLocations(listStorageLocations(partition.StorageDescriptor)...) })
	location := locationOf(table.StorageDescriptor)
	isUnrelated := location == "" || !store.Overlap(location, root)
	// The table was dropped after it was listed, or Lake Formation hides its partitions as it hides other tables entirely.
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrLakeFormation) && isUnrelated {
		return locations, nil
	}
	return locations, err
}

// listStorageLocations returns everywhere that some engine would look for a table's or a partition's files.
func listStorageLocations(storage *types.StorageDescriptor) []string {
	if storage == nil {
		return nil
	}
	locations := append([]string{locationOf(storage)}, storage.AdditionalLocations...)
	if storage.SerdeInfo != nil {
		locations = append(locations, storage.SerdeInfo.Parameters[sparkPath])
	}
	return locations
}
