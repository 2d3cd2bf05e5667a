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
	cmd := exec.Command("sh", "../install.sh")
	cmd.Env = append(os.Environ(), "PREFIX="+prefix)
	said := w.Finish(cmd).Works().Says("\nenforced\n").Stdout
	if !strings.HasSuffix(said, "add "+prefix+"/bin to your PATH\nnext, in a project: cordon explain\n") {
		t.Errorf("want the next step at the end of %s", said)
	}
	w.Setenv("PATH", prefix+"/bin:/usr/bin:/bin")
	w.Write("~/secret", world.Secret)
	w.Bare(`ls -A "` + prefix + `/bin"; cordon-shell 'test -e ~/secret || echo confined' 2> /dev/null`).
		Prints("cordon\ncordon-shell\nconfined\n")
}

// withRelease makes a world that has install.sh, an archive of the built cordon, and its checksums.
func withRelease(t *testing.T) *world.World {
	t.Parallel()
	w := world.Ordinary(t)
	for _, name := range []string{"install.sh", "packaging/cordon.1"} {
		text, err := os.ReadFile("../" + name)
		w.Check(err)
		w.Write(name, string(text))
	}
	w.Bare(
		`mkdir 'a release'; cp "$(command -v cordon)" .; tar -cf - cordon packaging | gzip -1 > 'a release/c.tar.gz'
		rm cordon
		cd 'a release'; sha256sum --binary c.tar.gz > checksums.txt`).Works()
	w.Setenv("PATH", w.Path("~/.local/bin")+":/usr/bin:/bin")
	return w
}

const fromArchive = "sh install.sh --from 'a release/c.tar.gz'"

func TestInstallRefuses(t *testing.T) {
	w := withRelease(t)
	w.Bare(
		`mkdir lone other foreign; cp a*/c.tar.gz lone; cp a*/checksums.txt other
		cp a*/c.tar.gz other/d.tar.gz; (cat a*/c.tar.gz; echo) > other/c.tar.gz
		printf '\177ELF' > cordon; tar -czf foreign/c.tar.gz cordon packaging; tar -czf foreign/d.tar.gz packaging
		cd foreign; sha256sum ./*.gz | sed 's,\./,,' > checksums.txt`).Works()
	old := w.Write("~/.local/bin/cordon", "#!the old one")
	for arguments, cause := range map[string]string{
		"--from other/c.tar.gz":                   "does not match its checksum",
		"--from lone/c.tar.gz --sha256 00":        "does not match its checksum",
		"--from other/d.tar.gz":                   "does not list d.tar.gz",
		"--from=lone/c.tar.gz":                    "there is no lone/checksums.txt",
		"--from none.tar.gz":                      "there is no file none.tar.gz",
		"--from foreign/c.tar.gz":                 "does not run on this machine",
		"--from foreign/d.tar.gz":                 "is not a release of cordon",
		"--from --upload-pack=false":              "cannot clone",
		"--uninstall --from ,":                    "do not go together",
		"--force":                                 "do not go together",
		"--from lone --sha256 00":                 "do not go together",
		"--uninstall --from 'a release/c.tar.gz'": "do not go together",
		"--from":  "needs a value",
		"--frm x": "unknown argument --frm",
		"":        "in no checkout",
	} {
		w.Bare("sh install.sh " + arguments).Exits(1).Says(cause)
	}
	w.Bare("ls -A ~/.local/bin; cat " + old).Prints("cordon\n#!the old one")
}

func TestUpgradeWhileCommandsRun(t *testing.T) {
	w := withRelease(t)
	w.Bare("umask 077; " + fromArchive + " > /dev/null; find ~/.local/bin ~/.local/share ! -perm -o=r").Prints("")
	w.Bare(`mkfifo in out; cordon -c 'echo > out; read -r < in; echo ended' & read -r < out
		(until [ -e upgraded ]; do cordon-shell true || echo failed; done) &
		before=$(stat -c %i ~/.local/bin/cordon)
		` + fromArchive + ` --sha256 "$(sha256sum < a*/c.tar.gz | cut -c -64)" > /dev/null || echo not upgraded
		[ "$(stat -c %i ~/.local/bin/cordon)" != "$before" ] || echo not replaced
		touch upgraded; echo > in; wait`).Prints("ended\n")
}

func TestUninstall(t *testing.T) {
	w := withRelease(t)
	w.Write("~/.local/bin/another", "")
	const list = "cd ~/.local; find bin share ! -type d | sort"
	w.Bare(fromArchive + " > /dev/null; " + list).
		Prints("bin/another\nbin/cordon\nbin/cordon-shell\nshare/bash-completion/completions/cordon\n" +
			"share/fish/vendor_completions.d/cordon.fish\nshare/man/man1/cordon.1\nshare/zsh/site-functions/_cordon\n")
	w.Bare("mkdir gone; cd gone; cordon agent add --project gemini && cordon agent add claude && rm -r ../gone").
		Exits(0)
	w.Bare("sh install.sh --uninstall").Exits(1).
		Says(w.Path("~/.claude/settings.json") + " still names a cordon; first run cordon agent remove claude")
	w.Bare("cordon agent remove claude").Exits(0)
	w.Bare("sh install.sh --uninstall").Works().Says("are still in " + w.Path("~/.local/state/cordon"))
	w.Bare(list + "; ls state/cordon/log/*.jsonl | wc -l").Prints("bin/another\n1\n")
	w.Bare("sh install.sh --uninstall").Exits(1).Says("there is no cordon in")
}

func TestTheManualPageNamesEverything(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	source, err := os.ReadFile("../packaging/cordon.1")
	w.Check(err)
	page := strings.ReplaceAll(string(source), `\-`, "-")
	flag := regexp.MustCompile(`--[a-z][a-z-]+`)
	all := w.Cordon("--help").Works().Stdout
	subcommands := regexp.MustCompile(`(?m)^(\w+)\t`).
		FindAllStringSubmatch(w.Cordon("__complete", "").Exits(0).Stdout, -1)
	if len(subcommands) < 10 {
		t.Fatalf("found only the subcommands %q", subcommands)
	}
	for _, found := range subcommands {
		all += w.Cordon("help", found[1]).Works().Stdout
		if !strings.Contains(page, `\fB`+found[1]+`\fR`) {
			t.Errorf("the page lacks cordon %s", found[1])
		}
	}
	for _, name := range flag.FindAllString(all, -1) {
		if !strings.Contains(page, name) {
			t.Errorf("the page lacks %s", name)
		}
	}
	if strings.Contains(all, "true|false") {
		t.Errorf("the help is cluttered:\n%s", all)
	}
}

// These fake programs imitate Ubuntu: the cordon that go builds has no user namespaces until sudo has loaded an
// AppArmor profile.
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
		ran, written := w.Read("~/sudo.log"), w.Read("~/profile")
		if ran != "tee "+file+"\napparmor_parser -r "+file+"\n" || written != profile {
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
		if again := w.Finish(w.Command("sh", script)).Works(); strings.Contains(again.Stdout, "sudo") {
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
		shown := onTerminal(w, w.Command("sh", script)).expect("next, in a project")
		if !strings.Contains(shown, "cordon doctor") || strings.Contains(shown, "sudo") {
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
