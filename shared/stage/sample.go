package stage

import (
	"context"
	"errors"
	"slices"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/table"
)

const (
	sampledGroups, sampledRows = 16, 2048
	// textOrder is the size from which Rules.Sizes is a guess for an order, and not a bound.
	textOrder = 64
)

// sizeRecords decides how much room a record gets. The types give a bound, except for text in an order.
// A large table is sampled instead: its requests grow as the square of this size.
func (d *Draft) sizeRecords(ctx context.Context) error {
	plan := d.Plan
	keySize, orderSize := plan.Rules.Sizes()
	plan.RecordSize = int64(newRecordFormat(plan).size + keySize + orderSize)
	isLarge, width := plan.Rows*plan.RecordSize > 4*plan.MaxTaskBytes, d.keyColumns.orderWidth
	isGuess := orderSize > textOrder && (plan.Rows > sampledRows || width > int64(orderSize))
	if !isLarge && !isGuess {
		return nil
	}
	sizes, err := d.sampleRecords(ctx)
	if err != nil {
		return err
	}
	if isGuess { // the footers also tell of long values that are too rare for a sample
		sizes = append(sizes, float64(width))
	}
	if room := int64(slices.Max(sizes)*5/4) + 1; room < plan.RecordSize && isLarge || room > plan.RecordSize && isGuess {
		plan.RecordSize = room
	}
	return nil
}

// sampleRecords returns the mean size of the first records of some row groups: ones that are spread
// evenly over the rows, and those in which a key or order column is widest.
func (d *Draft) sampleRecords(ctx context.Context) ([]float64, error) {
	places := slices.Clone(d.keyColumns.widest[:min(len(d.keyColumns.widest), sampledGroups)])
	next, step := int64(0), d.Plan.Rows/sampledGroups+1
	for f := range d.files {
		for g, group := range d.files[f].Groups {
			if end := group.First + group.Rows; next < end {
				if next = ceilDiv(end, step) * step; !slices.Contains(places, groupPlace{f, g}) {
					places = append(places, groupPlace{f, g})
				}
			}
		}
	}
	sizes := make([]float64, len(places))
	return sizes, parallel.Each(ctx, len(places), d.Resources.Slots, func(ctx context.Context, i int) error {
		file, g := &d.files[places[i].file], places[i].group
		parts, err := d.Source.Parts(ctx, []table.Span{file.span(g, 0, min(file.Groups[g].Rows, sampledRows))})
		if err != nil {
			return err
		}
		binding, inputs, err := bindPart(ctx, d.Env, &key.Binder{Rules: d.Plan.Rules}, &parts[0])
		if err != nil {
			return err
		}
		memory, bytes := d.Resources.newLease(ctx, nil), 0
		defer memory.release()
		err = new(key.Scanner).Scan(ctx, binding, inputs, 0, parts[0].To, memory.fresh(), func(block *key.Block) error {
			bytes += int(block.Keys.Ends[block.Rows] + block.Orders.Ends[block.Rows])
			return nil
		})
		sizes[i] = float64(newRecordFormat(d.Plan).size) + float64(bytes)/float64(parts[0].To)
		if errors.As(err, new(*key.RowError)) { // Partition will name it
			return nil
		}
		return err
	})
}
