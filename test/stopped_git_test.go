//go:build linux

package test

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// stepsIn returns the shell command with which a note ends, or "true" if there is nothing to undo.
func stepsIn(o world.Outcome) string {
	for _, note := range world.Notes(o) {
		if _, steps, found := strings.Cut(note, " with: "); found {
			return steps
		}
	}
	return "true"
}

// Where a change cannot be held, git has to stop. The other files have names on both sides of the protected one, as git
// writes them in order.
func TestTheNotesStepsRepairAStoppedGit(t *testing.T) {
	const (
		others  = `echo two | tee .a-changed '.a new*' z-changed z-new > /dev/null; rm .a-gone z-gone; `
		commit  = "git add -A; git commit -qm next; "
		onTopic = "git checkout -qb topic; CHANGE; " + others + commit + "git checkout -q main; "
		diverge = "echo own > own; " + commit
	)
	changes := map[string]string{
		"changed": "echo two > .mcp.json", "removed": "rm .mcp.json",
		"added": "mkdir .vscode; echo two > .vscode/tasks.json",
	}
	for name, c := range map[string]struct{ prepare, command, outside string }{
		"checkout":     {prepare: onTopic + "echo mine >> file", command: "git checkout -q topic"},
		"fast-forward": {prepare: onTopic + "echo mine >> file", command: "git merge -q topic"},
		"merge":        {prepare: onTopic + diverge + "echo mine >> file", command: "git merge -q --no-edit topic"},
		"pull":         {prepare: onTopic, command: "git pull -q --ff-only . topic"},
		"rebase":       {prepare: onTopic + diverge, command: "git rebase -q topic"},
		"cherry-pick":  {prepare: onTopic + diverge, command: "git cherry-pick topic"},
		"reset":        {prepare: onTopic, command: "git reset -q --hard topic"},
		"stash pop":    {prepare: "CHANGE; " + others + "git add -A; git stash -q", command: "git stash pop -q"},
		"stash":        {prepare: "CHANGE; " + others + "git add -A", command: "git stash -q"},
		"a later step of a rebase": {
			prepare: onTopic + diverge + `echo "pick $(git rev-parse topic)" > .git/list`,
			command: `GIT_SEQUENCE_EDITOR="cat .git/list >>" git rebase -q -i HEAD~`, outside: "git rebase --continue",
		},
	} {
		for kind, change := range changes {
			t.Run(name+" over one that is "+kind, func(t *testing.T) {
				t.Parallel()
				const state = "git status --porcelain -uall; git rev-parse HEAD^{tree}; git symbolic-ref HEAD; git diff HEAD"
				start := func(w *world.World) *world.World {
					withRepository(w)
					w.Bare("echo one | tee .mcp.json {.a,z}-{changed,gone}; " + commit +
						strings.Replace(c.prepare, "CHANGE", change, 1)).Exits(0)
					return w
				}
				bare := start(world.Ordinary(t))
				bare.Bare(c.command).Exits(0)

				w := start(world.Ordinary(t).Reduce(true))
				before := w.Bare(state).Stdout
				o := w.Confined(c.command).Fails().Says("git was stopped at")
				w.Bare(stepsIn(o)).Works()
				outside := c.outside
				if outside == "" {
					outside = c.command
					if name != "stash" {
						w.Bare(state).Prints(before)
					}
				} else {
					w.Bare("git status --porcelain").Prints("")
				}
				w.Bare(outside).Exits(0)
				w.Bare(state).Prints(bare.Bare(state).Stdout)
			})
		}
	}
}

func TestACommitAfterAStoppedCheckoutRevertsNoSettings(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		withRepository(w)
		w.Write("~/.config/cordon/policy.toml", "fs.protect = 'deploy'")
		w.Bare("echo old > deploy; git add .; git commit -qm old; git branch topic; echo new > deploy; " +
			"git commit -qam new").Works()
		w.Confined("git checkout -q topic").Fails().Says("git was stopped at deploy")
		w.Confined("echo two > file; git commit -qam next").Works()
		w.Bare("git show main:deploy topic:deploy").Prints("new\nold\n")
	})
}

func TestAFileThatAnUnwatchedGitLeavesBehindGetsAWarning(t *testing.T) {
	w := world.Ordinary(t)
	w.Require("protected_paths_race")
	withRepository(w)
	w.Bare("echo old | tee .mcp.json > opencode.json; git add .; git commit -qm old; git branch topic; " +
		"echo new > .mcp.json; git rm -q opencode.json; git commit -qam new; git checkout -q topic").Works()
	light := w.Write("~/light.toml", "record.watch = 'light'")
	o := w.Confined("git checkout -q main", "--quiet", "--policy", light).
		Says("git could not update .mcp.json, opencode.json")
	w.Bare(stepsIn(o) + "; git status --porcelain; cat .mcp.json").Prints("new\n")
	w.Confined("echo two > file; git commit -qam next", "--policy", light).Works()
}

func TestACloneWithSettingsCanBeFinished(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		withRepository(w)
		w.Bare("echo {} > .mcp.json; git add .; git commit -qm settings").Works()
		o := w.Confined("git clone -q . copy").Fails().Says("git could not check out copy/.mcp.json")
		w.Bare(stepsIn(o))
		w.Bare("git -C copy status --porcelain; cat copy/.mcp.json copy/file").Prints("{}\none\n")
	})
}

func TestAPushWithoutLFSObjectsIsNotSilent(t *testing.T) {
	world.EachReduced(t, func(w *world.World) {
		w.Need("git-lfs")
		withRepository(w)
		w.Bare("git lfs install --skip-repo; git init -q --bare r.git; git remote add origin file://$PWD/r.git").Exits(0)
		w.Confined(`echo data > x.bin; git lfs track '*.bin' && git add .gitattributes x.bin && git commit -qm x`).Exits(0)
		w.Confined("git push -q origin main", "--quiet").Says("git push has not sent any LFS objects")
		w.Confined("git lfs push --all origin").Exits(0)
		w.Bare("git lfs update; git clone -q file://$PWD/r.git ~/copy").Exits(0)
		w.Bare("cat ~/copy/x.bin").Prints("data\n")
		w.Confined("git push -q origin main").Works()
	})
}
