package key

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lakededup/lakededup/shared/parquet"
)

const (
	maxShownBytes = 80
	maxShownItems = 10
)

// Describe returns a row's key as a person reads it. inputs are the binding's Columns.
func (b *Binding) Describe(inputs []*parquet.Input, row int64, reserve func() parquet.Reserve) (string, error) {
	var shown []string
	var parts []part
	for i := range b.key {
		parts = append(parts, b.getParts(&b.key[i])...)
	}
	for _, p := range parts {
		switch {
		case p.shown != nil && p.shown.isNull():
			shown = append(shown, p.label+"=null")
		case p.shown != nil:
			shown = append(shown, p.label+"="+showBytes([]byte(p.shown.value)))
		case p.node != nil && p.node.isLeaf():
			at, _ := slices.BinarySearch(b.Columns, p.node.column.Index)
			text, err := showRow(inputs[at], row, reserve())
			if err != nil {
				return "", err
			}
			shown = append(shown, p.node.column.Name()+"="+text)
		}
	}
	return strings.Join(shown, ", "), nil
}

func showRow(input *parquet.Input, row int64, reserve parquet.Reserve) (string, error) {
	reader := parquet.NewReader(*input, row, reserve)
	defer reader.Close()
	var values []string
	for len(values) <= maxShownItems {
		batch, err := reader.Next(row + 1)
		if err != nil {
			return "", err
		} else if batch == nil {
			break
		}
		for i := range batch.Count {
			values = append(values, showValue(input.Column.Type, batch.GetValue(i, &reader.Dictionary)))
		}
	}
	if len(values) > maxShownItems {
		values = append(values[:maxShownItems], "...")
	}
	if input.Column.MaxRep > 0 {
		return "[" + strings.Join(values, ", ") + "]", nil
	} else if len(values) == 0 {
		return "null", nil
	}
	return values[0], nil
}

func showValue(t parquet.Type, value []byte) string {
	e := encoder{Type: t}
	switch t.Kind {
	case parquet.KindBoolean:
		return strconv.FormatBool(value[0] == 1)
	case parquet.KindFloat:
		return strconv.FormatFloat(parquet.Float(value), 'g', -1, max(8*t.Width, 32))
	case parquet.KindUUID:
		return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	case parquet.KindNumber, parquet.KindDuration:
		digits := max(t.Scale, 0)
		unscaled := new(big.Int).Mul(e.big(value), powerOfTen(digits-t.Scale))
		return new(big.Rat).SetFrac(unscaled, powerOfTen(digits)).FloatString(digits)
	case parquet.KindDate:
		return time.Unix(e.big(value).Int64()*24*60*60, 0).UTC().Format(time.DateOnly)
	case parquet.KindTime, parquet.KindTimestamp:
		seconds, fraction := new(big.Int).DivMod(e.big(value), powerOfTen(t.Scale), new(big.Int))
		moment := time.Unix(seconds.Int64(), fraction.Int64()*powerOfTen(9-t.Scale).Int64()).UTC()
		if t.Kind == parquet.KindTime {
			return moment.Format("15:04:05.999999999")
		}
		return moment.Format("2006-01-02 15:04:05.999999999")
	}
	return showBytes(value)
}

func showBytes(value []byte) string {
	more := ""
	if len(value) > maxShownBytes {
		more = "..."
	}
	start := value[:min(len(value), maxShownBytes)]
	if !utf8.Valid(value) {
		return "0x" + hex.EncodeToString(start) + more
	}
	return strconv.Quote(strings.ToValidUTF8(string(start), "")) + more
}
