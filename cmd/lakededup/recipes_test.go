package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

func TestRecipes(t *testing.T) { testRecipes(t, storetest.Local(t)) }

// Every fixture has a name column, which tells which rows came out.
type nameOnly struct {
	Name string `parquet:"name"`
}

func recipeTables(t *testing.T) map[string][]byte {
	type customer struct {
		Name     string `parquet:"name"`
		ID       int64  `parquet:"id"`
		Modified int64  `parquet:"last_modified,timestamp"`
	}
	type load struct {
		TS   string `parquet:"ts"`
		Name string `parquet:"name"`
		ID   int32  `parquet:"id"`
	}
	type change struct {
		Op   string `parquet:"Op"`
		TS   string `parquet:"ts"`
		Name string `parquet:"name"`
		ID   int32  `parquet:"id"`
	}
	type flattened struct {
		Name    string `parquet:"name"`
		ID      int32  `parquet:"id"`
		LSN     int64  `parquet:"__lsn"`
		Deleted string `parquet:"__deleted"`
	}
	type key struct {
		ID int32 `parquet:"id"`
	}
	type source struct {
		LSN int64 `parquet:"lsn"`
	}
	type envelope struct {
		Name   string `parquet:"name"`
		Before *key   `parquet:"before"`
		After  *key   `parquet:"after"`
		Source source `parquet:"source"`
		Op     string `parquet:"op"`
	}
	type airbyte struct {
		Name        string  `parquet:"name"`
		ID          int64   `parquet:"id"`
		LSN         *string `parquet:"_ab_cdc_lsn"`
		DeletedAt   *string `parquet:"_ab_cdc_deleted_at"`
		ExtractedAt int64   `parquet:"_airbyte_extracted_at,timestamp"`
	}
	const early, late = "2027-01-04 09:00:00.000000", "2027-01-04 10:00:00.000000"
	return map[string][]byte{
		"customer/a": tabletest.Write(t, []customer{{"new", 1, 2}, {"copy", 2, 1}, {"once", 3, 1}}),
		"customer/b": tabletest.Write(t, []customer{{"old", 1, 1}, {"copy", 2, 1}}),

		"dms/orders/LOAD00000001.parquet":       tabletest.Write(t, []load{{late, "stale", 1}, {late, "gone", 2}, {late, "loaded", 3}}),
		"dms/orders/20270104-090001000.parquet": tabletest.Write(t, []change{{"U", early, "updated", 1}, {"D", early, "", 2}, {"I", early, "inserted", 4}}),

		"topics/users/partition=0/a":     tabletest.Write(t, []flattened{{"back", 1, 9, "false"}, {"", 1, 8, "true"}, {"gone", 2, 1, "false"}, {"", 2, 2, "true"}}),
		"topics/users_raw/partition=0/a": tabletest.Write(t, []envelope{{"kept", nil, &key{1}, source{1}, "c"}, {"gone", nil, &key{2}, source{2}, "c"}, {"", &key{2}, nil, source{3}, "d"}}),

		"dms/invoices/20270102-090000000.parquet": tabletest.Write(t, []change{{"U", "2027-01-02 09:00:00.000000", "stale", 1}}),
		"dms/invoices/LOAD00000001.parquet":       tabletest.Write(t, []load{{early, "reloaded", 1}}),
		"dms/invoices/20270104-100000000.parquet": tabletest.Write(t, []change{{"I", late, "inserted", 2}}),

		"airbyte/accounts/2027_01_03_0.parquet": tabletest.Write(t, []airbyte{{"snapshot", 1, nil, nil, 1}, {"gone", 2, nil, nil, 1}, {"untouched", 3, nil, nil, 1}}),
		"airbyte/accounts/2027_01_04_0.parquet": tabletest.Write(t, []airbyte{{"new", 1, new("10020"), nil, 2}, {"old", 1, new("9970"), nil, 2}, {"", 2, new("10021"), new(late), 2}}),

		"events/2027/01/04/09/a": tabletest.Write(t, []nameOnly{{"first"}, {"retried"}}),
		"events/2027/01/04/10/a": tabletest.Write(t, []nameOnly{{"retried"}, {"last"}}),
		"events/2027/01/05/00/a": tabletest.Write(t, []nameOnly{{"tomorrow"}}),
	}
}

func testRecipes(t *testing.T, b storetest.Backend) {
	b.Put(t, "", recipeTables(t))
	page, err := os.ReadFile("../../docs/recipes.md")
	must(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	for _, block := range blocks {
		shell := exec.Command("sh", "-ec", strings.ReplaceAll(block[1], "s3://lake/", b.At("")))
		shell.Dir = t.TempDir()
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s%s%v", block[1], output, err)
		}
	}
	for table, want := range map[string]string{
		"customer_clean": "[copy new once]", "customer_dropped": "[copy old]", "orders": "[inserted loaded updated]",
		"invoices": "[inserted reloaded]", "accounts": "[new untouched]",
		"users": "[back]", "users_raw": "[kept]", "events_clean/2027/01/04/09": "[first]", "events_clean": "[first last retried]",
	} {
		var names []string
		for _, row := range tabletest.Read[nameOnly](t, b.Files(t, table)) {
			names = append(names, row.Name)
		}
		if slices.Sort(names); fmt.Sprint(names) != want {
			t.Errorf("%s has %v, want %s", table, names, want)
		}
	}
}
