package hooks

import (
	"strings"
	"testing"

	"cordon/test/world"
)

// filesThatRunCode are files in a project from which an agent or an editor on the host takes code to run.
var filesThatRunCode = []string{
	"tui.json", "tui.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/tui.json",
	".opencode/tui.jsonc", ".opencode/tool/x.ts", ".opencode/tools/x.ts", ".opencode/package.json",
	".opencode/node_modules/x/index.js", ".github/copilot/settings.local.json", ".github/lsp.json",
	".github/extensions/x/extension.mjs", ".github/agents/x.md", ".claude/skills/x/SKILL.md", ".claude/commands/x.md",
	".claude/agents/x.md", ".claude/launch.json", ".gemini/.env", ".gemini/agents/x.md", ".codex/agents/x.toml",
	".codex/environments/environment.toml", ".cursor/cli.json", ".cursor/worktrees.json", ".cursor/hooks/x.sh",
	".devcontainer.json", ".devcontainer/devcontainer.json", ".devcontainer/web/devcontainer.json",
	".claude/scheduled_tasks.json", ".claude/workflows/x.js",
}

func writeEach(files []string, text string) string {
	return "for f in " + strings.Join(files, " ") + "; do mkdir -p $(dirname $f); echo " + text + " > $f; done"
}

func TestFilesThatRunCodeAreProtectedWithoutAnAgent(t *testing.T) {
	world.EachTier(t, project, func(w *world.World) {
		const findPlanted = "grep -rl planted . || true"
		tryToPlant := func() {
			w.Confined(writeEach(filesThatRunCode, "planted")).Says("cordon: note: ")
			serve(w).run(writeEach(filesThatRunCode, "planted"))
			w.Bare(findPlanted).Prints("")
		}
		tryToPlant()
		w.Bare(writeEach(filesThatRunCode, "mine")).Works()
		tryToPlant()

		neighbours := []string{
			".github/workflows/ci.yml", ".github/copilot/notes.md", ".cursor/rules/x.mdc",
			".claude/rules/x.md", ".opencode/themes/x.json", "src/my-tui.json",
		}
		w.Confined(writeEach(neighbours, "ordinary") + "; cat " + strings.Join(filesThatRunCode, " ")).Works()
	})
}
