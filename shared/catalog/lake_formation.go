package catalog

import (
	"fmt"
	"strings"

	"github.com/lakededup/lakededup/shared/store"
)

// ErrLakeFormation is a store.ErrDenied that no IAM policy can lift. Lake Formation also returns it for a
// table that does not exist, to a caller who may not create tables.
var ErrLakeFormation = fmt.Errorf("%w by Lake Formation", store.ErrDenied)

// newAccessDeniedError classifies the message of an AccessDeniedException.
func newAccessDeniedError(message string) error {
	if strings.Contains(message, "Lake Formation") {
		return fmt.Errorf("%w (%s): check the name, and give the caller the Lake Formation grants that docs/glue.md lists", ErrLakeFormation, message)
	}
	return fmt.Errorf("%w: %s", store.ErrDenied, message)
}
