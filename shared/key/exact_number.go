package key

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
)

// An exact number is 0.DIGITS times ten to an exponent. Its cell sorts by value, whatever the scale:
//
//	zero        80
//	positive    81  exponent + 8000 (2 bytes)  each pair of digits + 1  00
//	negative    7F  the same, with its bits inverted
//	infinity    7E or 82; NaN in a key is 83
const (
	exactZero, exactPositive, exactNegative = 0x80, 0x81, 0x7F
	exactExponentBytes                      = 2
	maxExactDigits, maxExactExponent        = 200, 30_000
)

var (
	errNotANumber     = errors.New("which is not a number")
	errNumberTooLong  = errors.New("which has more than 200 significant digits, or an exponent beyond 30,000")
	errInexactInteger = errors.New("a floating-point number that is too large to identify an integer exactly, and other files hold this key as integers: " +
		"write the column as an integer, in pandas with the type Int64")
)

// appendExactNumber parses a decimal number with an optional sign, fraction and exponent.
func appendExactNumber(dst, text []byte) ([]byte, error) {
	isNegative := len(text) > 0 && text[0] == '-'
	if isNegative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	integer, text := cutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	exponent := 0
	if len(text) > 0 && text[0]|0x20 == 'e' {
		parsed, err := strconv.ParseInt(string(text[1:]), 10, 32)
		if err != nil {
			return dst, errNotANumber
		}
		exponent, text = int(parsed), nil
	}
	if len(text) > 0 || len(integer)+len(fraction) == 0 {
		return dst, errNotANumber
	}
	var storage [64]byte
	digits := bytes.TrimLeft(append(append(storage[:0], integer...), fraction...), "0")
	exponent += len(digits) - len(fraction)
	digits = bytes.TrimRight(digits, "0")
	if len(digits) == 0 {
		return append(dst, exactZero), nil
	}
	if len(digits) > maxExactDigits || exponent > maxExactExponent || exponent < -maxExactExponent {
		return dst, errNumberTooLong
	}
	return appendExactDigits(dst, isNegative, exponent, digits), nil
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func appendExactDigits(dst []byte, isNegative bool, exponent int, digits []byte) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, exactPositive), uint16(exponent+0x8000))
	for ; len(digits) >= 2; digits = digits[2:] {
		dst = append(dst, 10*(digits[0]-'0')+digits[1]-'0'+1)
	}
	if len(digits) == 1 {
		dst = append(dst, 10*(digits[0]-'0')+1)
	}
	dst = append(dst, 0)
	if isNegative {
		invert(dst[start:])
		dst[start] = exactNegative
	}
	return dst
}

// appendExactFloat takes a whole number by its exact value, and any other by the shortest digits that identify it.
func appendExactFloat(dst []byte, value float64, use Use) ([]byte, error) {
	const firstInexactInteger, maxExactMagnitude = 1 << 53, 1e150
	var storage [32]byte
	switch magnitude := math.Abs(value); {
	case math.IsNaN(value) && use != Identity:
		return append(dst, nullCell), nil
	case math.IsNaN(value):
		return append(dst, 0x83), nil
	case math.IsInf(value, 1):
		return append(dst, 0x82), nil
	case math.IsInf(value, -1):
		return append(dst, 0x7E), nil
	case magnitude >= firstInexactInteger && magnitude < maxExactMagnitude:
		return appendExactNumber(dst, strconv.AppendFloat(storage[:0], value, 'f', 0, 64))
	case magnitude < firstInexactInteger && value == math.Trunc(value):
		return appendExactNumber(dst, strconv.AppendInt(storage[:0], int64(value), 10))
	}
	return appendExactNumber(dst, strconv.AppendFloat(storage[:0], value, 'e', -1, 64))
}

// isBeyondExactIntegers reports whether several integers round to a finite floating-point value of width bytes.
func isBeyondExactIntegers(value float64, width int) bool {
	limit := float64(1 << 53)
	if width < 8 {
		limit = 1 << 24
	}
	return !math.IsInf(value, 0) && math.Abs(value) >= limit
}
