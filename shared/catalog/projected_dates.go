package catalog

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateFormat is one of Java's patterns, as far as folders use them.
type dateFormat struct {
	pattern string // without groups
	fields  *regexp.Regexp
	letters []byte // of each group of fields
}

const dateLetters = "yMdHms"

var formatToken = regexp.MustCompile(`'[^']*'|y+|u+|M+|d+|H+|m+|s+|.`)

func parseDateFormat(format string) (*dateFormat, error) {
	f, grouped := &dateFormat{}, ""
	for _, token := range formatToken.FindAllString(format, -1) {
		token, isText := strings.TrimSuffix(token, "'"), token[0] == '\'' || token[0]|0x20 < 'a' || token[0]|0x20 > 'z'
		if isText {
			text := regexp.QuoteMeta(strings.TrimPrefix(token, "'"))
			f.pattern, grouped = f.pattern+text, grouped+text
			continue
		}
		digits, letter := `\d\d`, token[0]
		switch isYear := letter == 'y' || letter == 'u'; {
		case isYear && len(token) != 2:
			digits, letter = `\d{4}`, 'y'
		case isYear || len(token) > 2 || !strings.Contains(dateLetters, token[:1]):
			return nil, fmt.Errorf("has the format %q, in which %s is not supported: name the table's s3:// location instead", format, token)
		case len(token) == 1:
			digits = `[1-9]?\d`
		}
		f.pattern, grouped, f.letters = f.pattern+digits, grouped+"("+digits+")", append(f.letters, letter)
	}
	var err error
	f.fields, err = regexp.Compile("^" + grouped + "$")
	return f, err
}

func (f *dateFormat) parse(text string) (time.Time, bool) {
	match := f.fields.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false
	}
	fields := [...]int{1970, 1, 1, 0, 0, 0}
	for i, letter := range f.letters {
		fields[strings.IndexByte(dateLetters, letter)], _ = strconv.Atoi(match[i+1])
	}
	t := time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], 0, time.UTC)
	return t, fields == fieldsOf(t)
}

func fieldsOf(t time.Time) [6]int {
	return [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()}
}

// truncate drops what the format does not show.
func (f *dateFormat) truncate(t time.Time) time.Time {
	fields, shown := [...]int{1970, 1, 1, 0, 0, 0}, fieldsOf(t)
	for _, letter := range f.letters {
		at := strings.IndexByte(dateLetters, letter)
		fields[at] = shown[at]
	}
	return time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], 0, time.UTC)
}
