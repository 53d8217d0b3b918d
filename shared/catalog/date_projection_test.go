package catalog

import (
	"strings"
	"testing"
)

func TestDateProjection_StepsByInterval(t *testing.T) {
	for _, test := range []struct{ settings, projected, skipped string }{
		{"format=yyyy-MM-dd range=2026-01-01,2026-12-31 interval=7", "2026-01-01 2026-01-08 2026-02-05", "2026-01-02 2026-02-01"},
		{"format=yyyy-MM range=2026-02,2027-12 interval=3", "2026-02 2026-11 2027-02", "2026-03 2027-01"},
		{"format=yyyy-MM-dd range=2026-01-31,2026-12-31 interval.unit=MONTHS", "2026-01-31 2026-02-28", "2026-02-27 2026-03-03"},
		{"format=yyyy-MM-dd range=2026-01-01,2026-12-31 interval=36 interval.unit=HOURS", "2026-01-02 2026-01-04", "2026-01-03 2026-01-06"},
		{"format=yyyy range=2020,2030 interval=5 interval.unit=months", "2020 2021 2030", "2031"},
		{"format=yyyyMMddHH range=2026010100,2026123123", "2026010107", "2025010107"},
	} {
		settings := append(strings.Fields(test.settings), "type=date")
		projection, err := newProjection(projectedTable("", settings...), "s3://b/t")
		must(t, err)
		for values, expected := range map[string]bool{test.projected: true, test.skipped: false} {
			for value := range strings.FieldsSeq(values) {
				if _, isProjected := projection.valuesOf("p=" + value + "/"); isProjected != expected {
					t.Errorf("%s: %s is projected: got %t, expected %t", test.settings, value, isProjected, expected)
				}
			}
		}
	}
}

func TestDateProjection_RejectsMissingOrUnknownUnit(t *testing.T) {
	for settings, expected := range map[string]string{
		"format=yyyyMMddHH range=2026010100,NOW interval=6":   "no interval.unit",
		"format=yyyyMMdd range=20260101,NOW interval.unit=DY": `unknown interval.unit "DY"`,
		"format=yyyyMMdd range=NOW-3DYS,NOW":                  `bound "NOW-3DYS"`,
	} {
		_, err := newProjection(projectedTable("", append(strings.Fields(settings), "type=date")...), "s3://b/t")
		assertError(t, err, expected)
	}
}
