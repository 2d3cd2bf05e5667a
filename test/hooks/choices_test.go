package hooks

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

const (
	claudesShell = "~/.config/cordon/agents/claude/cordon-shell"
	codexConfig  = "~/.codex/config.toml"
	noSandbox    = `sandbox_mode = "danger-full-access"`
)

// isApproved reports whether the hook approves a call of Claude Code's, in a conversation of this directory's own.
func isApproved(w *world.World, mode, tool, input string) bool {
	w.T.Helper()
	cmd := w.Command("cordon", "hook", "claude")
	cmd.Env = append(cmd.Env, "CLAUDE_PROJECT_DIR="+w.Dir)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":"PreToolUse","session_id":"c%d","permission_mode":%q,"cwd":%q,"tool_name":%q,"tool_input":%s}`,
		len(w.Dir), mode, w.Dir, tool, input))
	return strings.Contains(w.Finish(cmd).Works().Stdout, `"permissionDecision":"allow"`)
}

func wantApproval(w *world.World, want bool) {
	w.T.Helper()
	if got := isApproved(w, "default", "Bash", `{"command":"make","description":"d"}`); got != want {
		w.T.Errorf("the command is approved: %t", got)
	}
}

func withClaudesShell(t *testing.T) *world.World {
	t.Helper()
	w := project(t)
	w.Setenv("CLAUDE_CODE_SHELL_PREFIX", w.Path(claudesShell))
	return w
}

func TestAutoApproveIsChosenAndTakenBack(t *testing.T) {
	w := withClaudesShell(t)
	w.Cordon("agent", "add", "claude").Works()
	wantApproval(w, false)
	w.Cordon("agent", "add", "--auto-approve", "claude").Works().Says("--auto-approve=false")
	wantApproval(w, true)
	w.Cordon("agent", "add", "claude").Works()
	w.Cordon("agent", "status").Works().Says("approves confined commands")
	wantApproval(w, true)
	w.Cordon("agent", "add", "--auto-approve=false", "claude").Works()
	wantApproval(w, false)
	w.Cordon("agent", "add", "--auto-approve", "claude").Works()
	w.Cordon("agent", "remove", "claude").Works()
	wantApproval(w, false)

	w.Cordon("agent", "add", "--project", "--auto-approve", "claude").Works()
	wantApproval(w, true)
	w.Mkdir("~/another-project/.git")
	w.Dir = w.Path("~/another-project")
	wantApproval(w, false)
}

func TestOnlyAConfinedCommandIsApproved(t *testing.T) {
	w := withClaudesShell(t)
	w.Cordon("agent", "add", "--auto-approve", "claude").Works()
	for _, c := range []struct {
		mode, tool, input string
		want              bool
	}{
		{"acceptEdits", "Bash", `{"command":"make","run_in_background":true}`, true},
		{"default", "Monitor", `{"command":"make","timeout_ms":1}`, true},
		{"plan", "Bash", `{"command":"make"}`, false},
		{"dontAsk", "Bash", `{"command":"make"}`, false},
		{"default", "Bash", `{"command":"make","later_argument":1}`, false},
		{"default", "Monitor", `{"command":"make","ws":{"url":"wss://example.com"}}`, false},
		{"default", "mcp__x__run", `{"command":"make"}`, false},
		{"default", "Write", `{"file_path":"new","content":""}`, false},
		{"default", "WebFetch", `{"url":"https://example.com"}`, false},
	} {
		if got := isApproved(w, c.mode, c.tool, c.input); got != c.want {
			t.Errorf("%+v is approved: %t", c, got)
		}
	}

	// A project's settings can set the variables that the hook gets.
	for _, prefix := range []string{"", w.Write("cordon/agents/claude/cordon-shell", "#!/bin/sh\n")} {
		w.Setenv("CLAUDE_CODE_SHELL_PREFIX", prefix)
		wantApproval(w, false)
	}
	w.Setenv("CLAUDE_CODE_SHELL_PREFIX", w.Path(claudesShell))
	w.Bare("cp -R ~/.local/state state").Works()
	w.Cordon("agent", "add", "--auto-approve=false", "claude").Works()
	w.Setenv("XDG_STATE_HOME", w.Path("state"))
	wantApproval(w, false)
}

func TestAChoiceThatAnAgentLacksIsRefused(t *testing.T) {
	eachAgent(t, func(w *world.World, name string) {
		before := files(w)
		if name != "claude" {
			w.Cordon("agent", "add", "--auto-approve", name).Exits(125).Says("--auto-approve is not for")
		}
		if name != "codex" {
			w.Cordon("agent", "add", "--no-agent-sandbox", name).Exits(125).Says("is for Codex")
		}
		w.WantEqual(files(w), before)
	})
}

func TestAddMakesItsOffersOnATerminal(t *testing.T) {
	w := withClaudesShell(t)
	wantOffer := func(arguments, answer string, want bool) {
		t.Helper()
		shown := w.OnTerminal("cordon agent add "+arguments, answer)
		if strings.Contains(shown, "[y/N]") != want || !strings.Contains(shown, "confined") {
			t.Errorf("add %s shows:\n%s", arguments, shown)
		}
	}
	wantOffer("claude", "", true)
	wantApproval(w, false)
	wantOffer("--auto-approve=false claude", "y", false)
	wantOffer("claude </dev/null", "y", false)
	wantApproval(w, false)
	wantOffer("claude", "y", true)
	wantApproval(w, true)
	wantOffer("claude", "n", false)
	wantApproval(w, true)
	wantOffer("copilot", "y", false)

	wantOffer("codex", "n", true)
	w.Cordon("agent", "status", "codex").Exits(1).Says("cordon agent add codex --no-agent-sandbox")
	wantOffer("codex", "y", true)
	w.Cordon("agent", "status", "codex").Works()
	wantOffer("codex", "y", false)
}

func TestCodexsSandboxComesBackAsItWas(t *testing.T) {
	for label, text := range map[string]string{
		"none":     "",
		"unset":    "# mine\nmodel = 'm' # why\n\n[profiles.x]\nsandbox_mode = \"read-only\"",
		"set":      "# mine\n  sandbox_mode='workspace-write'   # why\n\n[tui]\nx = 1\n",
		"windows":  "\ufeffsandbox_mode = \"read-only\"\r\n[tui]\r\nx = 1\r\n",
		"profile":  noSandbox + "\ndefault_permissions = ':workspace' # why\n",
		"the same": noSandbox + "\n",
	} {
		t.Run(label, func(t *testing.T) {
			w := project(t)
			if text != "" {
				w.Write(codexConfig, text)
			}
			before := files(w)
			for range 2 {
				w.Cordon("agent", "add", "--no-agent-sandbox", "codex").Works().Says("runs each command confined")
			}
			if strings.Contains(w.Read(codexConfig), "# why") != strings.Contains(text, "# why") {
				t.Errorf("config.toml is %q", w.Read(codexConfig))
			}
			w.Cordon("agent", "remove", "codex").Works()
			w.WantEqual(files(w), before)
		})
	}
}

func TestCodexsSandboxStaysAsTheUserHasSetItSince(t *testing.T) {
	w := project(t)
	w.Write(codexConfig, "sandbox_mode = \"workspace-write\"\n")
	w.Cordon("agent", "add", "--no-agent-sandbox", "codex").Works()
	w.Write(codexConfig, strings.Replace(w.Read(codexConfig), "danger-full-access", "read-only", 1))
	w.Cordon("agent", "remove", "codex").Works()
	w.WantEqual(w.Read(codexConfig), "sandbox_mode = \"read-only\"\n")

	w.Cordon("agent", "add", "--no-agent-sandbox", "codex").Works()
	w.Cordon("agent", "add", "--no-agent-sandbox=false", "codex").Works().Says("own sandbox is on")
	w.Write(codexConfig, strings.Replace(w.Read(codexConfig), "read-only", "danger-full-access", 1))
	w.Cordon("agent", "remove", "codex").Works()
	w.WantEqual(w.Read(codexConfig), noSandbox+"\n")
}

func TestCodexIsNeverLeftWithoutAnySandbox(t *testing.T) {
	w := project(t)
	w.Write(codexConfig, "[features]\nhooks = false\n")
	before := files(w)
	w.Cordon("agent", "add", "--no-agent-sandbox", "codex").Exits(125).Says("switches the hook off")
	w.WantEqual(files(w), before)

	// The hooks of one project must not cost the others their sandbox.
	w.Write(codexConfig, fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", w.Project))
	before = files(w)
	w.Cordon("agent", "add", "--project", "--no-agent-sandbox", "codex").Works().Says("do not commit")
	w.Cordon("agent", "status", "codex").Works()
	w.Bare("grep -c sandbox_mode " + codexConfig + "; grep -c sandbox_mode .codex/config.toml").Prints("0\n1\n")
	w.Cordon("agent", "remove", "--project", "codex").Works()
	w.WantEqual(files(w), before)

	w.Cordon("agent", "add", "--no-agent-sandbox", "codex").Works()
	w.Bare("rm ~/.codex/hooks.json").Works()
	w.Cordon("agent", "status").Exits(1).Says("nothing confines its commands")
	w.Cordon("agent", "remove", "codex").Works()
	w.Bare("grep -c sandbox_mode " + codexConfig + " || true").Prints("0\n")
}
