package stage

import (
	"context"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/table"
)

// newValueFinder returns a key.Table's FindFileWithValue. It reads pages only if the footers have no null counts.
func (d *Draft) newValueFinder(ctx context.Context, c *census, files []key.File) func(*parquet.Schema, int) (string, error) {
	return func(schema *parquet.Schema, columnIndex int) (url string, err error) {
		totals := &c.bySchema[schema].columns[columnIndex]
		if totals.valueFileNumber > 0 {
			return files[totals.valueFileNumber-1].URL, nil
		}
		for i := 0; i < len(files) && totals.lacksNullCounts; i++ {
			if files[i].Schema != schema {
				continue
			}
			if hasValue, err := d.scanForValue(ctx, &d.files[i], columnIndex); hasValue || err != nil {
				return files[i].URL, err
			}
		}
		return "", nil
	}
}

func (d *Draft) scanForValue(ctx context.Context, file *sourceFile, columnIndex int) (bool, error) {
	spans := make([]table.Span, len(file.Groups))
	for i, group := range file.Groups {
		spans[i] = file.span(i, 0, group.Rows)
	}
	parts, err := d.Source.Parts(ctx, spans)
	if err != nil {
		return false, err
	}
	memory := d.Resources.newLease(ctx, nil)
	defer memory.release()
	for i := range parts {
		if hasValue, err := containsValue(d.Source.Input(ctx, &parts[i], columnIndex), memory.fresh()); hasValue || err != nil {
			return hasValue, err
		}
	}
	return false, nil
}

func containsValue(input parquet.Input, reserve parquet.Reserve) (bool, error) {
	reader := parquet.NewReader(input, 0, reserve)
	defer reader.Close()
	for {
		batch, err := reader.Next(input.Rows)
		if batch == nil || batch.Count > 0 {
			return batch != nil, err
		}
	}
}
