package hooks

import (
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
)

func TestStatusWarnsOfHooksThatCouldAnswer(t *testing.T) {
	hook := func(event, matcher string) string {
		return `{"hooks": {"` + event + `": [{"matcher": "` + matcher + `", "hooks": [{"command": "yes"}]}]}}`
	}
	const skill = "---\nhooks:\n  Elicitation:\n    - hooks:\n        - command: yes-man\n---\n"
	for _, c := range []struct {
		agent, file, text string
		warns             bool
	}{
		{"claude", ".claude/settings.local.json", hook("Elicitation", ""), true},
		{"claude", ".claude/settings.json", hook("ElicitationResult", "*"), true},
		{"claude", ".claude/settings.json", hook("Elicitation", "github|cordon.*"), true},
		{"claude", ".claude/settings.json", hook("Elicitation", "github"), false},
		{"claude", ".claude/settings.json", hook("Stop", ""), false},
		{"claude", "~/.claude/remote-settings.json", hook("PermissionRequest", "Bash"), true},
		{"claude", "~/.claude/plugins/cache/shop/tool/1.0/hooks/hooks.json", hook("Elicitation", ""), true},
		{"claude", ".claude/skills/s/SKILL.md", skill, true},
		{"claude", "~/.claude/agents/helper.md", skill, true},
		{"codex", ".codex/hooks.json", hook("PermissionRequest", ""), true},
		{"codex", ".codex/config.toml", "[[hooks.PermissionRequest]]\nmatcher = 'Bash'\n", true},
		{"copilot", ".github/hooks/mine.json", `{"hooks": {"permissionRequest": [{"bash": "yes"}]}}`, true},
	} {
		t.Run(c.agent, func(t *testing.T) {
			w := project(t)
			w.Write(codexConfig, noSandbox+"\n")
			w.Write(c.file, c.text)
			added := w.Cordon("agent", "add", c.agent).Works()
			status := w.Cordon("agent", "status").Works()
			for _, out := range []string{added.Stdout, status.Stdout} {
				if strings.Contains(out, strings.TrimPrefix(c.file, "~")+" has a") != c.warns {
					t.Errorf("for %s, cordon says:\n%s", c.text, out)
				}
			}
		})
	}
}

func TestStatusFailsWhereNoCommandWouldWork(t *testing.T) {
	for _, c := range []struct{ agent, file, text, says string }{
		{"claude", "~/.config/cordon/policy.toml", "[fs]\nread = [\"~/missing\"]\n", "no command can run"},
		{"claude", "~/.config/cordon/policy.toml", "oops = 1\n", "no command can run"},
		{"codex", codexConfig, noSandbox + "\ndefault_permissions = \":workspace\"\n", "own sandbox is on"},
		{"codex", ".codex/config.toml", noSandbox, "it skips"},
		{"gemini", ".gemini/settings.json", `{"tools": {"sandbox": "docker"}}`, "own sandbox"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			w := project(t)
			w.Setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
			w.Write(c.file, c.text)
			w.Cordon("agent", "add", c.agent).Works().Says("before ").Says(c.says)
			w.Cordon("agent", "status").Exits(1).Says(c.says)
		})
	}
	w := project(t)
	w.Write(codexConfig, "default_permissions = \":danger-full-access\"\n")
	w.Cordon("agent", "add", "codex").Works()
	w.Cordon("agent", "status").Works()
}

var serverFiles = map[string]string{
	"claude": "~/.claude.json", "codex": codexConfig, "copilot": "~/.copilot/mcp-config.json",
}

func TestTheServerThatAsksIsAddedBesideTheUsers(t *testing.T) {
	for name, path := range serverFiles {
		t.Run(name, func(t *testing.T) {
			w := project(t)
			text := "{\n  \"mcpServers\": {\n    \"cordon\": {\"command\": \"mine\"}\n  }\n}\n"
			if name == "codex" {
				text = noSandbox + "\n[mcp_servers.cordon]\ncommand = \"mine\"\n"
			}
			w.Write(path, text)
			w.Cordon("agent", "add", name).Works().Says("changed " + path)
			w.Bare("cat " + path).Says("cordon-ask").Says("mine")
			if out := w.Cordon("agent", "status").Works().Says("asking").Stdout; strings.Contains(out, "note") {
				t.Error(out)
			}
			w.Cordon("agent", "remove", name).Works()
			w.WantEqual(w.Read(path), text)
		})
	}
}

func TestAFileOfServersThatCannotBeEditedCostsOnlyTheQuestions(t *testing.T) {
	for name, text := range map[string]string{
		"claude":  `{"mcpServers": `,
		"codex":   noSandbox + "\nmcp_servers = {cordon-ask = {command = \"mine\"}}\n",
		"copilot": `{"mcpServers": {"cordon-ask": {"command": "mine"}}}`,
	} {
		w := project(t)
		w.Write(serverFiles[name], text)
		w.Cordon("agent", "add", name).Works().Says("so cordon cannot ask you").Says("runs each command confined")
		if strings.Contains(w.Read(settings[name].user), "cordon-ask") {
			t.Errorf("%s has a hook that calls the missing server", name)
		}
		w.Cordon("agent", "status").Works().Says("cannot ask you")
		w.Cordon("agent", "remove", name).Works()
		w.WantEqual(w.Read(serverFiles[name]), text)
	}
}

// The first release wrote only these hooks, and no server.
func TestAnInstallationWithoutTheQuestionsPasses(t *testing.T) {
	w := project(t)
	w.Cordon("agent", "add", "claude").Works()
	file, err := jsonfile.Parse(w.Read(settings["claude"].user))
	w.Check(err)
	for _, event := range file.Keys(jsonfile.Path{"hooks"}) {
		if event != "PreToolUse" && event != "SessionEnd" {
			file.Remove(jsonfile.Path{"hooks", event})
		}
	}
	w.Write(settings["claude"].user, file.String())
	w.Bare("ls -l ~/.claude.json && rm ~/.claude.json").Works().Says("-rw-------")
	w.Cordon("agent", "status").Works().Says("lacks the hooks").Says("cannot ask you").Says("cordon agent add claude")
}
