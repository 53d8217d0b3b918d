// Package catalog reads source tables from the Glue catalog, and points tables at results.
package catalog

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"github.com/lakededup/lakededup/shared/awsconfig"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
)

// Catalog is the Glue catalog of the caller's account and region.
type Catalog struct{ client func() (*glue.Client, error) }

// New returns a catalog that calls config when it is first used.
func New(config func() (aws.Config, error)) *Catalog {
	return &Catalog{sync.OnceValues(func() (*glue.Client, error) {
		loaded, err := config()
		return glue.NewFromConfig(loaded), err
	})}
}

// handle is a table's name, and the way to it.
type handle struct {
	job.Table
	client *glue.Client
}

func (c *Catalog) open(name string) (*handle, error) {
	table, err := job.ParseTable(name)
	if err != nil {
		return nil, err
	}
	client, err := c.client()
	return &handle{table, client}, err
}

func failure(op, what string, err error) error {
	var api smithy.APIError
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*types.EntityNotFoundException)):
		err = store.ErrNotFound
	case errors.As(err, new(*types.ConcurrentModificationException)), errors.As(err, new(*types.VersionMismatchException)),
		errors.As(err, new(*types.AlreadyExistsException)):
		err = store.ErrChanged
	case errors.As(err, &api) && api.ErrorCode() == "AccessDeniedException":
		err = newAccessDeniedError(api.ErrorMessage())
	default:
		err = awsconfig.Cause(err)
	}
	return &store.Error{Op: op, URL: what, Err: err}
}

func (h *handle) fail(op string, err error) error { return failure(op, "table "+h.String(), err) }

func (h *handle) get(ctx context.Context) (*types.Table, error) {
	output, err := h.client.GetTable(ctx, &glue.GetTableInput{DatabaseName: &h.Database, Name: &h.Name})
	if err != nil {
		return nil, h.fail("read", err)
	}
	return output.Table, nil
}

// update replaces the whole definition, unless it has changed since it was read.
func (h *handle) update(ctx context.Context, read *types.Table, input *types.TableInput) error {
	_, err := h.client.UpdateTable(ctx, &glue.UpdateTableInput{DatabaseName: &h.Database, TableInput: input, VersionId: read.VersionId})
	return h.fail("update", err)
}

func (h *handle) partitions(ctx context.Context) (all []types.Partition, err error) {
	err = h.visitPartitions(ctx, func(partition types.Partition) { all = append(all, partition) })
	return all, err
}

func (h *handle) visitPartitions(ctx context.Context, visit func(types.Partition)) error {
	pages := glue.NewGetPartitionsPaginator(h.client, &glue.GetPartitionsInput{
		DatabaseName: &h.Database, TableName: &h.Name, ExcludeColumnSchema: aws.Bool(true), MaxResults: aws.Int32(1000),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return failure("read", "the partitions of table "+h.String(), err)
		}
		for _, partition := range page.Partitions {
			visit(partition)
		}
	}
	return nil
}

// isEnabled reports whether a Boolean parameter of a table or a SerDe is true.
func isEnabled(parameters map[string]string, name string) bool {
	return strings.EqualFold(strings.TrimSpace(parameters[name]), "true")
}

var hadoopScheme = regexp.MustCompile(`^s3[an]://`)

func normalize(location string) string {
	return strings.TrimRight(hadoopScheme.ReplaceAllString(location, "s3://"), "/")
}

func locationOf(storage *types.StorageDescriptor) string {
	if storage == nil {
		return ""
	}
	return normalize(aws.ToString(storage.Location))
}

// inputOf returns the parts of a table that can be written back.
func inputOf(table *types.Table) types.TableInput {
	return types.TableInput{
		Name: table.Name, Description: table.Description, Owner: table.Owner, Retention: table.Retention,
		LastAccessTime: table.LastAccessTime, LastAnalyzedTime: table.LastAnalyzedTime, TableType: table.TableType,
		Parameters: table.Parameters, PartitionKeys: table.PartitionKeys, StorageDescriptor: table.StorageDescriptor,
	}
}
