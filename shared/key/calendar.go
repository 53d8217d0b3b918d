package key

import (
	"errors"
	"time"
)

// Days since 1970-01-01.
const (
	firstGregorianDay = -141_427 // 1582-10-15
	firstDayOf1900    = -25_567
	julianDayOfEpoch  = 2_440_588
)

var errAmbiguousLegacyTimestamp = errors.New("which its writer stored in the legacy calendar of Spark 2 and Hive, while other files use the modern one. " +
	"Before 1900 the two differ by the writer's time zone: rewrite the file with Spark's rebase mode CORRECTED, or choose another column")

// rebaseLegacyDay returns the proleptic Gregorian day that has the year, month and day of a day in the legacy calendar.
// dependsOnZone is set for a timestamp that was written in an unknown time zone.
func rebaseLegacyDay(day int64, dependsOnZone bool) (int64, error) {
	// Counting from 1 March 4801 BC puts each leap day at the end of a four-year cycle.
	const daysBeforeJulianDayZero, daysPerCycle = 32_082, 1461
	days := day + julianDayOfEpoch + daysBeforeJulianDayZero
	if dependsOnZone && day < firstDayOf1900 || days < 0 {
		return 0, errAmbiguousLegacyTimestamp
	}
	if day >= firstGregorianDay {
		return day, nil
	}
	years := (4*days + 3) / daysPerCycle
	daysSinceMarch := days - daysPerCycle*years/4
	return time.Date(int(years-4800), time.March, int(1+daysSinceMarch), 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60), nil
}
