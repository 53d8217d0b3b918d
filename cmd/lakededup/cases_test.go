package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// labelledRow reads the column by which the tables in testdata/cases label their rows.
type labelledRow struct {
	Label string `parquet:"v"`
}

func TestRun_Cases(t *testing.T) {
	for _, test := range []struct{ source, flags, expectedRows, expectedError string }{
		{"text_order_numbers", "--key id --latest position", "", `"position" is text.*"10020".*"9970".*position:number`},
		{"text_order_numbers", "--key id --latest position:number", "new", ""},
		{"text_order_numbers", "--key id --latest position:text", "old", ""},
		{"text_order_timestamps", "--key id --latest ts", "", `"ts" is text.*ts:timestamp`},
		{"text_order_timestamps", "--key id --latest ts:timestamp", "new1 new2", ""},
		{"path_order_numbers", "--key id", "october", ""},
		{"partition_order_mixed", "--key id --latest version", "", "not in .*/version=null/"},
		{"duration_units", "--key id --latest elapsed", "60s", ""},
		{"local_and_utc_timestamps", "--key id --latest ts", "", "in UTC in .*b.parquet; add :timestamp"},
		{"local_and_utc_timestamps", "--key id --latest ts:timestamp", "utc", ""},
		{"struct_becomes_timestamp", "--key id --latest updated_at.member0", "", "b.parquet.*not a struct"},
		{"struct_becomes_timestamp", "--key id --latest updated_at.member0|updated_at", "new", ""},
		{"null_id_with_partition_key", "--key id,day", "a b c", ""},
		{"null_id_with_partition_key", "--key id,day --null-keys fail", "", "a.parquet: row 1 has a null key"},
		{"map_entry_order", "--distinct", "a", ""},
		{"delete_with_null_order", "--key id --latest updated_at,ts --delete-when Op=D", "", `b.parquet: row 1 is a delete.*"updated_at" is null`},
		{"delete_key_in_before", "--key after.id,before.id --latest lsn --delete-when op=d", "", "a.parquet: row 4 .*matches no row"},
		{"delete_key_in_before", "--key after.id|before.id --latest lsn --delete-when op=d", "c", ""},
		{"delete_marker_not_null", "--key id --latest cursor --delete-when deleted_at", "b", ""},
		{"debezium_placeholder", "--key id --latest __lsn --delete-when __deleted=true", "", `row 2 .*__debezium_unavailable_value in the column "v".*REPLICA IDENTITY FULL.*reselect.*--allow-placeholders`},
		{"debezium_placeholder", "--key id --latest __lsn --delete-when __deleted=true --allow-placeholders", "__debezium_unavailable_value", ""},
		{"dms_reload", "--key id --latest ts --delete-when Op=D --base LOAD*", "", "--exclude.*20270102-100000000.parquet"},
		{"dms_reload", "--key id --latest ts --delete-when Op=D --base LOAD* --exclude 20270102-100000000.parquet", "shipped", ""},
		{"pandas_type_drift", "--distinct", "a b c", ""},
		{"pandas_unnamed_index", "--distinct", "a b c d", ""},
		{"pandas_range_index", "--key id", "a c d", ""},
		{"zero_byte_file", "--key id", "a", ""},
		{"inside_iceberg_table/data/Ab3xQw/day=1", "--key id", "", "an Iceberg table"},
		{"inside_delta_table/b.parquet", "--key id", "", "a Delta table"},
		{"hive_acid_table", "--key id", "", "a Hive ACID table"},
		{"uncommitted_file", "--key id", "", "part-00000-tid-999.* is not committed"},
	} {
		t.Run(test.source+" "+test.flags, func(t *testing.T) {
			b := storetest.Local(t)
			output, err := runCase(b, test.source, test.flags)
			if test.expectedError != "" {
				_, statErr := os.Stat(b.At("out"))
				if exitStatus(err) != exitFailed || !regexp.MustCompile(test.expectedError).Match(output) || statErr == nil {
					t.Fatalf("got %v and %s, expected exit status 1, no output directory and %s", err, output, test.expectedError)
				}
				return
			}
			if err != nil {
				t.Fatalf("%s%v", output, err)
			}
			var labels []string
			for _, row := range tabletest.Read[labelledRow](t, b.Files(t, "out")) {
				labels = append(labels, row.Label)
			}
			slices.Sort(labels)
			if rows := strings.Join(labels, " "); rows != test.expectedRows {
				t.Fatalf("kept %q, expected %q", rows, test.expectedRows)
			}
		})
	}
}

func runCase(b storetest.Backend, source, flags string) (output []byte, err error) {
	return exec.Command("lakededup", append([]string{"run", filepath.Join("testdata/cases", source), b.At("out")}, strings.Fields(flags)...)...).CombinedOutput()
}

func TestRun_DecompressesV2PagesThatAreMarkedUncompressed(t *testing.T) {
	b := storetest.Local(t)
	if output, err := runCase(b, "legacy_v2_compression_flag", "--key n"); err != nil {
		t.Fatalf("%s%v", output, err)
	}
	rows := tabletest.Read[struct {
		N int64 `parquet:"n"`
	}](t, b.Files(t, "out"))
	if len(rows) < 3 || rows[0].N != 0 || rows[1].N != 2177342782468422677 || rows[2].N != 4354685564936845354 {
		t.Fatalf("got %v", rows)
	}
}
