package key

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestExactNumber_SortsAsRationalsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	newNumber := func() (text string, value *big.Rat, cell []byte) {
		text = fmt.Sprintf("%s%0*d.%0*de%d", []string{"", "-", "+"}[random.IntN(3)], random.IntN(4), random.IntN(120), random.IntN(4), random.IntN(120), random.IntN(7)-3)
		value, _ = new(big.Rat).SetString(text)
		cell, err := appendExactNumber(nil, []byte(text))
		if err != nil || getCellSize(append(bytes.Clone(cell), 0, 0xFF), kindExactNumber, Latest) != len(cell) {
			t.Fatalf("%s gave %x, %v", text, cell, err)
		}
		return text, value, cell
	}
	for range 100_000 {
		textA, valueA, cellA := newNumber()
		textB, valueB, cellB := newNumber()
		if got := bytes.Compare(cellA, cellB); got != valueA.Cmp(valueB) {
			t.Fatalf("%s against %s gave %d", textA, textB, got)
		}
	}
}

func TestExactNumber_RejectsOtherText(t *testing.T) {
	for _, text := range []string{"", ".", "-", "e5", "1e", "1e1.5", "1_000", "1,5", "0x10", "1/2", "NaN", " 1", "1e99999", "1e1_0"} {
		if cell, err := appendExactNumber(nil, []byte(text)); err == nil {
			t.Errorf("%q gave %x", text, cell)
		}
	}
}
