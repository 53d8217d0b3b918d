package stage

import (
	"slices"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/key"
)

// repeatWatch finds keys that repeat within a few hundred rows, so that Partition settles a hot key and it swells no bucket.
type repeatWatch struct {
	// quiet counts the rows since the last repeat. After quietRows of them, resting more go unwatched.
	quiet, resting int
	// settled counts this batch's repeats, of which the last had the hash hot.
	settled int
	hot     uint64
	// recent finds the last record of a hash.
	recent [recentKeys]struct {
		hash uint64
		at   int
	}
	others, hots [batchSize]uint8
}

const recentKeys, quietRows, restingRows = 512, 1024, 7 * 1024

// nextBatch reports whether the last batch had a hot key.
func (w *repeatWatch) nextBatch(rows int) (isHot bool) {
	switch {
	case w.resting > 0:
		w.resting = max(w.resting-rows, 0)
	case w.settled > 0:
		w.quiet = 0
	case w.quiet >= quietRows:
		w.quiet, w.resting = 0, restingRows
		clear(w.recent[:]) // they will no longer be the last of their hashes
	}
	if w.resting == 0 {
		w.quiet += rows
	}
	isHot, w.settled = w.settled > batchSize/16, 0
	return isHot
}

// saw reports whether a hash is recent, and else remembers where its record is.
func (w *repeatWatch) saw(hash uint64, at int) bool {
	recent := &w.recent[hash%recentKeys]
	if recent.hash == hash && recent.at != 0 {
		return true
	}
	recent.hash, recent.at = hash, at
	return false
}

// settleRecent contests a bucket's last record with the one before it of the same hash.
func (p *partitioner) settleRecent(b *bucket, hash uint64, last int) {
	recent := &p.watch.recent[hash%recentKeys]
	recent.at = p.settle(b, recent.at, last)
	p.watch.settled, p.watch.hot = p.watch.settled+1, hash
}

// settle returns where the record to remember is.
func (p *partitioner) settle(b *bucket, earlier, last int) int {
	if (headerAt(b.frame, earlier)|headerAt(b.frame, last))&p.format.getAuditBits() != 0 && !p.format.auditPair(p.env.Plan.Rules, b.frame, earlier, last) {
		return last
	}
	winner, isSame := p.format.contest(b.frame, earlier, last)
	if !isSame {
		return last
	}
	lost := headerAt(b.frame, earlier+last-winner)
	p.drops = p.format.appendDrop(p.drops, lost)
	b.records--
	if winner == last {
		if p.format.sizeOf(lost) != b.end-last {
			b.hasLost = true
			return last
		}
		copy(b.frame[earlier:], b.frame[last:b.end])
	}
	b.end = last
	return earlier
}

// settleHotKey leaves only the winner of the hot key's entries, which spares the others their records.
func (p *partitioner) settleHotKey(entries []entry, block *key.Block) []entry {
	others, hot := p.watch.split(entries)
	if len(hot) == 0 || p.deleteBits&p.format.getAuditBits() != 0 && slices.ContainsFunc(hot, func(i uint8) bool { return entries[i].header&p.format.getAuditBits() != 0 }) {
		return entries
	}
	keys, orders := buffer.At(block.Keys.Data, 0), buffer.At(block.Orders.Data, 0)
	p.drops = buffer.Grow(p.drops, 4*len(hot))
	winner, drops := &entries[hot[0]], buffer.At(p.drops, len(p.drops))
	for n, i := range hot[1:] {
		loser := &entries[i]
		if !sameKey(keys.Plus(int(winner.key)), keys.Plus(int(loser.key)), winner.header, loser.header) {
			return entries
		}
		if p.format.outranks(orders.Plus(int(winner.order)), orders.Plus(int(loser.order)), winner.header, loser.header) == 0 {
			winner, loser = loser, winner
		}
		drops.Plus(4 * n).SetWord(uint64(p.format.row(loser.header)))
	}
	last := *winner
	last.count, p.watch.settled, p.drops = uint32(len(hot)), len(hot)-1, p.drops[:len(p.drops)+4*(len(hot)-1)]
	for to, from := range others {
		entries[to] = entries[from]
	}
	return append(entries[:len(others)], last)
}

// split numbers the entries that have the hot hash, and the others. A branch on each would be mispredicted.
func (w *repeatWatch) split(entries []entry) (others, hot []uint8) {
	n, hash := 0, w.hot
	for i := range entries {
		w.others[uint8(n)], w.hots[uint8(i-n)] = uint8(i), uint8(i)
		differs := entries[i].hash ^ hash
		n += int((differs | -differs) >> 63)
	}
	return w.others[:n], w.hots[:len(entries)-n]
}
