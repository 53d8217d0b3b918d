package job

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var decodeOptions = json.JoinOptions(json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))

// Decode reads a JSON object strictly, with errors for people.
func Decode[T any](data []byte) (value T, err error) {
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); bytes.IndexByte(data, 0) >= 0 {
		return value, errors.New("is UTF-16 or binary: save it as UTF-8")
	}
	err = json.Unmarshal(data, &value, decodeOptions)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	meaning, isMeaning := errors.AsType[*json.SemanticError](err)
	switch {
	case len(bytes.TrimSpace(data)) == 0, isMeaning && meaning.JSONPointer == "":
		err = errors.New("must be a JSON object")
	case isSyntax && errors.Is(err, jsontext.ErrDuplicateName):
		err = fmt.Errorf("field %q is given twice", syntax.JSONPointer.LastToken())
	case isSyntax:
		trailingComma := regexp.MustCompile(`^,\s*[]}]`)
		if err = syntax.Err; trailingComma.Match(data[syntax.ByteOffset:]) {
			err = errors.New("remove the comma after the last item")
		}
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.ByteOffset], []byte("\n")), err)
	case isMeaning:
		err = explain(meaning)
	}
	return value, err
}

var kindNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "Boolean", 'f': "Boolean", '[': "array", '{': "object"}

func explain(fault *json.SemanticError) error {
	field := strings.Join(slices.Collect(fault.JSONPointer.Tokens()), ".")
	switch {
	case errors.Is(fault, json.ErrUnknownName):
		return fmt.Errorf("unknown field %q; the fields are %s", fault.JSONPointer.LastToken(), fieldsOf(fault.GoType))
	case fault.Err != nil && !errors.Is(fault, strconv.ErrSyntax):
		return fmt.Errorf("field %q: %w", field, fault.Err)
	}
	return fmt.Errorf("field %q has a JSON %s where it needs %s", field, kindNames[fault.JSONKind], expected(fault.GoType))
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list in [ ]"
	case reflect.Struct:
		return "an object in { }, whose fields are " + fieldsOf(t)
	case reflect.Map:
		return "an object in { }"
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	}
	return "a whole number"
}

func fieldsOf(t reflect.Type) string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
