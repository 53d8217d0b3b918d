package catalog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakededup/lakededup/shared/key"
	"github.com/lakededup/lakededup/shared/parquet"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

var must = storetest.Must

// projectedTable has one partition column, p, whose settings are name=value.
func projectedTable(template string, settings ...string) *types.Table {
	table := &types.Table{PartitionKeys: []types.Column{{Name: aws.String("p")}}, Parameters: map[string]string{templateParameter: template}}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		table.Parameters["projection.p."+name] = value
	}
	return table
}

func TestProjectionReachesWhatAthenaWould(t *testing.T) {
	day := func(from int) string { return time.Now().UTC().AddDate(0, 0, from).Format("2006/01/02") }
	for _, test := range []struct {
		table *types.Table
		// A folder's value, or "" if it is in no partition.
		want map[string]string
	}{
		{projectedTable("", "type=ENUM", "values=a,b.c"), map[string]string{"p=a/": "a", "p=b.c/deeper/": "b.c", "p=bxc/": "", "p=ab/": "", "": ""}},
		{projectedTable("s3a://b/t/x${p}", "type=injected"), map[string]string{"x1/": "1", "y1/": ""}},
		{projectedTable("", "type=integer", "range=1, 9", "interval=2", "digits=2"), map[string]string{"p=03/": "03", "p=3/": "", "p=04/": "", "p=11/": ""}},
		{
			projectedTable("s3://b/t/${p}/", "type=date", "format=yyyy/MM/dd", "range=NOW-3DAYS,NOW"),
			map[string]string{day(0) + "/09/": day(0), day(-3) + "/": day(-3), day(-5) + "/": "", day(2) + "/": "", "errors/": ""},
		},
		{
			projectedTable("", "type=date", "format=yyyy-MM-dd'T'HH", "range=2026-02-01T00,2026-03-31T23", "interval=6", "interval.unit=HOURS"),
			map[string]string{"p=2026-02-03T06/": "2026-02-03T06", "p=2026-02-03T07/": "", "p=2026-02-30T06/": "", "p=2026-04-01T00/": ""},
		},
	} {
		p, err := newProjection(test.table, "s3://b/t")
		must(t, err)
		for folder, want := range test.want {
			if values, _ := p.valuesOf(folder); strings.Join(values, "") != want {
				t.Errorf("%v: %q has the values %q, want %q", test.table.Parameters, folder, values, want)
			}
		}
	}
}

func TestProjectionsThatAreRefused(t *testing.T) {
	for want, table := range map[string]*types.Table{
		"outside":        projectedTable("s3://b/t2/${p}", "type=injected"),
		"lacks ${p}":     projectedTable("s3://b/t/all", "type=injected"),
		"${q}":           projectedTable("s3://b/t/${q}", "type=injected"),
		"unknown type":   projectedTable(""),
		"MMM is not":     projectedTable("", "type=date", "format=yyyy-MMM"),
		"two integers":   projectedTable("", "type=integer", "range=1-9"),
		"relative to NO": projectedTable("", "type=date", "format=yyyy", "range=then,NOW"),
	} {
		if _, err := newProjection(table, "s3://b/t"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func readFooter(t *testing.T, data []byte) *parquet.Footer {
	footer, err := parquet.ReadFooter(int64(len(data)), func(offset int64, dst []byte) error {
		copy(dst, data[offset:])
		return nil
	}, &parquet.Schemas{}, parquet.Unlimited)
	must(t, err)
	return footer
}

func fileOf[T any](t *testing.T, name string) key.File {
	footer := readFooter(t, tabletest.Write(t, make([]T, 1)))
	return key.File{Key: name, URL: name, Schema: footer.Schema, HasRows: true}
}

type early struct {
	ID    int32 `parquet:"ID"`
	Price int32 `parquet:"price,decimal(2:9)"`
	Place struct {
		City string `parquet:"city"`
	} `parquet:"place"`
	Bare []float32 `parquet:"bare"`
	Day  string    `parquet:"day"`
}

type late struct {
	ID    int64 `parquet:"id"`
	Price int64 `parquet:"price,decimal(4:10)"`
	Place struct {
		Zip uint32 `parquet:"zip"`
	} `parquet:"place"`
	Bare []float64           `parquet:"bare,list"`
	Tags map[string][]byte   `parquet:"tags"`
	At   time.Time           `parquet:"at,timestamp(microsecond)"`
	Sub  []struct{ Ok bool } `parquet:"sub,list"`
}

func TestADerivedTableReadsEveryFile(t *testing.T) {
	d, err := Derive([]key.File{fileOf[early](t, "Day=a%2Fb/x"), fileOf[late](t, "day=2/deeper/x")})
	must(t, err)
	var columns []string
	for _, column := range append(d.Table.StorageDescriptor.Columns, d.Table.PartitionKeys...) {
		columns = append(columns, *column.Name+" "+*column.Type)
	}
	const want = "id bigint, price decimal(11,4), place struct<city:string,zip:bigint>, bare array<double>, " +
		"tags map<string,binary>, at timestamp, sub array<struct<ok:boolean>>, day string map[Day=a%2Fb/:[a/b] day=2/:[2]]"
	if got := fmt.Sprint(strings.Join(columns, ", "), " ", d.Partitions); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestFilesThatMakeNoTable(t *testing.T) {
	for want, files := range map[string][]key.File{
		"column ID: it is int in a, but string in b": {fileOf[early](t, "a"), fileOf[struct{ ID string }](t, "b")},
		"headers.user-agent": {fileOf[struct {
			Headers struct {
				Agent string `parquet:"user-agent"`
			} `parquet:"headers"`
		}](t, "a")},
		"only in case":    {fileOf[struct{ Ab, AB string }](t, "a")},
		"different names": {fileOf[early](t, "day=1/a"), fileOf[early](t, "b")},
		"two folders":     {fileOf[early](t, "x/day=1/a"), fileOf[early](t, "y/day=1/b")},
	} {
		if _, err := Derive(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMovedTableForgetsItsOldPlaceAndCounts(t *testing.T) {
	table := types.TableInput{
		Parameters: map[string]string{templateParameter: "s3://b/t/${p}/", "numRows": "9", "comment": "kept"},
		StorageDescriptor: &types.StorageDescriptor{
			Location: aws.String("s3://b/t/"), SerdeInfo: &types.SerDeInfo{Parameters: map[string]string{sparkPath: "s3://b/t"}},
		},
	}
	got := moved(table, "s3://c/new")
	const want = "map[comment:kept storage.location.template:s3://c/new/${p}/] s3://c/new/ map[path:s3://c/new] map[path:s3://b/t]"
	if text := fmt.Sprint(got.Parameters, " ", *got.StorageDescriptor.Location, " ", got.StorageDescriptor.SerdeInfo.Parameters, table.StorageDescriptor.SerdeInfo.Parameters); text != want {
		t.Fatalf("got %s", text)
	}
}
