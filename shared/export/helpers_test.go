package export_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/lakededup/lakededup/shared/export"
	"github.com/lakededup/lakededup/shared/parallel"
	"github.com/lakededup/lakededup/shared/search"
	"github.com/lakededup/lakededup/shared/stage"
	"github.com/lakededup/lakededup/shared/store"
	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

var must = storetest.Must

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may override both
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

// exportRun drives the stages as the workflow does: each task joins the work store anew.
type exportRun struct {
	url    string
	access search.Access
	budget export.Budget
	// twins is how many attempts at each slice run at once, besides the first.
	twins int

	work, out store.Store
	client    *search.Client
}

func (r *exportRun) open(_ context.Context, location string) (store.Store, error) {
	if location == "out" {
		return r.out, nil
	}
	return r.work, nil
}

func (r *exportRun) join(ctx context.Context) (*export.Env, error) {
	run, err := stage.LoadEnv(ctx, func(string) store.Opener { return r.open }, nil, r.work, stage.NewResources(1<<30, 2))
	if err != nil {
		return nil, err
	}
	env, err := export.Join(ctx, run)
	if err == nil {
		env.Client = r.client
	}
	return env, err
}

func (r *exportRun) begin(ctx context.Context) (*export.Env, error) {
	r.work, r.out = store.NewMemory("work"), store.NewMemory("out")
	j := export.Job{Source: r.url + "/docs", Destination: "out"}
	err := j.Validate()
	target, _ := search.ParseTarget(j.Source)
	if err == nil {
		r.client, err = search.Connect(ctx, target, r.access, testAWS)
	}
	if err != nil {
		return nil, err
	}
	r.client.Patience = 2 * time.Second
	resources := stage.NewResources(1<<30, 2)
	request := stage.Request{Job: j.Job, Token: "token", Sizing: resources.Sizing(), CreatedBy: "lakededup version 0.0.0"}
	run, err := stage.Reserve(ctx, r.open, request, resources)
	if err == nil {
		err = run.Outputs[0].Claim(ctx, true)
	}
	if err == nil {
		err = run.Begin(ctx, r.work)
	}
	if err != nil {
		return nil, err
	}
	env, err := export.Open(ctx, run, r.client, j.Selection)
	if err != nil {
		return nil, err
	}
	return env, env.Save(ctx)
}

func (r *exportRun) run(ctx context.Context) (*export.Report, error) {
	env, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer r.client.Close()
	if r.budget.Memory == 0 {
		r.budget.Memory, r.budget.BatchBytes = 256<<10, 32<<10
	}
	attempts := len(env.Export.Snapshot.Slices) * (r.twins + 1)
	err = parallel.Each(ctx, attempts, attempts, func(ctx context.Context, i int) error {
		for done := false; !done; {
			env, err := r.join(ctx)
			if err == nil {
				done, err = export.Slice(ctx, env, i/(r.twins+1), r.budget)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if released := env.Release(ctx); err != nil || released != nil {
		return nil, fmt.Errorf("%w (release: %w)", err, released)
	}
	return r.finish(ctx, env)
}

func (r *exportRun) finish(ctx context.Context, env *export.Env) (report *export.Report, err error) {
	var work stage.Work
	var committed *stage.Report
	each := func(task func(context.Context, int) error) error { return parallel.Each(ctx, work.Tasks, 2, task) }
	for _, step := range []func() error{
		func() (err error) { work, err = export.Settle(ctx, env); return },
		func() error {
			return each(func(ctx context.Context, i int) error { return export.Conform(ctx, env, i) })
		},
		func() error { return export.Adopt(ctx, env) },
		func() (err error) { env, err = r.join(ctx); return },
		func() error { return export.Adopt(ctx, env) }, // as a retry would
		func() (err error) { work, err = stage.Layout(ctx, env.Env); return },
		func() error {
			return each(func(ctx context.Context, i int) error { return stage.Compact(ctx, env.Env, i) })
		},
		func() (err error) { committed, err = stage.Commit(ctx, env.Env); return },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return env.Report(ctx, committed)
}

// leaves holds a document's values by path. The first element of a list has the path of the list,
// and each object, empty list and null element has a mark of its own.
type leaves map[string]string

func at(path string, position int) string {
	if position == 0 {
		return path
	}
	return fmt.Sprintf("%s[%d]", path, position)
}

// rows reads the output with parquet-go, by _id.
func (r *exportRun) rows(t testing.TB) map[string]leaves {
	t.Helper()
	objects, err := store.ListAll(t.Context(), r.out, "")
	must(t, err)
	byID, firstSchema := map[string]leaves{}, ""
	for _, object := range objects {
		if !strings.HasSuffix(object.Key, ".parquet") {
			continue
		}
		data, _, err := store.ReadAll(t.Context(), r.out, object.Key)
		must(t, err)
		file := tabletest.Open(t, data)
		schema := file.Schema().String()
		firstSchema = cmp.Or(firstSchema, schema)
		if schema != firstSchema {
			t.Fatalf("%s has the schema %s, but another file has %s", object.Key, schema, firstSchema)
		}
		columns := file.Schema().Columns()
		for _, row := range tabletest.Rows(t, file) {
			l := leaves{}
			for column, values := range row.Range {
				l.addColumn(columns[column], values)
			}
			if byID[l["_id"]] != nil {
				t.Fatalf("document %s is there twice", l["_id"])
			}
			byID[l["_id"]] = l
		}
	}
	return byID
}

// expectRows compares the rows whose _id is 0, 1 and so on with expected, which omits _id and _index.
func expectRows(t *testing.T, rows map[string]leaves, expected ...leaves) {
	t.Helper()
	if len(rows) != len(expected) {
		t.Fatalf("got %d rows, expected %d", len(rows), len(expected))
	}
	for i := range expected {
		row := rows[fmt.Sprint(i)]
		delete(row, "_id")
		delete(row, "_index")
		if !maps.Equal(row, expected[i]) {
			t.Errorf("row %d: got %q, expected %q", i, row, expected[i])
		}
	}
}

func (l leaves) addColumn(names []string, values []parquet.Value) {
	positions := make([]int, len(names)+1)
	for _, value := range values {
		positions[value.RepetitionLevel()]++
		clear(positions[value.RepetitionLevel()+1:])
		path, lists := "", 0
		for depth, name := range names[:value.DefinitionLevel()] {
			isLast, mark := depth == value.DefinitionLevel()-1, "{}"
			switch name {
			case "list":
				lists++
				path, mark = at(path, positions[lists]), "null"
			case "element":
			default:
				path = strings.TrimPrefix(path+"."+name, ".")
			}
			if depth == len(names)-1 {
				mark = text(value)
			} else if names[depth+1] == "list" {
				mark = "[]"
			}
			if isLast || mark == "{}" {
				l[path] = mark
			}
		}
	}
}

func text(value parquet.Value) string {
	if value.Kind() == parquet.Double {
		return fmt.Sprint(value.Double())
	}
	return value.String()
}
