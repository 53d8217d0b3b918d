package key

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakededup/lakededup/shared/dates"
	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/parquet"
)

// converter appends the cell of a stored value that cannot be encoded as it is. Its error follows "has VALUE in column NAME,".
type converter func(dst, value []byte) ([]byte, error)

// newEncoder returns the encoder of a field's node for a column of type t. It must be used by one goroutine.
func newEncoder(field *Field, common *Node, t *parquet.Type) *encoder {
	e := &encoder{Type: *t, use: field.Use, shift: common.Scale - t.Scale}
	e.convert = e.newConverter(field, common)
	return e
}

// newConverter returns nil if the stored values need no conversion.
func (e *encoder) newConverter(field *Field, common *Node) converter {
	modifiers, isText := field.Modifiers, e.Kind == parquet.KindBytes
	compared := field.getComparedType(&e.Type, common.Path == "")
	getText := e.newTextGetter(modifiers)
	switch {
	case common.Kind == kindPresence && isText:
		return newParser(getText, modifiers, e.appendPresence)
	case common.Kind == kindPresence:
		return e.appendPresence
	case common.Kind == kindRank && isText:
		return newRankConverter(field.Ranks)
	case compared.problem != "":
	case common.Kind == parquet.KindBytes && isText && !modifiers.Trim && !modifiers.Lower && !modifiers.OrNull && modifiers.Type != job.AsPosition:
		return nil
	case common.Kind == parquet.KindBytes && compared.kind == parquet.KindBytes:
		return newParser(getText, modifiers, e.newTextConverter(modifiers))
	case common.Kind == kindExactNumber && e.Kind == parquet.KindFloat:
		return e.newFloatConverter(common.MixesDoubles && e.use == Identity)
	case common.Kind == kindExactNumber && (isText || e.Kind == parquet.KindNumber):
		return newParser(getText, modifiers, appendExactNumber)
	case common.Kind == parquet.KindTimestamp && common.Scale == nanosecondScale && (isText || e.Kind == parquet.KindNumber && compared.kind == common.Kind):
		return newParser(getText, modifiers, newTimestampParser(modifiers))
	case compared.kind != common.Kind || e.shift < 0:
	case e.Kind != common.Kind || common.MixesCalendars && e.Calendar != parquet.ProlepticCalendar:
		return e.newDateConverter(common)
	default:
		return nil
	}
	// Resolve accepts such a column only if it is null throughout.
	return func(dst, _ []byte) ([]byte, error) { return dst, newTypeConflict(e.Kind, common.Kind) }
}

func newTypeConflict(stored, common parquet.Kind) error {
	return fmt.Errorf("which is %s, although the column is %s in other files and this file's statistics count no value in it", stored, common)
}

// newTextGetter returns a function that gives a value as text, trimmed and in lower case as the modifiers say.
// Each result is valid until the next call.
func (e *encoder) newTextGetter(modifiers job.Modifiers) func(value []byte) []byte {
	var formatted, lowered []byte
	isSignedInteger := e.Kind == parquet.KindNumber && e.Scale == 0 && e.Order == parquet.Signed && (e.Physical == format.Int32 || e.Physical == format.Int64)
	return func(value []byte) []byte {
		if isSignedInteger {
			formatted = strconv.AppendInt(formatted[:0], int64(e.wide(value).low), 10)
			return formatted
		}
		if e.Kind != parquet.KindBytes {
			return []byte(showValue(e.Type, value))
		}
		if modifiers.Trim {
			value = bytes.TrimSpace(value)
		}
		if modifiers.Lower {
			lowered = appendLower(lowered[:0], value)
			return lowered
		}
		return value
	}
}

// appendLower keeps invalid UTF-8 as it is. bytes.ToLower would replace it, and so make different keys equal.
func appendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:size]...)
		} else {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
		text = text[size:]
	}
	return dst
}

// newParser applies parse to each value's text.
func newParser(getText func([]byte) []byte, modifiers job.Modifiers, parse converter) converter {
	return func(dst, value []byte) ([]byte, error) {
		text := getText(value)
		cell, err := parse(dst, text)
		switch {
		case modifiers.OrNull && (err != nil || len(text) == 0):
			return append(dst, nullCell), nil //nolint:nilerr // :ornull turns a parse error into null
		case err == nil:
			return cell, nil
		case len(text) > 0 && len(bytes.TrimSpace(text)) < len(text):
			return dst, fmt.Errorf("%w: add :trim to ignore white space", err)
		}
		return dst, fmt.Errorf("%w: to take such values as null, add :ornull", err)
	}
}

func (e *encoder) newTextConverter(modifiers job.Modifiers) converter {
	var position []byte
	return func(dst, text []byte) ([]byte, error) {
		if modifiers.Type == job.AsPosition {
			position = appendPosition(position[:0], text)
			text = position
		}
		return appendText(dst, text, e.use), nil
	}
}

// appendPosition rewrites a log position so that it sorts bytewise: each run of letters and digits
// becomes its length and its lower-case characters, without a leading 0x and leading zeros.
func appendPosition(dst, text []byte) []byte {
	for run := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		run = bytes.TrimLeft(bytes.TrimPrefix(run, []byte("0x")), "0")
		dst = appendLower(binary.BigEndian.AppendUint32(dst, uint32(len(run))), run)
	}
	return dst
}

func (e *encoder) newFloatConverter(rejectsInexactIntegers bool) converter {
	return func(dst, value []byte) ([]byte, error) {
		number := parquet.Float(value)
		if rejectsInexactIntegers && isBeyondExactIntegers(number, e.Width) {
			return dst, errInexactInteger
		}
		return appendExactFloat(dst, number, e.use)
	}
}

func newRankConverter(ranks map[string]int) converter {
	return func(dst, value []byte) ([]byte, error) {
		rank, isRanked := ranks[string(value)]
		if !isRanked {
			return dst, errors.New("which was not among its values when the source was opened")
		}
		return widen(int64(rank)).append(dst), nil
	}
}

const nanosecondScale = 9

func compileTimestampFormat(modifiers job.Modifiers) (dates.Format, error) {
	if modifiers.TimestampPattern == "" {
		return dates.GetISO8601(), nil
	}
	return dates.CompileTimestampPattern(modifiers.TimestampPattern)
}

func newTimestampParser(modifiers job.Modifiers) converter {
	timestampFormat, _ := compileTimestampFormat(modifiers) // Resolve has rejected an invalid pattern
	mismatch := errors.New("which is not an ISO 8601 date or time (for another format, add its pattern, as in :timestamp=dd.MM.yyyy)")
	if modifiers.TimestampPattern != "" {
		mismatch = fmt.Errorf("which does not match the pattern %q", modifiers.TimestampPattern)
	}
	return func(dst, text []byte) ([]byte, error) {
		timestamp, isValid := timestampFormat.Parse(text)
		if !isValid {
			return dst, mismatch
		}
		return widen(timestamp.Unix()).times(1e9).plus(int64(timestamp.Nanosecond())).append(dst), nil
	}
}

// newDateConverter scales a date to a timestamp, and rebases a date or timestamp from the legacy calendar.
func (e *encoder) newDateConverter(common *Node) converter {
	const secondsPerDay = 24 * 60 * 60
	factor, unitsPerDay := powerOfTen(e.shift), big.NewInt(1)
	if e.Kind == parquet.KindTimestamp {
		unitsPerDay.Mul(big.NewInt(secondsPerDay), powerOfTen(e.Scale))
	} else if common.Kind == parquet.KindTimestamp {
		factor.Mul(factor, big.NewInt(secondsPerDay))
	}
	rebases := common.MixesCalendars && e.Calendar != parquet.ProlepticCalendar
	return func(dst, value []byte) ([]byte, error) {
		if stored := e.wide(value); !rebases || int64(stored.high) >= 0 {
			return stored.times(factor.Uint64()).append(dst), nil
		}
		day, timeOfDay := new(big.Int).DivMod(e.big(value), unitsPerDay, new(big.Int))
		rebased, err := rebaseLegacyDay(day.Int64(), e.Kind == parquet.KindTimestamp && e.Calendar == parquet.LegacyCalendarInLocalZone)
		if err != nil {
			return dst, err
		}
		number := day.Add(day.Mul(big.NewInt(rebased), unitsPerDay), timeOfDay)
		err = appendBig(&dst, number.Mul(number, factor), 0)
		return dst, err
	}
}
