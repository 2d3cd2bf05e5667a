//go:build linux

// Package held tests what a command sees of its changes to protected paths, and that the host sees none of them.
package held

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// each runs a test as each user, in a repository that tracks protected files and has a hook.
func each(t *testing.T, test func(w *world.World)) {
	t.Helper()
	world.EachUser(t, func(w *world.World) {
		w.Need("git")
		w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n")
		for _, name := range []string{
			"file", ".mcp.json", ".vscode/settings.json", ".claude/settings.json", ".claude/skills/a/SKILL.md",
			"apps/web/main.js", "apps/web/.claude/settings.json",
		} {
			w.Write(name, "{}\n")
		}
		w.Bare("git init -q && git add . && git commit -qm first && rm .git/hooks/* && " +
			"echo true > .git/hooks/post-merge").Works()
		test(w)
	})
}

// protectedOnHost describes the host's files at the protected paths in the root of the project.
func protectedOnHost(w *world.World) string {
	w.T.Helper()
	return w.Bare("find .mcp.json tui.json .vscode/{settings,tasks}.json .claude/{settings.json,skills,commands} " +
		`.git/hooks ! -type d -printf '%p %y %m %i\n' -exec cat {} \; 2> /dev/null | sort`).Stdout
}

// wantOneNote checks that a run has worked, and has said no more than how to apply a change.
func wantOneNote(w *world.World, o world.Outcome) {
	w.T.Helper()
	if notes := world.Notes(o.Exits(0)); len(notes) != 1 || !strings.Contains(notes[0], "cordon allow --change") {
		w.T.Errorf("want one note on held changes: %v", o)
	}
}

// until is a shell function that waits for a condition.
const until = `until_() { for _ in $(seq 3000); do eval "$1" 2> /dev/null && return; sleep .01; done; exit 1; }; `
