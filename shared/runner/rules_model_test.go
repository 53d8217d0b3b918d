package runner_test

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/stage"
)

// model is the rules, written as plainly as possible.
type model struct {
	table *randomTable
	job   job.Job
	// kept holds the ids of the rows that stay.
	kept   map[int]bool
	report stage.Report
	// failures holds a part of the message of each guard that may end the run. The run succeeds only if it is empty.
	failures []string
}

func newModel(table *randomTable, j job.Job) *model {
	m := &model{table: table, job: j, kept: map[int]bool{}}
	rowsByKey := map[string][]modelRow{}
	for _, row := range table.rows {
		if !slices.ContainsFunc(row.key, func(rank int) bool { return rank != null }) {
			m.report.NullKeys++
			if j.NullKeys == "" && table.hasDeletes {
				m.failures = append(m.failures, "has a null key")
			}
			if j.NullKeys != job.CollapseNullKeys {
				m.kept[row.id] = true
				continue
			}
		}
		key := fmt.Sprint(row.key)
		if table.isPartitioned {
			key += path.Dir(row.file)
		}
		rowsByKey[key] = append(rowsByKey[key], row)
	}
	for _, rows := range rowsByKey {
		m.addKey(rows)
	}
	for i := range j.Order {
		m.checkNumberTexts(i)
	}
	m.checkStaleChanges()
	m.report.RowsIn, m.report.RowsOut = int64(len(table.rows)), int64(len(m.kept))
	return m
}

func (m *model) isBase(row modelRow) bool {
	return len(m.job.Base) > 0 && strings.HasPrefix(path.Base(row.file), "full")
}

// compare reports whether later beats earlier, and whether a null decided that.
func (m *model) compare(later, earlier modelRow) (laterWins, isDecidedByNull bool) {
	if m.isBase(later) != m.isBase(earlier) {
		return m.isBase(earlier), false
	}
	for i, order := range m.job.Order {
		a, b := max(later.order[i], null), max(earlier.order[i], null)
		if a != b {
			return a != null && (b == null || (a > b) == (order.Latest != "")), a == null || b == null
		}
	}
	return true, false
}

func (m *model) addKey(rows []modelRow) {
	winner := rows[0]
	for _, row := range rows[1:] {
		if laterWins, _ := m.compare(row, winner); laterWins {
			winner = row
		}
	}
	m.report.Duplicates += int64(len(rows) - 1)
	if winner.isDelete {
		m.report.Deleted++
	} else {
		m.kept[winner.id] = true
	}
	for _, row := range rows {
		if _, isDecidedByNull := m.compare(row, winner); row.isDelete && !winner.isDelete && isDecidedByNull {
			m.failures = append(m.failures, "only because its order column")
		}
	}
	if slices.Contains(winner.key, null) && !slices.ContainsFunc(rows, func(row modelRow) bool { return !row.isDelete }) {
		m.failures = append(m.failures, "is partly null and matches no row")
	}
}

func (m *model) checkNumberTexts(orderIndex int) {
	texts := m.table.orders[orderIndex].numberTexts
	widthByIsBase := map[bool]int{}
	for _, row := range m.table.rows {
		if texts == nil || row.order[orderIndex] == null {
			continue
		}
		width := len(texts[row.order[orderIndex]])
		if known := widthByIsBase[m.isBase(row)]; known != 0 && known != width {
			m.failures = append(m.failures, "do not sort bytewise")
			return
		}
		widthByIsBase[m.isBase(row)] = width
	}
}

// checkStaleChanges goes by the --latest column of times in which the base starts last.
func (m *model) checkStaleChanges() {
	loadStart, isStale := int64(math.MinInt64), false
	for i, order := range m.job.Order {
		timestamps := m.table.orders[i].timestamps
		minByIsBase := map[bool]int64{true: math.MaxInt64, false: math.MaxInt64}
		for _, row := range m.table.rows {
			if timestamps != nil && order.Latest != "" && row.order[i] != null {
				minByIsBase[m.isBase(row)] = min(minByIsBase[m.isBase(row)], timestamps[row.order[i]])
			}
		}
		if start := minByIsBase[true]; start != math.MaxInt64 && start > loadStart {
			loadStart, isStale = start, minByIsBase[false] < start-3_600_000
		}
	}
	if isStale {
		m.failures = append(m.failures, "more than an hour older")
	}
}
