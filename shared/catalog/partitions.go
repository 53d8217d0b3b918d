package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/parallel"
)

// Glue's limits on a batch, and how many are sent at once.
const writeBatch, deleteBatch, batchesAtOnce = 100, 25, 4

// setPartitions makes a table's partitions the wanted ones, which are by valuesKey.
func (h *handle) setPartitions(ctx context.Context, wanted map[string]types.PartitionInput, owner Owner) error {
	existing, err := h.partitions(ctx)
	if err != nil {
		return err
	}
	var moving []types.BatchUpdatePartitionRequestEntry
	var stale []types.PartitionValueList
	for _, partition := range existing {
		input, isWanted := wanted[valuesKey(partition.Values)]
		delete(wanted, valuesKey(partition.Values))
		if !isWanted {
			stale = append(stale, types.PartitionValueList{Values: partition.Values})
		} else if partition.Parameters[startedParameter] != input.Parameters[startedParameter] { // another run's location or columns
			moving = append(moving, types.BatchUpdatePartitionRequestEntry{PartitionValueList: partition.Values, PartitionInput: &input})
		}
	}
	// A winner may have changed partition. In this order, a query in between misses as few as can be.
	err = inBatches(ctx, h, owner, slices.Collect(maps.Values(wanted)), writeBatch, h.createPartitions)
	if err == nil {
		err = inBatches(ctx, h, owner, moving, writeBatch, h.updatePartitions)
	}
	if err == nil {
		err = inBatches(ctx, h, owner, stale, deleteBatch, h.deletePartitions)
	}
	return err
}

// inBatches stops as soon as a newer run has the table: partitions have no version to make a write conditional.
func inBatches[T any](ctx context.Context, h *handle, owner Owner, items []T, size int, send func(context.Context, []T) error) error {
	batches := slices.Collect(slices.Chunk(items, size))
	return parallel.Each(ctx, len(batches), batchesAtOnce, func(ctx context.Context, i int) error {
		if _, err := h.replaceable(ctx, owner); err != nil {
			return err
		}
		return h.fail("change the partitions of", send(ctx, batches[i]))
	})
}

// itemError describes one of the failures that a batch's successful answer may hold.
func itemError(values []string, detail *types.ErrorDetail) error {
	if detail == nil {
		detail = &types.ErrorDetail{}
	}
	return fmt.Errorf("partition %q: %s: %s", values, aws.ToString(detail.ErrorCode), aws.ToString(detail.ErrorMessage))
}

func (h *handle) createPartitions(ctx context.Context, batch []types.PartitionInput) error {
	output, err := h.client.BatchCreatePartition(ctx, &glue.BatchCreatePartitionInput{DatabaseName: &h.Database, TableName: &h.Name, PartitionInputList: batch})
	if err == nil && len(output.Errors) > 0 {
		err = itemError(output.Errors[0].PartitionValues, output.Errors[0].ErrorDetail)
	}
	return err
}

func (h *handle) updatePartitions(ctx context.Context, batch []types.BatchUpdatePartitionRequestEntry) error {
	output, err := h.client.BatchUpdatePartition(ctx, &glue.BatchUpdatePartitionInput{DatabaseName: &h.Database, TableName: &h.Name, Entries: batch})
	if err == nil && len(output.Errors) > 0 {
		err = itemError(output.Errors[0].PartitionValueList, output.Errors[0].ErrorDetail)
	}
	return err
}

func (h *handle) deletePartitions(ctx context.Context, batch []types.PartitionValueList) error {
	output, err := h.client.BatchDeletePartition(ctx, &glue.BatchDeletePartitionInput{DatabaseName: &h.Database, TableName: &h.Name, PartitionsToDelete: batch})
	if err == nil && len(output.Errors) > 0 {
		err = itemError(output.Errors[0].PartitionValues, output.Errors[0].ErrorDetail)
	}
	return err
}
