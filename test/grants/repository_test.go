//go:build linux

package grants

import (
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/test/world"
)

func TestWorktreesShareGrants(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("git worktree add -q ../linked && git worktree add -q trees/inner && mkdir sub").Works()
	w.Bare("cd ../linked && cordon allow --read ~/data").Works()
	for _, dir := range []string{".", "sub", "../linked", "trees/inner"} {
		wantRead(w, dir, true)
	}
	w.Bare("git worktree move ../linked ../moved").Works()
	wantRead(w, "../moved", true)
}

func TestTheWorktreesOfABareRepositoryShareGrants(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("git clone -q --bare . ~/bare.git && cd ~/bare.git && git worktree add -q ../one && " +
		"git worktree add -q ../two && cd ../one && cordon allow --read ~/data").Works()
	wantRead(w, "~/two", true)
	wantRead(w, ".", false)
}

func TestASubmoduleHasGrantsOfItsOwn(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("git clone -q . ~/lib && git -c protocol.file.allow=always submodule add -q ~/lib lib && " +
		"cd lib && git worktree add -q ~/lib-tree && cordon allow --read ~/data").Works()
	wantRead(w, "lib", true)
	wantRead(w, "~/lib-tree", true)
	wantRead(w, ".", false)
}

func TestAProjectKeepsItsGrantsWhenItGetsARepository(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Bare("mkdir ~/new && cd ~/new && cordon allow --read ~/data && git init -q").Works()
	wantRead(w, "~/new", true)
}

func TestNoDotGitBorrowsGrantsOrTrust(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write(".cordon.toml", `fs.read = "~/data"`)
	w.Bare("git worktree add -q ../linked && cordon trust && cordon allow --read ~/data").Works()
	wantRead(w, "../linked", true)

	for name, script := range map[string]string{
		"symlink":           "ln -s ~/project/.git .git",
		"symlink-to-file":   "ln -s ~/linked/.git .git",
		"file":              "echo gitdir: ~/project/.git > .git",
		"copied-file":       "cp ~/linked/.git .git",
		"commondir":         "git init -q && echo ~/project/.git > .git/commondir",
		"own-record":        "mkdir r && echo ~/project/.git > r/commondir && echo $PWD/.git > r/gitdir && " + pointAt("r"),
		"record-by-symlink": "ln -s ~/project/.git r.git && " + pointAt("r.git/worktrees/linked"),
		"clone":             "git clone -q ~/project .",
	} {
		w.Bare("mkdir ~/" + name + " && cd ~/" + name + " && " + script + " && cp ~/project/.cordon.toml .").Works()
		wantRead(w, "~/"+name, false)
	}
}

func pointAt(gitDir string) string { return "echo gitdir: $PWD/" + gitDir + " > .git" }

func TestWhatTakesAnOldPathGetsNoGrants(t *testing.T) {
	w := withData(world.Ordinary(t))
	if hostfs.StableBirth(w.Project) == 0 {
		t.Skip("this file system keeps no birth times")
	}
	w.Bare("git worktree add -q ../linked && cordon allow --read ~/data").Works()
	wantRead(w, "../linked", true)

	// git still has its record of the deleted worktree.
	w.Bare("cd && cp linked/.git pointer && rm -r linked && mkdir linked && cp pointer linked/.git").Works()
	wantRead(w, "../linked", false)
	w.Bare("cd && mv linked elsewhere && ln -s elsewhere linked").Works()
	wantRead(w, "../elsewhere", false)

	w.Bare("cd && rm -rf project && git init -q project").Works()
	wantRead(w, ".", false)
}

func TestTrustHoldsAcrossWorktreesAndBranches(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write("base.toml", `fs.read = "~/data"`)
	w.Write(".cordon.toml", `extends = "base.toml"`)
	w.Bare("git add . && git commit -qm policy && git worktree add -q trees/one").Works()
	wantRead(w, "trees/one", false)
	w.Cordon("trust").Works()
	wantRead(w, "trees/one", true)

	w.Bare("git switch -qc feature && echo >> base.toml && git commit -qam changed").Works()
	wantRead(w, ".", false)
	w.Cordon("trust").Works()
	w.Bare("git switch -q main").Works()
	wantRead(w, ".", true)

	w.Bare("cd trees/one && cordon trust --remove").Works().Says("withdrew")
	wantRead(w, "trees/one", false)
	wantRead(w, ".", false)
	w.Bare("git switch -q feature").Works()
	wantRead(w, ".", false)
}

func TestTrustingANarrowerFileEndsTheTrustInTheOldOne(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write(".cordon.toml", `fs.read = "~/data"`)
	w.Cordon("trust").Works()
	wantRead(w, ".", true)
	w.Write(".cordon.toml", "")
	w.Cordon("trust").Works()
	w.Write(".cordon.toml", `fs.read = "~/data"`)
	wantRead(w, ".", false)
}

func TestAPathOutOfTheProjectIsTrustedOnlyWhereItMeansTheSame(t *testing.T) {
	w := withData(world.Ordinary(t))
	w.Write(".cordon.toml", `fs.read = "../data"`)
	w.Bare("git add . && git commit -qm policy && cordon trust").Works()
	w.Bare("git worktree add -q ../beside && git worktree add -q ~/data/below").Works()
	wantRead(w, "../beside", true)
	w.Bare("cd ~/data/below && cordon true").Exits(0).Says("is not trusted")
}
