package stage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/lakededup/lakededup/shared/buffer"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/table"
)

type partitionTask struct{ Spans []table.Span }

// partitionResult describes a task's object: a slice of frames per Dedup task, then its own drop list.
type partitionResult struct {
	// Offsets holds where each slice starts, where the drop list starts, and where that ends.
	Offsets []int64
	// Records counts each slice's records.
	Records  []int64
	Drops    unitCounts
	NullKeys int64
	// HasAuditedDeletes says that some record has an audit bit.
	HasAuditedDeletes bool
	Summary           key.RowSummary
}

// Partition reads the key, order and delete columns of one range of rows, and sorts their records into buckets.
func Partition(ctx context.Context, env *Env, task int) error {
	spec, err := loadItem[partitionTask](ctx, env.Work, partitionTasks, task)
	if err != nil {
		return err
	}
	parts, err := env.Source.Parts(ctx, spec.Spans)
	if err != nil {
		return err
	}
	p := partitioners.Get().(*partitioner)
	defer p.release()
	p.start(env, task)
	for len(parts) > 0 {
		if parts, err = p.scanSome(ctx, parts); err != nil {
			return err
		}
	}
	return p.save(ctx, task)
}

var partitioners = sync.Pool{New: func() any { return new(partitioner) }}

type partitioner struct {
	env      *Env
	format   *recordFormat
	first    int64 // of the range
	binder   key.Binder
	scanner  key.Scanner
	slab     []byte
	buckets  []bucket
	held     int64 // of the Resources' records
	drops    []byte
	nullKeys int64
	entries  [batchSize]entry
	watch    repeatWatch
	// deleteBits is the union of those of all records.
	deleteBits header
	summary    key.RowSummary
}

// bucket is a frame, of which the bytes up to end are filled. It has buffer.Slack behind it.
type bucket struct {
	frame             []byte
	end               int
	records           int32
	hasLost, hasMoved bool
}

func (p *partitioner) start(env *Env, task int) {
	plan := env.Plan
	p.env, p.format, p.first, p.nullKeys = env, newRecordFormat(plan), plan.Ranges[task], 0
	p.binder, p.drops = key.Binder{Rules: plan.Rules}, buffer.Get(frameHeader)
	// Every attempt must write the same records, whatever task had p before.
	p.watch, p.deleteBits, p.summary = repeatWatch{}, 0, key.RowSummary{}
	if plan.Rules.HasInvariant { // Dedup must see every row of a key
		p.watch.resting = math.MaxInt
	}
	p.buckets = make([]bucket, plan.DedupTasks*plan.BucketsPerTask)
	// An odd number of cache lines apart, so that the buckets' ends do not compete for one cache set.
	stride := (int((plan.Ranges[task+1]-p.first)*plan.RecordSize)/len(p.buckets)/64 + 4 | 1) * 64
	p.slab = buffer.Get(stride * len(p.buckets))
	p.hold(len(p.slab))
	for i := range p.buckets {
		p.buckets[i] = bucket{frame: p.slab[i*stride : (i+1)*stride-buffer.Slack], end: frameHeader}
	}
}

// hold counts bytes of records, and returns how many the process has.
func (p *partitioner) hold(bytes int) int64 {
	p.held += int64(bytes)
	return p.env.Resources.records.Add(int64(bytes))
}

func (p *partitioner) release() {
	p.hold(-int(p.held))
	buffer.Put(p.slab)
	buffer.Put(p.drops)
	p.env, p.slab, p.drops, p.buckets = nil, nil, nil, nil
	partitioners.Put(p)
}

// scanSome scans as many parts as can be preloaded at once, and returns the rest.
func (p *partitioner) scanSome(ctx context.Context, parts []table.Part) ([]table.Part, error) {
	var bindings []*key.Binding
	var inputs [][]*parquet.Input
	for size := int64(0); len(inputs) < len(parts) && size < p.env.Resources.preload/int64(p.env.Resources.Slots); {
		binding, columns, err := bindPart(ctx, p.env, &p.binder, &parts[len(inputs)])
		if err != nil {
			return nil, err
		}
		for _, input := range columns {
			size += table.PreloadSize(input.Chunk)
		}
		bindings, inputs = append(bindings, binding), append(inputs, columns)
	}
	unload, err := p.env.Source.Preload(ctx, inputs, table.SmallChunk, p.env.Resources.RequestSize)
	defer unload()
	memory := p.env.Resources.newLease(ctx, nil)
	defer memory.release()
	for i := 0; i < len(inputs) && err == nil; i++ {
		part := &parts[i]
		url := p.env.Source.URL(part.File)
		err = p.scanner.Scan(ctx, bindings[i], inputs[i], part.From, part.To, memory.fresh(), func(block *key.Block) error {
			p.env.Advanced(int64(block.Rows))
			p.summary.Add(bindings[i], block, part.File.Key, url)
			p.nullKeys += int64(block.CollapsedNullKeyCount)
			return p.add(block, uint32(part.First-part.From+block.First-p.first))
		})
		if faulty, ok := errors.AsType[*key.RowError](err); ok {
			err = newRowError(url, part.RowInFile(faulty.Row), faulty.Err)
		}
	}
	return parts[len(inputs):], err
}

func bindPart(ctx context.Context, env *Env, binder *key.Binder, part *table.Part) (*key.Binding, []*parquet.Input, error) {
	binding, err := binder.Bind(part.File.Key, part.Footer.Schema)
	if err != nil {
		return nil, nil, err
	}
	inputs := make([]*parquet.Input, len(binding.Columns))
	for i, column := range binding.Columns {
		inputs[i] = new(env.Source.Input(ctx, part, column))
	}
	return binding, inputs, nil
}

// entry is a row on its way to a bucket. Its key and order start at these places of their block.
type entry struct {
	hash       uint64
	header     header
	key, order uint32
	// count is of the rows that it has beaten, and itself.
	count, size uint32
}

func (p *partitioner) add(block *key.Block, firstRow uint32) error {
	for from := 0; from < block.Rows; from += batchSize {
		entries, err := p.prepare(block, firstRow, from, min(from+batchSize, block.Rows))
		if err != nil {
			return err
		}
		if isHot := p.watch.nextBatch(len(entries)); isHot {
			entries = p.settleHotKey(entries, block)
		}
		for len(entries) > 0 {
			done, mayRepeat := p.scatter(entries, buffer.At(block.Keys.Data, 0), buffer.At(block.Orders.Data, 0))
			if done == len(entries) {
				break
			}
			e := &entries[done]
			b, size := &p.buckets[bucketOf(e.hash, len(p.buckets))], int(e.size)
			if entries = entries[done:]; mayRepeat {
				p.settleRecent(b, e.hash, b.end-size)
				entries = entries[1:]
			} else if err := p.grow(b, size); err != nil {
				return &key.RowError{Row: block.First + int64(p.format.row(e.header)-firstRow), Err: err}
			}
		}
	}
	return nil
}

func (p *partitioner) prepare(block *key.Block, firstRow uint32, from, to int) ([]entry, error) {
	format, keys, n := p.format, buffer.At(block.Keys.Data, 0), uint(0)
	keyEnds, orderEnds := block.Keys.Ends[:to+1], block.Orders.Ends[:to+1]
	for i := from; i < to; i++ {
		keySize, orderSize := int(keyEnds[i+1]-keyEnds[i]), int(orderEnds[i+1]-orderEnds[i])
		e := &p.entries[n%batchSize]
		e.header, e.key, e.order = format.header(firstRow+uint32(i), keySize, orderSize), keyEnds[i], orderEnds[i]
		e.count, e.size = 1, uint32(format.size+keySize+orderSize)
		e.hash, n = format.spread(hashKey(keys.Plus(int(e.key)), keySize)), n+1
		if i < len(block.Deletes) && block.Deletes[i] != 0 {
			bits := format.getDeleteBits(block.Deletes[i])
			e.header |= bits
			p.deleteBits |= bits
		}
		if keySize == 1 || orderSize > maxOrder {
			if takesPart, err := p.vet(block, i); err != nil {
				return nil, &key.RowError{Row: block.First + int64(i), Err: err}
			} else if !takesPart {
				n--
			}
		}
	}
	return p.entries[:n], nil
}

// scatter writes records until it comes to one that has no room, or has written one that may repeat a recent key.
// Its writes miss the cache, and every other write, such as of registers for a call, would queue up behind them.
func (p *partitioner) scatter(entries []entry, keys, orders buffer.Cursor) (done int, mayRepeat bool) {
	for i := range entries {
		e := &entries[i]
		b := &p.buckets[bucketOf(e.hash, len(p.buckets))]
		at := b.end
		end := at + int(e.size)
		if end > len(b.frame) {
			return i, false
		}
		b.end, b.records = end, b.records+1
		record := buffer.At(b.frame, at)
		if record.SetWord(uint64(e.header)); p.format.counts() {
			record.Plus(p.format.headerSize).SetWord(uint64(e.count))
		}
		record = record.Plus(p.format.size)
		record.Fill(keys.Plus(int(e.key)), e.header.keySize())
		record.Plus(e.header.keySize()).Fill(orders.Plus(int(e.order)), p.format.orderSize(e.header))
		if p.watch.resting == 0 && p.watch.saw(e.hash, at) {
			return i, true
		}
	}
	return len(entries), false
}

// vet reports whether a row that may have a null key, or a huge order, gets a record.
func (p *partitioner) vet(block *key.Block, row int) (bool, error) {
	if key.IsNull(block.Keys.At(row)) {
		p.nullKeys++
		if policy := p.env.Plan.Job.NullKeys; policy == job.FailNullKeys {
			return false, newNullKeyError(&p.env.Plan.Job)
		} else if policy == job.KeepNullKeys {
			return false, nil
		}
	}
	if len(block.Orders.At(row)) > maxOrder {
		return false, errors.New("has order values over the limit of 8 MiB")
	}
	return true, nil
}

func newNullKeyError(j *job.Job) error {
	if len(j.DeleteWhen) == 0 {
		return errors.New("has a null key, and --null-keys is fail")
	}
	return errors.New("has a null key. In a job with deletes that may be a truncate event or a tombstone, which would delete nothing: " +
		"after a truncate, leave out the files up to it with --exclude, and take a new snapshot if its file also has later changes. To keep such events as rows, give --null-keys keep")
}

// grow moves a frame out of the slab, to where it has room for n bytes and more. It fails only for
// long values that neither the sample nor the footers showed, as a dictionary can hide them.
func (p *partitioner) grow(b *bucket, n int) error {
	size, memory := (b.end+n)*3/2, p.env.Resources.memory
	if p.hold(size) > HeapLimit(memory) {
		return fmt.Errorf("and those near it have far longer keys or order values than most, which cannot fit in --memory %s: give it more", memory)
	} else if b.hasMoved {
		p.hold(-len(b.frame))
	}
	b.frame, b.hasMoved = append(make([]byte, 0, size+buffer.Slack), b.frame[:b.end]...)[:size], true
	return nil
}

func (p *partitioner) save(ctx context.Context, task int) error {
	plan := p.env.Plan
	result := partitionResult{Records: make([]int64, plan.DedupTasks), NullKeys: p.nullKeys, Summary: p.summary}
	result.HasAuditedDeletes = p.deleteBits&p.format.getAuditBits() != 0
	frames, offset := make([][]byte, 0, len(p.buckets)+1), int64(0)
	for i, b := range p.buckets {
		if i%plan.BucketsPerTask == 0 {
			result.Offsets = append(result.Offsets, offset)
		}
		if b.frame = b.frame[:b.end]; b.hasLost {
			b.frame = b.frame[:frameHeader+p.format.filter(b.frame[frameHeader:], func(_ int, h header) bool { return h&lostBit == 0 })]
		}
		result.Records[i/plan.BucketsPerTask] += int64(b.records)
		frames, offset = append(frames, seal(b.frame)), offset+int64(len(b.frame))
	}
	result.Offsets = append(result.Offsets, offset, offset+int64(len(p.drops)))
	if len(p.drops) > frameHeader {
		units, err := p.env.units(ctx)
		if err != nil {
			return err
		}
		result.Drops.add(units, p.first, p.drops[frameHeader:])
	}
	if _, err := p.env.Work.Put(ctx, recordsKey(task), store.Any, append(frames, seal(p.drops))...); err != nil {
		return err
	}
	return Save(ctx, p.env.Work, partitionResultKey(task), &result)
}
