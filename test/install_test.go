//go:build linux

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestInstall(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	prefix := w.Top + "/a prefix"
	for range 2 { // the second time is an upgrade
		cmd := exec.Command("sh", "../install.sh")
		cmd.Env = append(os.Environ(), "PREFIX="+prefix)
		w.Finish(cmd).Works().Says("add " + prefix + "/bin to your PATH")
	}
	w.Setenv("PATH", prefix+"/bin:/usr/bin:/bin")
	w.Write("~/secret", world.Secret)
	w.Bare(`ls -A "` + prefix + `/bin"; cordon-shell 'test -e ~/secret || echo confined' 2> /dev/null`).Prints("cordon\ncordon-shell\nconfined\n")
}

// On this made-up Ubuntu, go builds a cordon that has no user namespaces until sudo has loaded a profile.
const (
	fakeGo = `#!/bin/sh
while [ "$1" != -o ]; do shift; done
cp "$HOME/cordon" "$2"
`
	fakeCordon = `#!/bin/sh
[ "$*" != 'doctor --json' ] || exec echo "{\"obstacle\":{\"cause\":\"$CAUSE\"}}"
[ "$*" != '--quiet --tier full true' ] || exec grep -qs apparmor_parser "$HOME/sudo.log"
exec "$REAL" "$@"
`
	fakeSudo = `#!/bin/sh
[ -z "${REFUSE-}" ] || exit 1
echo "$*" >> "$HOME/sudo.log"
[ "$1" != tee ] || cat > "$HOME/profile"
`
)

func TestInstallOffersTheProfile(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../install.sh")
	if err != nil {
		t.Fatal(err)
	}
	onUbuntu := func(t *testing.T) *world.World {
		w := world.Own(t)
		w.Write("~/cordon", fakeCordon)
		w.Write("~/fake/go", fakeGo)
		w.Write("~/fake/sudo", fakeSudo)
		w.Env = append(w.Env, "REAL="+world.Bin+"/cordon", "CAUSE=apparmor", "PREFIX="+w.Top+"/it's a $prefix*")
		w.Setenv("PATH", w.Path("~/fake")+":/usr/bin:/bin")
		return w
	}
	wantNoSudo := func(w *world.World) {
		w.T.Helper()
		if ran := w.Read("~/sudo.log"); ran != "" {
			w.T.Errorf("sudo ran unasked: %s", ran)
		}
	}
	wantInstalled := func(w *world.World) {
		w.T.Helper()
		profile := w.Cordon("doctor", "--apparmor-profile").Works().Stdout
		file := "/etc/apparmor.d/" + regexp.MustCompile(`cordon-[0-9a-f]{8}`).FindString(profile)
		if ran, written := w.Read("~/sudo.log"), w.Read("~/profile"); ran != "tee "+file+"\napparmor_parser -r "+file+"\n" || written != profile {
			w.T.Errorf("sudo ran\n%sand wrote\n%s", ran, written)
		}
	}
	answer := func(w *world.World, keys string) *screen {
		s := onTerminal(w, w.Command("sh", script))
		s.expect("run it now? [y/N] ")
		wantNoSudo(w)
		return s.press(keys)
	}

	t.Run("yes", func(t *testing.T) {
		w := onUbuntu(t)
		answer(w, "y\n").expect("commands now run in the full tier")
		wantInstalled(w)
		if again := w.Finish(w.Command("sh", script)).Works(); strings.Contains(again.Stdout, "tier") {
			t.Errorf("want no offer from %v", again)
		}
	})
	for name, keys := range map[string]string{"no": "n\n", "enter": "\n", "end of input": "\x04"} {
		t.Run(name, func(t *testing.T) {
			w := onUbuntu(t)
			answer(w, keys).expect("next, in a project")
			wantNoSudo(w)
		})
	}
	t.Run("sudo refuses", func(t *testing.T) {
		w := onUbuntu(t)
		w.Setenv("REFUSE", "1")
		answer(w, "yes\n").expect("that did not give the full tier")
	})
	t.Run("no terminal", func(t *testing.T) {
		w := onUbuntu(t)
		cmd := w.Command("sh", script)
		cmd.Stdin = strings.NewReader("y\n")
		printed := regexp.MustCompile(`.*--apparmor-profile.*`).FindString(w.Finish(cmd).Works().Stdout)
		wantNoSudo(w)
		w.Bare(printed).Works()
		wantInstalled(w)
	})
	t.Run("another cause", func(t *testing.T) {
		w := onUbuntu(t)
		w.Setenv("CAUSE", "container")
		if shown := onTerminal(w, w.Command("sh", script)).expect("next, in a project"); !strings.Contains(shown, "reduced tier") || strings.Contains(shown, "sudo") {
			t.Errorf("the terminal shows %q", shown)
		}
	})
}

func TestDemo(t *testing.T) {
	w := world.Ordinary(t)
	script, err := os.ReadFile("demo.sh")
	w.Check(err)
	w.Bare("sh " + w.Write("demo.sh", string(script)) + " " + world.Bin + "/cordon").
		Works().Says("apple\npear").Says("No such file").Says("~/.aws/credentials: hidden")
}
