package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hiveType is a column's type: the one that a table declares, or the one that is inferred from files.
type hiveType struct {
	// name is empty while every file has had only nulls.
	name          string
	digits, scale int // of a decimal, before and after the point
	children      []*hiveType
	// label is a struct field's name.
	label string

	inference
}

func (t *hiveType) String() string {
	parts := make([]string, len(t.children))
	for i, child := range t.children {
		if parts[i] = child.String(); t.name == "struct" {
			parts[i] = child.label + ":" + parts[i]
		}
	}
	switch {
	case t.name == "":
		return "int" // how writers store a column of the null type
	case t.name == uuidType:
		return "binary"
	case t.name == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", t.digits+t.scale, t.scale)
	case len(parts) > 0:
		return t.name + "<" + strings.Join(parts, ",") + ">"
	}
	return t.name
}

// findChild returns the child with a label, in any case, or nil.
func (t *hiveType) findChild(label string) *hiveType {
	index := slices.IndexFunc(t.children, func(child *hiveType) bool { return strings.EqualFold(child.label, label) })
	if index < 0 {
		return nil
	}
	return t.children[index]
}

// The labels of the children of an array and a map.
const itemLabel, keyLabel, valueLabel = "item", "key", "value"

var (
	elementLabels = map[string][]string{"array": {itemLabel}, "map": {keyLabel, valueLabel}}
	typeAliases   = map[string]string{"integer": "int", "real": "float", "double precision": "double", "numeric": "decimal"}
	complexType   = regexp.MustCompile(`(?is)^(array|map|struct)\s*<(.*)>$`)
	decimalType   = regexp.MustCompile(`^decimal\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)$`)
)

// parseHiveType parses a type of Hive's DDL. Text that it does not recognize becomes the name of a primitive type.
func parseHiveType(text string) *hiveType {
	text = strings.TrimSpace(text)
	match := complexType.FindStringSubmatch(text)
	if match == nil {
		return parsePrimitiveType(strings.ToLower(text))
	}
	parsed := &hiveType{name: strings.ToLower(match[1])}
	arguments := splitTypeArguments(match[2])
	labels := elementLabels[parsed.name]
	if labels != nil && len(labels) != len(arguments) {
		return &hiveType{name: text}
	}
	for i, argument := range arguments {
		var label string
		if labels != nil {
			label = labels[i]
		} else {
			label, argument, _ = strings.Cut(argument, ":")
		}
		child := parseHiveType(argument)
		child.label = strings.Trim(label, "` \t\r\n")
		parsed.children = append(parsed.children, child)
	}
	return parsed
}

func parsePrimitiveType(name string) *hiveType {
	if alias, ok := typeAliases[name]; ok {
		name = alias
	}
	if name == "decimal" {
		return &hiveType{name: name, digits: 10}
	}
	match := decimalType.FindStringSubmatch(name)
	if match == nil {
		return &hiveType{name: name}
	}
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2]) // 0 if absent
	return &hiveType{name: "decimal", digits: precision - scale, scale: scale}
}

// splitTypeArguments splits text at the commas that are outside all brackets.
func splitTypeArguments(text string) []string {
	var arguments []string
	depth, start := 0, 0
	for i, character := range text {
		switch {
		case character == '<' || character == '(':
			depth++
		case character == '>' || character == ')':
			depth--
		case character == ',' && depth == 0:
			arguments = append(arguments, text[start:i])
			start = i + 1
		}
	}
	return append(arguments, text[start:])
}
