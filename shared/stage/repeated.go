package stage

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakededup/lakededup/shared/parallel"
)

// repeatedKey is a key by its winner's row.
type repeatedKey struct{ Row, Count int64 }

func (k repeatedKey) compare(other repeatedKey) int {
	return cmp.Or(cmp.Compare(other.Count, k.Count), cmp.Compare(k.Row, other.Row))
}

// repeatedKeys keeps the most repeated keys, and of equals the first.
type repeatedKeys struct {
	Keys []repeatedKey
	// bar is the last key that was kept when others were not.
	bar repeatedKey
}

func (r *repeatedKeys) add(k repeatedKey, most int) {
	if k.compare(r.bar) > 0 {
		return
	}
	if r.Keys = append(r.Keys, k); len(r.Keys) > 2*most {
		r.trim(most)
	}
}

func (r *repeatedKeys) trim(most int) {
	if slices.SortFunc(r.Keys, repeatedKey.compare); len(r.Keys) > most {
		r.Keys, r.bar = r.Keys[:most], r.Keys[most-1]
	}
}

// describe returns the keys as people read them. Each of files must have rows.
func (r *repeatedKeys) describe(ctx context.Context, env *Env, files []sourceFile) ([]Repeat, error) {
	r.trim(env.Plan.Show)
	repeats := make([]Repeat, len(r.Keys))
	return repeats, parallel.Each(ctx, len(r.Keys), env.Resources.Slots, func(ctx context.Context, i int) (err error) {
		location := locateRow(files, r.Keys[i].Row)
		repeats[i] = Repeat{Count: r.Keys[i].Count, File: env.Source.URL(location.file.Object)}
		repeats[i].Key, err = location.describeKey(ctx, env)
		return err
	})
}
