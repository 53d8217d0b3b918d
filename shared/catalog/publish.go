package catalog

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/store"
)

// ErrNewer means that a later run has been published.
var ErrNewer = errors.New("already shows a newer run")

// Publication is a finished output, and the table that is to show it.
type Publication struct {
	Table      string
	Definition *Definition
	Location   string
	// Files are the keys of the data files below Location.
	Files []string
	Owner Owner
}

// CheckPublishable refuses, before any work, what Publish would refuse. It returns the table's location, or "" if there is no table.
func (c *Catalog) CheckPublishable(ctx context.Context, table string, owner Owner) (location string, err error) {
	h, err := c.open(table)
	if err != nil {
		return "", err
	}
	if _, err := h.client.GetDatabase(ctx, &glue.GetDatabaseInput{Name: &h.Database}); err != nil {
		return "", failure("read", "database "+h.Database, err)
	}
	current, err := h.replaceable(ctx, owner)
	if errors.Is(err, ErrLakeFormation) { // the table may not exist yet; Publish decides
		return "", nil
	}
	if current == nil {
		return "", err
	}
	return locationOf(current.StorageDescriptor), nil
}

// replaceable returns the table as it is, or nil if there is none.
func (h *handle) replaceable(ctx context.Context, owner Owner) (*types.Table, error) {
	current, err := h.get(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := owner.checkReplaceable(h.String(), current); err != nil {
		return nil, err
	}
	return current, nil
}

// Publish creates or switches a table, and then its partitions. It can be repeated from any point.
func (c *Catalog) Publish(ctx context.Context, p *Publication) error {
	h, err := c.open(p.Table)
	if err != nil {
		return err
	}
	input := moved(p.Definition.Table, p.Location)
	input.Name = &h.Name
	p.Owner.setParameters(h.String(), input.Parameters)
	const attempts = 5
	for range attempts {
		if err = h.replace(ctx, input, p.Owner); !errors.Is(err, store.ErrChanged) {
			break
		}
	}
	if err != nil || len(input.PartitionKeys) == 0 {
		return err
	}
	wanted := map[string]types.PartitionInput{}
	for _, file := range p.Files {
		folder, _ := path.Split(file)
		if folder, values, ok := enclosing(p.Definition.Partitions, folder); ok {
			storage := movedStorage(*input.StorageDescriptor, store.Join(p.Location, folder))
			wanted[valuesKey(values)] = types.PartitionInput{Values: values, StorageDescriptor: storage, Parameters: map[string]string{startedParameter: input.Parameters[startedParameter]}}
		}
	}
	return h.setPartitions(ctx, wanted, p.Owner)
}

func (h *handle) replace(ctx context.Context, input *types.TableInput, owner Owner) error {
	current, readErr := h.replaceable(ctx, owner)
	if readErr != nil && !errors.Is(readErr, ErrLakeFormation) {
		return readErr
	}
	if current == nil {
		_, err := h.client.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: &h.Database, TableInput: input})
		if readErr != nil && errors.As(err, new(*types.AlreadyExistsException)) {
			return readErr
		}
		return h.fail("create", err)
	}
	sameName := func(a, b types.Column) bool { return aws.ToString(a.Name) == aws.ToString(b.Name) }
	if len(current.PartitionKeys) > 0 && !slices.EqualFunc(current.PartitionKeys, input.PartitionKeys, sameName) {
		// Glue cannot address partitions whose keys are no longer the table's.
		if err := h.setPartitions(ctx, nil, owner); err != nil {
			return err
		}
	}
	return h.update(ctx, current, input)
}
