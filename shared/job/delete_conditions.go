package job

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"
)

// DeleteCondition matches the rows that delete their key.
type DeleteCondition struct {
	Column string `json:"column"`
	// Equals is the value to match. If it is empty, every value but null matches.
	Equals Scalar `json:"equals,omitempty"`
}

// ParseDeleteCondition parses COLUMN=VALUE or COLUMN.
func ParseDeleteCondition(text string) (DeleteCondition, error) {
	column, value, hasValue := strings.Cut(text, "=")
	if hasValue && value == "" {
		return DeleteCondition{}, fmt.Errorf("--delete-when %s has no value: give one, as in Op=D, or omit the = to match every value but null", text)
	}
	return DeleteCondition{column, Scalar(value)}, nil
}

func (c DeleteCondition) String() string {
	if c.Equals == "" {
		return c.Column + " not null"
	}
	return fmt.Sprintf("%s equal to %q", c.Column, c.Equals)
}

// DeleteConditions matches a row if any of its conditions does. In JSON it is one object, or a list of several.
type DeleteConditions []DeleteCondition

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *DeleteConditions) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(decoder, (*[]DeleteCondition)(c))
	}
	*c = make(DeleteConditions, 1)
	return json.UnmarshalDecode(decoder, &(*c)[0])
}

// MarshalJSONTo implements json.MarshalerTo.
func (c DeleteConditions) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(c) == 1 {
		return json.MarshalEncode(encoder, c[0])
	}
	return json.MarshalEncode(encoder, []DeleteCondition(c))
}

func (c DeleteConditions) String() string {
	descriptions := make([]string, len(c))
	for i, condition := range c {
		descriptions[i] = condition.String()
	}
	return strings.Join(descriptions, " or ")
}
