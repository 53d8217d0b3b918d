package stage

import "fmt"

// GuardError is a property of the source's rows that would make the output wrong. It ends a run for good: a retry would find the same.
type GuardError struct{ Err error }

func (e *GuardError) Error() string { return e.Err.Error() }

func (e *GuardError) Unwrap() error { return e.Err }

// newRowError numbers the row from 1.
func newRowError(url string, rowInFile int64, cause error) error {
	return &GuardError{fmt.Errorf("%s: row %d %w", url, rowInFile+1, cause)}
}
