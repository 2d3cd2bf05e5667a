package hooks

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

var settings = map[string]struct{ user, project string }{
	"claude":   {"~/.claude/settings.json", ".claude/settings.json"},
	"codex":    {"~/.codex/hooks.json", ".codex/hooks.json"},
	"gemini":   {"~/.gemini/settings.json", ".gemini/settings.json"},
	"opencode": {"~/.config/opencode/opencode.json", "opencode.json"},
	"copilot":  {"~/.copilot/hooks/cordon.json", ".github/hooks/cordon.json"},
	"cursor":   {"~/.cursor/hooks.json", ".cursor/hooks.json"},
}

func eachAgent(t *testing.T, test func(w *world.World, name string)) {
	t.Helper()
	for name := range settings {
		t.Run(name, func(t *testing.T) { test(project(t), name) })
	}
}

// files lists every file in the home except cordon's own, with its mode and content.
func files(w *world.World) string {
	return w.Bare(`cd; find . \( -name cordon -o -name .local \) -prune -o \( ! -type d -o -empty \) -print ` +
		`\( -type l -exec readlink {} \; -o -type f -exec cat {} \; -perm 640 -print \)`).Works().Stdout
}

func TestRemoveUndoesAdd(t *testing.T) {
	for label, text := range map[string]string{
		"none":     "",
		"one line": `{"theme":"dark"}`,
		"comments": "// mine\n{\n\t\"shell\": \"/bin/zsh\", // why\n\t/* more */ \"big\": 12345678901234567890,\n" +
			"\t\"env\": {},\n}\n",
		"windows": "\ufeff{\r\n  \"hooks\": {\r\n    \"PreToolUse\": [{\"hooks\": [{\"command\": \"mine\"}]}],\r\n" +
			"    \"preToolUse\": []\r\n  }\r\n}",
	} {
		t.Run(label, func(t *testing.T) {
			eachAgent(t, func(w *world.World, name string) {
				if text != "" {
					w.Check(os.Chmod(w.Write("~/dotfiles/settings", text), 0o640))
					w.Link(settings[name].user, w.Path("~/dotfiles/settings"))
					w.Write(settings[name].project, text)
					w.Write("~/.codex/config.toml", "# mine\nmodel = 'm' # why\n\n[tui]\nx = 1\n")
				}
				before := files(w)
				for file, flag := range map[string]string{
					settings[name].user: "--project=false", settings[name].project: "--project",
				} {
					w.Cordon("agent", "add", flag, name).Works().Says("changed ")
					added := files(w)
					got := w.Read(file)
					if !strings.Contains(got, "cordon") ||
						strings.Contains(text, "// why") != strings.Contains(got, "// why") {
						w.T.Errorf("%s is %q", file, got)
					}
					w.Cordon("agent", "add", flag, name).Says("nothing needed to change")
					if files(w) != added {
						w.T.Errorf("a second add changed %s", file)
					}
					w.Cordon("agent", "remove", flag, name).Works()
					if files(w) != before {
						w.T.Errorf("before:\n%s\nafter:\n%s", before, files(w))
					}
				}
			})
		})
	}
}

func TestBadSettingsAreLeftAlone(t *testing.T) {
	eachAgent(t, func(w *world.World, name string) {
		for _, text := range []string{`{"a": `, "[]", `{"a": 1} x`, "\xff\xfe{\x00}\x00"} {
			w.Write(settings[name].user, text)
			before := files(w)
			w.Cordon("agent", "add", name).Exits(125).Says(settings[name].user + " is left alone: ")
			if files(w) != before {
				w.T.Errorf("%q was changed", text)
			}
		}
	})
	w := project(t)
	w.Write("~/.claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "mine"}}`)
	w.Cordon("agent", "add", "claude").Exits(125).Says(`is already "mine"`)
	w.Write("~/.gemini/settings.json", `{"hooks": []}`)
	w.Cordon("agent", "add", "gemini").Exits(125).Says("is left alone")
	w.Write("~/.codex/config.toml", "[oops")
	w.Cordon("agent", "add", "codex").Exits(125).Says("config.toml is left alone")
	w.Link(".cursor", w.Mkdir("~/elsewhere"))
	w.Cordon("agent", "add", "--project", "cursor").Exits(125).Says("leads out of the project")
	w.Bare("test ! -e ~/.codex/hooks.json -a ! -e ~/elsewhere/hooks.json").Works()
}

func TestStatusNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ agent, harm, says string }{
		{"claude", `echo '{"disableAllHooks": true}' > .claude/settings.local.json`, "disableAllHooks = true"},
		{
			"claude", `echo '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "env"}}' > .claude/settings.json`,
			`CLAUDE_CODE_SHELL_PREFIX to "env"`,
		},
		{"claude", `echo '{"sandbox": {"enabled": true}}' > .claude/settings.json`, "own sandbox"},
		{"claude", "echo '{' > ~/.claude/settings.json", "cannot be read"},
		{"claude", "rm ~/.config/cordon/agents/claude/cordon-shell", "does not lead to"},
		{"claude", "echo '[fs' > .cordon.toml", "no command can run"},
		{"codex", `echo 'sandbox_mode = "danger-full-access"' > ~/.codex/config.toml`, "does not trust it"},
		{"codex", `echo 'features.hooks = false' > .codex/config.toml`, "switches the hook off"},
		{"codex", `echo 'sandbox_mode = "read-only"' > .codex/config.toml`, "own sandbox"},
		{"gemini", "rm ~/.gemini/trustedFolders.json", "does not trust this folder"},
		{"gemini", `echo '{"hooksConfig": {"enabled": false}}' > .gemini/settings.json`, "switches the hook off"},
		{"opencode", `echo '{"shell": "bash"}' > opencode.json`, `sets shell to "bash"`},
		{"opencode", "echo >> ~/.config/opencode/plugins/cordon.js", "plugin is missing or changed"},
		{"copilot", `echo '{"disableAllHooks": true}' > .github/copilot/settings.json`, "switches the hook off"},
		{"cursor", `perl -pi -e 's,/cordon hook,/old/cordon hook,' ~/.cursor/hooks.json`, "another binary"},
	} {
		t.Run(c.agent, func(t *testing.T) {
			w := project(t)
			w.Need("perl")
			w.Write("~/.codex/config.toml", `sandbox_mode = "danger-full-access"`+"\n")
			w.Write("~/.gemini/trustedFolders.json", `{"`+w.Project+`": "TRUST_FOLDER"}`)
			w.Cordon("agent", "status", c.agent).Exits(1).Says("cordon agent add " + c.agent)
			w.Cordon("agent", "status").Exits(1)
			w.Cordon("agent", "add", c.agent).Works()
			w.Cordon("agent", "status").Works().Says("a command ran")
			w.Bare("mkdir -p .claude .codex .gemini .github/copilot; " + c.harm).Works()
			w.Cordon("agent", "status").Exits(1).Says(c.says)
		})
	}
}

// These texts are version 1 of each stored format. Do not change them: users have such files.
func TestStoredFilesOfVersion1(t *testing.T) {
	w := project(t)
	w.Cordon("agent", "add", "opencode").Works()
	rewritten(w, "gemini", "true")
	only := func(pattern string) string { return w.Bare("printf %s ~/.local/state/cordon/" + pattern).Stdout }
	conversation := w.Read(only("conversations/*"))
	_, process, _ := strings.Cut(conversation, `"process":`)
	w.Mkdir("~/pinned/.git")
	w.Write(only("conversations/*"),
		`{"version":1,"agent":"gemini","id":"c1","start":"`+w.Path("~/pinned")+`","project":"`+w.Path("~/pinned")+
			`","transcript":"","process":`+process+`"`+w.Path("~/pinned/kept")+`"`+"\n")
	w.Bare(rewritten(w, "gemini", "cd ~/pinned; echo > made; echo > kept"))
	w.Bare("ls ~/pinned").Prints("made\n")

	w.Write(only("agents/opencode/*"), `{"version":1,"settings":"`+w.Path(settings["opencode"].user)+
		`","made":[],"added":[],"displaced":{"shell":"\"fish\""}}`)
	w.Cordon("agent", "remove", "opencode").Works()
	w.Bare("cat " + settings["opencode"].user).Says(`"shell": "fish"`)

	w.Write(only("conversations/*"), strings.Replace(conversation, `"version":1`, `"version":2`, 1))
	ask(w, "gemini", "read_file", `{"file_path":"x"}`).Exits(2).Says("version 2")
}
