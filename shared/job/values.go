package job

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"
)

// Scalar is a JSON string, number or Boolean, as text.
type Scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		if string(data) == `""` {
			return errors.New("the value is empty")
		}
		return json.Unmarshal(data, (*string)(s))
	case '{', '[', 'n':
		return fmt.Errorf("%s is not a string, a number or a Boolean", data)
	}
	*s = Scalar(data)
	return nil
}

func setFromJSON(data []byte, set func(string) error) error {
	var text Scalar
	if err := text.UnmarshalJSON(data); err != nil {
		return err
	}
	return set(string(text))
}

// Size is a number of bytes, written like 256MiB.
type Size int64

// Set parses a size.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 256MiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Size) UnmarshalJSON(data []byte) error { return setFromJSON(data, s.Set) }

// Percent is a share of the rows, written like 20%. The sign is required: 0.2 could mean two things.
type Percent float64

// Set parses a percentage.
func (p *Percent) Set(text string) error {
	digits, hasSign := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if inRange := value >= 0 && value <= 100; !hasSign || err != nil || !inRange {
		return fmt.Errorf("%q is not a percentage with its sign, such as 20%%", text)
	}
	*p = Percent(value)
	return nil
}

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Percent) UnmarshalJSON(data []byte) error { return setFromJSON(data, p.Set) }

// MarshalJSON implements json.Marshaler.
func (p Percent) MarshalJSON() ([]byte, error) { return json.Marshal(p.String()) }

// Globs picks files by their path below the source. In JSON it is a string or a list of them.
type Globs []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (g *Globs) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]string)(g))
	}
	*g = Globs{""}
	return json.UnmarshalDecode(decoder, &(*g)[0])
}

// Match reports whether a glob matches the file or a folder that it is in.
// A glob with no slash matches a name at any depth.
func (g Globs) Match(file string) bool {
	for _, glob := range g {
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		if MatchPath(path.Clean(glob), file) {
			return true
		}
	}
	return false
}

// MatchPath reports whether a valid glob matches the file or a folder that it is in.
func MatchPath(glob, file string) bool {
	for ; file != "" && file != "." && file != "/"; file = path.Dir(file) {
		if doublestar.MatchUnvalidated(glob, file) {
			return true
		}
	}
	return false
}
