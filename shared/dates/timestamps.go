package dates

import (
	"errors"
	"slices"
	"sync"
)

// GetISO8601 returns the format of ISO 8601 dates, times of day and timestamps. As in SQL, a space may replace the T or precede the zone.
var GetISO8601 = sync.OnceValue(func() (format Format) {
	for _, pattern := range []string{
		"uuuu-MM-dd'T'HH[:mm[:ss[f]]][ ][o]['['o']']", "uuuu-MM-dd HH[:mm[:ss[f]]][ ][o][ o]", "uuuu-MM[-dd]", "uuuu-MM-dd't'HH:mm[:ss[f]]['z'][o]",
		"uuuuMMdd['T'HH[mm[ss[f]]][o]]", "['T']HH:mm[:ss[f]][o]", "YYYY-'W'ww[-e]", "uuuu-DDD",
	} {
		c := compiler{rest: pattern, isNamed: true}
		format = append(format, layout{steps: c.compile()})
	}
	return format
})

// CompileTimestampPattern compiles a user's Java pattern. It rejects the misspellings that would parse, but give the wrong time.
func CompileTimestampPattern(pattern string) (Format, error) {
	format, isValid := Compile(pattern, "")
	if !isValid {
		return nil, errors.New("its letters must be among y, M, d, D, E, H, m, s, S, X, Z and V, as in yyyy-MM-dd HH:mm:ss.SSSXXX, or h together with a; put other text in single quotes")
	}
	for _, layout := range format {
		var counts [fields]int
		countFields(layout.steps, &counts)
		counts[hour] += counts[clockHour] + counts[halfHour]
		lacks := func(present, required field) bool { return counts[present] > 0 && counts[required] == 0 }
		hasRepeat := slices.ContainsFunc(counts[:nanosecond], func(count int) bool { return count > 1 })
		if hasRepeat || lacks(day, month) || lacks(minute, hour) || lacks(second, minute) || lacks(nanosecond, second) || counts[dayOfYear] > 0 && counts[month] > 0 {
			return nil, errors.New("its fields do not form a date or time: the letters are those of yyyy-MM-dd HH:mm:ss.SSS, and || separates several patterns")
		}
	}
	return format, nil
}

func countFields(steps []step, counts *[fields]int) {
	for _, s := range steps {
		if s.action == readOptional {
			countFields(s.optional, counts)
		} else if s.action != readLiteral {
			counts[s.field]++
		}
	}
}
