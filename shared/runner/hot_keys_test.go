package runner_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

type hotRow struct {
	Key   string `parquet:"key"`
	Order string `parquet:"order"`
	Row   int    `parquet:"row"`
}

// burstyRows alternates stretches in which one of three keys is hot with stretches in which those are rare.
// Orders tie often, and differ in size, so that a winner does not always fit where its loser was.
func burstyRows(random *rand.Rand) (rows []hotRow) {
	for range 24 {
		hot, share := fmt.Sprint("hot", random.IntN(3)), []float64{0, 0.002, 0.4, 1}[random.IntN(4)]
		for range random.IntN(3000) {
			row := hotRow{fmt.Sprint(len(rows)), strings.Repeat("z", random.IntN(3)+len(rows)/9000), len(rows)}
			if random.Float64() < share {
				row.Key = hot
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// checkHotRows compares the survivors, and the counts of the few keys that repeat, with a naive model's.
func checkHotRows(t *testing.T, rows []hotRow, adjust func(*stage.Sizing)) {
	t.Helper()
	winners, counts := map[string]hotRow{}, map[string]int64{}
	for _, row := range rows {
		if counts[row.Key]++; row.Order >= winners[row.Key].Order {
			winners[row.Key] = row
		}
	}
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": one(t, rows...)})
	j := job.Job{Key: []string{"key"}, Order: []job.Order{{Latest: "order"}}}
	sized := func(o *runner.Options) { o.Adjust = func(s *stage.Sizing, _ *stage.Resources) { adjust(s) } }
	mustRun(t, b, j, sized)
	want := slices.DeleteFunc(rows, func(row hotRow) bool { return winners[row.Key] != row })
	if got := tabletest.Read[hotRow](t, b.Files(t, "out")); !reflect.DeepEqual(got, want) {
		t.Fatalf("the %d rows that stay are not the %d expected", len(got), len(want))
	}
	j.Source = "src"
	shown := map[string]int64{}
	for _, repeat := range mustRun(t, b, j, sized, func(o *runner.Options) { o.Show = 5 }).Repeats {
		shown[repeat.Key] = repeat.Count
	}
	for key, count := range counts {
		if got := shown[fmt.Sprintf("key=%q", key)]; count > 1 && got != count {
			t.Errorf("%s has %d rows, and %d are shown", key, count, got)
		}
	}
}

func TestHotKeysThatComeAndGo(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			checkHotRows(t, burstyRows(rand.New(rand.NewPCG(seed, 0))), func(s *stage.Sizing) {
				if seed%2 == 1 { // other keys now and then have a hot one's hash
					s.HashMask = 0xFF << 56
				}
			})
		})
	}
}

func TestAKeyTooRareToWatchThatOutgrowsADedupTask(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 0)), make([]hotRow, 200_000)
	for i := range rows {
		if rows[i] = (hotRow{Key: fmt.Sprint(i), Row: i}); i%700 == 0 {
			rows[i].Key, rows[i].Order = strings.Repeat("k", 30+i%3), strings.Repeat(fmt.Sprint(random.IntN(5)), 2000)
		}
	}
	checkHotRows(t, rows, func(s *stage.Sizing) { s.TaskBytes, s.MaxTaskBytes, s.BucketBytes = 64<<10, 64<<10, 16<<10 })
}

func TestDeletesAndRemovedRowsOfAKeyThatOutgrowsADedupTask(t *testing.T) {
	type row struct {
		Key   int    `parquet:"key"`
		Order string `parquet:"order"`
		Op    string `parquet:"op"`
	}
	const rowCount, distance = 60_000, 600
	var rows, stay, gone []row
	for i := range rowCount {
		r := row{i + 2, "", "U"}
		if i%distance == 0 { // keys 0 and 1 take turns, and only key 0 ends in a delete
			r = row{i / distance % 2, strings.Repeat("z", 4000), []string{"U", "D", "D", "U"}[i/distance%4]}
		}
		if rows = append(rows, r); r.Key > 1 || i == rowCount-distance {
			stay = append(stay, r)
		} else {
			gone = append(gone, r)
		}
	}
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": one(t, rows...)})
	j := job.Job{Key: []string{"key"}, Order: []job.Order{{Latest: "order"}}, DeleteWhen: job.DeleteConditions{{Column: "op", Equals: "D"}}, Removed: "gone"}
	report := mustRun(t, b, j, func(o *runner.Options) {
		o.Adjust = func(s *stage.Sizing, _ *stage.Resources) { s.TaskBytes, s.MaxTaskBytes = 32<<10, 32<<10 }
	})
	for name, want := range map[string][]row{"out": stay, "gone": gone} {
		if got := tabletest.Read[row](t, b.Files(t, name)); !reflect.DeepEqual(got, want) {
			t.Errorf("the %d rows in %s are not the %d expected", len(got), name, len(want))
		}
	}
	if report.Deleted != 1 {
		t.Errorf("%d keys are counted as deleted", report.Deleted)
	}
}

// Repeats are looked for only in some rows, so a key's first and third row may meet without its second.
func TestTheLastOfEqualRowsWinsAtAnyDistance(t *testing.T) {
	for _, distance := range []int{100, 256, 512, 900, 1024, 2048, 4096, 8192} {
		rows := make([]hotRow, 3*distance)
		for i := range rows {
			rows[i] = hotRow{Key: fmt.Sprint(i % distance), Row: i}
		}
		keep(t, files{"a": one(t, rows...)}, job.Job{Key: []string{"key"}}, rows[2*distance:])
	}
}
