package job

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ColumnReference is PATH[|PATH...][:MODIFIER...]. Its value is that of the first path that is not null.
type ColumnReference struct {
	Paths []string
	Modifiers
}

// Modifiers change how values are compared, never what is written.
type Modifiers struct {
	Trim, Lower bool
	// OrNull makes null of a blank text, and of one that cannot be parsed as Type.
	OrNull bool
	Type   ComparisonType
	// TimestampPattern is a pattern of Java's DateTimeFormatter, or empty for ISO 8601.
	TimestampPattern string
}

// ComparisonType is the type as which a column is compared. The empty one is the column's own.
type ComparisonType string

// The comparison types, by their modifiers' names.
const (
	AsNumber    ComparisonType = "number"
	AsTimestamp ComparisonType = "timestamp"
	AsText      ComparisonType = "text"
	// AsPosition compares each run of letters and digits as a number, in any base.
	AsPosition ComparisonType = "position"
)

// modifierSuffix matches only known modifiers, so that a path may contain a colon. A pattern extends to the end.
var modifierSuffix = regexp.MustCompile(`(?s)((?::(?:trim|lower|ornull|number|timestamp|text|position))*)(:timestamp=.*)?$`)

// ParseColumnReference parses text that is not itself the name of a column.
func ParseColumnReference(text string) (reference ColumnReference, err error) {
	match := modifierSuffix.FindStringSubmatch(text)
	reference.Paths = strings.Split(strings.TrimSuffix(text, match[0]), "|")
	if slices.Contains(reference.Paths, "") {
		return reference, fmt.Errorf("column reference %q has an empty column name", text)
	}
	typeModifier, pattern, hasPattern := strings.Cut(match[2], "=")
	if hasPattern && pattern == "" {
		return reference, fmt.Errorf("column reference %q has an empty pattern: give one, as in :timestamp=dd.MM.yyyy", text)
	}
	reference.TimestampPattern = pattern
	for _, modifier := range strings.Split(match[1]+typeModifier, ":")[1:] {
		switch {
		case modifier == "trim":
			reference.Trim = true
		case modifier == "lower":
			reference.Lower = true
		case modifier == "ornull":
			reference.OrNull = true
		case reference.Type != "":
			return reference, fmt.Errorf("column reference %q has both :%s and :%s, but can have only one type", text, reference.Type, modifier)
		default:
			reference.Type = ComparisonType(modifier)
		}
	}
	return reference, nil
}

// patternContinuation matches what follows a comma within a pattern, as in "MMM d, yyyy" and "ss,SSS".
var patternContinuation = regexp.MustCompile(`^( +(yy|uu|MM|HH|hh|dd|[Hhd]\b)|S+\b)`)

// SplitColumnList splits a flag's value at the commas between column references.
func SplitColumnList(text string) (references []string) {
	for item := range strings.SplitSeq(text, ",") {
		last := len(references) - 1
		if last >= 0 && strings.Contains(references[last], ":timestamp=") && patternContinuation.MatchString(item) {
			references[last] += "," + item
			continue
		}
		references = append(references, strings.TrimSpace(item))
	}
	return references
}
