package stage

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"sort"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/key"
)

// violation is a row that makes the result wrong, by its number in the table.
type violation struct {
	Kind           violationKind
	Row, WinnerRow int64
	// OrderIndex is the null column of a deleteLostByNull.
	OrderIndex int
}

type violationKind int

const (
	// deleteLostByNull is a delete that loses to its key's winner only because one of its order values is null.
	deleteLostByNull violationKind = iota
	// deleteUnmatched is a delete whose key is partly null, and is the key of no other kind of row.
	deleteUnmatched
	// invariantBroken is a row that differs from its key's winner in the rules' invariant.
	invariantBroken
)

func getFirstViolation(a, b *violation) *violation {
	if a == nil || b != nil && b.Row < a.Row {
		return b
	}
	return a
}

// auditBucket looks for violations in the bucket that was deduplicated last. isComplete says that all its ranges
// are loaded. Otherwise it records what the losers prove, since they are about to be dropped.
func (d *deduper) auditBucket(bucket int, isComplete bool) {
	if !d.spec.NeedsAudit {
		return
	}
	rules, format := d.env.Plan.Rules, d.format
	d.matchDeletes(bucket)
	if !isComplete {
		d.releaseRedundantDeletes(bucket)
	}
	for at := range d.getRecordOffsets(bucket) {
		h := headerAt(d.records, at)
		hasLost := h&lostBit != 0
		if !hasLost && isComplete && h&format.unmatchedBit != 0 {
			d.addViolation(violation{Kind: deleteUnmatched}, bucket, at, at)
		}
		if hasLost && isComplete && h&format.nullOrderBit != 0 {
			winner := d.findWinner(at)
			index := rules.FindDecidingNull(format.getOrder(d.records, at), format.getOrder(d.records, winner))
			if index >= 0 && headerAt(d.records, winner)&deleteBit == 0 {
				d.addViolation(violation{Kind: deleteLostByNull, OrderIndex: index}, bucket, at, winner)
			}
		}
		if hasLost && rules.HasInvariant {
			winner := d.findWinner(at)
			if !bytes.Equal(rules.GetInvariantCell(format.getOrder(d.records, at)), rules.GetInvariantCell(format.getOrder(d.records, winner))) {
				d.addViolation(violation{Kind: invariantBroken}, bucket, at, winner)
			}
		}
	}
}

// matchDeletes clears unmatchedBit in each record whose key also has a record without it:
// a row that is no delete, or a delete that has matched one.
func (d *deduper) matchDeletes(bucket int) {
	unmatchedBit := d.format.unmatchedBit
	isMatchedByWinner := map[int]bool{}
	for at := range d.getRecordOffsets(bucket) {
		if headerAt(d.records, at)&unmatchedBit != 0 {
			isMatchedByWinner[d.findWinner(at)] = false
		}
	}
	if len(isMatchedByWinner) == 0 {
		return
	}
	for at := range d.getRecordOffsets(bucket) {
		if headerAt(d.records, at)&unmatchedBit != 0 {
			continue
		}
		winner := d.findWinner(at)
		if _, hasDelete := isMatchedByWinner[winner]; hasDelete {
			isMatchedByWinner[winner] = true
		}
	}
	for at := range d.getRecordOffsets(bucket) {
		if headerAt(d.records, at)&unmatchedBit != 0 && isMatchedByWinner[d.findWinner(at)] {
			clearHeaderBit(d.records, at, unmatchedBit)
		}
	}
}

// releaseRedundantDeletes clears nullOrderBit in the lost deletes that need not wait for the final winner:
// those that cannot lose to it by a null, and those for which an earlier row can stand.
func (d *deduper) releaseRedundantDeletes(bucket int) {
	type class struct{ winner, nullIndex int }
	isRetained, format := map[class]bool{}, d.format
	for at := range d.getRecordOffsets(bucket) {
		h := headerAt(d.records, at)
		if h&lostBit == 0 || h&format.nullOrderBit == 0 {
			continue
		}
		winner := d.findWinner(at)
		c := class{winner, d.env.Plan.Rules.FindSharedNull(format.getOrder(d.records, at), format.getOrder(d.records, winner))}
		if c.nullIndex < 0 || isRetained[c] {
			clearHeaderBit(d.records, at, format.nullOrderBit)
		} else {
			isRetained[c] = true
		}
	}
}

// auditPair reports whether two records have one key, and the audit can do without their loser. If either
// has matched a row, it clears unmatchedBit in both, so that the winner carries that on.
func (f *recordFormat) auditPair(rules *key.Rules, records []byte, earlier, later int) (canDropLoser bool) {
	if !sameKey(buffer.At(records, earlier+f.size), buffer.At(records, later+f.size), headerAt(records, earlier), headerAt(records, later)) {
		return false
	}
	if headerAt(records, earlier)&headerAt(records, later)&f.unmatchedBit == 0 {
		clearHeaderBit(records, earlier, f.unmatchedBit)
		clearHeaderBit(records, later, f.unmatchedBit)
	}
	loser, winner := earlier, later
	if bytes.Compare(f.getOrder(records, earlier), f.getOrder(records, later)) > 0 {
		loser, winner = later, earlier
	}
	loserOrder, winnerOrder := f.getOrder(records, loser), f.getOrder(records, winner)
	if headerAt(records, loser)&f.nullOrderBit == 0 || rules.FindSharedNull(loserOrder, winnerOrder) < 0 {
		return true
	}
	// A delete with the same nulls loses by a null to every row that the loser does.
	return headerAt(records, winner)&f.nullOrderBit != 0 && rules.FindDecidingNull(loserOrder, winnerOrder) < 0
}

func clearHeaderBit(records []byte, at int, bit header) {
	buffer.At(records, at).SetWord(uint64(headerAt(records, at) &^ bit))
}

func (d *deduper) getRecordOffsets(bucket int) iter.Seq[int] {
	return func(yield func(at int) bool) {
		for f := bucket; f < len(d.frames); f += d.env.Plan.BucketsPerTask {
			for at := d.frames[f].start; at < d.frames[f].end; at += d.format.sizeOf(headerAt(d.records, at)) {
				if !yield(at) {
					return
				}
			}
		}
	}
}

// findWinner returns the offset of the winner of a record's key, from the bucket's hash table.
func (d *deduper) findWinner(at int) int {
	h, recordKey := headerAt(d.records, at), buffer.At(d.records, at+d.format.size)
	if h&lostBit == 0 {
		return at
	}
	table, hash := unsafecast.Slice[uint64](d.table), d.format.spread(hashKey(recordKey, h.keySize()))
	for slot := hash; ; slot++ {
		winner := int(table[slot&uint64(len(table)-1)] & (1<<placeBits - 1))
		if sameKey(recordKey, buffer.At(d.records, winner+d.format.size), h, headerAt(d.records, winner)) {
			return winner
		}
	}
}

func (d *deduper) addViolation(v violation, bucket, at, winner int) {
	v.Row = d.getTableRow(bucket, at)
	if first := d.result.Violation; first == nil || v.Row < first.Row {
		v.WinnerRow = d.getTableRow(bucket, winner)
		d.result.Violation = &v
	}
}

func (d *deduper) getTableRow(bucket, at int) int64 {
	bucketCount := d.env.Plan.BucketsPerTask
	rangeIndex := sort.Search(d.loadedRangeCount, func(i int) bool { return d.frames[i*bucketCount+bucket].end > at })
	return d.env.Plan.Ranges[rangeIndex] + int64(d.format.row(headerAt(d.records, at)))
}

// newError describes a violation by its file, row and key.
func (v *violation) newError(ctx context.Context, env *Env, files []sourceFile) error {
	rules, row, winner := env.Plan.Rules, locateRow(files, v.Row), locateRow(files, v.WinnerRow)
	keyText, err := row.describeKey(ctx, env)
	if err != nil {
		return err
	}
	url := env.Source.URL(row.file.Object)
	switch v.Kind {
	case deleteLostByNull:
		return newRowError(url, row.getRowInFile(), fmt.Errorf("is a delete of %s that loses to row %d of %s only because its order column %q is null: %s",
			keyText, winner.getRowInFile()+1, env.Source.URL(winner.file.Object), rules.Order[v.OrderIndex].Name, key.DeleteOrderHint))
	case deleteUnmatched:
		return newRowError(url, row.getRowInFile(), fmt.Errorf("is a delete whose key, %s, is partly null and matches no row, so it would delete nothing: %s", keyText, key.AlternativeKeyHint))
	}
	column := rules.Order[len(rules.Order)-1].Paths[0].Name
	return &GuardError{fmt.Errorf("the rows with the key %s differ in %s, so they are not versions of one document: add that column to the key, as in --key %s,%[2]s",
		keyText, column, strings.Join(env.Plan.Job.Key, ","))}
}
