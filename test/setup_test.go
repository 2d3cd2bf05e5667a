//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

// sabotage turns the step that FAIL names, by its tree and its number, into a call that no kernel has.
const (
	sabotageAt = "\ta.count++\n"
	sabotage   = `if arenas[a] == 0 { arenas[a] = len(arenas) + 1 }
		if failing, _ := unix.Getenv("FAIL"); failing == fmt.Sprint(arenas[a], ":", o.number) { o.trap = 9999; println("failing:", step.Purpose) }
		`
)

// buildSabotaged builds cordon with that put into its source.
func buildSabotaged(w *world.World) string {
	source, err := filepath.Abs("../internal/enforce/spawn/arena_linux.go")
	w.Check(err)
	text, err := os.ReadFile(source)
	if w.Check(err); strings.Count(string(text), sabotageAt) != 1 {
		w.T.Fatal("the place to sabotage has moved")
	}
	changed := strings.Replace(string(text), sabotageAt, sabotageAt+sabotage, 1) + "var arenas = map[*arena]int{}\n"
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {source: w.Write(w.Top+"/arena.go", changed)}})
	w.Check(err)
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", w.Write(w.Top+"/overlay.json", string(overlay)), "-o", w.Top+"/cordon", "cordon/cmd/cordon")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		w.T.Fatal(err, string(out))
	}
	return w.Top + "/cordon"
}

func TestEachStepOfTheSetUpFailsInTurn(t *testing.T) {
	t.Parallel()
	cordon := buildSabotaged(world.Ordinary(t))
	for name, c := range map[string]struct {
		tier string
		// tree is 2 where the first pid 1 is given up.
		tree  int
		joins bool
	}{"alone": {"full", 1, false}, "joining": {"full", 2, true}, "reduced": {"reduced", 1, false}} {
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
				w.Setenv("FAIL", fmt.Sprint(c.tree, ":", step))
				o := w.Finish(w.Command(cordon, "--tier", c.tier, "--json", "sh", "-c", ": > ran", w.Top))
				purpose, found := strings.CutPrefix(strings.TrimSpace(o.Stderr), "failing: ")
				if !found {
					break
				}
				o.Stderr = ""
				r, ran := decode(w, o), os.Remove(w.Path("ran")) == nil
				switch {
				case o.Code == 125 && !ran && strings.HasPrefix(r.Error, "cannot "+purpose+": "):
					stopped++
				// These have a second way, and the run says what it lacks by that.
				case o.Code == 0 && ran && (purpose == "install the system call filter" || strings.HasPrefix(purpose, "lay the session over")):
					survived++
				default:
					t.Errorf("step %d, to %s: ran %v: %v", step, purpose, ran, o)
				}
				wantNoProcess(w)
			}
			if t.Logf("%d steps stopped the run, and %d have a fallback", stopped, survived); stopped < 50 {
				t.Error("too few steps were reached")
			}
			w.Bare(`rm ran; ls -A; grep -c "$HOME" /proc/self/mountinfo || true`).Prints(".env\n.git\n0\n")
		})
	}
}
