//go:build linux

package grants

import (
	"strings"
	"testing"

	"cordon/test/world"
)

func TestAGrantedFolderGetsTheRulesOfAProject(t *testing.T) {
	for _, folder := range []string{"~/code/other", "~/code"} {
		w := withData(world.Ordinary(t))
		w.Require("hidden_in_workspace")
		w.Write("~/code/other/.env", "API_KEY="+world.Secret+"\n")
		w.Write("~/code/other/.claude/settings.json", "{}")
		w.Bare("git init -q ~/code/other && grep -q " + world.Secret + " ~/code/other/.env").Works()

		allow(w, "--read", folder).Works()
		w.Confined("cat ~/code/other/.env").Works().ShowsNoSecret()

		allow(w, "--write", folder).Works()
		w.Confined("echo new > ~/code/other/file && cat ~/code/other/.env").Works().ShowsNoSecret()
		w.Confined("cd ~/code/other; echo planted > .claude/settings.json; echo planted > .mcp.json")
		w.Bare("cd ~/code/other && cat file .claude/settings.json && test ! -e .mcp.json").Prints("new\n{}")
	}
}

func TestAFolderThatIsAllowedOnceKeepsItsSecrets(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Require("hidden_in_workspace")
	w.Write("~/data/.env", "API_KEY="+world.Secret+"\n")
	shown := w.OnTerminal("cordon --ask -c 'ls ~/data && cat ~/data/file ~/data/.env'", "y\n")
	if !strings.Contains(shown, "granted") || !strings.Contains(shown, "API_KEY=") || strings.Contains(shown, world.Secret) {
		t.Error(shown)
	}
}

func TestAGrantOfTheParentLetsGitAddAWorktree(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("git clone -q . ~/code/main").Works()
	w.Dir = w.Path("~/code/main")
	allow(w, "--write", "..").Works()
	w.Confined("git worktree add -q ../topic && git -C ../topic status --short").Prints("")
}

func TestAFolderThatCannotBeSearchedIsGrantedWithAWarning(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("chmod 311 ~/data").Works()
	defer w.Bare("chmod 755 ~/data")
	allow(w, "--read", "~/data").Works().Says("WARNING").Says("are not masked")
	wantRead(w, ".", true)
}

func TestWritingAnotherProjectsSettingsGetsAWarning(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("~/other/opencode.json", "{}")
	w.Mkdir("~/other/.claude")
	w.Mkdir("~/other/.git/hooks")
	for _, path := range []string{"~/other/opencode.json", "~/other/.claude", "~/other/.git/hooks"} {
		allow(w, "--write", path).Works().Says("outside the sandbox")
	}
}

func TestAGrantThatTheTierCannotEnforceStopsNothing(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Require("hidden_in_workspace")
	w.Write("~/.local/share/keyrings/login.keyring", world.Secret)
	allow(w, "--write", "~/.local/share", "--read", "~/data").Works()
	w.Confined("touch ~/.local/share/full").Works()

	w.Reduce(false)
	w.Confined("cat " + w.Path("~/data/file")).Exits(0).Says("granted").Says("a stored grant is not applied")
	w.Confined("cat " + w.Path("~/.local/share/keyrings/login.keyring")).KeepsSecret()
	allow(w, "--list").Works().Says("not in force")
	allow(w, "--write", "~/.local/share").Exits(125).Says("cannot hide")
}

func TestTheAdviceForARunWithRootWorks(t *testing.T) {
	for _, source := range []string{"note", "log", "list"} {
		w := withData(world.Ordinary(t))
		w.Mkdir("~/elsewhere")
		run := []string{"--root", w.Path("~/elsewhere"), "cat", w.Path("~/data/file")}
		advice := w.Cordon(run...).Exits(1).Stderr
		switch source {
		case "log":
			advice = w.Cordon("log", "--denied", "--all").Works().Stdout
		case "list":
			advice = allow(w, "--root", w.Path("~/elsewhere")).Works().Stdout
		}
		_, flags, _ := strings.Cut(advice, "cordon allow ")
		flags, _, _ = strings.Cut(flags, "\n")
		w.Bare("cordon allow " + flags).Works()
		w.Cordon(run...).Prints("granted\n")
		wantRead(w, ".", false)
	}
}

func TestTheLogAdvisesNoGrantForAStrictRun(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Cordon("--policy", "strict", "cat", w.Path("~/data/file")).Exits(1)
	o := w.Cordon("log", "--denied").Works().Says("run it with --read ~/data/file")
	if strings.Contains(o.Stdout, "cordon allow") {
		t.Error(o)
	}
}
