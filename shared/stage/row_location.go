package stage

import (
	"context"
	"sort"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/table"
)

// rowLocation is a row within a source file.
type rowLocation struct {
	file       *sourceFile
	groupIndex int
	rowInGroup int64
}

// locateRow finds a row by its number in the table. Each of files must have rows.
func locateRow(files []sourceFile, row int64) rowLocation {
	file := &files[sort.Search(len(files), func(i int) bool { return files[i].Groups[0].First > row })-1]
	groupIndex := sort.Search(len(file.Groups), func(i int) bool { return file.Groups[i].First > row }) - 1
	return rowLocation{file, groupIndex, row - file.Groups[groupIndex].First}
}

func (l rowLocation) getRowInFile() int64 {
	return l.file.Groups[l.groupIndex].First - l.file.Groups[0].First + l.rowInGroup
}

// describeKey reads the row's key back from the source, since the shuffle may hold only its hash.
func (l rowLocation) describeKey(ctx context.Context, env *Env) (string, error) {
	parts, err := env.Source.Parts(ctx, []table.Span{l.file.span(l.groupIndex, l.rowInGroup, l.rowInGroup+1)})
	if err != nil {
		return "", err
	}
	binding, inputs, err := bindPart(ctx, env, &key.Binder{Rules: env.Plan.Rules}, &parts[0])
	if err != nil {
		return "", err
	}
	memory := env.Resources.newLease(ctx, nil)
	defer memory.release()
	return binding.Describe(inputs, l.rowInGroup, memory.fresh)
}
