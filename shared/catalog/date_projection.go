package catalog

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// dateStep is a length of time. Exactly one field is not zero.
type dateStep struct{ months, milliseconds int64 }

const millisecondsPerDay = 86_400_000

var dateUnits = map[string]dateStep{
	"YEAR": {months: 12}, "MONTH": {months: 1}, "WEEK": {milliseconds: 7 * millisecondsPerDay}, "DAY": {milliseconds: millisecondsPerDay},
	"HOUR": {milliseconds: 3_600_000}, "MINUTE": {milliseconds: 60_000}, "SECOND": {milliseconds: 1000}, "MILLISECOND": {milliseconds: 1},
}

// unitsByLetter holds the unit of each of dateLetters.
var unitsByLetter = [...]string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}

func (s dateStep) multiply(count int64) dateStep {
	return dateStep{s.months * count, s.milliseconds * count}
}

// addTo ends on a month's last day where the day of start does not exist, as Java does.
func (s dateStep) addTo(start time.Time) time.Time {
	end := start.AddDate(0, int(s.months), 0)
	if end.Day() != start.Day() {
		end = end.AddDate(0, 0, -end.Day())
	}
	return time.UnixMilli(end.UnixMilli() + s.milliseconds).UTC()
}

// roundUp returns the first time that is a whole number of steps after start, and not before target.
func (s dateStep) roundUp(start, target time.Time) time.Time {
	var stepCount int64
	if s.months > 0 {
		stepCount = int64(12*(target.Year()-start.Year())+int(target.Month()-start.Month())) / s.months
	} else {
		stepCount = (target.UnixMilli() - start.UnixMilli()) / s.milliseconds
	}
	if candidate := s.multiply(stepCount).addTo(start); !candidate.Before(target) {
		return candidate
	}
	return s.multiply(stepCount + 1).addTo(start)
}

// parseStep returns the distance between projected dates. Athena's default unit is the format's precision,
// and it has none unless that is a day or a month.
func (f *dateFormat) parseStep(interval int64, unitSetting string) (dateStep, error) {
	unitName := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(unitSetting)), "S")
	if unitName == "" {
		precision := 0
		for _, letter := range f.letters {
			precision = max(precision, strings.IndexByte(dateLetters, letter))
		}
		unitName = unitsByLetter[precision]
		if interval > 1 && !slices.Contains([]string{"DAY", "MONTH"}, unitName) {
			return dateStep{}, fmt.Errorf("has the interval %d and no interval.unit, which Athena requires unless the format ends at days or months: set interval.unit", interval)
		}
	}
	unit, ok := dateUnits[unitName]
	if !ok {
		return dateStep{}, fmt.Errorf("has the unknown interval.unit %q: use a unit from YEARS to MILLISECONDS", unitSetting)
	}
	return unit.multiply(min(interval, math.MaxInt32)), nil
}

var relativeDate = regexp.MustCompile(`^NOW\s*(?:([+-])\s*(\d{1,9})\s*(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND)S?)?$`)

func (f *dateFormat) parseBound(text string) (_ time.Time, isFixed bool, err error) {
	if t, ok := f.parse(text); ok {
		return t, true, nil
	}
	match := relativeDate.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return time.Time{}, false, fmt.Errorf("has the bound %q, which is neither in its format nor relative to NOW", text)
	}
	count, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
	return f.truncate(dateUnits[match[3]].multiply(count).addTo(time.Now().UTC())), false, nil
}

func projectDates(format, low, high string, interval int64, unitSetting string) (projected, error) {
	f, err := parseDateFormat(format)
	if err != nil {
		return projected{}, err
	}
	first, isFixed, err := f.parseBound(low)
	if err != nil {
		return projected{}, err
	}
	last, _, err := f.parseBound(high)
	if err != nil {
		return projected{}, err
	}
	step, err := f.parseStep(interval, unitSetting)
	if err != nil {
		return projected{}, err
	}
	return projected{f.pattern, func(value string) bool {
		date, ok := f.parse(value)
		if !ok || date.Before(first) || date.After(last) {
			return false
		}
		// The steps from a relative bound move with the clock, so they reach every date of the range at some time.
		return !isFixed || f.truncate(step.roundUp(first, date)).Equal(date)
	}}, nil
}
