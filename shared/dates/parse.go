package dates

import (
	"bytes"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Lambda has no zone files
)

// parsed is the fields that have been read.
type parsed struct {
	values [fields]int32
	has    [fields]bool
	zone   *time.Location
}

func (p *parsed) run(steps []step, text []byte) (rest []byte, ok bool) {
	for i := range steps {
		s, value := &steps[i], int64(0)
		switch s.action {
		case readLiteral:
			if len(text) == 0 || text[0] != s.literal {
				return nil, false
			}
			text = text[1:]
			continue
		case readOptional:
			before := *p
			if rest, ok := p.run(s.optional, text); ok {
				text = rest
			} else {
				*p = before
			}
			continue
		case readNumber:
			most, sign := s.most, int64(1)
			if s.isSigned && len(text) > 0 && text[0] == '-' {
				sign, text = -1, text[1:]
			}
			if s.spare > 0 {
				_, after, _ := digits(text, 0, len(text))
				most = min(most, len(text)-len(after)-s.spare)
			}
			value, text, ok = digits(text, s.least, most)
			value *= sign
		case readFraction:
			value, text, ok = fraction(text, s.least, s.most)
		case readPointAndFraction:
			if ok = len(text) > 0 && (text[0] == '.' || text[0] == ','); ok {
				value, text, ok = fraction(text[1:], s.least, s.most)
			}
		case readName:
			value, text, ok = cutName(text, s.names)
		case readZone:
			hadOffset := p.has[offset] && p.zone == nil
			value, text, ok = p.cutZone(text)
			if hadOffset { // as in +01:00[Europe/Paris], where only the offset tells the two hours of a clock change apart
				value, p.zone = int64(p.values[offset]), nil
			}
		}
		if !ok {
			return nil, false
		}
		p.values[s.field], p.has[s.field] = int32(s.base+value), true
	}
	return text, true
}

// cutName finds one of names, which holds each name in full and then each in short.
func cutName(text []byte, names []string) (place int64, rest []byte, ok bool) {
	for i, name := range names {
		if len(text) >= len(name) && strings.EqualFold(string(text[:len(name)]), name) {
			return int64(i % (len(names) / 2)), text[len(name):], true
		}
	}
	return 0, nil, false
}

// cutZone reads Z, an offset in any spelling, or a region such as Europe/Oslo.
func (p *parsed) cutZone(text []byte) (seconds int64, rest []byte, ok bool) {
	if len(text) == 1 && text[0] == 'Z' {
		return 0, nil, true
	}
	end := 0
	for isRegion := false; end < len(text); end++ {
		c := text[end]
		isRegion = isRegion || c == '/'
		if c|0x20-'a' >= 26 && (!isRegion || bytes.IndexByte([]byte("/_+-0123456789"), c) < 0) {
			break
		}
	}
	name, rest := text[:end], text[end:]
	switch string(name) {
	case "":
		return cutOffset(rest)
	case "Z", "UT", "UTC", "GMT":
		if seconds, after, ok := cutOffset(rest); ok {
			return seconds, after, true
		}
		return 0, rest, true
	}
	p.zone = region(name)
	return 0, rest, p.zone != nil
}

func cutOffset(text []byte) (seconds int64, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return 0, nil, false
	}
	hours, rest, ok := digits(text[1:], 1, 2)
	seconds = hours * 3600
	for unit := int64(60); unit > 0; unit /= 60 {
		if count, after, ok := digits(bytes.TrimPrefix(rest, []byte(":")), 2, 2); ok && count < 60 {
			seconds, rest = seconds+count*unit, after
		}
	}
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours <= 18
}

var regions = struct {
	sync.RWMutex
	byName map[string]*time.Location
}{byName: map[string]*time.Location{}}

// region leaves abbreviations alone: CST has three meanings.
func region(name []byte) *time.Location {
	regions.RLock()
	zone := regions.byName[string(name)]
	regions.RUnlock()
	if zone == nil && bytes.Contains(name, []byte("/")) {
		if zone, _ = time.LoadLocation(string(name)); zone != nil {
			regions.Lock()
			defer regions.Unlock()
			regions.byName[string(name)] = zone
		}
	}
	return zone
}

func (p *parsed) get(f field, otherwise int) int {
	if p.has[f] {
		return int(p.values[f])
	}
	return otherwise
}

func (p *parsed) resolve() (time.Time, bool) {
	date, ok := p.date()
	hours, minutes, seconds := p.get(hour, 0), p.get(minute, 0), p.get(second, 0)
	if p.has[clockHour] {
		hours = p.get(clockHour, 0) % 24
	} else if p.has[halfHour] {
		hours = p.get(halfHour, 0)%12 + 12*(p.get(afternoon, 1)-1)
	}
	if !ok || hours > 23 || minutes > 59 || seconds > 59 || p.get(clockHour, 0) > 24 || p.get(halfHour, 0) > 12 {
		return time.Time{}, false
	}
	t := time.Unix(date.Unix()+int64(hours*3600+minutes*60+seconds-p.get(offset, 0)), int64(p.values[nanosecond]))
	if p.zone != nil { // where the clocks change, Java takes the offset from before
		_, before := t.Add(-24 * time.Hour).In(p.zone).Zone()
		_, after := t.Add(24 * time.Hour).In(p.zone).Zone()
		_, actual := t.Add(-time.Duration(max(before, after)) * time.Second).In(p.zone).Zone()
		t = t.Add(-time.Duration(actual) * time.Second)
	}
	return t, true
}

// date refuses a day that its month or year does not have.
func (p *parsed) date() (time.Time, bool) {
	switch {
	case p.has[weekYear]:
		fourth := time.Date(p.get(weekYear, 0), time.January, 4, 0, 0, 0, 0, time.UTC) // always in week 1
		t := fourth.AddDate(0, 0, 7*(p.get(week, 1)-1)+p.get(weekday, 1)-1-(int(fourth.Weekday())+6)%7)
		y, w := t.ISOWeek()
		return t, y == p.get(weekYear, 0) && w == p.get(week, 1)
	case p.has[dayOfYear]:
		t := time.Date(p.get(year, 1970), time.January, p.get(dayOfYear, 0), 0, 0, 0, 0, time.UTC)
		return t, t.Year() == p.get(year, 1970)
	}
	m, d := p.get(month, 1), p.get(day, 1)
	t := time.Date(p.get(year, 1970), time.Month(m), d, 0, 0, 0, 0, time.UTC)
	return t, m >= 1 && m <= 12 && d >= 1 && (d <= 28 || t.Day() == d)
}
