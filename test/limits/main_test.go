//go:build linux

// Package limits tests the limits on memory, processes, CPU and disk with programs that exceed them. Each program stops
// by itself in the end, so a broken limit fails a test and does not harm the machine.
package limits

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

// tools is the directory with the program runaway, which is a copy of this test binary.
var tools string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "runaway" {
		runAway(os.Args[1], os.Args[2:])
		return
	}
	err := install()
	code := 1
	if err == nil {
		code = world.Main(m)
	}
	if err = errors.Join(err, os.RemoveAll(tools)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func install() error {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	if tools, err = os.MkdirTemp("", "cordon-runaway-"); err != nil {
		return err
	}
	program := tools + "/runaway"
	return errors.Join(os.WriteFile(program, self, 0o700), os.Chmod(program, 0o755), os.Chmod(tools, 0o755))
}

// each is world.Each with runaway on the PATH.
func each(t *testing.T, test func(w *world.World)) {
	t.Helper()
	world.Each(t, func(w *world.World) {
		w.Setenv("PATH", w.Getenv("PATH")+":"+tools)
		test(w)
	})
}

// linger is the end of a script. It gives cordon time to notice that the script has passed a limit.
const linger = "\nsleep 20; echo survived"

type denial struct{ Kind, Target, Reason, Rule, Fix, Detail string }

type result struct {
	ID        string
	Limit     string
	Stdout    string
	Stderr    string
	Truncated bool
	Notes     []string
	Denials   []denial

	NotEnforced []string `json:"not_enforced"`
}

func decode(w *world.World, o world.Outcome) (r result) {
	w.T.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), &r); err != nil {
		w.T.Fatalf("%v in %v", err, o)
	}
	return r
}

// wantEnd runs a script that must be ended for passing a limit, and returns the denial.
func wantEnd(w *world.World, limit, script string, flags ...string) denial {
	w.T.Helper()
	o := w.Confined(script, append(slices.Clone(flags), "--json")...).Exits(137)
	r := decode(w, o)
	i := slices.IndexFunc(r.Denials, func(d denial) bool { return d.Kind == "limit" && d.Target == limit })
	if r.Limit != limit || i < 0 || strings.Contains(r.Stdout, "survived") {
		w.T.Fatalf("want an end for %s from %v", limit, o)
	}
	flag := "--" + strings.ReplaceAll(limit, "_", "-")
	if limit != "tripwire" && !strings.Contains(strings.Join(r.Notes, "\n"), flag) {
		w.T.Errorf("want a note that names %s from %v", flag, o)
	}
	return r.Denials[i]
}
