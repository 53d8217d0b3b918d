package stage

import (
	"context"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/store"
)

// dedupResult describes a task's object: a drop list per range.
type dedupResult struct {
	// Offsets holds where each drop list starts, and where the last ends.
	Offsets []int64
	Drops   unitCounts
	// Deleted counts the keys whose winner is a delete. Their winners are among the drops.
	Deleted  int64
	Repeated repeatedKeys
	// Violation is the audit's first, in row order.
	Violation *violation
}

// Dedup finds the winner of each key in its buckets, and writes the numbers of the other rows.
func Dedup(ctx context.Context, env *Env, task int) error {
	spec, err := loadItem[dedupTask](ctx, env.Work, dedupTasks, task)
	if err != nil {
		return err
	}
	d := &deduper{env: env, format: newRecordFormat(env.Plan), spec: spec, drops: make([][]byte, len(spec.Slices))}
	defer d.release()
	var size, largest int64
	for i, slice := range spec.Slices {
		d.drops[i], size, largest = buffer.Get(frameHeader), size+slice.Size, max(largest, slice.Size)
	}
	// Buckets that came out larger than planned are split further, and read once for each part.
	// A part leaves room for the slice that is being read, and for chance.
	passes := uint64(1)
	if most := d.passBytes(); size > most {
		passes = uint64(ceilDiv(size, max(most*7/8-largest, most/2)))
	}
	for pass := range passes {
		if passes == 1 {
			err = d.loadAll(ctx, int(size))
		} else {
			err = d.loadPart(ctx, pass, passes)
		}
		// Buckets are alike, so each tells how many keys to expect of the next.
		keys := int(spec.Records) / env.Plan.BucketsPerTask / int(passes)
		for bucket := 0; bucket < env.Plan.BucketsPerTask && err == nil; bucket++ {
			keys = d.settleBucket(bucket, keys)
			d.auditBucket(bucket, true)
			for f := bucket; f < len(d.frames); f += env.Plan.BucketsPerTask {
				d.collect(f/env.Plan.BucketsPerTask, d.frames[f])
			}
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	env.Advanced(spec.Records)
	return d.save(ctx, task)
}

type deduper struct {
	env    *Env
	format *recordFormat
	spec   *dedupTask
	// records holds the frames of all ranges. frames places their payloads, by range and then bucket.
	records []byte
	frames  []frameBounds
	// loadedRangeCount is how many ranges have been loaded.
	loadedRangeCount int
	table            []byte
	losers           []byte
	batch            [batchSize]probe
	drops            [][]byte
	result           dedupResult
	fetched          uint64 // only so that the loads are not optimized away
}

type frameBounds struct{ start, end int }

// passBytes is the size of records that one pass may hold.
func (d *deduper) passBytes() int64 { return d.env.Plan.MaxTaskBytes * 5 / 4 }

func (d *deduper) release() {
	buffer.Put(d.records)
	buffer.Put(d.table)
	buffer.Put(d.losers)
	for _, drops := range d.drops {
		buffer.Put(drops)
	}
}

// loadSlice reads a range's slice to records[at:], and places its frames.
func (d *deduper) loadSlice(ctx context.Context, rangeIndex, at int) error {
	key, slice, buckets := recordsKey(rangeIndex), d.spec.Slices[rangeIndex], d.env.Plan.BucketsPerTask
	rest := d.records[at : at+int(slice.Size)]
	err := store.ReadAt(ctx, d.env.Work, store.Object{Key: key}, slice.Offset, rest)
	for bucket := 0; bucket < buckets && err == nil; bucket++ {
		var payload []byte
		payload, rest, err = cutFrame(d.env.Work, key, rest)
		d.frames[rangeIndex*buckets+bucket] = frameBounds{at + frameHeader, at + frameHeader + len(payload)}
		at += frameHeader + len(payload)
	}
	return err
}

func (d *deduper) loadAll(ctx context.Context, size int) error {
	d.records, d.frames = buffer.Get(size), make([]frameBounds, len(d.spec.Slices)*d.env.Plan.BucketsPerTask)
	d.loadedRangeCount = len(d.spec.Slices)
	starts := make([]int, len(d.spec.Slices)+1)
	for i, slice := range d.spec.Slices {
		starts[i+1] = starts[i] + int(slice.Size)
	}
	return parallel.Each(ctx, len(d.spec.Slices), store.Requests, func(ctx context.Context, i int) error {
		return d.loadSlice(ctx, i, starts[i])
	})
}

func (d *deduper) loadPart(ctx context.Context, pass, passes uint64) error {
	buckets, most := d.env.Plan.BucketsPerTask, int(d.passBytes())
	// All at once, since growing would hold the old and the new together, for which a function has no room.
	d.records, d.frames = buffer.Resize(d.records, most)[:0], make([]frameBounds, len(d.spec.Slices)*buckets)
	for i, slice := range d.spec.Slices {
		if len(d.records)+int(slice.Size) > most { // no number of passes splits one key's records
			d.dropLosers(i)
			if needed := len(d.records) + int(slice.Size); needed > most {
				most = needed * 5 / 4
			}
		}
		end := len(d.records)
		d.records = buffer.Grow(d.records, int(slice.Size))
		if err := d.loadSlice(ctx, i, end); err != nil {
			return err
		}
		for f := i * buckets; f < (i+1)*buckets; f++ {
			end = d.filterFrame(f, end, func(record buffer.Cursor, h header) bool {
				return buffer.Fold(d.format.spread(hashKey(record.Plus(d.format.size), h.keySize())), 0x9E3779B97F4A7C15)%passes == pass
			})
		}
		d.records, d.loadedRangeCount = d.records[:end], i+1
	}
	return nil
}

// dropLosers settles the ranges that are loaded so far, and frees their losers' room.
func (d *deduper) dropLosers(ranges int) {
	buckets, keys, end := d.env.Plan.BucketsPerTask, 0, 0
	for bucket := range buckets {
		keys = d.settleBucket(bucket, keys)
		d.auditBucket(bucket, false)
	}
	for f := range ranges * buckets {
		drops := &d.drops[f/buckets]
		end = d.filterFrame(f, end, func(_ buffer.Cursor, h header) bool {
			isKept := h&lostBit == 0 || h&d.format.nullOrderBit != 0 // those wait for the final winner
			if !isKept {
				*drops = d.format.appendDrop(*drops, h)
			}
			return isKept
		})
	}
	d.records = d.records[:end]
}

// filterFrame moves some of a frame's records down to start, and returns their end.
func (d *deduper) filterFrame(f, start int, keep func(record buffer.Cursor, h header) bool) int {
	frame := d.records[d.frames[f].start:d.frames[f].end]
	size := d.format.filter(frame, func(at int, h header) bool { return keep(buffer.At(frame, at), h) })
	d.frames[f] = frameBounds{start, start + copy(d.records[start:start+size], frame)}
	return start + size
}

// A slot of the hash table is a set bit and some bits of a key's hash, above the place of its winner so far.
const placeBits = 40

// probe is a record on its way into the table.
type probe struct {
	// entry is what its slot will hold.
	entry, slot uint64
}

// settleBucket marks every record but each key's winner as lost, and counts the keys.
func (d *deduper) settleBucket(bucket, expected int) (keys int) {
	buckets := d.env.Plan.BucketsPerTask
	// Starting over in a larger table is safe, since records that have lost are passed over.
	for slots := 1 << bits.Len(uint(2*expected+2*batchSize)); ; slots *= 4 {
		d.table = buffer.Resize(d.table, 8*slots)
		clear(d.table)
		table, room := unsafecast.Slice[uint64](d.table), slots*3/4-batchSize
		keys = 0
		for f := bucket; f < len(d.frames); f += buckets {
			for at, end := d.frames[f].start, d.frames[f].end; at < end && keys < room; {
				var batch []probe
				batch, at = d.hashSome(at, end)
				d.fetchSlots(table, batch)
				repeats := insert(table, batch)
				d.fetchWinners(table, repeats)
				keys += len(batch) - len(repeats) + d.contest(table, repeats)
			}
		}
		if keys < room {
			return keys
		}
	}
}

func (d *deduper) hashSome(at, end int) (batch []probe, next int) {
	format, records, n := d.format, buffer.At(d.records, 0), uint(0)
	for n < batchSize && at < end {
		h := header(records.Plus(at).Word())
		hash := format.spread(hashKey(records.Plus(at+format.size), h.keySize()))
		d.batch[n] = probe{hash>>24<<placeBits | 1<<63 | uint64(at), hash}
		if at += format.sizeOf(h); h&lostBit == 0 {
			n++
		}
	}
	return d.batch[:n], at
}

// fetchSlots and fetchWinners bring into the cache what the next loop needs. With no branch to wait
// for, their misses overlap, which counts once a large table's buckets outgrow the cache.
func (d *deduper) fetchSlots(table []uint64, batch []probe) {
	sum := uint64(0)
	for _, p := range batch {
		sum += table[p.slot&uint64(len(table)-1)]
	}
	d.fetched = sum
}

func (d *deduper) fetchWinners(table []uint64, repeats []probe) {
	sum, records := uint64(0), buffer.At(d.records, 0)
	for _, p := range repeats {
		winner := records.Plus(int(table[p.slot] & (1<<placeBits - 1)))
		sum += winner.Word() + winner.Plus(16).Word()
	}
	d.fetched = sum
}

// insert adds records to the table, and returns those that seem to be there already. It does the work
// of both for each, since a branch on that would be mispredicted, and wait for the table's cache miss.
func insert(table []uint64, batch []probe) (repeats []probe) {
	mask, n := uint64(len(table)-1), 0
	for _, p := range batch {
		p.slot &= mask
		found := table[p.slot]
		for (found^p.entry)>>placeBits&-(found>>63) != 0 { // taken by another hash
			p.slot = (p.slot + 1) & mask
			found = table[p.slot]
		}
		table[p.slot] = found | p.entry&(found>>63-1)
		batch[n] = p
		n += int(found >> 63)
	}
	return batch[:n]
}

// contest settles records with the winners so far, and adds those whose keys turn out to be new.
func (d *deduper) contest(table []uint64, repeats []probe) (added int) {
	for _, p := range repeats {
		tag := p.entry >> placeBits << placeBits
		for at := p.slot; ; at = (at + 1) & uint64(len(table)-1) {
			slot := &table[at]
			if earlier := *slot ^ tag; earlier < 1<<placeBits {
				if winner, isSame := d.format.contest(d.records, int(earlier), int(p.entry^tag)); isSame {
					*slot = tag | uint64(winner)
					break
				}
			} else if *slot == 0 {
				*slot, added = p.entry, added+1
				break
			}
		}
	}
	return added
}

func (d *deduper) collect(rangeIndex int, frame frameBounds) {
	format, records := d.format, d.records
	d.losers = buffer.Resize(d.losers, (frame.end-frame.start)/(format.size+1)*4)
	losers, n, deleted := buffer.At(d.losers, 0), 0, 0
	for at := frame.start; at < frame.end; {
		h := headerAt(records, at)
		lost, isDelete := int(h/lostBit&1), int(h/deleteBit&1)
		losers.Plus(n).SetWord(uint64(format.row(h)))
		n, deleted = n+4*(lost|isDelete), deleted+isDelete&^lost
		at += format.sizeOf(h)
	}
	d.drops[rangeIndex] = buffer.Append(d.drops[rangeIndex], d.losers[:n])
	d.result.Deleted += int64(deleted)
	if format.counts() {
		d.rank(d.env.Plan.Ranges[rangeIndex], frame)
	}
}

// rank offers a frame's winners for the most repeated keys.
func (d *deduper) rank(rangeStart int64, frame frameBounds) {
	format, repeated := d.format, &d.result.Repeated
	for at := frame.start; at < frame.end; {
		h := headerAt(d.records, at)
		if count := int64(format.count(d.records, at)) & (int64(h/lostBit&1) - 1); count >= max(repeated.bar.Count, 2) {
			repeated.add(repeatedKey{rangeStart + int64(format.row(h)), count}, d.env.Plan.Show)
		}
		at += format.sizeOf(h)
	}
}

func (d *deduper) save(ctx context.Context, task int) error {
	units, err := d.env.units(ctx)
	if err != nil {
		return err
	}
	d.result.Offsets = []int64{0}
	for i, drops := range d.drops {
		d.result.Drops.add(units, d.env.Plan.Ranges[i], drops[frameHeader:])
		d.result.Offsets = append(d.result.Offsets, d.result.Offsets[i]+int64(len(seal(drops))))
	}
	d.result.Repeated.trim(d.env.Plan.Show)
	if len(d.env.Plan.Outputs) > 0 {
		if _, err := d.env.Work.Put(ctx, dropsKey(task), store.Any, d.drops...); err != nil {
			return err
		}
	}
	return Save(ctx, d.env.Work, dedupResultKey(task), &d.result)
}
