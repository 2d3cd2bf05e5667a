//go:build linux

package held

import (
	"testing"

	"cordon/test/world"
)

// onTopic runs a test after a command has switched to a branch whose changes to protected files are held.
func onTopic(t *testing.T, changes string, test func(w *world.World)) {
	t.Helper()
	each(t, func(w *world.World) {
		w.Bare("git switch -qc topic && " + changes + " && git add -A && git commit -qm topic && git switch -q main").
			Works()
		wantOneNote(w, w.Confined("git switch -q topic"))
		test(w)
	})
}

func TestHeldChangesDoNotFollowTheUserToAnotherBranch(t *testing.T) {
	const additions = "mkdir .zed && echo 1 | tee tui.json .zed/tasks.json > .claude/skills/a/new"
	for _, c := range []struct{ name, changes, leave string }{
		{"added", additions, "git switch -q main"},
		{"forced", additions + " && echo 1 > .mcp.json && rm .vscode/settings.json", "git switch -qf main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onTopic(t, c.changes, func(w *world.World) {
				w.Confined("true").Exits(0)
				w.Bare(c.leave).Works()
				w.Confined("git status -s").Prints("")
				w.Bare("git status -s").Prints("")
				w.Cordon("review").Prints("no changes are pending\n")
				wantOneNote(w, w.Confined("git switch -q topic"))
				w.Confined("git status -s; cat tui.json").Prints("1\n")
			})
		})
	}
}

func TestHeldChangesThatGitLacksAreKeptWhenTheUserSwitches(t *testing.T) {
	onTopic(t, "echo 1 > tui.json", func(w *world.World) {
		w.Confined("echo uncommitted > tui.json").Exits(0)
		w.Bare("git switch -q main").Works()
		w.Confined("git status -s").Prints("")
		w.Bare(`cat "$(cordon review | sed -n 's/.*its text is in //p')"`).Prints("uncommitted\n")
	})
}

func TestHeldChangesOutlastOtherMovesOfGit(t *testing.T) {
	onTopic(t, "echo 1 > tui.json", func(w *world.World) {
		for _, outside := range []string{"git switch -qc same", "git reset -q main"} {
			w.Bare(outside).Works()
			w.Confined("cat tui.json").Prints("1\n")
		}
		w.Confined("git switch -qc staged && git add tui.json").Exits(0)
		running := w.Pause("pause; git switch -qc split && git reset -q; pause; cat tui.json")
		w.Confined("true").Exits(0)
		running.Step()
		w.Confined("cat tui.json").Prints("1\n")
		running.Resume()
		w.Cordon("allow", "--change", "tui.json").Exits(0)
	})
}
