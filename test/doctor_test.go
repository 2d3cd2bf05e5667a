//go:build linux

package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cordon/internal/base/guarantee"
	"cordon/internal/front/doctor"
	"cordon/test/world"
)

// examine runs a command line that ends in "cordon doctor", with --json added, and returns the report.
func examine(w *world.World, exit int, name string, args ...string) (r doctor.Report) {
	w.T.Helper()
	o := w.Finish(w.Command(name, append(args, "--json")...))
	if json.Unmarshal([]byte(o.Stdout), &r) != nil || o.Code != exit {
		w.T.Errorf("want a report and exit %d from %v", exit, o)
	}
	return r
}

func doctorUnder(w *world.World, around string) []string {
	switch around {
	case "listener":
		return []string{"probe", "listening", "cordon", "doctor"}
	case "cordon":
		// The outer cordon already refuses user namespaces, so the inner one is started without the wrapper that does.
		plain := strings.Replace(w.Command("cordon").Path, "/docker/cordon", "/cordon", 1)
		return []string{"cordon", "--read", world.Bin, "--", plain, "doctor"}
	}
	return []string{"cordon", "doctor"}
}

// excuse returns why a guarantee's probe cannot give a result here, or "" if it must. around names what cordon itself
// runs under.
func excuse(w *world.World, name, around string) string {
	switch {
	case name == "root_only_files" && w.UID != 0:
		return "an ordinary user cannot make a dummy that is root's"
	case name == "private_loopback" && (around == "cordon" || around == "listener" && w.Reduced):
		return "the reduced tier has no TCP sockets without a listener"
	case around != "cordon":
		return ""
	case name == "kernel", name == "watch_system_calls":
		return "the outer cordon refuses these calls already"
	case name == "own_datagrams" && w.Reduced:
		return "the outer cordon sends no datagram"
	}
	return ""
}

func TestTheTableIsTrue(t *testing.T) {
	t.Parallel()
	for _, around := range []string{"nothing", "listener", "cordon"} {
		t.Run("under-"+around, func(t *testing.T) {
			t.Parallel()
			world.Each(t, func(w *world.World) {
				command := doctorUnder(w, around)
				r := examine(w, 0, command[0], command[1:]...)
				table := guarantee.Table()
				if len(r.Guarantees) != len(table) {
					w.T.Fatalf("%d guarantees are reported, of %d", len(r.Guarantees), len(table))
				}
				isReduced := w.Reduced || around == "cordon"
				if (r.Tier == "reduced") != isReduced || (r.Obstacle != nil) != isReduced {
					w.T.Errorf("the tier is %s, for want of %+v", r.Tier, r.Obstacle)
				} else if around == "cordon" && r.Obstacle.Cause != "nested" {
					w.T.Errorf("inside cordon, the obstacle is %+v", r.Obstacle)
				}
				for i, e := range r.Guarantees {
					switch {
					case e.Name != table[i].Name:
						w.T.Errorf("%s is reported in the place of %s", e.Name, table[i].Name)
					case e.Found == doctor.NotProbed && excuse(w, e.Name, around) == "":
						w.T.Errorf("%s is not probed: %s", e.Name, e.Detail)
					case e.Found != doctor.NotProbed && e.Found != e.Declared:
						w.T.Errorf("%s is declared %s, but found %s: %s", e.Name, e.Declared, e.Found, e.Detail)
					case e.Declared == doctor.NotEnforced && (e.Why == "" || e.Fix == ""):
						w.T.Errorf("%s lacks a reason or a fix: %+v", e.Name, e)
					case e.Name == "watch" && (e.Found == doctor.Enforced) != (around == "nothing"):
						w.T.Errorf("the watch is %s under %s", e.Found, around)
					}
				}
			})
		})
	}
}

// This test builds a cordon whose table of guarantees has two errors: it claims one that does not hold, and denies one
// that does.
func TestAFalseDeclarationIsCaught(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	source, err := filepath.Abs("../internal/base/guarantee/table.go")
	w.Check(err)
	lines := strings.Split(w.Read(source), "\n")
	for name, need := range map[string]string{"process_list": "Always", "secrets": "namespaces"} {
		start := `{"` + name + `", `
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, start) })
		if i < 0 {
			t.Fatalf("%s has no line for %s", source, name)
		}
		lines[i] = start + `"a promise", ` + need + "},"
	}
	overlay, err := json.Marshal(map[string]map[string]string{
		"Replace": {source: w.Write("table.go", strings.Join(lines, "\n"))},
	})
	w.Check(err)
	liar := w.Mkdir(w.Top+"/bin") + "/cordon"
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", w.Write("overlay.json", string(overlay)), "-o",
		liar, "cordon/cmd/cordon")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	w.Finish(build).Exits(0)

	o := w.Finish(w.Command(liar, "doctor", "--tier", "reduced")).Exits(1)
	_, disputed, _ := strings.Cut(o.Stdout, "the probes disagree with what cordon declares; please report this\n")
	if want := "  secrets       declared not to be enforced, but it held\n" +
		"  process_list  declared to be enforced, but reading a command line works\n"; disputed != want {
		t.Errorf("want it to end in\n%sfrom %v", want, o)
	}
}

func TestDoctorWithoutTheTierThatIsRequired(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t).Reduce(true)
	r := examine(w, 1, "cordon", "doctor", "--tier", "full")
	if r.OK || r.Error == "" || r.Obstacle == nil || len(r.Guarantees) > 0 {
		t.Errorf("want an error and its cause, not %+v", r)
	}
	w.Cordon("doctor", "--tier", "full").Exits(1).Says("no command can be confined: ").Says("  fix: ")
}

func TestDoctorKeepsToItself(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		// doctor must read neither of these policies. If it did, they would make it fail.
		w.Write(".cordon.toml", "not TOML")
		w.Write("~/.config/cordon/policy.toml", "not TOML")
		w.Setenv("XDG_CONFIG_HOME", w.Path("~/.config"))
		w.Setenv("XDG_STATE_HOME", w.Path("~/state"))
		tmp := w.Mkdir(w.Top + "/a $tmp*")
		w.Setenv("TMPDIR", tmp)
		const listing = "find .. ../../a* -type f -printf '%p %C@\n' -o -print"
		before := w.Bare(listing).Works().Stdout
		leavesNothing := func() {
			w.T.Helper()
			w.Bare(listing).Prints(before)
			w.Bare(`! grep -lsF "$TMPDIR/cordon-doctor" /proc/[0-9]*/environ | grep .`).Prints("")
			// The reduced tier keeps a symlink to each $TMPDIR here. doctor must leave none behind.
			w.Bare(`! ls -l /var/tmp/cordon-$UID*/ 2> /dev/null | grep -F "$TMPDIR"`).Prints("")
		}

		w.Cordon("doctor").Works().Says("tier " + w.Tier())
		leavesNothing()

		interrupted := w.Command("cordon", "doctor")
		w.Check(interrupted.Start())
		w.Eventually("a probe has run", func() bool {
			logs, _ := filepath.Glob(w.Top + "/a*/cordon-doctor-*/home/.local/state/cordon/log*")
			return len(logs) > 0
		})
		w.Check(interrupted.Process.Signal(syscall.SIGINT))
		if err := interrupted.Wait(); interrupted.ProcessState.ExitCode() != 125 {
			w.T.Errorf("once interrupted, it ends with %v", err)
		}
		leavesNothing()
	})
}
