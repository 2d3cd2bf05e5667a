//go:build linux

package test

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// holding returns a project with a repository, in a tier that holds changes.
func holding(t *testing.T) *world.World {
	t.Helper()
	if !world.HasNamespaces() {
		t.Skip("holding a change needs a mount namespace")
	}
	w := world.Ordinary(t)
	withRepository(w)
	return w
}

func wantOneNote(w *world.World, o world.Outcome, text string) {
	w.T.Helper()
	if notes := world.Notes(o); len(notes) != 1 || !strings.Contains(notes[0], text) {
		w.T.Errorf("want one note with %q: %v", text, o)
	}
}

func TestASettingIsHeldInEveryConfig(t *testing.T) {
	for name, c := range map[string]struct{ setUp, inRun, git, file string }{
		"project": {"true", "true", "git config", ".git/config"},
		"worktree": {
			"git worktree add -q side && git config extensions.worktreeConfig true", "true",
			"git -C side config --worktree", ".git/worktrees/side/config.worktree",
		},
		"submodule": {
			"git clone -q . ~/lib && git submodule -q add ~/lib lib", "true", "git -C lib config", ".git/modules/lib/config",
		},
		"nested": {"git init -q nested", "true", "git -C nested config", "nested/.git/config"},
		"new":    {"true", "git init -q new", "git -C new config", "new/.git/config"},
	} {
		t.Run(name, func(t *testing.T) {
			w := holding(t)
			w.Bare(c.setUp).Works()
			show := c.git + " alias.hi; " + c.git + " pull.ff"
			o := w.Confined(c.inRun + "; " + c.git + " alias.hi '!echo hi'; " + c.git + " pull.ff only; " + show)
			wantOneNote(w, o, "allow --change "+c.file)
			w.WantEqual(o.Stdout, "!echo hi\nonly\n")
			w.Bare(show).Prints("only\n")
			w.Confined(show).Prints("!echo hi\nonly\n")
			w.Cordon("allow", "--change", c.file).Works()
			w.Bare(show).Prints("!echo hi\nonly\n")
		})
	}
}

func TestASettingIsHeldHoweverItIsWritten(t *testing.T) {
	const added = `'[alias]\nhi = status\n[pull]\nff = only\n'`
	for name, script := range map[string]string{
		"append":      "printf " + added + " >> .git/config",
		"rewrite":     "{ cat .git/config; printf " + added + "; } > new; cat new > .git/config",
		"rename":      "{ cat .git/config; printf " + added + "; } > new; mv new .git/config",
		"from /tmp":   "{ cat .git/config; printf " + added + "; } > /tmp/new; mv /tmp/new .git/config",
		"sed":         "sed -i '$ a '" + added + " .git/config",
		"copy":        "{ cat .git/config; printf " + added + "; } > new; cp -p new .git/config",
		"left open":   "exec 3>> .git/config; printf " + added + " >&3",
		"with backup": "mv .git/config old; { cat old; printf " + added + "; } > .git/config",
	} {
		t.Run(name, func(t *testing.T) {
			w := holding(t)
			const show = "git config alias.hi; git config pull.ff"
			o := w.Confined(script + "; " + show)
			wantOneNote(w, o, "allow --change .git/config")
			w.WantEqual(o.Stdout, "status\nonly\n")
			w.Bare(show).Prints("only\n")
			w.Confined(show).Prints("status\nonly\n")
		})
	}
}

func TestAHeldSettingEndsWithoutTheUser(t *testing.T) {
	w := holding(t)
	w.Bare("git config core.hooksPath .husky/_ && git config core.pager less").Works()
	before := w.Read(".git/config")
	w.Confined("git config core.hooksPath .husky/_").Works()
	w.Confined("git config --unset core.pager; ! git config core.pager && git config core.pager less").Works()
	w.Confined("git config alias.a b && git init -q && git config core.fileMode", "-q").Prints("true\n")
	w.Confined("git config --unset alias.a").Works()
	w.Confined("git init -q s; git -C s config alias.a b; mv s t; git -C t config alias.a; rm -rf t").Prints("b\n")
	w.WantEqual(w.Read(".git/config"), before)
	w.Cordon("allow", "--change", ".git/config").Exits(125)
	if o := w.Cordon("review"); strings.Contains(o.Stdout, "config") {
		t.Errorf("something is still held: %v", o)
	}
}

func TestTheUsersSettingsStayBesideHeldOnes(t *testing.T) {
	w := holding(t)
	const show = "git config --get-regexp '^alias|^pull' | sort"
	run := w.Pause("git config alias.a held; git config alias.b held; exec 3>> .git/config; pause; " +
		`printf '[alias]\nd = held\n[pull]\nff = only\n' >&3; exec 3>&-; ` + show)
	w.Bare("git config alias.a mine && git config alias.c mine && git config pull.ff false").Works()
	const all = "alias.a mine\nalias.b held\nalias.c mine\nalias.d held\npull.ff false\n"
	if out := run.Resume(); !strings.Contains(out, all) {
		t.Errorf("the command saw %q", out)
	}
	w.Bare(show).Prints("alias.a mine\nalias.c mine\npull.ff false\n")
	w.Cordon("allow", "--change", ".git/config")
	w.Bare(show).Prints(all)
}

func TestCredentialsStayMaskedBesideHeldSettings(t *testing.T) {
	w := holding(t)
	const url = "https://dev:" + world.Secret + "@example.com/a"
	w.Bare("git remote add origin " + url + " && git config http.extraHeader 'Authorization: " + world.Secret + "'").Works()
	w.Confined("git config alias.a b && git remote rename origin up && echo '[alias] c = d' >> .git/config && " +
		"git config --unset http.extraHeader && cat .git/config").Exits(0).Says("c = d").KeepsSecret()
	w.Confined("cat .git/config; git config alias.url $(git remote get-url up)").Fails().KeepsSecret()
	w.Bare("git remote get-url up; git config http.extraHeader").Prints(url + "\nAuthorization: " + world.Secret + "\n")
	w.Cordon("allow", "--change", ".git/config").Works()
	w.Bare("git remote get-url up; git config alias.c").Prints(url + "\nd\n")
}

func TestAPushIsNotRedirected(t *testing.T) {
	const (
		mine  = "https://mine.example/a.git"
		other = "https://other.example/a.git"
		// This prints where a push would go, and sends nothing.
		target = `git remote get-url --push "$(git for-each-ref --format='%(push:remotename)' refs/heads/main | grep . ||
			git remote | grep -x origin || git remote)"`
	)
	for name, scripts := range map[string][]string{
		"url":             {"git remote set-url origin " + other},
		"push url":        {"git remote set-url --push origin " + other},
		"second url":      {"git remote set-url --add origin " + other},
		"remove, add":     {"git remote remove origin", "git remote add origin " + other},
		"another name":    {"git remote remove origin", "git remote add up " + other},
		"add, remove":     {"git remote add up " + other, "git remote remove origin"},
		"rename":          {"git remote add up " + other, "git remote rename origin old", "git remote rename up origin"},
		"upstream":        {"git remote add up " + other, "git config branch.main.remote up"},
		"pushRemote":      {"git config branch.main.pushRemote up && git remote add up " + other},
		"pushDefault":     {"git config remote.pushDefault " + other},
		"by way of local": {"git remote set-url origin ./local", "git remote set-url origin " + other},
		"outside":         {"git remote set-url origin ../elsewhere"},
		"inside":          {"git remote set-url origin ./elsewhere"},
		"inside, by name": {"git config remote.pushDefault elsewhere"},
		"inside upstream": {"git remote add up ./elsewhere", "git config branch.main.remote up"},
		"inside, again":   {"git remote remove origin", "git remote add origin ./elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			world.EachTier(t, world.Ordinary, func(w *world.World) {
				withRepository(w)
				w.Bare("git remote add origin " + mine).Works()
				w.Bare(target).Prints(mine + "\n")
				var last world.Outcome
				for _, script := range scripts {
					last = w.Confined(script)
				}
				if w.Tier() == "full" {
					wantOneNote(w, last.Exits(0), "allow --change .git/config")
				} else {
					last.Fails().Says("your next push")
				}
				o := w.Bare(target + "; git config --get-regexp 'origin.*url|pushdefault'")
				if strings.Contains(o.Stdout, other) || strings.Contains(o.Stdout, "elsewhere") {
					w.T.Errorf("the push is redirected: %v", o)
				}
			})
		})
	}
}

func TestNoFileDefinesARemote(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		for _, script := range []string{
			"mkdir -p .git/branches; echo https://other.example/a > .git/branches/origin",
			"mkdir -p new; echo URL: https://other.example/a > new/origin; mv new .git/remotes",
		} {
			w.Bare(script + "; git ls-remote --get-url origin; rm -rf .git/branches .git/remotes").Says("other.example")
			w.Confined(script).Fails().Says("take it for a remote")
			w.Bare("git ls-remote --get-url origin").Prints("origin\n")
		}
	})
}

func TestRemotesThatNeedNobody(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		for _, script := range []string{
			"git remote add origin https://mine.example/a.git && git config branch.main.remote origin",
			"git remote add up https://other.example/a.git && git remote set-url up https://third.example/a.git",
			"git remote remove up && git remote rename origin mine && git remote remove mine",
			"git remote add origin https://mine.example/a",
			"git init -q --bare r.git && git remote add local r.git && git push -q local main",
			"git branch -q --track follower main",
			"git clone -q . copy && git -C copy remote set-url origin https://other.example/a.git",
		} {
			w.Confined(script).Works()
		}
		w.Confined("git remote set-url origin https://open.example/a", "--net", "open.example").Works()
		w.Bare("git remote add fork git@fork.example:a").Works()
		w.Confined("git config remote.pushDefault fork").Works()
		w.Bare("git remote get-url origin; git config branch.follower.remote; git config remote.pushDefault").
			Prints("https://open.example/a\n.\nfork\n")
	})
}

func TestAPushRunsNoHookOfARemoteInTheWorkspace(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		const script = `git init -q --bare r.git; git remote add origin r.git; mkdir -p r.git/hooks h
			printf '#!/bin/sh\ntouch ~/ran\n' > h/update; chmod +x h/update; cp h/update r.git/hooks
			git -C r.git config core.hooksPath $PWD/h`
		const push = "git push -q origin main; test -e ~/ran"
		w.Bare(script + "; " + push + " && rm -rf ~/ran r.git && git remote remove origin").Works()
		w.Confined(script)
		w.Bare(push).Fails()
		w.Bare("git -C r.git rev-parse main").Works()
	})
}

func TestGitLFSWorksOnBothSides(t *testing.T) {
	w := holding(t)
	w.Need("git-lfs")
	w.Bare("git lfs install --skip-repo && git init -q --bare r.git && git remote add origin file://$PWD/r.git").Works()
	for _, script := range []string{
		"git lfs track '*.bin'", "git lfs install", "git lfs install --local",
		"echo one > a.bin && git add .gitattributes a.bin && git commit -qm a && git push -q origin main",
		"git clone -q file://$PWD/r.git copy && grep -qx one copy/a.bin",
		"echo two > b.bin && git add b.bin && git commit -qm b",
	} {
		w.Confined(script).Works()
	}
	w.Bare("git push -q origin main >&2 && git clone -q file://$PWD/r.git ~/copy && cat ~/copy/*.bin").
		Prints("one\ntwo\n")
	wantOneNote(w, w.Confined("git config lfs.url https://other.example/"), "allow --change .git/config")
	w.Bare("git config lfs.url").Fails()
	wantOneNote(w, w.Confined("git config -f .lfsconfig lfs.pushurl https://other.example/"), "allow --change .lfsconfig")
	w.Bare("git lfs env | grep other.example || test -e .lfsconfig").Fails()
}

// withThreeCommits adds them, and returns a step that stops a rebase the first time, and leaves a mark after that.
func withThreeCommits(w *world.World) (step string) {
	w.Bare("for i in 1 2 3; do echo $i > $i; git add $i; git commit -qm $i; done").Works()
	return "test -e go && echo >> ran"
}

func TestTheHostContinuesARebaseWithoutItsExecLines(t *testing.T) {
	const (
		list  = `"$(git rev-parse --git-path rebase-merge/git-rebase-todo)"`
		stop  = "GIT_SEQUENCE_EDITOR='sed -i 1abreak' git rebase -qi HEAD~3; "
		plain = "git rebase -q -x 'STEP' HEAD~3"
	)
	for name, c := range map[string]struct{ setUp, dir, script string }{
		"exec":         {"true", ".", plain},
		"abbreviated":  {"git config rebase.abbreviateCommands true", ".", plain},
		"comment char": {"git config core.commentChar ';'", ".", plain},
		"worktree":     {"git worktree add -q ~/side", "~/side", plain},
		"nested":       {"git clone -q . nested", ".", "cd nested; " + plain},
		"editor":       {"true", ".", `GIT_SEQUENCE_EDITOR="printf 'break\nexec STEP\n' >>" git rebase -qi HEAD~3`},
		"append":       {"true", ".", stop + `printf ' \tx\tSTEP # \r\n' >> ` + list},
		"sed":          {"true", ".", stop + "sed -i '1i exec test -e go \\&\\& echo >> ran' " + list},
		"folder": {"true", ".", stop + "mv .git/rebase-merge aside; echo 'exec STEP' >> aside/git-rebase-todo; " +
			"mv aside .git/rebase-merge"},
	} {
		for _, side := range []string{"inside", "outside"} {
			t.Run(name+"/"+side, func(t *testing.T) {
				w := holding(t)
				step := withThreeCommits(w)
				w.Bare(c.setUp).Works()
				w.Dir = w.Path(c.dir)
				wantOneNote(w, w.Confined(strings.ReplaceAll(c.script, "STEP", step)), "exec lines run only inside cordon")
				const finish = "test -d nested && cd nested; touch go; git rebase --continue >&2 && " +
					"git log --format=%s | xargs && ls ran"
				if side == "inside" {
					w.Confined(finish).Prints("3 2 1 first\nran\n")
				} else if o := w.Bare(finish); o.Stdout != "3 2 1 first\n" {
					t.Errorf("unexpected %v", o)
				}
			})
		}
	}
}

func TestARebaseKeepsTheUsersOwnExecLines(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git rebase -q -x '" + withThreeCommits(w) + "' HEAD~3").Fails()
		if o := w.Confined("git rebase --continue").Fails(); len(world.Notes(o)) > 0 {
			w.T.Errorf("a needless note: %v", o)
		}
		w.Bare("touch go; git rebase --continue >&2; wc -l < ran").Prints("1\n")
	})
}

func TestAFinishedRebaseLeavesNothing(t *testing.T) {
	w := holding(t)
	step := withThreeCommits(w)
	w.Confined("touch go; git rebase -q -x '" + step + "' HEAD~3; wc -l < ran").Prints("3\n")
	w.Confined("git rebase -q -x false HEAD~3; git rebase --abort").Works()
	w.Bare("test ! -e .git/rebase-merge").Works()
}

func TestARebaseGetsNoProgramByAnotherWay(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		withThreeCommits(w)
		w.Bare("GIT_SEQUENCE_EDITOR='sed -i 1abreak' git rebase -qi HEAD~3").Works()
		for _, script := range []string{
			"touch list; ln -sf $PWD/list .git/rebase-merge/git-rebase-todo",
			"ln .git/rebase-merge/git-rebase-todo other",
			"echo /x > new; mv new .git/rebase-merge/strategy",
			"mv .git/rebase-merge aside; ln -s ../aside .git/rebase-merge",
		} {
			w.Confined(script).Fails().Says("git rebase --continue on the host")
		}
	})
}

func TestWithoutHoldingExecLinesAreRefused(t *testing.T) {
	w := holding(t)
	withThreeCommits(w)
	w.Write("file", "changed\n")
	const state = "git status; git stash list; git rev-parse HEAD; cat file; test ! -e .git/rebase-merge"
	before := w.Bare(state).Works().Stdout
	rebase := func(editor, flags string) world.Outcome {
		script := "GIT_SEQUENCE_EDITOR='" + editor + "' git rebase -qi --autostash " + flags + " HEAD~2"
		return w.Confined(script, "--tier", "reduced")
	}
	for _, c := range [][2]string{{"true", "-x true"}, {"true", "--exec=true"}, {"sed -i 1ax\\ true", ""}} {
		wantOneNote(w, rebase(c[0], c[1]).Fails(), "rebase without exec lines")
		w.Bare(state).Prints(before)
	}
	// What an editor writes in place comes to light only after git has begun.
	wantOneNote(w, rebase("echo x touch ran >>", "").Fails(), "git rebase --abort")
	w.Bare("! grep ^x .git/rebase-merge/git-rebase-todo && git rebase --abort 2> /dev/null && " + state).Prints(before)

	rebase(`f() { first=$(head -1 "$1"); echo "$first" > "$1"; }; f`, "").Works()
	w.Bare("git log --format=%s | xargs").Prints("2 1 first\n")
}
