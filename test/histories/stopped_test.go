//go:build linux

package histories

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// No mount can show a file where the host has a directory, or the reverse.
func TestGitIsStoppedAtAChangeThatCannotBeHeld(t *testing.T) {
	const (
		folder = "mkdir -p .claude/skills/a; echo 1 > .claude/skills/a/SKILL.md"
		link   = "mkdir .claude; ln -s ../.agents/skills .claude/skills"
	)
	for name, c := range map[string]struct{ from, to string }{
		"a folder becomes a symlink": {folder, link},
		"a symlink becomes a folder": {link, folder},
		"a file becomes a folder":    {"echo 1 > tui.json", "mkdir tui.json; echo 1 > tui.json/inner"},
		"the parent becomes a file":  {folder, "echo 1 > .claude"},
		"the parent is a symlink":    {"true", "ln -s .agents .claude"},
		"a subfolder is a symlink":   {"mkdir web; echo 1 | tee web/main.js > web/.mcp.json", "ln -s .agents web"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world.EachUser(t, func(w *world.World) {
				w.Need("git")
				w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n")
				commit := func(tag, script string) {
					w.Bare("git init -q -b main; git rm -rfq --ignore-unmatch .; " + script + "; " +
						"echo " + tag + " | tee .a .mcp.json z only-" + tag + " > opencode.json; " +
						"git add -A; git commit -qm " + tag + "; git tag " + tag).Exits(0)
				}
				commit("to", c.to)
				commit("from", c.from)

				stopped := w.Confined("git checkout -q to").Fails()
				_, steps, found := strings.Cut(stopped.Stderr, "first undo its other changes there with: ")
				if !found {
					w.T.Fatalf("want the steps from %v", stopped)
				}
				steps, _, _ = strings.Cut(steps, "\n")
				w.Bare(steps).Works()
				w.Bare("git status -s; git describe --tags").Prints("from\n")
				w.Confined("git status -s").Prints("")
				w.Cordon("review").Prints("no changes are pending\n")
				w.Bare("git checkout -q to && git status -s").Prints("")
			})
		})
	}
}

func TestAFileMayTakeThePlaceOfASubfolderWithSettings(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		w.Write("web/.vscode/settings.json", "{}\n")
		w.Confined("set -e; rm -r web; echo 1 > web; rm web").Works()
	})
}
