//go:build e2e

package table_test

import (
	"testing"

	"github.com/lakededup/lakededup/shared/store/storetest"
)

func TestList_S3(t *testing.T) { testMetadata(t, storetest.S3(t)) }
