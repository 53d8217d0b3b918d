package runner_test

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// PARQUET-816.
func TestOldParquetMR_ChunkSizeOmitsTheDictionaryHeader(t *testing.T) {
	type row struct {
		First string `parquet:"first,dict"`
		Last  string `parquet:"last,dict"`
	}
	rows := []row{{"a", "x"}, {"b", "y"}, {"a", "z"}}
	original := tabletest.Write(t, rows, parquet.DataPageVersion(1))
	for createdBy, isAffected := range map[string]bool{"parquet-mr": true, "parquet-mr version 1.2.8 (build x)": true, "parquet-mr version 1.2.10 (build x)": false} {
		metadata := tabletest.Open(t, original).Metadata()
		metadata.CreatedBy = createdBy
		for i := range metadata.RowGroups[0].Columns {
			const dictionaryHeaderBytes = 13
			metadata.RowGroups[0].Columns[i].MetaData.TotalCompressedSize -= dictionaryHeaderBytes
		}
		footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
		must(t, err)
		dataEnd := len(original) - 8 - int(binary.LittleEndian.Uint32(original[len(original)-8:]))
		b := storetest.Memory(t)
		b.Put(t, "src", files{"a": slices.Concat(original[:dataEnd], binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), []byte("PAR1"))})

		_, err = run(t.Context(), b, job.Job{Key: []string{"first"}})
		if !isAffected {
			wantError(t, err, "src/a", "column first")
			continue
		}
		must(t, err)
		if got := tabletest.Read[row](t, b.Files(t, "out")); !reflect.DeepEqual(got, rows[1:]) {
			t.Errorf("%s: got %v", createdBy, got)
		}
	}
}
