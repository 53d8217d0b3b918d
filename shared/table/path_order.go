package table

import (
	"cmp"
	"strings"
)

// ComparePaths orders paths bytewise, except that runs of digits compare as numbers: month=9 is before month=10.
// Paths that differ only in leading zeros are ordered bytewise.
func ComparePaths(a, b string) int {
	restA, restB := a, b
	for restA != "" && restB != "" {
		if !isDigit(restA[0]) || !isDigit(restB[0]) {
			if restA[0] != restB[0] {
				return cmp.Compare(restA[0], restB[0])
			}
			restA, restB = restA[1:], restB[1:]
			continue
		}
		var numberA, numberB string
		numberA, restA = cutNumber(restA)
		numberB, restB = cutNumber(restB)
		if numberA != numberB {
			return cmp.Or(cmp.Compare(len(numberA), len(numberB)), strings.Compare(numberA, numberB))
		}
	}
	return cmp.Or(cmp.Compare(len(restA), len(restB)), strings.Compare(a, b))
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutNumber returns the digits at the start of text, without leading zeros.
func cutNumber(text string) (digits, rest string) {
	start, end := 0, 0
	for ; end < len(text) && isDigit(text[end]); end++ {
		if start == end && text[end] == '0' {
			start++
		}
	}
	return text[start:end], text[end:]
}
