//go:build linux

package test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"cordon/test/world"
)

// buildWithFaults builds a cordon in which the step whose number is in $FAIL fails.
func buildWithFaults(w *world.World) string {
	binary := w.Top + "/cordon"
	build := exec.Command("go", "build", "-buildvcs=false", "-tags=faults", "-o", binary, "cordon/cmd/cordon")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		w.T.Fatal(err, string(out))
	}
	return binary
}

func TestEachStepOfTheSetUpFailsInTurn(t *testing.T) {
	t.Parallel()
	cordon := buildWithFaults(world.Ordinary(t))
	for name, c := range map[string]struct {
		tier  string
		joins bool
	}{"alone": {"full", false}, "joining": {"full", true}, "reduced": {"reduced", false}} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			for _, file := range []string{".git/config", ".env", "~/.cache/pip/a", "~/.ssh/id"} {
				w.Write(file, "")
			}
			if c.joins {
				w.Pause("pause")
			}
			stopped, survived := 0, 0
			for step := 0; ; step++ {
				w.Setenv("FAIL", fmt.Sprint(step))
				o := w.Finish(w.Command(cordon, "--tier", c.tier, "--json", "sh", "-c", ": > ran", w.Top))
				// A run that cannot join tries whether it could make namespaces, so a second step may fail.
				firstLine, _, _ := strings.Cut(o.Stderr, "\n")
				purpose, found := strings.CutPrefix(firstLine, "failing: ")
				if !found {
					break
				}
				o.Stderr = ""
				r, ran := decode(w, o), os.Remove(w.Path("ran")) == nil
				// These steps have a second way, and the result says what the run lacks for it.
				hasFallback := purpose == "install the system call filter" ||
					strings.HasPrefix(purpose, "lay the session over")
				switch {
				case o.Code == 125 && !ran && strings.HasPrefix(r.Error, "cannot "+purpose+": "):
					stopped++
				case o.Code == 0 && ran && hasFallback:
					survived++
				default:
					t.Errorf("step %d, to %s: ran %v: %v", step, purpose, ran, o)
				}
				wantNoProcess(w)
			}
			t.Logf("%d steps stopped the run, and %d have a fallback", stopped, survived)
			if stopped < 50 {
				t.Error("too few steps were reached")
			}
			w.Bare(`rm ran; ls -A; grep -c "$HOME" /proc/self/mountinfo || true`).Prints(".env\n.git\n0\n")
		})
	}
}
