package runner_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
)

// A key or order value is known to the model only by its rank in its domain.
const (
	null = -1
	nan  = -2
)

// domain is some values in ascending order, with the ways in which a file may store them.
type domain struct {
	size     int
	hasNaN   bool
	storages []storage
	// modifiers follow the column's name in a job.
	modifiers string
	// timestamps holds each value in milliseconds, if the values are times.
	timestamps []int64
	// numberTexts holds each value, if the values are numbers that are compared as text.
	numberTexts []string
}

type storage struct {
	node  parquet.Node
	value func(rank int, random *rand.Rand) parquet.Value
}

func twosComplement(n int64, scale, size int) []byte {
	number := new(big.Int).Mul(big.NewInt(n), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	return number.Mod(number, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
}

func integerDomain(values []int64, extra ...storage) domain {
	of := func(node parquet.Node, value func(int64) parquet.Value) storage {
		return storage{node, func(rank int, _ *rand.Rand) parquet.Value { return value(values[rank]) }}
	}
	return domain{size: len(values), storages: append(extra,
		of(parquet.Int(64), parquet.Int64Value),
		of(parquet.Decimal(2, 18, parquet.Int64Type), func(n int64) parquet.Value { return parquet.Int64Value(100 * n) }),
		of(parquet.Decimal(4, 20, parquet.FixedLenByteArrayType(9)), func(n int64) parquet.Value { return parquet.FixedLenByteArrayValue(twosComplement(n, 4, 9)) }),
		of(parquet.Decimal(30, 45, parquet.FixedLenByteArrayType(20)), func(n int64) parquet.Value { return parquet.FixedLenByteArrayValue(twosComplement(n, 30, 20)) }),
	)}
}

var domains = func() []domain {
	signed := []int64{math.MinInt32, -65537, -257, -256, -1, 0, 1, 255, 256, math.MaxInt32}
	unsigned := []int64{0, 7, math.MaxInt32, math.MaxInt32 + 1, math.MaxUint32}
	long := strings.Repeat("long ", 40)
	const uuid = "01234567-89ab-cdef-0123-456789abcde"
	texts := []string{
		"", "\x00", "\x00\x00", "\x00a", uuid + "/", uuid + "0", uuid + "F", uuid + "f", uuid + "g", "a", "a\x00", "ab",
		long[:64], long[:65], long + "a", long + "b", "é",
	}
	floats := []float64{math.Inf(-1), -2.5, 0, 0.25, 3, math.Inf(1)}
	float := func(rank int, random *rand.Rand) float64 {
		if rank == nan {
			return math.Float64frombits(0x7FF8<<48 | random.Uint64()&(1<<63|1<<40))
		} else if floats[rank] == 0 && random.IntN(2) == 0 {
			return math.Copysign(0, -1)
		}
		return floats[rank]
	}
	millis := []int64{-86_400_001, -1, 0, 1, 86_400_000, 1_800_000_000_123}
	timestamp := func(unit parquet.TimeUnit, factor int64) storage {
		return storage{parquet.Timestamp(unit), func(r int, _ *rand.Rand) parquet.Value { return parquet.Int64Value(millis[r] * factor) }}
	}
	many := make([]int64, 400)
	for i := range many {
		many[i] = int64(i * i)
	}
	return []domain{
		integerDomain(many),
		integerDomain(signed, storage{parquet.Int(32), func(r int, _ *rand.Rand) parquet.Value { return parquet.Int32Value(int32(signed[r])) }}),
		integerDomain(unsigned, storage{parquet.Uint(32), func(r int, _ *rand.Rand) parquet.Value { return parquet.Int32Value(int32(unsigned[r])) }}),
		{size: len(texts), storages: []storage{{parquet.String(), func(r int, _ *rand.Rand) parquet.Value { return parquet.ByteArrayValue([]byte(texts[r])) }}}},
		{size: 2, storages: []storage{{parquet.Leaf(parquet.BooleanType), func(r int, _ *rand.Rand) parquet.Value { return parquet.BooleanValue(r == 1) }}}},
		{size: len(floats), hasNaN: true, storages: []storage{
			{parquet.Leaf(parquet.DoubleType), func(r int, random *rand.Rand) parquet.Value { return parquet.DoubleValue(float(r, random)) }},
			{parquet.Leaf(parquet.FloatType), func(r int, random *rand.Rand) parquet.Value { return parquet.FloatValue(float32(float(r, random))) }},
		}},
		{size: len(millis), timestamps: millis, storages: []storage{
			timestamp(parquet.Millisecond, 1), timestamp(parquet.Microsecond, 1e3), timestamp(parquet.Nanosecond, 1e6),
			{parquet.Leaf(parquet.Int96Type), func(r int, _ *rand.Rand) parquet.Value {
				sinceJulian := millis[r] + 2_440_588*86_400_000
				nanos := uint64(sinceJulian%86_400_000) * 1e6
				return parquet.Int96Value(deprecated.Int96{uint32(nanos), uint32(nanos >> 32), uint32(sinceJulian / 86_400_000)})
			}},
		}},
	}
}()

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (d domain) randomRank(random *rand.Rand) int {
	if d.hasNaN && random.IntN(6) == 0 {
		return nan
	}
	return random.IntN(d.size)
}

func randomEncoding(random *rand.Rand, leaf parquet.Node) parquet.Node {
	choices := []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary, &parquet.RLEDictionary}
	switch leaf.Type().Kind() {
	case parquet.Boolean:
		choices = []encoding.Encoding{&parquet.Plain, &parquet.RLE}
	case parquet.Int32, parquet.Int64:
		choices = append(choices, &parquet.DeltaBinaryPacked, &parquet.ByteStreamSplit)
	case parquet.Float, parquet.Double:
		choices = append(choices, &parquet.ByteStreamSplit, &parquet.ALP)
	case parquet.ByteArray:
		choices = append(choices, &parquet.DeltaByteArray, &parquet.DeltaLengthByteArray)
	case parquet.FixedLenByteArray:
		choices = append(choices, &parquet.DeltaByteArray, &parquet.ByteStreamSplit)
	}
	return parquet.Encoded(leaf, pick(random, choices...))
}

// shape is a random payload column.
type shape struct {
	optional, repeated bool
	children           []*shape
	domain             domain
	storage            storage
}

func randomShape(random *rand.Rand, depth int) *shape {
	repetition := random.IntN(3)
	s := &shape{optional: repetition == 1, repeated: repetition == 2, domain: pick(random, domains...)}
	s.storage = pick(random, s.domain.storages...)
	if depth > 0 && random.IntN(2) == 0 {
		for range 1 + random.IntN(2) {
			s.children = append(s.children, randomShape(random, depth-1))
		}
	}
	return s
}

func (s *shape) node(random *rand.Rand) parquet.Node {
	node := randomEncoding(random, s.storage.node)
	if len(s.children) > 0 {
		group := parquet.Group{}
		for i, child := range s.children {
			group[fmt.Sprint("f", i)] = child.node(random)
		}
		node = group
	}
	if s.optional {
		return parquet.Optional(node)
	} else if s.repeated {
		return parquet.Repeated(node)
	}
	return node
}

// shred adds a random value to the columns from first, and returns the next column.
// Below a null or an empty list, present is false.
func (s *shape) shred(random *rand.Rand, columns map[int][]parquet.Value, first, rep, depth, def int, present bool) (next int) {
	count := 1
	if s.repeated {
		depth, count = depth+1, pick(random, 0, 1, 2, 7)
	} else if s.optional {
		count = min(random.IntN(4), 1)
	}
	if present = present && count > 0; !present {
		count = 1
	} else if s.optional || s.repeated {
		def++
	}
	for range count {
		if next = first; len(s.children) == 0 {
			var value parquet.Value
			if present {
				value = s.storage.value(s.domain.randomRank(random), random)
			}
			columns[first], next = append(columns[first], value.Level(rep, def, first)), first+1
		}
		for _, child := range s.children {
			next = child.shred(random, columns, next, rep, depth, def, present)
		}
		rep = depth
	}
	return next
}

// modelRow is all that the rules say of a row. Its id is its place in the table.
type modelRow struct {
	id         int
	file       string
	key, order []int
	isDelete   bool
	stored     parquet.Row
}

type randomTable struct {
	keys, orders []domain
	hasDeletes   bool
	// hasRiskyDeletes lets a delete have nulls in its key and order.
	hasRiskyDeletes bool
	// isPartitioned puts every file in a day= directory, and hasAlternatives stores some of the first key column's values in the column alt.
	isPartitioned, hasAlternatives bool
	files                          files
	rows                           []modelRow
}

func newRandomTable(t testing.TB, random *rand.Rand, keys, orders, fileCount int, hasDeletes bool) *randomTable {
	table := &randomTable{hasDeletes: hasDeletes, files: files{}, hasRiskyDeletes: random.IntN(2) == 0, isPartitioned: random.IntN(4) == 0, hasAlternatives: random.IntN(4) == 0}
	for range keys {
		table.keys = append(table.keys, pick(random, pick(random, domains, convertedDomains)...))
	}
	for range orders {
		table.orders = append(table.orders, pick(random, pick(random, domains, convertedDomains)...))
	}
	directories := []string{"day=1/", "day=9/", "day=10/"}
	if !table.isPartitioned {
		directories = append(directories, "", "", "2027/01/")
	}
	var names []string
	for i := range fileCount {
		names = append(names, pick(random, directories...)+pick(random, "a", "day", "Z", "full")+fmt.Sprint(7+i))
	}
	padNumbers := func(name string) string {
		return regexp.MustCompile(`\d+`).ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%09s", digits) })
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(padNumbers(a), padNumbers(b)) })
	payload := []*shape{randomShape(random, 3), randomShape(random, 1)}
	// Files often share a schema, so that they merge. The first has every column.
	schemaSeeds := []uint64{random.Uint64(), random.Uint64()}
	codec := pick[compress.Codec](random, &parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Brotli)
	for i, name := range names {
		variant := min(i, random.IntN(3)/2)
		table.addFile(t, random, rand.New(rand.NewPCG(schemaSeeds[variant], 0)), name, payload, variant == 0, codec)
	}
	return table
}

func (table *randomTable) addFile(t testing.TB, random, schemaRandom *rand.Rand, name string, payload []*shape, complete bool, codec compress.Codec) {
	type ranked struct {
		name string
		storage
		isAllNull bool
	}
	group := parquet.Group{"id": parquet.Int(64)}
	choose := func(prefix string, domains []domain, mayLack bool) (chosen []ranked) {
		for i, d := range domains {
			column := ranked{fmt.Sprint(pick(schemaRandom, prefix, strings.ToUpper(prefix)), i), pick(schemaRandom, d.storages...), false}
			if !complete && schemaRandom.IntN(6) == 0 { // a writer that infers types gives such a column any
				column.storage, column.isAllNull = pick(schemaRandom, pick(schemaRandom, domains...).storages...), true
				column.node = pick(schemaRandom, column.node, parquet.Leaf(parquet.DoubleType), parquet.String())
			}
			if mayLack && schemaRandom.IntN(3) == 0 {
				column.name = ""
			} else {
				group[column.name] = parquet.Optional(randomEncoding(random, column.node))
			}
			chosen = append(chosen, column)
		}
		return chosen
	}
	keys, orders := choose("k", table.keys, false), choose("o", table.orders, !complete)
	if complete {
		group["op"], group["removed_at"] = randomEncoding(random, parquet.String()), parquet.Optional(parquet.Timestamp(parquet.Millisecond))
	}
	alternative := pick(schemaRandom, table.keys[0].storages...)
	if table.hasAlternatives {
		group["alt"] = parquet.Optional(randomEncoding(random, alternative.node))
	}
	for i, s := range payload {
		group[fmt.Sprint("z", i)] = s.node(random)
	}
	schema := parquet.NewSchema("table", group)
	indexOf := func(name string) int {
		return slices.IndexFunc(schema.Columns(), func(path []string) bool { return path[0] == name })
	}

	var file bytes.Buffer
	options := []parquet.WriterOption{
		schema, parquet.Compression(codec), parquet.DataPageVersion(1 + random.IntN(2)), parquet.PageBufferSize(pick(random, 64, 1000, 1<<20)),
		parquet.MaxRowsPerRowGroup(pick[int64](random, 7, 100, 1<<20)), parquet.DictionaryMaxBytes(pick[int64](random, 100, 1<<20)),
	}
	if random.IntN(2) == 0 {
		options = append(options, parquet.BloomFilters(parquet.SplitBlockFilter(10, "id")))
	}
	writer := parquet.NewWriter(&file, options...)
	for range pick(random, 0, 1, 20, 20, 300, 300, 1500) {
		row, columns := modelRow{id: len(table.rows), file: name}, map[int][]parquet.Value{}
		set := func(name string, value parquet.Value, def int) {
			columns[indexOf(name)] = []parquet.Value{value.Level(0, def, indexOf(name))}
		}
		fill := func(chosen []ranked, domains []domain) (ranks []int) {
			for i, column := range chosen {
				rank := null
				if column.name != "" && !column.isAllNull && random.IntN(8) > 0 {
					rank = domains[i].randomRank(random)
					set(column.name, column.value(rank, random), 1)
				} else if column.name != "" {
					set(column.name, parquet.Value{}, 0)
				}
				ranks = append(ranks, rank)
			}
			return ranks
		}
		row.key, row.order = fill(keys, table.keys), fill(orders, table.orders)
		set("id", parquet.Int64Value(int64(row.id)), 0)
		if table.hasAlternatives {
			set("alt", parquet.Value{}, 0)
		}
		if table.hasAlternatives && random.IntN(2) == 0 {
			rank := table.keys[0].randomRank(random)
			set("alt", alternative.value(rank, random), 1)
			if row.key[0] == null {
				row.key[0] = rank
			}
		}
		if complete {
			row.isDelete = table.canDelete(row) && random.IntN(5) == 0
			set("op", parquet.ByteArrayValue([]byte("U")), 0)
			set("removed_at", parquet.Value{}, 0)
		}
		if row.isDelete && random.IntN(2) == 0 {
			set("op", parquet.ByteArrayValue([]byte(pick(random, "D", "X"))), 0)
		} else if row.isDelete {
			set("removed_at", parquet.Int64Value(0), 1)
		}
		for i, s := range payload {
			s.shred(random, columns, indexOf(fmt.Sprint("z", i)), 0, 0, 0, true)
		}
		for i := range len(columns) {
			row.stored = append(row.stored, columns[i]...)
		}
		_, err := writer.WriteRows([]parquet.Row{row.stored})
		must(t, err)
		table.rows = append(table.rows, row)
	}
	must(t, writer.Close())
	table.files[name] = file.Bytes()
}

// canDelete never allows a wholly null key or order, which would fail nearly every job.
func (table *randomTable) canDelete(row modelRow) bool {
	isKeyNull := !slices.ContainsFunc(row.key, func(rank int) bool { return rank != null })
	if !table.hasDeletes || isKeyNull || len(row.order) > 0 && slices.Max(row.order) < 0 {
		return false
	}
	return table.hasRiskyDeletes || !slices.Contains(row.key, null) && (len(row.order) == 0 || slices.Min(row.order) >= 0)
}
