//go:build linux

package test

import (
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestProtectedPathsCannotBeCreated(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Write("~/.config/cordon/policy.toml", "fs.protect = 'deploy/run'")
		w.Bare("git config core.hooksPath .husky; git config include.path ../local.inc; " +
			"git config extensions.worktreeConfig true; rm -r .git/hooks").Works()
		for script, planted := range map[string]string{
			"echo x > .mcp.json":                                                          ".mcp.json",
			"echo x > .cordon.toml":                                                       ".cordon.toml",
			"mkdir .claude; cp file .claude/settings.json":                                ".claude/settings.json",
			"mkdir -p .claude/hooks; touch .claude/hooks/a":                               ".claude/hooks",
			"cp file x; mv x .mcp.json":                                                   ".mcp.json",
			"ln file .mcp.json":                                                           ".mcp.json",
			"ln -s file .mcp.json":                                                        ".mcp.json",
			"ln -s .mcp.json x; echo x > x":                                               ".mcp.json",
			"mkdir x; touch x/tasks.json; mv x .vscode":                                   ".vscode/tasks.json",
			"mkdir x; ln -s x .vscode; touch x/tasks.json":                                ".vscode/tasks.json",
			"mkdir x; ln -s x y; mv y .vscode; touch x/tasks.json":                        ".vscode/tasks.json",
			"tar -c file --transform s/file/opencode.json/ | tar -x":                      "opencode.json",
			"touch a; tar -c a file --transform 's/file/.mcp.json/' > x; rm a; tar -xf x": ".mcp.json",
			"touch /proc/self/cwd/.mcp.json":                                              ".mcp.json",
			"exec 3< .; touch /dev/fd/3/.mcp.json":                                        ".mcp.json",
			"echo x > /proc/$$/cwd/.mcp.json":                                             ".mcp.json",
			"echo x > /proc/$$/task/$$/root$PWD/.mcp.json":                                ".mcp.json",
			"touch /proc/self/root$PWD/.mcp.json":                                         ".mcp.json",
			"mkdir deploy; touch deploy/run":                                              "deploy/run",
			"mkdir .husky; touch .husky/pre-commit":                                       ".husky",
			"touch local.inc":                                                             "local.inc",
			"echo ../x > .git/commondir":                                                  ".git/commondir",
			"echo '[core] pager = x' > .git/config.worktree":                              ".git/config.worktree",
			"mkdir .git/hooks; touch .git/hooks/pre-commit":                               ".git/hooks/pre-commit",
			"mkdir x; touch x/pre-commit; mv x .git/hooks":                                ".git/hooks/pre-commit",
		} {
			const reset = "rm -rf .git/{commondir,config.worktree,hooks}; git clean -qffdx"
			w.Bare(script + "; test -e " + planted + " && " + reset).Works()
			o := w.Confined(script)
			// A held directory is mounted on an empty one.
			isAbsent := `test -z "$(find ` + planted + ` ! -type d 2> /dev/null)"`
			if w.Bare(isAbsent+" && rm -rf ~/.local/state/cordon/held && "+reset).Code != 0 ||
				!isRefusedOrHeld(o.Stderr) || strings.Contains(o.Stderr, "WARNING") {
				w.T.Fatalf("%s was not refused: %v", planted, o)
			}
		}
		w.Confined("mkdir .vscode x; touch .vscode/launch.json x/a; mv x .github").Works()
		if w.Reduced {
			w.Cordon("explain", ".mcp.json").Says("read-only").Says("may not create it")
		} else {
			w.Cordon("explain", ".mcp.json").Says("held")
		}
	})
}

func isRefusedOrHeld(notes string) bool {
	return strings.Contains(notes, ": protected (") || strings.Contains(notes, "cordon allow --change")
}

// wantHostKept runs a script that tries to change the host's file at name. That must be refused or held.
func wantHostKept(w *world.World, name, script string, flags ...string) {
	w.T.Helper()
	describe := "find " + name + ` -printf '%p %y %m %s %i %l\n'; cat ` + name
	before := w.Bare(describe).Stdout
	if o := w.Confined(script, flags...); !strings.Contains(o.Stderr, "cordon allow --change") {
		o.Fails()
	}
	w.WantEqual(w.Bare(describe).Stdout, before)
	w.Bare("rm -rf ~/.local/state/cordon/held").Works()
}

// The racing program needs a refusal to race against, so the path is one that the user's policy protects.
func TestWhatGetsPastTheWatchGetsAWarning(t *testing.T) {
	for _, script := range []string{"probe race-create run", "probe race-create run; chmod a-w ."} {
		w := world.Ordinary(t)
		w.Write("~/.config/cordon/policy.toml", "fs.protect = 'run'")
		w.Confined(script, "--quiet").Exits(0).Says("WARNING: run appeared")
		w.Bare("cat run; ls").Prints("planted\nrun\n")
		w.Bare("cordon log --json").Says(`"reason":"appeared"`)
	}
}

func TestWhatIsNotTiedToTheRunIsLeftAlone(t *testing.T) {
	w := world.Ordinary(t)
	w.Write("~/.config/cordon/policy.toml", "fs.protect = '.mcp.json'") // The command's changes are then refused.
	running := w.Pause("echo mine > .mcp.json; (for i in {1..60}; do echo >> log; sleep 0.005; done) & touch new; " +
		"pause; wait; echo mine > .mcp.json; rm .mcp.json; cat .mcp.json")
	w.Write(".mcp.json", "the user's\n")
	got := running.Resume()
	if !strings.HasPrefix(got, "the user's\n") || !strings.Contains(got, "WARNING: .mcp.json appeared") ||
		w.Read(".mcp.json") != "the user's\n" {
		t.Errorf("unexpected %s", got)
	}

	r := decode(w,
		w.Confined("touch opencode.json", "--json", "--policy", w.Write("~/off.toml", "record.watch = 'off'")))
	if !slices.Contains(r.NotEnforced, "new_protected_paths") || len(r.Denials) != 1 ||
		r.Denials[0].Reason != "appeared" {
		t.Errorf("unexpected %+v", r)
	}
	w.Bare("test -e opencode.json").Works()
}

func TestTheHostReplacesAFileDuringARun(t *testing.T) {
	for name, replace := range map[string]string{
		"by renaming over it": "for f in .env .mcp.json conf/secret; do echo $SECRET > new; mv new $f; done",
		"by moving it away":   "for f in .env .mcp.json conf/secret; do mv $f ~/old; echo $SECRET > $f; done",
		"with its folder":     "rm -r conf .env .mcp.json; mkdir conf; echo $SECRET | tee .env .mcp.json > conf/secret",
	} {
		t.Run(name, func(t *testing.T) {
			world.EachUser(t, func(w *world.World) {
				withRepository(w)
				for _, name := range []string{".env", ".mcp.json", "conf/secret"} {
					w.Write(name, "old\n")
				}
				running := w.Pause(`pause; echo mine >> .mcp.json; echo mine >> .git/config; cat .env conf/secret; `+
					`git config user.email a@example.com`, "--hide", "conf/secret")
				w.Bare("SECRET=" + world.Secret + "; git config user.name Host; " + replace).Works()
				got := running.Resume()
				if strings.Contains(got, world.Secret) || !strings.Contains(got, "# hidden-by-cordon") ||
					!strings.Contains(got, "replaced from outside") {
					w.T.Errorf("unexpected %s", got)
				}
				w.Bare("cat .env .mcp.json; git config user.name; git config user.email; ! grep mine .git/config").
					Prints(world.Secret + "\n" + world.Secret + "\nHost\na@example.com\n")
			})
		})
	}
}

func TestAReplacedFileIsCoveredWithoutTheWatch(t *testing.T) {
	w := world.Ordinary(t)
	w.Write(".env", "old\n")
	running := w.Pause("pause; sleep 0.5; cat .env", "--policy", w.Write("~/off.toml", "record.watch = 'off'"))
	w.Bare("echo " + world.Secret + " > new; mv new .env").Works()
	if got := running.Resume(); !strings.HasPrefix(got, "# hidden-by-cordon") {
		t.Errorf("unexpected %s", got)
	}
}

func TestARunEndsIfAFileCannotBeCovered(t *testing.T) {
	w := world.Ordinary(t)
	w.Write(".env", "old\n")
	running := w.Pause("pause; cat .env; sleep 10")
	w.Bare("echo " + world.Secret + " > real; ln -s real new; mv new .env").Works()
	got := running.Resume()
	if running.Cmd.ProcessState.ExitCode() != 137 || strings.Contains(got, world.Secret) ||
		!strings.Contains(got, "ended the run: ~/project/.env was replaced") {
		t.Errorf("unexpected %v: %s", running.Cmd.ProcessState, got)
	}
}

func TestAProtectedFileThatTheHostRemovesStaysProtected(t *testing.T) {
	for _, plant := range []string{"mv x .vscode", "ln -s x .vscode", "mkdir .vscode; cp x/tasks.json .vscode"} {
		w := world.Ordinary(t)
		w.Bare("mkdir x; touch x/tasks.json; " + plant + "; test -e .vscode/tasks.json && rm -rf x .vscode").Works()
		w.Write(".vscode/tasks.json", "")
		running := w.Pause("mkdir x; echo new > x/tasks.json; pause; " + plant)
		w.Bare("rm -r .vscode").Works()
		if got := running.Resume(); !isRefusedOrHeld(got) {
			t.Errorf("%s: unexpected %s", plant, got)
		}
		w.Bare("test ! -e .vscode/tasks.json").Works()
	}
}

func TestTheGuardChangesNothingOutsideTheGrants(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("git")
	w.Bare("mkdir -p ~/.ro/locked; chmod 0 ~/.ro/locked; chmod 555 ~/.ro").Works()
	w.Confined("git init -q r; mkdir -p ~/.ro/locked; mv r ~/.ro/locked/", "-q").Works()
	w.Bare("stat -c %a ~/.ro ~/.ro/locked").Prints("555\n0\n")
}

func TestNoSettingShedsAProtection(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git clone -q . ~/library && git submodule -q add ~/library libs/one").Works()
		for _, script := range []string{
			"mkdir sub; mv .git/HEAD h; mv h .git/HEAD; echo 'gitdir: ../.git' > sub/.git; " +
				"git config core.worktree ../sub",
			"git config remote.origin.mirror true",
		} {
			wantChangesConfigBare(w, ".", script)
			w.Bare("rm -rf sub").Works()
			wantHostKept(w, ".git/config", script)
		}

		// git submodule deinit does this too. The submodule's files must stay protected.
		w.Bare("rm -rf sub").Works()
		w.Confined("git config --remove-section submodule.libs/one").Works()
		const gitDir = ".git/modules/libs/one"
		wantHostKept(w, gitDir+"/hooks", "echo x > "+gitDir+"/hooks/pre-commit")
		wantHostKept(w, gitDir+"/config", "git -C libs/one config core.pager x")
	})
}

func TestASubmoduleThatIsNoLongerListedStaysProtected(t *testing.T) {
	w := holding(t)
	const gitDir = ".git/modules/libs/one"
	w.Bare("git clone -q . ~/library && git submodule -q add ~/library libs/one && git commit -qm one && " +
		"git -C libs/one remote set-url origin https://dev:" + world.Secret + "@example.com/a").Works()
	w.Confined("git submodule -q deinit -f libs/one").Works()
	w.Bare("git config submodule.libs/one.url").Fails()
	w.Confined("cat " + gitDir + "/config").Says("hidden-by-cordon").KeepsSecret()
	w.Confined("grep -c " + gitDir + "/hooks /proc/mounts").Prints("1\n")
}
