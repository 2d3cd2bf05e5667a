//go:build linux

package test

import (
	"fmt"
	"testing"

	"cordon/test/world"
)

// withWorktree adds a worktree with a staged file. Its index is so old that git gc would prune the worktree if it could
// not see it.
func withWorktree(w *world.World, repository, path string) {
	w.T.Helper()
	w.Bare(fmt.Sprintf(`git -C %s worktree add -q %[2]s && cd %[2]s && echo work > staged && git add staged &&
		touch -d '100 days ago' "$(git rev-parse --git-path index)"`, repository, path)).Works()
}

func wantWhole(w *world.World, path string) {
	w.T.Helper()
	w.Bare("cd " + path + " && git status --porcelain --untracked-files=no && git reflog exists HEAD").
		Prints("A  staged\n")
}

func TestWorktreesOutOfSightStayWhole(t *testing.T) {
	t.Parallel()
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Link("~/shortcut", w.Mkdir("~/real"))
		others := []string{
			"~/beside", "~/.agent/worktrees/one", w.Top + "/outside", w.TempDir("/var/tmp") + "/far", "~/real/linked",
		}
		for _, path := range others {
			withWorktree(w, ".", path)
		}
		w.Bare("echo ~/shortcut/linked/.git > .git/worktrees/linked/gitdir; git worktree add -q ~/second").Works()
		w.Bare("git worktree add -q ~/gone; rm -r ~/gone").Works()
		off := w.Write("~/off.toml", "record.watch = 'off'")
		for _, dir := range []string{w.Project, w.Path("~/second")} {
			w.Dir = dir
			w.Confined("git worktree prune && git gc -q && ! git worktree list | grep prunable").Works()
			w.Confined("git -c gc.auto=1 -c gc.autoPackLimit=1 -c gc.autoDetach=false commit -q --allow-empty -m next").
				Works()
			w.Confined("git worktree prune", "--policy", off).Works()
			for _, script := range []string{
				"git worktree remove --force %s", "git worktree add -qf %s", "git -C %s add -A",
				"git -C %s reset --hard", "ls %s", "cp file %s/",
			} {
				for _, path := range others[:3] {
					w.Confined(fmt.Sprintf(script, w.Path(path))).Fails()
				}
			}
			w.Confined("git worktree remove --force "+w.Path("~/beside"), "--read", "~/beside").Fails().
				Says("--write ~/beside")
		}
		for _, path := range others {
			wantWhole(w, path)
		}
		w.Bare("test ! -e ~/project/.git/worktrees/gone").Works()
	})
}

func TestTheNoteOnRemovingAWorktreeNamesAFlagThatWorks(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git worktree add -q ~/trees/one").Works()
		w.Confined("git -C ../trees/one status").Fails().Says("allow it with: cordon allow --read ~/trees/one")
		w.Confined("git worktree remove ../trees/one").Fails().Says("allow it with: cordon allow --write ~/trees")
		w.Confined("git worktree remove ../trees/one", "--write", "~/trees").Works()
		w.Bare("git worktree list | wc -l; ls ~/trees").Prints("1\n")
	})
}

func TestTheMainWorktreeIsNotTakenForEmpty(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Bare("git worktree add -q ~/linked; echo work > staged; git add staged").Works()
		w.Dir = w.Path("~/linked")
		w.Confined("echo new > new && git add new && git commit -qm new").Works()
		for _, command := range []string{"commit -am all", "add -A", "stash", "reset --hard", "merge linked"} {
			w.Confined("git -C " + w.Project + " " + command).Fails().Says("allow it with: cordon allow --write ~/project")
			wantWhole(w, w.Project)
		}
		w.Confined("git -C ../project log").Says("allow it with: cordon allow --read ~/project")
		w.Confined("git -C "+w.Project+" commit -qm staged", "--write", "~/project").Works()
	})
}

func TestWorktreesThatTheViewDoesNotKnowStayWhole(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git clone -q . nested; git submodule -q add $PWD/nested sub").Works()
		withWorktree(w, "nested", "~/of-nested")
		withWorktree(w, "sub", "~/of-submodule")
		w.Confined(`cd "${TMPDIR:-/tmp}"; git -C ` + w.Project + ` worktree add -q $PWD/private && ` +
			`echo work > private/staged && git -C private add staged`).
			Exits(0).Says("private in a private folder").Says("/sessions/")

		running := w.Pause("pause; git worktree prune; git -C nested worktree prune; git -C sub worktree prune",
			"--session", "other")
		withWorktree(w, ".", "~/late")
		if got := running.Resume(); !w.Reduced {
			wantText(w, got, "~/late", "another session's worktree")
		}
		for _, path := range []string{"~/of-nested", "~/of-submodule", "~/late"} {
			wantWhole(w, path)
		}
		w.Confined(`cd "${TMPDIR:-/tmp}/private"; ` +
			`git status --porcelain; cd ` + w.Project + `; git worktree remove -f private`).Prints("A  staged\n")
	})
}

func TestAPlantedWorktreeShowsNothing(t *testing.T) {
	w := world.Ordinary(t)
	withRepository(w)
	w.Bare("git init -q ~/other; git -C ~/other commit -q --allow-empty -m a; git -C ~/other worktree add -q ~/theirs").
		Works()
	w.Confined("mkdir -p .git/worktrees/{a,b}; echo ~/other/.git > .git/worktrees/a/gitdir; " +
		"echo ~/theirs/.git > .git/worktrees/b/gitdir").Works()
	w.Confined("ls ~").Prints("project\n")

	// A gitdir file that reaches a real worktree through a symlink must show nothing either, nor must a symlink to a
	// worktree of another repository.
	w.Bare("git worktree add -q ~/mine; mkdir -p ~/private/deep; ln -s ~/private/deep ~/shortcut").Works()
	w.Confined("echo ~/shortcut/../../mine/.git > .git/worktrees/mine/gitdir; "+
		"ln -s ~/other/.git/worktrees/theirs .git/worktrees/c", "-q").Works()
	w.Bare("test -e $(cat .git/worktrees/mine/gitdir) -a -e $(cat .git/worktrees/c/gitdir)").Works()
	w.Confined("ls ~").Prints("project\n")
}

func TestGitCleanKeepsACheckoutWhoseGitFolderIsHidden(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Bare("git clone -q . ~/other").Works()
		withWorktree(w, "~/other", w.Path("vendor/other"))
		w.Bare("git clean -qfd; touch junk").Works()
		w.Confined("git clean -qfd").Fails().Says("allow it with: cordon allow --read ~/other/.git")
		w.Confined("git stash -qu")
		wantWhole(w, "vendor/other")
		w.Confined("touch junk; git clean -qfd; test ! -e junk", "--read", "~/other/.git").Works()
		wantWhole(w, "vendor/other")
		w.Confined("rm -r vendor").Works()
	})
}

func TestBorrowedObjectsAreNotTakenForLost(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		// git drops a reflog's entries after 30 days if it cannot reach their commits, and otherwise after 90.
		w.Bare(`GIT_COMMITTER_DATE="$(date -R -d '60 days ago')" git clone -q --shared . ~/borrower`).Works()
		w.Dir = w.Path("~/borrower")
		before := w.Bare("git gc -q; git reflog --all").Works().Stdout
		for _, script := range []string{"git gc -q", "git reflog expire --all"} {
			w.Confined(script).Fails().Says("allow it with: cordon allow --read ~/project/.git/objects")
			w.Confined(script, "--read", "~/project/.git/objects").Works()
			w.Bare("git reflog --all").Prints(before)
		}
	})
}

func TestLargeFilesThatAnotherWorktreeHasStagedStay(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Need("git-lfs")
		w.Bare("git lfs install && git lfs track staged && git add . && git commit -qm large").Works()
		withWorktree(w, ".", "~/linked")
		w.Bare("git worktree add -q ~/other").Works()
		const count = "find .git/lfs/objects -type f | wc -l"
		w.Bare(count).Prints("1\n")
		w.Confined("git lfs prune").Says("allow it with: cordon allow --read ~/linked --read ~/other")
		w.Bare(count).Prints("1\n")
	})
}

// withSettingsAndHooks commits files that are protected in each checkout.
func withSettingsAndHooks(w *world.World) {
	w.T.Helper()
	withRepository(w)
	w.Write(".claude/settings.json", "{}")
	w.Write("web/.mcp.json", "{}")
	w.Write(".husky/pre-commit", "true")
	w.Bare("git add . && git commit -qm settings && git config core.hooksPath .husky/_").Works()
}

func TestAWorktreeCanBeRemoved(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		needHolding(w)
		withSettingsAndHooks(w)
		w.Bare(`git worktree add -q trees/one && git config extensions.worktreeConfig true &&
			git -C trees/one config --worktree user.name Other`).Works()
		w.Write("trees/one/.env", "A_KEY="+world.Secret+"\n")
		w.Confined("mkdir vendor; mv trees/one vendor/; true")
		w.Confined("cat vendor/one/.env trees/one/.env").KeepsSecret()

		w.Bare("rm -rf vendor; git worktree remove -f trees/one; git worktree add -q -b two trees/two").Works()
		w.Bare("git -C trees/two config --worktree user.name Other").Works()
		w.Write("trees/two/.env", "A_KEY="+world.Secret+"\n")
		w.Write("trees/two/deploy/id_ed25519", world.Secret)
		w.Confined("rm trees/two/.env trees/two/deploy/*; cat trees/two/.env trees/two/deploy/*").KeepsSecret()
		w.Cordon("review", "diff").ShowsNoSecret()
		w.WantEqual(w.Read("trees/two/deploy/id_ed25519"), world.Secret)
		w.Confined("git worktree remove --force trees/two").Works()
		w.Bare("ls -A trees; ls .git/worktrees 2>/dev/null; git status --porcelain").Prints("")
	})
}

func TestASubmoduleCanBeMovedAndRemoved(t *testing.T) {
	for script, check := range map[string]string{
		"git rm -q libs/one":               "test ! -e libs/one",
		"git submodule -q deinit libs/one": `test -z "$(ls -A libs/one)"`,
		"git mv libs/one libs/two":         "test ! -e libs/one && git -C libs/two diff --exit-code HEAD",
		"git mv libs/one two":              "test ! -e libs/one && git -C two diff --exit-code HEAD",
		"git submodule -q deinit --all; git submodule -q update --init": "test -e libs/one/file",
	} {
		t.Run(script, func(t *testing.T) {
			w := world.Ordinary(t)
			needHolding(w)
			withSettingsAndHooks(w)
			w.Bare("git clone -q . ~/library && git submodule -q add ~/library libs/one && git commit -qm library").Works()
			w.Confined(script, "--read", "~/library").Works()
			w.Bare(check + " && git status >/dev/null").Works()
		})
	}
}

func needHolding(w *world.World) {
	if w.Tier() != "full" {
		w.T.Skip("only a tier with mounts can hold a change")
	}
}
