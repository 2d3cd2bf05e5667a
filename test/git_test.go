//go:build linux

package test

import (
	"testing"

	"cordon/test/world"
)

func withRepository(w *world.World) {
	w.Need("git")
	w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"+
		"[protocol \"file\"]\nallow = always\n")
	w.Write("file", "one\n")
	w.Bare("git init -q && mkdir -p .git/hooks && git add . && git commit -qm first").Works()
}

func TestGit(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		for _, script := range []string{
			"git checkout -qb topic",
			"echo two > new && git add new && git commit -qm second",
			"echo three >> file && git stash -q && git stash pop -q && git commit -qam third",
			"git checkout -q main && echo four > other && git add . && git commit -qm fourth",
			"git rebase -q main topic",
			"git gc -q && git fsck",
		} {
			w.Confined(script).Works()
		}
		w.Bare("git log --format='%an %s'; git status --porcelain").
			Prints("Dev third\nDev second\nDev fourth\nDev first\n")

		w.Dir = w.Mkdir("~/fresh")
		w.Confined("git init -q && touch a && git add a && git commit -qm a && git branch --show-current").
			Prints("main\n")
	})
}

func TestGitStatusIsAsCleanAsOutside(t *testing.T) {
	for name, init := range map[string]string{
		"index version 2": "git init -q",
		"index version 4": "git init -q && git config index.version 4",
		"SHA-256":         "git init -q --object-format=sha256",
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			withRepository(w)
			for _, file := range []string{
				".env.example", ".vscode/tasks.json", ".mcp.json", "app/.env.test", "app/.env",
			} {
				w.Write(file, "TRACKED=1\n")
			}
			w.Write(".env", world.Secret)
			w.Write("~/.config/git/ignore", "/.env\n")
			w.Bare("rm -rf .git; " + init + " && git add . && git commit -qm files").Works()
			w.Confined("git status --porcelain; cat .env.example").Prints("TRACKED=1\n")
			w.Dir = w.Path("app")
			w.Confined("git status --porcelain; cat .env.test .env").Prints("TRACKED=1\nTRACKED=1\n")
			w.Write("app/.env", world.Secret)
			w.Confined("cat .env ../.env").KeepsSecret()
		})
	}
}

func TestGitHooksRunConfined(t *testing.T) {
	const hook = "#!/bin/sh\necho hook ran; cat ~/.ssh/id; true\n"
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Write("~/.ssh/id", world.Secret)
		w.Write(".git/hooks/pre-commit", hook)
		const commit = "git commit --allow-empty -qm next"
		w.Bare(commit).Says(world.Secret)
		w.Confined(commit).Exits(0).Says("hook ran").KeepsSecret()

		w.Write("~/hooks/pre-commit", hook+"echo from the home\n")
		w.Bare("git config --global core.hooksPath '~/hooks'").Works()
		w.Confined(commit).Exits(0).Says("from the home").KeepsSecret()
	})
}

func TestGitIncludes(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Write("~/.config/work/git", "[user]\nemail = work@example.com\n[include]\npath = more\n")
		w.Write("~/.config/work/more", "[core]\nexcludesFile = ~/ignored\n[http]\nextraHeader = "+world.Secret+"\n")
		w.Write("~/ignored", "*.log\n")
		w.Write("a.log", "")
		w.Bare(`git config --global includeIf.gitdir:~/project/.path .config/work/git`).Works()
		w.Confined("git config user.email; git status --porcelain").Prints("work@example.com\n")
		w.Confined("git config -l; cat ~/.config/work/*").KeepsSecret()
	})
}

// wantNotOnHost has a command add to a file, which is a word of the shell. That must be held or refused.
func wantNotOnHost(w *world.World, file string) {
	w.T.Helper()
	w.Confined("echo '[alias] planted = !true' >> " + file).Says("cordon: note: ")
	w.Bare("grep -s planted " + file).Fails()
}

func TestGitWorktreesAndSubmodules(t *testing.T) {
	world.Each(t, func(w *world.World) {
		withRepository(w)
		w.Bare(`git worktree add -q ~/linked && git clone -q . ~/library && ` +
			`git submodule -q add ~/library library && git commit -qm library`).Works()
		w.Confined("git status --porcelain; git submodule -q foreach git log --format=%s").Prints("first\n")

		for _, dir := range []string{"~/linked", "library"} {
			w.Dir = w.Path(dir)
			w.Confined("echo more >> file && git commit -qam more && git log --format=%s").Prints("more\nfirst\n")
			wantNotOnHost(w, `"$(git rev-parse --git-common-dir)/config"`)
			wantNotOnHost(w, `"$(git rev-parse --git-common-dir)/hooks/pre-commit"`)
			w.Confined("cat ~/project/file").Fails()
			w.Confined("git branch new", "--policy", "readonly").Fails()
		}
	})
}

func TestGitFilesOfSubmodulesAndWorktreesAreProtected(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Write(".githooks/pre-commit", "")
		w.Bare(
			`git add . && git commit -qm hooks && git config core.hooksPath .githooks && git worktree add -q ~/linked &&
		git clone -q . ~/library && git submodule -q add ~/library libs/one`).Works()
		w.Confined("git -C libs/one config core.fsmonitor x").Says("cordon: note: ")
		w.Bare("git -C libs/one config core.fsmonitor").Fails()
		for dir, files := range map[string][]string{
			".":        {".git/modules/libs/one/hooks/pre-commit", "libs/one/.git"},
			"~/linked": {".githooks/pre-commit", "~/project/.git/worktrees/linked/gitdir"},
		} {
			for _, file := range files {
				w.Dir = w.Path(dir)
				wantNotOnHost(w, file)
			}
		}
		// The hooks stay protected if the worktree's gitdir file points elsewhere, or if its directory cannot be read.
		w.Dir = w.Path("~/linked")
		w.Write(".git/worktrees/linked/gitdir", "/nowhere")
		w.Confined("true").Says("does not point back")
		wantNotOnHost(w, ".githooks/pre-commit")
		w.Bare("chmod 0 ~/project/.git/worktrees").Works()
		w.Confined("echo >> .githooks/pre-commit").Exits(125)
	})
}

func TestChangedDotenvFiles(t *testing.T) {
	w := world.Ordinary(t)
	withRepository(w)
	w.Bare("echo A=1 | tee .env.example > .env.test; git add . && git commit -qm env").Works()
	w.Confined("echo B=2 >> .env.example").Works()
	w.Confined("git commit -qam more && git show HEAD:.env.example").Prints("A=1\nB=2\n")
	w.Write(".env.test", world.Secret)
	w.Confined("cat .env.test").Works().KeepsSecret()
	w.Confined("cat .env.test", "--read", ".env.test").Prints(world.Secret)
}
