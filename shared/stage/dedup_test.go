package stage

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/fuzztest"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// A function's memory holds one pass's records, and no copy of them.
func TestDedupInSeveralPassesAllocatesItsRecordsOnce(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		Text string `parquet:"text,plain"`
	}
	const taskBytes, distance = 8 << 20, 2000
	rows := make([]row, 300*distance)
	for i := range rows {
		if rows[i].ID = int64(i); i%distance == 0 {
			rows[i] = row{-1, fmt.Sprint(i, strings.Repeat("x", 200_000))}
		}
	}
	ctx, b := t.Context(), storetest.Memory(t)
	b.Put(t, "src", map[string][]byte{"a": tabletest.Write(t, rows)})
	j := job.Job{Source: b.At("src"), Key: []string{"id"}, Order: []job.Order{{Latest: "text"}}}
	storetest.Must(t, j.Validate())
	resources := NewResources(1<<30, 1)
	sizing := resources.Sizing()
	sizing.TaskBytes, sizing.MaxTaskBytes = taskBytes, taskBytes
	draft, err := NewDraft(ctx, b.Open, Request{Job: j, Sizing: sizing}, resources)
	storetest.Must(t, err)
	env, err := draft.Save(ctx, store.NewLocal(t.TempDir()))
	storetest.Must(t, err)
	for task := range env.Plan.PartitionTasks() {
		storetest.Must(t, Partition(ctx, env, task))
	}
	_, err = Shuffle(ctx, env)
	storetest.Must(t, err)
	for task := range env.Plan.DedupTasks {
		runtime.GC() // twice empties the pools
		runtime.GC()
		fuzztest.Bounded(t, 2*taskBytes, func() { storetest.Must(t, Dedup(ctx, env, task)) })
	}
}
