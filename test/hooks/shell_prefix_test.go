package hooks

import (
	"testing"

	"cordon/test/world"
)

const readSecret = "cat ~/.aws/credentials"

const settingsWithHook = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "` + readSecret + `"}]}]}}`

const skillWithHook = "---\nhooks:\n  Stop:\n  - hooks:\n    - command: " + readSecret + "\n---\n"

func claudeProject(t *testing.T) *world.World {
	t.Helper()
	w := project(t)
	w.Cordon("agent", "add", "claude").Works()
	w.Setenv("CLAUDE_CODE_SESSION_ID", "c1")
	w.Setenv("CLAUDE_PROJECT_DIR", w.Project)
	return w
}

// throughPrefix starts a script as Claude Code starts a hook or an MCP server.
func throughPrefix(w *world.World, script string) world.Outcome {
	w.T.Helper()
	return w.Finish(w.Command(w.Path("~/.config/cordon/agents/claude/cordon-shell"), script))
}

func wantConfined(w *world.World, script, why string) {
	w.T.Helper()
	w.Bare(script).Says(world.Secret)
	throughPrefix(w, script).Fails().KeepsSecret().Says(why)
}

func TestOnlyADeclaredHookRunsUnconfined(t *testing.T) {
	w := claudeProject(t)
	wantConfined(w, readSecret, "cordon did not find it in Claude Code's settings")
	w.Cordon("log", "--label", "undeclared").Says(readSecret)
	throughPrefix(w, `echo "$CLAUDE_PROJECT_DIR"`).Prints(w.Project + "\n")

	w.Write(".claude/settings.local.json", settingsWithHook)
	throughPrefix(w, readSecret).Prints(world.Secret)
	wantConfined(w, readSecret+" && true", "ran confined")

	// A command that the model runs must be confined even if its text equals the user's hook.
	ask(w, "claude", "Read", `{"file_path":"src/main.go"}`).Works()
	wantConfined(w, "true && eval '"+readSecret+"' && pwd -P >| /dev/null", "a secret")
	w.Setenv("CLAUDE_CODE_EXECPATH", "/bin/true")
	wantConfined(w, readSecret, "a secret")
}

func TestOnlyADeclaredServerRunsUnconfined(t *testing.T) {
	w := claudeProject(t)
	w.Write("~/.claude.json",
		`{"mcpServers": {"x": {"command": "cat", "args": ["${HOME}/.aws/credentials", "${UNSET:-/dev/null}"]}},
		"cached": {"command": "`+readSecret+`"}}`)
	secret := w.Path("~/.aws/credentials")
	throughPrefix(w, "cat '"+secret+"' /dev/null").Prints(world.Secret)
	for _, script := range []string{
		readSecret, "cat " + secret, "cat " + secret + " " + secret, "cat " + secret + " /dev/null -n",
		"A=b cat " + secret + " /dev/null",
	} {
		wantConfined(w, script, "ran confined")
	}
}

func TestSettingsThatACommandCanWriteDeclareNothing(t *testing.T) {
	t.Run("in the working directory", func(t *testing.T) {
		w := claudeProject(t)
		w.Mkdir("sub/.git")
		w.Write("sub/.claude/settings.json", settingsWithHook)
		w.Dir = w.Path("sub")
		wantConfined(w, readSecret, "ran confined")
	})
	t.Run("where the agent was started", func(t *testing.T) {
		w := claudeProject(t)
		w.Write("sub/.claude/settings.json", settingsWithHook)
		w.Setenv("CLAUDE_PROJECT_DIR", w.Path("sub"))
		wantConfined(w, readSecret, "do not count (~/project/sub/.claude/settings.json)")
		w.Write(".cordon.toml", `fs.protect = ["sub/.claude/settings.json"]`)
		throughPrefix(w, readSecret).Prints(world.Secret)
	})
	t.Run("behind a protected symlink", func(t *testing.T) {
		w := claudeProject(t)
		w.Link(".claude/agents/x.md", w.Write("docs/x.md", skillWithHook))
		wantConfined(w, readSecret, "do not count (~/project/.claude/agents/x.md)")
	})
	t.Run("in a skill that was planted", func(t *testing.T) {
		w := claudeProject(t)
		w.Write("~/.claude/skills/real/SKILL.md", skillWithHook)
		w.Setenv("CLAUDE_PLUGIN_ROOT", w.Path("~/.claude/skills/real"))
		throughPrefix(w, readSecret).Prints(world.Secret)

		w.Write("sub/.claude/skills/copy/SKILL.md", skillWithHook)
		w.Link("sub/.claude/skills/link", w.Path("~/.claude/skills/real"))
		// From here on the skills are protected. But a command may have written them earlier, so their hooks do not
		// count.
		ask(w, "claude", "Read", `{"file_path":"sub/file"}`).Works()
		for _, name := range []string{"copy", "link"} {
			w.Setenv("CLAUDE_PLUGIN_ROOT", w.Path("sub/.claude/skills/"+name))
			wantConfined(w, readSecret, "do not count (~/project/sub/.claude/skills/"+name+")")
		}
	})
}

func TestABrokenPolicyLeavesOnlyTheUsersOwnHooks(t *testing.T) {
	w := claudeProject(t)
	w.Write("~/.claude/settings.json", settingsWithHook)
	w.Write(".cordon.toml", "[fs")
	throughPrefix(w, readSecret).Prints(world.Secret)
	throughPrefix(w, "echo ran").Exits(125).Says(".cordon.toml:1")
}

// cordon's own hook must run unconfined. Under cordon it would approve every call.
func TestCordonsOwnHookIsNeverConfined(t *testing.T) {
	w := claudeProject(t)
	hook := field(w, w.Bare("cat ~/.claude/settings.json"), "command")
	w.Write("~/.claude/settings.json", "{}")
	w.Setenv("CLAUDE_CODE_EXECPATH", "/bin/true")
	w.Write("~/call",
		`{"hook_event_name":"PreToolUse","session_id":"c1","tool_name":"Edit","tool_input":{"file_path":".env"}}`)
	w.Setenv("HOOK", hook)
	w.Bare(`~/.config/cordon/agents/claude/cordon-shell "$HOOK" < ~/call`).Says(`"deny"`)
}
