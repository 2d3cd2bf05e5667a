//go:build linux

package grants

import (
	"regexp"
	"strings"
	"testing"

	"cordon/test/world"
)

func wantNoAdvice(w *world.World, text string) {
	w.T.Helper()
	if strings.Contains(text, "cordon allow") {
		w.T.Errorf("a grant is advised in:\n%s", text)
	}
}

// follow runs the first "cordon allow" that a text advises.
func follow(w *world.World, text string) {
	w.T.Helper()
	command := regexp.MustCompile(`cordon allow .*`).FindString(text)
	if command == "" {
		w.T.Fatalf("no grant is advised in:\n%s", text)
	}
	w.Bare(command).Exits(0)
}

func TestAdviceOnReplacingAGrantedFile(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("sed")
		inHome, inFolder := w.Write("~/notes", "a\n"), w.Write("~/data/file", "a\n")
		allow(w, "--write", inHome, "--write", inFolder).Works()
		byHand := "echo b > " + inHome + ".tmp && mv " + inHome + "{.tmp,}"
		for _, script := range []string{"sed -i s/a/b/ " + inHome, byHand} {
			wantNoAdvice(w, w.Confined(script).Fails().Says("a temporary file that is to replace ~/notes").Stderr)
		}
		wantNoAdvice(w, w.Confined("mktemp -p "+w.Home).Fails().Stderr)
		wantNoAdvice(w, w.Cordon("log", "--denied").Stdout)
		w.Confined("echo b > " + inHome).Works()
		w.Confined("echo b > " + w.Path("~/other")).Fails().Says("then allow it with: cordon allow --write ~/other")

		follow(w, w.Confined("sed -i s/a/b/ "+inFolder).Fails().Stderr)
		w.Confined("sed -i s/a/b/ " + inFolder).Works()
		w.WantEqual(w.Read("~/data/file"), "b\n")
	})
}

func TestTheLogAdvisesOnlyWhatHelps(t *testing.T) {
	w := withData(world.Ordinary(t))
	log := func() world.Outcome { return w.Cordon("log", "--denied", "--all", "--last", "1").Exits(0) }

	w.Confined("mkdir ~/new").Fails()
	advice := log().Says("create it outside cordon, then allow it with: cordon allow --write ~/new").Stdout
	w.Mkdir("~/new")
	follow(w, advice)
	wantNoAdvice(w, log().Says("a grant allows it by now").Stdout)

	w.Confined("cat ~/data/file").Fails()
	log().Says("to allow it: cordon allow --read ~/data/file")
	allow(w, "--read", "~/data").Works()
	w.Dir = w.Mkdir("~/other")
	wantNoAdvice(w, log().Says("a grant allows it by now").Stdout)
	w.Dir = w.Project

	w.Write("~/only.toml", "[fs]\nread = [\"~/data/file\"]\n")
	w.Confined("echo > ~/data/file", "--read", "~/data/file").Fails()
	wantNoAdvice(w, log().Says("overrules grants, so run it with --write ~/data/file").Stdout)
	w.Confined("echo > ~/data/file", "--policy", w.Path("~/only.toml")).Fails()
	wantNoAdvice(w, log().Says("overrules grants, so run it with --write ~/data/file").Stdout)
}

func TestAStartupFileGetsAWarning(t *testing.T) {
	w := world.Ordinary(t)
	w.Link("~/.zshrc", w.Write("~/dotfiles/zshrc", ""))
	w.Write("~/dotfiles/.env", "API_KEY="+world.Secret+"\n")
	allow(w, "--read", w.Write("~/.profile", "")).Exits(0).Says("WARNING").Says("any token")
	allow(w, "--read", "~/dotfiles").Exits(0).Says("any token")
	if !w.Lacks("hidden_in_workspace") {
		w.Confined("cat ~/dotfiles/.env").Says("API_KEY").ShowsNoSecret()
	}
}

func TestALoopbackAddressGetsAHint(t *testing.T) {
	w := world.Ordinary(t)
	allow(w, "--net", "127.0.0.1").Works().Says("cordon allow --host-port PORT")
	allow(w, "--net", "[::1]:5432").Works().Says("cordon allow --host-port 5432")
}

func TestAGrantThatNeedsTheGuardIsSkippedWithoutIt(t *testing.T) {
	w := world.Ordinary(t).Reduce(false)
	const protects = "[fs]\nprotect = [\"~/data/kept\"]\n"
	w.Write(usersPolicy, protects)
	kept := w.Write("~/data/kept", "kept\n")
	allow(w, "--write", "~/data").Works()
	w.Confined("touch " + w.Path("~/data/new")).Works()

	script := "echo changed > " + kept + "; echo ran"
	w.Bare("probe listening cordon -c '" + script + "'").Exits(0).Says("ran").Says("a stored grant is not applied")
	w.Write(usersPolicy, protects+"[record]\nwatch = \"off\"\n")
	w.Confined(script).Exits(0).Says("ran").Says("a stored grant is not applied")
	w.Confined(script, "--write", "~/data").Exits(125).Says("read-only here")
	w.WantEqual(w.Read("~/data/kept"), "kept\n")
}
