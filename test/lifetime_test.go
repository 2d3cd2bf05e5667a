//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

// stubborn returns a script that starts a process which calls setsid, ignores SIGTERM and ends by itself after 30
// seconds. Its command line has the world's path, by which a test finds it.
func stubborn(w *world.World) string {
	return `(setsid sh -c 'trap "" TERM; touch started; for i in $(seq 300); ` +
		`do sleep 0.1; done' ` + w.Top + ` >/dev/null 2>&1 &)
		until [ -e started ]; do sleep 0.01; done; rm started; `
}

func wantNoProcess(w *world.World) {
	w.T.Helper()
	if left := processesWith(w.Top); len(left) > 0 {
		w.T.Errorf("processes %v are still there", left)
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Confined("echo in time", "--timeout", "1 min").Prints("in time\n")
		w.Confined(`(trap 'sleep 0.2; echo child cleaned; exit' TERM; sleep 30 & wait) & sleep 30`, "--timeout", "0.5").
			Exits(124).Says("child cleaned").Says("timed out after 500ms")
		w.Confined(stubborn(w)+`trap "" TERM; sleep 30`, "--timeout", "500ms").Exits(124)
		wantNoProcess(w)
		w.Confined(`kill -STOP $$`, "--timeout", "200ms").Exits(124)
	})
}

func TestNothingOutlivesTheRun(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		w.Confined(stubborn(w) + "exit 3").Exits(3).Says("left running")
		wantNoProcess(w)
		w.Confined(`exec > >(sort); echo b; echo a`).Prints("a\nb\n")
	})
}

func TestNothingOutlivesCordon(t *testing.T) {
	world.Each(t, func(w *world.World) {
		cmd := w.Command("cordon", "-c", stubborn(w)+"echo ready; sleep 30")
		w.StartReady(cmd)
		if len(processesWith(w.Top)) < 3 {
			w.T.Fatal("the processes to be ended cannot be seen")
		}
		w.Check(cmd.Process.Kill())
		w.Eventually("the tree is gone", func() bool { return len(processesWith(w.Top)) == 0 })

		// The same must hold if cordon is killed at any moment of its set-up.
		w.Bare(`for i in $(seq 0 60); do cordon sh -c 'sleep 30' "$HOME" & sleep "0.00$((i/7))"; kill -9 $!; ` +
			`done 2>/dev/null; wait`)
		w.Eventually("every tree is gone", func() bool { return len(processesWith(w.Top)) == 0 })
		w.Bare(`ls -A ~ .; grep -c "$HOME" /proc/self/mountinfo || true`).
			Prints(".:\n\n" + w.Home + ":\n.local\nproject\n0\n")
	})
}

// report is the JSON result. The test declares its own type, so that renaming a field in cordon fails here.
type report struct {
	ID          string   `json:"id"`
	ExitCode    int      `json:"exit_code"`
	Signal      *string  `json:"signal"`
	Limit       *string  `json:"limit"`
	Stdout      string   `json:"stdout"`
	Stderr      string   `json:"stderr"`
	Truncated   bool     `json:"truncated"`
	DurationMS  int      `json:"duration_ms"`
	Memory      int      `json:"max_memory_bytes"`
	Tier        string   `json:"tier"`
	NotEnforced []string `json:"not_enforced"`
	Notes       []string `json:"notes"`
	Error       string   `json:"error"`

	Written []string       `json:"written"`
	Denials []denial       `json:"denials"`
	LeftOut map[string]int `json:"left_out"`
}

func decode(w *world.World, o world.Outcome) (r report) {
	w.T.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), &r); err != nil || o.Stderr != "" || r.ID == "" {
		w.T.Fatalf("want one JSON object and nothing else (%v) from %v", err, o)
	}
	return r
}

func TestJSON(t *testing.T) {
	world.Each(t, func(w *world.World) {
		want := func(holds bool, r report) {
			w.T.Helper()
			if !holds {
				w.T.Errorf("unexpected %.500s", fmt.Sprintf("%+v", r))
			}
		}
		r := decode(w, w.Confined(`printf 'a\377'; echo b > /dev/stderr; `+
			`x=$(head -c 30000000 /dev/zero | tr '\0' x); sleep 0.1; exit 3`, "--json").Exits(3))
		want(r.ExitCode == 3 && r.Stdout == "a\ufffd" && r.Stderr == "b\n" && r.Signal == nil &&
			r.Limit == nil && !r.Truncated, r)
		want(r.Tier == w.Tier() && r.DurationMS >= 100 && r.Memory > 30e6 && r.Error == "", r)

		r = decode(w, w.Confined(`kill -TERM $$`, "--json"))
		want(r.ExitCode == 143 && r.Signal != nil && *r.Signal == "SIGTERM", r)

		r = decode(w, w.Confined(`echo so far; sleep 30`, "--json", "--timeout", "0.3").Exits(124))
		want(r.ExitCode == 124 && r.Limit != nil && *r.Limit == "timeout" && r.Stdout == "so far\n" &&
			len(r.Notes) == 1, r)

		r = decode(w, w.Confined(`echo first; yes | head -c 50000000; echo last`, "--json").Exits(0))
		want(r.Truncated && len(r.Stdout) < 1<<20+100 && strings.HasPrefix(r.Stdout, "first\n") &&
			strings.HasSuffix(r.Stdout, "last\n"), r)

		w.Bare("cordon --json true > /dev/full").Exits(1).Says("cannot print the result")

		r = decode(w, w.Cordon("--json", "no-such-program").Exits(127))
		want(r.Signal == nil && r.ExitCode == 127 && strings.Contains(r.Error, "not found"), r)
		for _, args := range [][]string{
			{"--json", "--read", "missing", "true"}, {"--bogus", "--json", "true"}, {"--json"},
		} {
			r = decode(w, w.Cordon(args...).Exits(125))
			want(r.ExitCode == 125 && r.Error != "", r)
		}
	})
}

func TestSetUpFailureStartsNothing(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Confined("cordon --tier full touch ran").Exits(125).Says("cannot make a user namespace").Says("hint: ")
		// Each limit on file descriptors makes the set-up fail at a later point.
		failed := 0
		for limit := 4; limit < 16; limit++ {
			o := w.Bare(fmt.Sprintf(`ulimit -n %d; cordon -- sh -c 'echo ran' "$HOME"`, limit))
			if o.Code != 0 {
				failed++
			}
			if (o.Code == 0) != (o.Stdout == "ran\n") {
				w.T.Errorf("the status does not tell whether the command ran: %v", o)
			}
		}
		if failed == 0 {
			w.T.Error("no set-up failed")
		}
		wantNoProcess(w)
	})
}
