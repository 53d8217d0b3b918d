package runner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

func newTextStorage(format func(rank int, random *rand.Rand) string) storage {
	return storage{parquet.String(), func(rank int, random *rand.Rand) parquet.Value {
		return parquet.ByteArrayValue([]byte(format(rank, random)))
	}}
}

// convertedDomains are those that need a modifier, whose files disagree on the type, or that a guard inspects.
var convertedDomains = func() []domain {
	integers := []int64{-(1<<53 - 1), -1000, -101, -100, -99, -1, 0, 1, 9, 10, 9970, 10020, 1<<53 - 1}
	asInt64 := storage{parquet.Int(64), func(rank int, _ *rand.Rand) parquet.Value { return parquet.Int64Value(integers[rank]) }}
	asDouble := storage{parquet.Leaf(parquet.DoubleType), func(rank int, _ *rand.Rand) parquet.Value { return parquet.DoubleValue(float64(integers[rank])) }}

	thousandths := []int64{-10_500, -9_500, -1, 0, 1, 100, 101, 9_500, 10_500, 1_000_000}
	decimalStorages := []storage{
		{parquet.Decimal(3, 18, parquet.Int64Type), func(rank int, _ *rand.Rand) parquet.Value { return parquet.Int64Value(thousandths[rank]) }},
		{parquet.Leaf(parquet.DoubleType), func(rank int, _ *rand.Rand) parquet.Value {
			return parquet.DoubleValue(float64(thousandths[rank]) / 1000)
		}},
		newTextStorage(func(rank int, random *rand.Rand) string {
			number := float64(thousandths[rank]) / 1000
			return fmt.Sprintf(pick(random, "%v", "%.3f", "%+012.5f", "%e", " %v\t"), number)
		}),
	}

	millis := []int64{-86_400_000, -1, 0, 500, 3_600_000, 3_600_001, 1_799_053_200_000, 1_799_053_200_500}
	newTimestampStorage := func(isAdjustedToUTC bool) storage {
		return storage{parquet.TimestampAdjusted(parquet.Microsecond, isAdjustedToUTC), func(rank int, _ *rand.Rand) parquet.Value { return parquet.Int64Value(1000 * millis[rank]) }}
	}
	formatTime := func(layouts ...string) storage {
		return newTextStorage(func(rank int, random *rand.Rand) string {
			layout, zone := pick(random, layouts...), time.UTC
			if strings.Contains(layout, "07") {
				zone = time.FixedZone("", pick(random, 0, 7200, -19800))
			}
			return time.UnixMilli(millis[rank]).In(zone).Format(layout)
		})
	}

	words := []string{"", "ab", "b", "straße", "été", "\xfe", "\xff"}
	digitTexts := []int64{-5, 10, 100, 9, math.MaxInt64} // in bytewise order of their digits
	padded, unpadded := []string{"0009", "0010", "9970"}, []string{"10", "10020", "11", "9970"}
	newNumberTextDomain := func(texts []string) domain {
		return domain{size: len(texts), numberTexts: texts, storages: []storage{newTextStorage(func(rank int, _ *rand.Rand) string { return texts[rank] })}}
	}
	return []domain{
		{size: len(integers), storages: []storage{asInt64, asDouble}},
		{size: len(thousandths), modifiers: ":trim:number", storages: decimalStorages},
		{size: len(millis), modifiers: ":timestamp", timestamps: millis, storages: []storage{
			newTimestampStorage(true), newTimestampStorage(false), formatTime(time.RFC3339Nano, "2006-01-02 15:04:05.000000", "20060102T150405.999-0700"),
		}},
		{size: len(millis), modifiers: ":timestamp=dd.MM.yyyy HH:mm:ss,SSS", timestamps: millis, storages: []storage{formatTime("02.01.2006 15:04:05,000")}},
		{size: len(millis), timestamps: millis, storages: []storage{formatTime("2006-01-02 15:04:05.000000")}},
		{size: len(words), modifiers: ":trim:lower", storages: []storage{newTextStorage(func(rank int, random *rand.Rand) string {
			upper := strings.NewReplacer("a", "A", "b", "B", "é", "É").Replace(words[rank])
			return pick(random, "", " ", "\u00a0") + pick(random, words[rank], upper) + pick(random, "", "\n", "\u3000")
		})}},
		{size: len(digitTexts), modifiers: ":text", storages: []storage{
			{parquet.Int(64), func(rank int, _ *rand.Rand) parquet.Value { return parquet.Int64Value(digitTexts[rank]) }},
			newTextStorage(func(rank int, _ *rand.Rand) string { return strconv.FormatInt(digitTexts[rank], 10) }),
		}},
		newNumberTextDomain(padded), newNumberTextDomain(unpadded),
	}
}()
