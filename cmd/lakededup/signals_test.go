package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/lakededup/lakededup/shared/store/storetest"
	"github.com/lakededup/lakededup/shared/tabletest"
)

func command(b storetest.Backend, destination string, flags ...string) *exec.Cmd {
	return exec.Command("lakededup", append([]string{"run", b.At("src"), b.At(destination), "--key", "id", "--file-size", "400KiB", "--overwrite"}, flags...)...)
}

func mustRun(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s%v", output, err)
	}
}

// signalIn starts a command, and signals it a while after it has announced a stage.
func signalIn(t *testing.T, command *exec.Cmd, stage string, delay time.Duration, signal os.Signal) (stderr string, status int) {
	pipe, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if stderr += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), stage) {
			time.Sleep(delay)
			_ = command.Process.Signal(signal) // it may have ended
		}
	}
	return stderr, exitStatus(command.Wait())
}

func TestKilledAtRandom(t *testing.T) { testKilledAtRandom(t, storetest.Local(t)) }

func testKilledAtRandom(t *testing.T, b storetest.Backend) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	b.Put(t, "src", tabletest.Customers(t, 4, 50_000))
	mustRun(t, command(b, "old", "--earliest", "version"))
	started := time.Now()
	mustRun(t, command(b, "new", "--latest", "version"))
	duration, random := time.Since(started), rand.New(rand.NewPCG(1, 1))
	old, want, kills := b.Files(t, "old"), b.Files(t, "new"), 0
	for round := range 30 {
		out := fmt.Sprint("out", round)
		b.Put(t, out, old)
		stage := []string{"plan", "partition", "compact", "compact", "commit", "commit"}[round%6]
		delay := time.Duration(random.Float64() * random.Float64() * float64(duration) / 4)
		stderr, status := signalIn(t, command(b, out, "--latest", "version"), stage, delay, syscall.SIGKILL)
		if status < 0 {
			kills++
		}
		got := b.Files(t, out)
		maps.DeleteFunc(got, func(key string, _ []byte) bool { return strings.HasPrefix(key, "_lakededup/") })
		_, finished := got["_SUCCESS"]
		isOld, isNew := reflect.DeepEqual(got, old), reflect.DeepEqual(got, want)
		if finished && !isOld && !isNew || !strings.Contains(stderr, "commit") && !isOld {
			t.Fatalf("killed after\n%sit left %q", stderr, slices.Sorted(maps.Keys(got)))
		}
		for _, key := range tabletest.DataKeys(got) {
			if !bytes.Equal(got[key], old[key]) && !bytes.Equal(got[key], want[key]) {
				t.Fatalf("%s is visible but incomplete", key)
			}
		}
		mustRun(t, command(b, out, "--latest", "version", "--memory", "128MiB", "--workers", fmt.Sprint(1+round%3)))
		if got := b.Files(t, out); !reflect.DeepEqual(got, want) || len(b.Staged(t, out)) > 0 {
			t.Fatalf("killed after\n%sthe rerun ended with %q and %v", stderr, slices.Sorted(maps.Keys(got)), b.Staged(t, out))
		}
	}
	if kills == 0 {
		t.Fatal("no run was killed")
	}
}

func TestInterruptAndHangup_StopCleanly(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", tabletest.Customers(t, 8, 100_000))
	// A child inherits an ignored SIGHUP, as under nohup, but not one that this process handles.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	for _, sent := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		stderr, status := signalIn(t, command(b, "out", "--compression", "gzip", "--file-size", "1GiB"), "partition", 0, sent)
		if _, err := os.Stat(b.At("out")); status != exitFailed || !strings.HasSuffix(stderr, "interrupted: run the same command again to finish\n") || err == nil {
			t.Fatalf("%v: status %d, the destination exists: %v, after\n%s", sent, status, err == nil, stderr)
		}
	}
}

func TestATerminalGetsABarPerStage(t *testing.T) {
	b := storetest.Local(t)
	b.Put(t, "src", tabletest.Customers(t, 2, 100))
	t.Setenv("TERM", "xterm")
	run := command(b, "out")
	terminal, err := pty.StartWithSize(run, &pty.Winsize{Rows: 24, Cols: 100})
	must(t, err)
	screen, _ := io.ReadAll(terminal) // ends with an error when the other side closes
	must(t, run.Wait())
	must(t, terminal.Close())
	// Each bar returns to the first column, wherever the echo of Ctrl-C has left the cursor.
	for _, stage := range []string{"plan", "partition", "dedup", "compact", "commit"} {
		if !strings.Contains(string(screen), fmt.Sprintf("\r%-10s [%s]", stage, strings.Repeat("=", 30))) {
			t.Errorf("no full bar for %s in\n%s", stage, screen)
		}
	}
}
