//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// TestScripts runs the scripts in testdata on the built binary. Each starts in
// the project $WORK, with a home beside it in $HOME.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := t.TempDir()
			env.Setenv("HOME", home)
			env.Setenv("PATH", world.Bin+":/usr/bin:/bin")
			env.Setenv("BIN", world.Bin)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "write": write},
	})
}

// exits CODE COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

// write FILE TEXT writes a file, with Go's escapes in TEXT.
func write(ts *testscript.TestScript, _ bool, args []string) {
	var content []byte
	for text := args[1]; text != ""; {
		r, multibyte, rest, err := strconv.UnquoteChar(text, 0)
		ts.Check(err)
		if text = rest; multibyte {
			content = append(content, string(r)...)
		} else {
			content = append(content, byte(r))
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o644))
}
