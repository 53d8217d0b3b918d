package key

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lakededup/lakededup/shared/buffer"
)

// TextFormats summarizes the values of a text order column, in row order, to tell whether bytewise order is wrong for them.
// That is so if all are numbers, log positions, dates or times, unless they share one format in which the most significant digits come first.
type TextFormats struct {
	// HasOtherText is set once a value is neither a number, a date nor a time. The column is then ordinary text.
	HasOtherText bool
	// First is the first value that is not blank, and Conflict the first that cannot be compared bytewise with it.
	First, Conflict TextExample
	// NullText is the first value that stands for null, such as N/A. Bytewise, it would beat every number.
	NullText TextExample

	// These find the values that have First's format.
	matcher             formatMatcher
	hexadecimalTemplate []byte
	// isNumberOrTime caches that property by a value's digit template.
	isNumberOrTime  map[string]bool
	value, template []byte
}

// TextExample is a value and the URL of its file.
type TextExample struct{ Value, File string }

const (
	// maxFormattedBytes is the size above which a text is not taken for a number, a date or a time.
	maxFormattedBytes  = 256
	maxCachedTemplates = 4096
	// orderTextFramingBytes are 80 before the text of an order cell, and 00 00 after it.
	orderTextFramingBytes = 3

	clockPattern  = `\d{1,2}[:.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?`
	offsetPattern = `(?: ?(?:z|utc|gmt|[a-z]{2,4}t|[a-z]+/[a-z_/]+)? ?([+-]\d\d?(?::?\d\d)?)?(?:\[[a-z_/]+\]| [a-z]{2,4}t| utc)?)`
	monthPattern  = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
)

// getSortableFormat matches the formats whose values, at one width and one offset, sort bytewise. Its group is the offset.
var getSortableFormat = sync.OnceValue(func() *regexp.Regexp {
	const date = `\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?`
	return regexp.MustCompile(`(?i)^\s*(?:\+?(?:\d[\d,]*\.?\d*|\.\d+)|0x0+|0+/0{5,8}|[\w-]+\.\d{6,}[:/]\d+|` + date + `|` +
		`(?:(?:` + date + `|\d{8})[t _-](?:` + clockPattern + `|\d\d(?:\d\d){0,2}(?:\.\d+)?)|t?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?)` + offsetPattern + `)\s*$`)
})

// getUnsortableFormat matches negative numbers, exponents, dates that do not start with the year, month names and 12-hour clocks.
var getUnsortableFormat = sync.OnceValue(func() *regexp.Regexp {
	const date = `(?:\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d|\d\d?/\d{4}|(?:[a-z]{3,9},? )?` +
		`(?:(?:\d\d?(?:st|nd|rd|th)?[-/. ]*)?` + monthPattern + `[-/, ]*\d{2,4}|` + monthPattern + ` +\d\d?(?:st|nd|rd|th)?|\d{4}[-/ ]` + monthPattern + `[-/ ]\d\d?))`
	const twelveHourClock = `(?:\d{4}[-/.]\d\d?[-/.]\d\d?,?[t ])?\d\d?(?:[:.]\d+)*\pZ?[ap]\.?m\.?` + offsetPattern
	// Whatever follows such a date, the date does not sort.
	return regexp.MustCompile(`(?i)^\s*(?:[+-]?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[+-]?\d+)?|` + date + `(?:[t\pZ_:,].*)?|` + twelveHourClock + `)\s*$`)
})

var nullTexts = []string{"null", "none", "nan", "nat", "n/a", "na", "<na>", "nil", `\n`, "-"}

// getHexadecimalFormat matches 0x numbers, and PostgreSQL's log sequence numbers.
var getHexadecimalFormat = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(0x[0-9a-fA-F]+|[0-9a-fA-F]{1,8}/[0-9a-fA-F]{5,8})$`)
})

// appendTemplate appends a value with each digit as '0', and in a hexadecimal value each letter digit too.
func appendTemplate(dst, value []byte) (_ []byte, isHexadecimal bool) {
	isHexadecimal = (bytes.HasPrefix(value, []byte("0x")) || bytes.Count(value, []byte("/")) == 1) && getHexadecimalFormat().Match(value)
	for _, c := range value {
		if isDigit(c) || isHexadecimal && c|0x20-'a' < 6 {
			c = '0'
		}
		dst = append(dst, c)
	}
	return dst, isHexadecimal
}

// isComparable reports whether a value, which has buffer.Slack behind it, can be compared bytewise with First.
func (t *TextFormats) isComparable(value []byte) bool {
	if t.hexadecimalTemplate == nil {
		return t.matcher.matches(value, 0)
	}
	t.template, _ = appendTemplate(t.template[:0], value)
	return bytes.Equal(t.template, t.hexadecimalTemplate)
}

func (t *TextFormats) setFirst(example TextExample) {
	t.First, t.matcher = example, newFormatMatcher([]byte(example.Value))
	if template, isHexadecimal := appendTemplate(nil, []byte(example.Value)); isHexadecimal {
		t.hexadecimalTemplate = template
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// formatMatcher accepts the values that can be compared bytewise with one value: those that differ from it only in its variable digits.
type formatMatcher struct {
	size int
	// For each 8 bytes: the value's, with its variable digits as '0'; a mask of its size; and 0x0F for each variable digit.
	words []formatWord
}

type formatWord struct{ expected, sizeMask, digitMask uint64 }

func newFormatMatcher(value []byte) formatMatcher {
	// In a format that does not sort, no digit may vary. In one that does, only the offset is fixed.
	variableEnd := 0
	if match := getSortableFormat().FindSubmatchIndex(value); match != nil && match[2] >= 0 {
		variableEnd = match[2]
	} else if match != nil {
		variableEnd = len(value)
	}
	matcher := formatMatcher{size: len(value), words: make([]formatWord, (len(value)+7)/8)}
	for i, c := range value {
		word, shift := &matcher.words[i/8], 8*(i%8)
		if i < variableEnd && isDigit(c) {
			c, word.digitMask = '0', word.digitMask|0x0F<<shift
		}
		word.expected, word.sizeMask = word.expected|uint64(c)<<shift, word.sizeMask|0xFF<<shift
	}
	return matcher
}

// matches tests a value that has buffer.Slack behind it, and whose bits are inverted where inversion is set.
func (m *formatMatcher) matches(value []byte, inversion uint64) bool {
	if len(value) != m.size {
		return false
	}
	var differences uint64
	for i, word := range m.words {
		actual := binary.LittleEndian.Uint64(value[8*i:8*i+8]) ^ inversion
		// Adding 6 to a digit's low half carries into its high half if it is above 9.
		differences |= (actual&^word.digitMask^word.expected)&word.sizeMask | (actual&word.digitMask+6*eachByte)&(0x10*eachByte)
	}
	return differences == 0
}

// add summarizes the cells of a block.
func (t *TextFormats) add(cells *Cells, rowCount int, use Use, file string) {
	var inversion uint64
	if use == Earliest {
		inversion = ^inversion
	}
	for row := 0; row < rowCount && !t.HasOtherText; row++ {
		cell := cells.At(row)
		if len(cell) <= orderTextFramingBytes {
			continue
		}
		if text := cell[1 : len(cell)-2]; !t.matcher.matches(text, inversion) {
			t.addUnmatched(text, byte(inversion), file)
		}
	}
}

func (t *TextFormats) addUnmatched(stored []byte, inversion byte, file string) {
	if len(stored) > maxFormattedBytes {
		t.HasOtherText = true
		return
	}
	t.value = buffer.Append(t.value[:0], stored)
	for i := range t.value {
		t.value[i] ^= inversion
	}
	trimmed := bytes.TrimSpace(t.value)
	if len(trimmed) == 0 || t.isComparable(t.value) {
		return
	}
	if slices.ContainsFunc(nullTexts, func(text string) bool { return len(text) == len(trimmed) && strings.EqualFold(text, string(trimmed)) }) {
		t.NullText = cmp.Or(t.NullText, TextExample{string(t.value), file})
		return
	}
	t.template, _ = appendTemplate(t.template[:0], t.value)
	switch {
	case !t.classifyTemplate():
		t.HasOtherText = true
	case t.First.Value == "":
		t.setFirst(TextExample{string(t.value), file})
	case t.Conflict.Value == "":
		t.Conflict = TextExample{string(t.value), file}
	}
}

func (t *TextFormats) classifyTemplate() (isNumberOrTime bool) {
	isNumberOrTime, isCached := t.isNumberOrTime[string(t.template)]
	if isCached {
		return isNumberOrTime
	}
	if t.isNumberOrTime == nil || len(t.isNumberOrTime) == maxCachedTemplates {
		t.isNumberOrTime = map[string]bool{}
	}
	isNumberOrTime = getSortableFormat().Match(t.template) || getUnsortableFormat().Match(t.template)
	t.isNumberOrTime[string(t.template)] = isNumberOrTime
	return isNumberOrTime
}

// merge adds the summary of later rows.
func (t *TextFormats) merge(later *TextFormats) {
	t.HasOtherText = t.HasOtherText || later.HasOtherText
	t.NullText = cmp.Or(t.NullText, later.NullText)
	switch {
	case t.Conflict.Value != "" || later.First.Value == "":
	case t.First.Value == "":
		t.setFirst(later.First)
		t.Conflict = later.Conflict
	case t.isComparable(buffer.Append(nil, []byte(later.First.Value))):
		t.Conflict = later.Conflict
	default:
		t.Conflict = later.First
	}
}

func (t *TextFormats) check(field *Field) error {
	other := cmp.Or(t.Conflict, t.NullText)
	if t.HasOtherText || t.First.Value == "" || other.Value == "" {
		return nil
	}
	nullHint := ""
	if t.NullText.Value != "" {
		nullHint = fmt.Sprintf(". Add :ornull to take %q as null", t.NullText.Value)
	}
	return fmt.Errorf("order column %q is text, but its values are numbers, dates or times that do not sort bytewise, such as %q in %s and %q in %s: "+
		"say how to compare them, with %[1]s:number, %[1]s:timestamp, %[1]s:timestamp=PATTERN (such as dd.MM.yyyy), %[1]s:position for a log position, or %[1]s:text for bytewise order%[6]s",
		field.Name, t.First.Value, t.First.File, other.Value, other.File, nullHint)
}
