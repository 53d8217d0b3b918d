package runner_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/lakededup/lakededup/shared/job"
	"github.com/lakededup/lakededup/shared/runner"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

// valueRow has one column, v, of any type.
type valueRow[T any] struct {
	Tag   string `parquet:"tag"`
	ID    int64  `parquet:"id"`
	Value T      `parquet:"v"`
}

// writeValues returns a file whose rows all have id 0, and are tagged with their values.
func writeValues[T any](t testing.TB, values []T, options ...parquet.WriterOption) []byte {
	rows := make([]valueRow[T], len(values))
	for i, value := range values {
		rows[i] = valueRow[T]{Tag: fmt.Sprint(value), Value: value}
	}
	return tabletest.Write(t, rows, options...)
}

// runForTags returns the sorted tags of the rows that survive, or else the error as text.
func runForTags(t testing.TB, source files, j job.Job, adjust ...func(*runner.Options)) string {
	b := storetest.Memory(t)
	b.Put(t, "src", source)
	if _, err := run(t.Context(), b, j, adjust...); err != nil {
		if len(b.Files(t, "out"))+len(b.Staged(t, "out")) > 0 {
			t.Fatalf("%v left files", err)
		}
		return "error: " + err.Error()
	}
	var tags []string
	for _, row := range tabletest.Read[tagged](t, b.Files(t, "out")) {
		tags = append(tags, row.Tag)
	}
	slices.Sort(tags)
	return strings.Join(tags, " ")
}

// checkOutcome compares a result of runForTags. After "error: ", expected holds parts of the message, separated by " … ".
func checkOutcome(t testing.TB, outcome, expected string) {
	t.Helper()
	parts, isError := strings.CutPrefix(expected, "error: ")
	lacksPart := func(part string) bool { return !strings.Contains(outcome, part) }
	if !isError && outcome != expected || isError && (!strings.HasPrefix(outcome, "error: ") || slices.ContainsFunc(strings.Split(parts, " … "), lacksPart)) {
		t.Errorf("got %q, expected %q", outcome, expected)
	}
}

func latestBy(references ...string) job.Job {
	j := job.Job{Key: []string{"id"}}
	for _, reference := range references {
		j.Order = append(j.Order, job.Order{Latest: reference})
	}
	return j
}

func useSmallTasks(o *runner.Options) {
	o.Adjust = func(s *stage.Sizing, _ *stage.Resources) { s.TaskBytes, s.MaxTaskBytes = 32<<10, 32<<10 }
}

func TestTextOrder_RejectsFormatsThatDoNotSortBytewise(t *testing.T) {
	for _, values := range [][]string{
		{"9970", "10020"}, {"9.5", "10.5"}, {"-1", "-2"}, {"1e5", "2e3"}, {"9,970", "10,020"}, {"", "9", "10"}, {"9 ", "10"},
		{"2027-01-04T10:00:00Z", "2027-01-04T10:00:00.500Z"}, {"2027-01-04T09:00:00+00:00", "2027-01-04T10:00:00+02:00"},
		{"2027-01-04 09:00:00 CET", "2027-01-04 08:30:00 UTC"}, {"2027-01-04T09:00:00", "2027-01-04 10:00:00"}, {"2027-1-9", "2027-1-10"},
		{"12/31/2026", "01/02/2027"}, {"31.12.2026", "02.01.2027"}, {"31-12-26 23:00", "02-01-27 01:00"}, {"31-DEC-26", "02-JAN-27"},
		{"Thu, 31 Dec 2026 10:00:00 GMT", "Sat, 02 Jan 2027 10:00:00 GMT"}, {"Dec 31, 2026", "Jan 2, 2027"}, {"Thu Dec 31 10:00:00 UTC 2026", "Sat Jan 02 10:00:00 UTC 2027"},
		{"9:00", "10:00"}, {"11:00 AM", "01:00 PM"}, {"2027-01-04 11:00:00 AM", "2027-01-04 01:00:00 PM"}, {"1799053200", "2027-01-04"},
		{"0/FFFFF28", "0/10000060"}, {"0xff", "0x100"}, {"mysql-bin.000003:9970", "mysql-bin.000003:10020"}, {"0010", "N/A"}, {"2027-01-04", "NaT"},
		{"Thu Dec 31 2026 10:00:00 GMT+0000 (UTC)", "Mon Jan 04 2027 10:00:00 GMT+0000 (UTC)"}, {"12/31/2026, 10:00:00\u202fAM", "1/4/2027, 10:00:00\u202fAM"},
		{"12/31/2026 10:00:00:123", "01/02/2027 10:00:00:123"}, {"31. Dec 2026", "04. Jan 2027"}, {"Dec 2026", "Apr 2027"}, {"9 AM", "1 PM"},
		{"2026-10-25 02:30:00 +0200 CEST", "2026-10-25 02:10:00 +0100 CET"},
	} {
		for _, order := range []job.Order{{Latest: "v"}, {Earliest: "v"}} {
			outcome := runForTags(t, files{"a": writeValues(t, values)}, job.Job{Key: []string{"id"}, Order: []job.Order{order}})
			checkOutcome(t, outcome, fmt.Sprintf("error: %q in s3://memory/src/a and %q … v:number … v:timestamp … v:text", values[len(values)-2], values[len(values)-1]))
		}
	}
}

func TestTextOrder_AcceptsFormatsThatSortBytewise(t *testing.T) {
	for _, values := range [][]string{
		{"009970", "010020"}, {"", "0001", "0002"}, {"09.50", "10.25"}, {"2027-01-04 09:00:00.000000", "2027-01-04 10:00:00.500000"},
		{"2027-01-04T09:00:00+02:00", "2027-01-04T10:00:00+02:00"}, {"20270104T090000Z", "20270104T100000Z"}, {"2026/12/31", "2027/01/02"}, {"09:00", "10:00"},
		{"12/31/2026", "12/31/2026"}, {"10", "9", "apple"}, {"00000027:00000758:0005", "00000027:00000760:000a"}, {"0123", "12e4", "ab"},
		{"0x00af", "0x0100"}, {"0/16B3748", "0/16C0000"}, {"mysql-bin.000003:9970", "mysql-bin.000004:0154"}, {"none", "null"}, {"2027-01-04T09:00:00Z#b", "2027-01-04T10:00:00Z#a"},
	} {
		checkOutcome(t, runForTags(t, files{"a": writeValues(t, values)}, latestBy("v")), values[len(values)-1])
	}
}

func TestTextOrder_FindsOneValueAmongManyWhateverTheTasks(t *testing.T) {
	values := slices.Repeat([]string{"1234"}, 20_000)
	source := files{"a": writeValues(t, values), "b": writeValues(t, slices.Concat(values, []string{"999"}, values, []string{"99"}))}
	outcome := runForTags(t, source, latestBy("v"))
	checkOutcome(t, outcome, `error: "1234" in s3://memory/src/a and "999" in s3://memory/src/b`)
	if split := runForTags(t, source, latestBy("v"), useSmallTasks); split != outcome {
		t.Fatalf("small tasks gave %s", split)
	}
	source["c"] = writeValues(t, []string{"other"})
	checkOutcome(t, runForTags(t, source, latestBy("v"), useSmallTasks), "other")
}

func TestColumnReferences(t *testing.T) {
	texts := func(values ...string) files { return files{"a": writeValues(t, values)} }
	byValue := func(reference string) job.Job { return job.Job{Key: []string{reference}} }
	type literalNames struct {
		Tag       string `parquet:"tag"`
		Value     string `parquet:"v"`
		LikeModed string `parquet:"v:lower"`
		WithColon string `parquet:"dc:title"`
	}
	literals := files{"a": one(t, literalNames{"1", "a", "x", "T"}, literalNames{"2", "A", "y", "t"})}
	type dateRow struct {
		Tag  string `parquet:"tag"`
		ID   int64  `parquet:"id"`
		Date int32  `parquet:"v,date"`
	}
	type uuidRow struct {
		Tag  string   `parquet:"tag"`
		UUID [16]byte `parquet:"v,uuid"`
	}
	dateAndTime := files{"a": one(t, dateRow{Tag: "date", Date: 2}), "b": writeValues(t, []time.Time{time.Unix(2*86400-1, 0)})}
	for name, test := range map[string]struct {
		source   files
		job      job.Job
		expected string
	}{
		"a column with the very name wins": {literals, byValue("v:lower"), "1 2"},
		"a name may hold a colon":          {literals, byValue("dc:title:lower"), "2"},
		"numbers are exact":                {texts("100000000000000000000000000001", "100000000000000000000000000000"), latestBy("v:number"), "100000000000000000000000000001"},
		"equal numbers are one key":        {texts("7", "07.0", "0.7e1", "-0", "0", "70"), byValue("v:number"), "0 0.7e1 70"},
		"a pattern":                        {texts("01/02/2027", "12/31/2026"), latestBy("v:timestamp=MM/dd/yyyy"), "01/02/2027"},
		"times of day":                     {texts("10:00:00.5", "10:00:00"), latestBy("v:timestamp"), "10:00:00.5"},
		"an integer with a pattern":        {files{"a": writeValues(t, []int64{1022027, 31122026})}, latestBy("v:timestamp=dMMyyyy"), "1022027"},
		"a date is its midnight":           {dateAndTime, latestBy("v:timestamp"), "date"},
		"a UUID as text":                   {files{"a": one(t, uuidRow{Tag: "old"}), "b": writeValues(t, []string{"00000000-0000-0000-0000-000000000000"})}, byValue("v:text"), "00000000-0000-0000-0000-000000000000"},
		"ornull":                           {texts("9", "", "N/A"), latestBy("v:number:ornull"), "9"},
		"blank keys are null with ornull":  {texts("", " ", "a", "A"), byValue("v:trim:lower:ornull"), "   A"},
		"PostgreSQL's positions":           {texts("1/28", "0/FFFFF28", "0/10000060"), latestBy("v:position"), "1/28"},
		"MySQL's positions":                {texts("bin.000010:154", "bin.000009:10020", "bin.000010:99"), latestBy("v:position"), "bin.000010:154"},
		"hexadecimal positions":            {texts("0x100", "0x00FF"), latestBy("v:position"), "0x100"},
		"several patterns":                 {texts("02-JAN-27", "12/31/2026"), latestBy("v:timestamp=dd-MMM-yy||MM/dd/yyyy"), "02-JAN-27"},
		"an offset beats its region":       {texts("2026-10-25T02:10+01:00[Europe/Paris]", "2026-10-25T02:30+02:00[Europe/Paris]"), latestBy("v:timestamp"), "2026-10-25T02:10+01:00[Europe/Paris]"},

		"an unparsed number names its row":    {texts("1", "2", "n/a"), latestBy("v:number"), `error: src/a: row 3 has "n/a" in the column "v", which is not a number`},
		"an unparsed key names its row":       {texts("1", ""), byValue("v:number"), `error: src/a: row 2 has "" … :ornull`},
		"an unparsed timestamp names its row": {texts("2027-02-30"), latestBy("v:timestamp"), `error: row 1 has "2027-02-30" … ISO 8601`},
		"a misspelt pattern":                  {texts("2027-01-04"), latestBy("v:timestamp=yyyy-mm-dd"), `error: "yyyy-mm-dd" … yyyy-MM-dd`},
		"an unknown modifier":                 {texts("1"), latestBy("v:nubmer"), `error: "v:nubmer" is in no file … :number`},
		"two types":                           {texts("1"), latestBy("v:number:text"), "error: both :number and :text"},
		"an unknown alternative":              {texts("1"), byValue("v|w"), `error: "w" is in no file`},
		"a modifier of another type":          {dateAndTime, latestBy("v:number"), "error: src/a is a date, to which :number does not apply"},
		"a conflict names its modifier":       {dateAndTime, latestBy("v"), "error: a date in s3://memory/src/a … add :timestamp"},
	} {
		t.Run(name, func(t *testing.T) { checkOutcome(t, runForTags(t, test.source, test.job), test.expected) })
	}
}

func TestUnparsedValue_IsNamedThroughDictionariesAndNulls(t *testing.T) {
	type row struct {
		ID    int64   `parquet:"id"`
		Value *string `parquet:"v,dict"`
	}
	rows := slices.Repeat([]row{{}, {Value: new("1")}}, 5000)
	rows[9000].Value = new("x")
	source := files{"a": tabletest.Write(t, rows, parquet.MaxRowsPerRowGroup(3000))}
	checkOutcome(t, runForTags(t, source, latestBy("v:number")), `error: src/a: row 9001 has "x"`)
}

func TestPartitionOrder(t *testing.T) {
	directories := func(values ...string) files {
		source := files{}
		for _, value := range values {
			source["p="+value+"/a"] = one(t, change{Tag: value, ID: new(int64(1))})
		}
		return source
	}
	checkOutcome(t, runForTags(t, directories("9.5", "10.5", "-20"), latestBy("p")), "10.5")
	checkOutcome(t, runForTags(t, directories("9", "10", "null"), latestBy("p")), "error: src/p=9/ … not in s3://memory/src/p=null/")
	checkOutcome(t, runForTags(t, directories("2026-12-31", "2027-01-02"), latestBy("p")), "2027-01-02")
	checkOutcome(t, runForTags(t, directories("12-31-2026", "01-02-2027"), latestBy("p")), "error: do not sort bytewise")
	checkOutcome(t, runForTags(t, directories("12-31-2026", "01-02-2027"), latestBy("p:timestamp=MM-dd-yyyy")), "01-02-2027")
	checkOutcome(t, runForTags(t, directories("1", "x"), latestBy("p:number")), `error: the directory s3://memory/src/p=x/ has "x"`)
}

func TestTypeDrift(t *testing.T) {
	byValue := job.Job{Key: []string{"v"}}
	withoutStatistics := parquet.SkipPageBounds("v")
	integers := writeValues(t, []int64{1, 2, 1<<53 + 1})
	checkOutcome(t, runForTags(t, files{"a": integers, "b": writeValues(t, []float64{2, 2.5})}, byValue), "1 2 2.5 9007199254740993")
	checkOutcome(t, runForTags(t, files{"a": integers, "b": writeValues(t, []float64{2, 1 << 53})}, byValue), "error: src/b: row 2 … too large to identify an integer")
	checkOutcome(t, runForTags(t, files{"a": integers, "b": writeValues(t, []float64{1 << 53})}, latestBy("v")), "9007199254740993")
	checkOutcome(t, runForTags(t, files{"a": integers, "b": writeValues(t, []*string{nil}, withoutStatistics)}, latestBy("v")), "9007199254740993")
	checkOutcome(t, runForTags(t, files{"a": integers, "b": writeValues(t, []*string{nil}), "c": writeValues(t, []*string{new("x")})}, latestBy("v")), "error: text in s3://memory/src/c")
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, [][]string{{"x"}}), "b": writeValues(t, []*float64{nil})}, byValue), "<nil> [x]")

	deletesD := job.Job{Key: []string{"id"}, DeleteWhen: job.DeleteConditions{{Column: "v", Equals: "D"}}}
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, []*float64{nil})}, deletesD), "<nil>")
}

func TestMissingOrderColumn_IsReported(t *testing.T) {
	b := storetest.Memory(t)
	b.Put(t, "src", files{"a": writeValues(t, []int64{1}), "b": one(t, change{ID: new(int64(0))}), "empty": {}})
	report := mustRun(t, b, latestBy("v"))
	if got := fmt.Sprint(report.MissingOrderColumns, report.FilesIn, report.FilesEmpty); got != "[{v 1 [s3://memory/src/b]}] 2 1" {
		t.Fatalf("got %s", got)
	}
}

func TestNullKey_IsAStructWithOnlyNullFields(t *testing.T) {
	type compound struct {
		Region, Number *int64
	}
	source := files{"a": one(t, valueRow[*compound]{Tag: "a", Value: &compound{}}, valueRow[*compound]{Tag: "b", Value: &compound{}}, valueRow[*compound]{Tag: "c"})}
	checkOutcome(t, runForTags(t, source, job.Job{Key: []string{"v"}}), "a b c")
	checkOutcome(t, runForTags(t, source, job.Job{Key: []string{"v"}, NullKeys: job.FailNullKeys}), "error: row 1 has a null key")
}

func TestNullKey_IgnoresPartitionAlternatives(t *testing.T) {
	source := files{"day=1/a": one(t, change{Tag: "a"}, change{Tag: "b"}), "dt=1/a": one(t, change{Tag: "c"})}
	checkOutcome(t, runForTags(t, source, job.Job{Key: []string{"id", "day|dt"}}), "a b c")
}

func TestDeleteGuards(t *testing.T) {
	id := new(int64(1))
	deleting := func(column, value string, policy job.NullKeys) job.Job {
		return job.Job{Key: []string{"id"}, DeleteWhen: job.DeleteConditions{{Column: column, Equals: job.Scalar(value)}}, NullKeys: policy}
	}
	truncated := files{"a": one(t, change{Tag: "row", ID: id, Op: "c"}, change{Tag: "truncate", Op: "t"})}
	checkOutcome(t, runForTags(t, truncated, deleting("op", "d", "")), "error: src/a: row 2 has a null key … truncate … --null-keys keep")
	checkOutcome(t, runForTags(t, truncated, deleting("op", "d", job.KeepNullKeys)), "row truncate")

	checkOutcome(t, runForTags(t, files{"a": one(t, change{ID: id, Op: "I"}, change{ID: id, Op: "D"})}, deleting("Op", "", "")), "error: marked as false … Op=D")
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, []bool{true, false})}, deleting("v", "", "")), "error: marked as false")
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, []*bool{nil, new(false)})}, deleting("v", "", "")), "error: v=true")
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, []*int64{nil, new(int64(1)), new(int64(0))})}, deleting("v", "", "")), "")
	checkOutcome(t, runForTags(t, files{"a": writeValues(t, []float64{1e9, math.NaN()})}, deleting("v", "", "")), "NaN")
	onlyBase := with(deleting("op:lower", "d", ""), func(j *job.Job) { j.Base = job.Globs{"a"} })
	checkOutcome(t, runForTags(t, files{"a": one(t, change{Tag: "deleted", ID: id, Op: "D"})}, onlyBase), "")
	blanks := files{"a": one(t, valueRow[string]{"deleted", 1, "2027-01-04"}, valueRow[string]{"live", 2, ""})}
	checkOutcome(t, runForTags(t, blanks, deleting("v", "", "")), "error: v:ornull")
	checkOutcome(t, runForTags(t, blanks, deleting("v:ornull", "", "")), "live")
}

// A hot key's rows are normally dropped before its winner is known: in Partition, and while Dedup loads.
func TestDeleteGuards_SeeEveryRowOfAHotKey(t *testing.T) {
	type row struct {
		Tag    string  `parquet:"tag"`
		ID     int64   `parquet:"id"`
		Region *string `parquet:"region"`
		At     *int64  `parquet:"at"`
		Seq    string  `parquet:"seq"`
		Op     string  `parquet:"op"`
	}
	j := with(latestBy("at", "seq"), func(j *job.Job) {
		j.Key, j.DeleteWhen = []string{"id", "region"}, job.DeleteConditions{{Column: "op", Equals: "D"}}
	})
	for _, distance := range []int{1, 600} {
		writeRows := func(op string, change func(hot []*row)) files {
			rows := make([]row, 100*distance+20_000)
			var hot []*row
			for i := range rows {
				rows[i] = row{ID: int64(i + 1), Region: new(""), At: new(int64(i)), Op: "D"}
				if i%distance == 0 {
					rows[i].ID, rows[i].Region, rows[i].Seq, rows[i].Op = 0, nil, strings.Repeat("z", 4*distance), op
					hot = append(hot, &rows[i])
				}
			}
			change(hot)
			return files{"a": one(t, rows...)}
		}
		for _, adjust := range []func(*runner.Options){func(*runner.Options) {}, useSmallTasks} {
			checkOutcome(t, runForTags(t, writeRows("D", func([]*row) {}), j, adjust), "error: is a delete whose key, id=0, region=null, is partly null")
			checkOutcome(t, runForTags(t, writeRows("D", func(hot []*row) { hot[50].Op = "U" }), j, adjust), "")
			loseByNull := func(hot []*row) { hot[50].Op, hot[50].At = "D", nil }
			checkOutcome(t, runForTags(t, writeRows("U", loseByNull), j, adjust), fmt.Sprintf(`error: src/a: row %d is a delete … "at" is null`, 50*distance+1))
			checkOutcome(t, runForTags(t, writeRows("U", func(hot []*row) { loseByNull(hot); hot[len(hot)-1].Op = "D" }), j, adjust), "")
		}
	}
}

func TestPlaceholder_FailsOnlyInASurvivor(t *testing.T) {
	const placeholder = "__debezium_unavailable_value"
	type row struct {
		Tag     string   `parquet:"tag"`
		ID      int64    `parquet:"id"`
		Op      string   `parquet:"op"`
		Plain   []byte   `parquet:"plain,plain"`
		Indexed string   `parquet:"indexed,dict"`
		List    []string `parquet:"list"`
	}
	j := job.Job{Key: []string{"id"}, DeleteWhen: job.DeleteConditions{{Column: "op", Equals: "d"}}, Removed: "removed"}
	copied := parquet.CreatedBy("parquet-mr", "1.15.0", "")
	for column, bad := range map[string]row{
		"plain": {Plain: []byte(placeholder)}, "indexed": {Indexed: `{"` + placeholder + `":"x"}`}, "list": {List: []string{"x", placeholder}},
	} {
		good, other := row{Tag: "good", Indexed: "mentions " + placeholder}, row{Tag: "other", ID: 1, List: []string{"y", "z"}}
		checkOutcome(t, runForTags(t, files{"a": one(t, other, bad, good)}, j), "good other")
		checkOutcome(t, runForTags(t, files{"a": one(t, other, good, bad)}, j), fmt.Sprintf("error: src/a: row 3 … column %q", column))
		checkOutcome(t, runForTags(t, files{"a": tabletest.Write(t, []row{other, bad}, copied)}, j), fmt.Sprintf("error: src/a: row 2 … column %q", column))
		checkOutcome(t, runForTags(t, files{"a": one(t, other, bad)}, job.Job{Key: j.Key}), " other")
	}
}

func TestStaleChanges_NameTheFilesToExclude(t *testing.T) {
	load := time.Date(2027, 1, 6, 8, 0, 0, 0, time.UTC)
	changedAt := func(offsets ...time.Duration) []byte {
		var rows []valueRow[time.Time]
		for _, offset := range offsets {
			rows = append(rows, valueRow[time.Time]{Tag: offset.String(), Value: load.Add(offset)})
		}
		return one(t, rows...)
	}
	j := with(latestBy("v"), func(j *job.Job) { j.Base = job.Globs{"LOAD*"} })
	source := files{"LOAD00000001.parquet": changedAt(time.Minute, 0), "c3": changedAt(-time.Hour)}
	checkOutcome(t, runForTags(t, source, j), "-1h0m0s")
	source["c1"], source["c2"] = changedAt(-48*time.Hour), changedAt(0, -time.Hour-time.Second)
	checkOutcome(t, runForTags(t, source, j), "error: 2027-01-06 08:00:00 … --exclude … : c1, c2")
	j.Exclude = job.Globs{"c{1,2}"}
	checkOutcome(t, runForTags(t, source, j), "-1h0m0s")

	source["LOAD00000002.parquet"] = changedAt(-96*time.Hour, time.Hour) // as a column of the table's own may be
	checkOutcome(t, runForTags(t, source, j), "-1h0m0s")
	source["LOAD00000002.parquet"] = changedAt(-96 * time.Hour)
	checkOutcome(t, runForTags(t, source, j), "error: left from an earlier load … : LOAD00000002.parquet")
}

func TestStaleChanges_GoByTheTimeOfArrival(t *testing.T) {
	type row struct {
		Tag     string `parquet:"tag"`
		ID      int64  `parquet:"id"`
		Arrival string `parquet:"arrival"`
		Day     int32  `parquet:"day,date"`
	}
	runWithChanges := func(order []string, changes ...row) string {
		j := with(latestBy(order...), func(j *job.Job) { j.Base = job.Globs{"load"} })
		return runForTags(t, files{"load": one(t, row{"load", 0, "2027-01-06 08:00:00", 100}), "changes": one(t, changes...)}, j)
	}
	backdated := row{"backdated", 0, "2027-01-07 08:00:00", 50}
	checkOutcome(t, runWithChanges([]string{"arrival", "day"}, backdated), "backdated")
	checkOutcome(t, runWithChanges([]string{"day", "arrival"}, backdated), "backdated")
	checkOutcome(t, runWithChanges([]string{"day"}, backdated), "error: more than an hour older")
	checkOutcome(t, runWithChanges([]string{"day"}, row{"eve", 0, "", 99}), "eve")
	checkOutcome(t, runWithChanges([]string{"arrival"}, row{Arrival: "0000-00-00 00:00:00"}, row{Arrival: "2027-01-02 08:00:00"}), "error: more than an hour older")
}

func TestLegacyCalendar_IsRebasedAmongModernFiles(t *testing.T) {
	type dateRow struct {
		Tag  string `parquet:"tag"`
		Date int32  `parquet:"v,date"`
	}
	spark := func(keys ...string) []parquet.WriterOption {
		options := []parquet.WriterOption{parquet.KeyValueMetadata("org.apache.spark.version", "3.5.0")}
		for pair := range slices.Chunk(keys, 2) {
			options = append(options, parquet.KeyValueMetadata(pair[0], pair[1]))
		}
		return options
	}
	const legacyKey, zoneKey = "org.apache.spark.legacyDateTime", "org.apache.spark.timeZone"
	byValue := job.Job{Key: []string{"v"}}
	// Both store 0001-01-01, 1582-10-04 and 1582-10-15.
	legacy := tabletest.Write(t, []dateRow{{"old", -719164}, {"old", -141428}, {"old", -141427}}, spark(legacyKey, "")...)
	modern := tabletest.Write(t, []dateRow{{"a", -719162}, {"b", -141438}, {"c", -141427}}, spark()...)
	checkOutcome(t, runForTags(t, files{"1": legacy, "2": modern}, byValue), "a b c")

	atDay := func(tag string, day int64) []valueRow[time.Time] {
		return []valueRow[time.Time]{{Tag: tag, Value: time.Unix(day*86400+3600, 0)}}
	}
	modern = tabletest.Write(t, atDay("modern", -30_000), spark()...)
	checkOutcome(t, runForTags(t, files{"1": tabletest.Write(t, atDay("utc", -30_000), spark(legacyKey, "", zoneKey, "UTC")...), "2": modern}, byValue), "modern")
	inOslo := tabletest.Write(t, atDay("oslo", -30_000), spark(legacyKey, "", zoneKey, "Europe/Oslo")...)
	checkOutcome(t, runForTags(t, files{"1": inOslo, "2": modern}, byValue), "error: src/1: row 1 … legacy calendar")
	checkOutcome(t, runForTags(t, files{"1": inOslo, "2": inOslo}, byValue), "oslo")
}

func TestTypesWithoutBytewiseOrder_AreRejected(t *testing.T) {
	sparkField := func(typeAndMetadata string) parquet.WriterOption {
		return parquet.KeyValueMetadata("org.apache.spark.sql.parquet.row.metadata", `{"type":"struct","fields":[{"name":"v",`+typeAndMetadata+`}]}`)
	}
	writeNode := func(node parquet.Node, values ...parquet.Value) []byte {
		var file strings.Builder
		writer := parquet.NewWriter(&file, parquet.NewSchema("table", parquet.Group{"id": parquet.Int(64), "v": node}))
		row := parquet.Row{parquet.Int64Value(0).Level(0, 0, 0)}
		for i, value := range values {
			row = append(row, value.Level(0, 0, i+1))
		}
		_, err := writer.WriteRows([]parquet.Row{row})
		must(t, err)
		must(t, writer.Close())
		return []byte(file.String())
	}
	text, byValue := parquet.ByteArrayValue([]byte("x")), job.Job{Key: []string{"v"}}
	collated := files{"a": writeValues(t, []string{"a", "A"}, sparkField(`"type":"string","metadata":{"__COLLATIONS":{"v":"spark.UTF8_LCASE"}}`))}
	checkOutcome(t, runForTags(t, collated, latestBy("v")), `error: "v" … collation spark.UTF8_LCASE … :text`)
	checkOutcome(t, runForTags(t, collated, byValue), `error: "v" … collation … :lower`)
	checkOutcome(t, runForTags(t, collated, job.Job{Key: []string{"v:lower"}}), "A")
	checkOutcome(t, runForTags(t, collated, latestBy("v:text")), "a")
	accentBlind := files{"a": writeValues(t, []string{"é"}, sparkField(`"type":"string","metadata":{"__COLLATIONS":{"v":"icu.UNICODE_CI_AI"}}`))}
	checkOutcome(t, runForTags(t, accentBlind, job.Job{Key: []string{"v:lower"}}), "error: UNICODE_CI_AI, which lakededup cannot apply")

	geoParquet := writeValues(t, []string{"a"}, parquet.KeyValueMetadata("geo", `{"columns":{"v":{"encoding":"WKB"}}}`))
	checkOutcome(t, runForTags(t, files{"a": geoParquet}, latestBy("v")), `error: "v" … a geometry`)
	checkOutcome(t, runForTags(t, files{"a": writeNode(parquet.Geometry(""), text)}, latestBy("v")), `error: "v" … a geometry`)
	checkOutcome(t, runForTags(t, files{"a": writeNode(parquet.Enum(), text)}, latestBy("v")), `error: "v" … an enum`)

	type encodedVariant struct{ Value, Metadata []byte }
	for _, variant := range [][]byte{writeNode(parquet.Variant(), text, text), writeValues(t, []encodedVariant{{}}, sparkField(`"type":"variant"`))} {
		checkOutcome(t, runForTags(t, files{"a": variant}, byValue), `error: "v" … VARIANT`)
		checkOutcome(t, runForTags(t, files{"a": variant}, job.Job{Distinct: true}), `error: "v" … VARIANT`)
	}
}
