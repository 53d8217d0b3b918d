package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lakededup/lakededup/shared/store/storetest"
)

var must = storetest.Must

// TestMain puts this program on the PATH as lakededup.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"lakededup": main}) }

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			return os.CopyFS(filepath.Join(env.WorkDir, "customer"), os.DirFS("../../testdata/customer"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND... runs a command that must exit with N.
			"status": func(script *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(exitStatus(script.Exec(args[1], args[2:]...))); got != args[0] {
					script.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
	})
}

func TestNamesCannotCommandTheTerminal(t *testing.T) {
	if got, want := printable("é \"a\"\x1b[2J\n\xff\u202e"), `é "a"\x1b[2J\n\xff\u202e`; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}
