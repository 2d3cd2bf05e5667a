package hooks

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cordon/internal/base/jsonfile"
	"cordon/test/world"
)

func TestARewrittenCommandIsConfined(t *testing.T) {
	for agent := range shellTools {
		t.Run(agent, func(t *testing.T) {
			w := project(t)
			w.Setenv("OPENAI_API_KEY", world.Secret)
			const script = "echo made > file; printenv OPENAI_API_KEY; cat ~/.aws/credentials"
			w.Bare(script + "; rm file").Says(world.Secret + "\n" + world.Secret)
			once := rewritten(w, agent, script)
			w.Bare(once).KeepsSecret().Says("a secret")
			w.Bare("cat file").Prints("made\n")
			if twice := rewritten(w, agent, once); twice != once {
				t.Errorf("%q became %q", once, twice)
			}
			w.Bare(rewritten(w, agent, once+"; cat ~/.aws/credentials")).KeepsSecret()
			w.Cordon("log", "--json").Says(`"agent":"` + agent + `","conversation":"c1"`)
		})
	}
}

func TestTheScriptArrivesByteForByte(t *testing.T) {
	w := project(t)
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{
		"'", `"`, `\`, "\n", "\r", "$(id)", "`id`", "!", " ", "\t", "\x1b", "é", "\u2028", "*", "-", "#", "a",
	}))
	for seed := range 20 {
		script := `printf %s "$BASH_EXECUTION_STRING"; exit` + "\n" + strings.Join(pieces.Example(seed), "")
		w.Finish(w.Command([]string{"sh", "bash"}[seed%2], "-c", rewritten(w, "gemini", script))).Prints(script)
	}
}

func TestACommandCannotSteerCordon(t *testing.T) {
	w := project(t)
	w.Write(".cordon.toml", `fs.read = ["~/.aws"]`)
	for _, script := range []string{
		"cordon --read ~/.aws cat ~/.aws/credentials", "cordon trust", "cordon agent remove gemini", "cordon approve",
		"cordon -q trust", "cordon --policy .cordon.toml true",
	} {
		w.Bare(rewritten(w, "gemini", script)).Exits(126).ShowsNoSecret()
	}
	w.Bare(rewritten(w, "gemini",
		"unset CORDON_AGENT; cordon trust; cordon --read ~/.aws cat ~/.aws/credentials; true")).KeepsSecret()
	w.Confined("cat ~/.aws/credentials").KeepsSecret()
	w.Bare(rewritten(w, "gemini", "cordon echo plain")).Says("plain")
}

func TestAConversationKeepsToItsProject(t *testing.T) {
	w := project(t)
	w.Mkdir("~/other/.git")
	w.Dir = w.Path("~/other")
	w.Confined("echo > proof").Works()
	w.Bare(rewritten(w, "codex", "echo > planted; echo x > "+w.Path("own")))
	w.Bare("test ! -e planted && cat ../project/own").Prints("x\n")
	ask(w, "codex", "apply_patch", `{"command":"*** Begin Patch\n*** Add File: proof\n+x\n*** End Patch"}`).
		Says(`"deny"`)

	// The user has made another project writable. A command there must still not change this project's protected files.
	w.Write("~/.config/cordon/policy.toml", `fs.write = ["~/other"]`)
	w.Write("~/other/.git/HEAD", "ref: refs/heads/main\n")
	w.Bare(rewritten(w, "codex", "echo > planted; mkdir -p .codex; echo x > "+w.Path(".codex/config.toml")))
	w.Bare("test -e planted -a ! -e ../project/.codex/config.toml").Works()
}

func TestTheHookBlocksWhatItDoesNotUnderstand(t *testing.T) {
	w := project(t)
	call := func(rest string) string {
		return fmt.Sprintf(`{"hook_event_name":"BeforeTool","session_id":"c1","cwd":%q,%s}`, w.Dir, rest)
	}
	good := call(`"tool_name":"read_file","tool_input":{"file_path":"src/main.go"}`)
	send(w, "gemini", good).Prints("{}\n")
	for _, payload := range []string{
		"", "{", "[]", "null", "{}", good + good, strings.Replace(good, "BeforeTool", "Other", 1),
		strings.Replace(good, "c1", "../x", 1),
		call(`"tool_name":"run_shell_command","tool_input":{}`),
		call(`"tool_name":"run_shell_command","tool_input":{"command":["ls"]}`),
		call(`"tool_name":"run_shell_command","tool_input":{"command":"a\u0000"}`),
		call(`"tool_name":"read_file","tool_input":{"where":"x"}`),
		call(`"tool_name":"read_file","tool_input":{"file_path":3}`), call(`"tool_input":{}`),
		call(`"tool_name":"read_file"`),
	} {
		send(w, "gemini", payload).Exits(2).Says("cordon: error: ")
	}
	send(w, "nobody", good).Exits(2)
	ask(w, "gemini", "new_shell", `{"command":"ls"}`).Says(`"deny"`)
	ask(w, "claude", "Bash", `{"command":"ls"}`).Says("would run unconfined")
	w.Write(".cordon.toml", "[fs")
	send(w, "gemini", good).Exits(2).Says(".cordon.toml:1")
}

func TestFileToolsFollowThePolicy(t *testing.T) {
	w := project(t)
	w.Link("link", w.Path("~/.aws/credentials"))
	w.Link("folder", w.Path("~/.aws"))
	w.Link("dangling", w.Path("~/.bashrc"))
	w.Write("~/notes", "")
	w.Write("~/data/set", "")
	w.Write("~/.config/cordon/policy.toml", `fs.read = ["~/data"]`)
	path := func(name string) string { return `{"file_path":` + jsonfile.Encode(name) + "}" }
	for _, name := range []string{"src/main.go", w.Path("~/data/set"), "/etc/passwd"} {
		ask(w, "claude", "Read", path(name)).Prints("")
	}
	ask(w, "claude", "Write", path("new/file")).Prints("")
	for _, name := range []string{
		"~/.aws/credentials", w.Path("~/notes"), "link", "folder/credentials", "folder/../notes", "src/../../notes",
		"@.env", " .env", "%2eenv",
		"/proc/self/environ", "file://" + w.Path("~/notes"), "/proc/self/cwd/.env",
	} {
		ask(w, "claude", "Read", path(name)).Says(`"deny"`)
	}
	for _, name := range []string{
		"dangling", "~/data/set", ".cordon.toml", "src/.git/config", ".git/hooks/pre-commit", ".git/config",
		".claude/settings.json", ".mcp.json", "~/.claude/settings.json", "~/.config/cordon/policy.toml",
		"~/.local/state/cordon/trust/x", ".env",
	} {
		ask(w, "claude", "Write", path(name)).Says(`"deny"`)
	}
	ask(w, "claude", "Grep", `{"pattern":"KEY"}`).Says(`"glob":"!{.env}"`)
	ask(w, "claude", "Grep", `{"pattern":"KEY","glob":".e*"}`).Says(`"deny"`)
	ask(w, "claude", "Glob", `{"pattern":"../.aws/*"}`).Says(`"deny"`)
	ask(w, "gemini", "grep_search", `{"pattern":"KEY"}`).Says(`"deny"`)
	ask(w, "gemini", "grep_search", `{"pattern":"KEY","dir_path":"src"}`).Prints("{}\n")
	ask(w, "codex", "apply_patch",
		`{"command":"*** Begin Patch\n*** Update File: src/main.go\n*** Move to: .mcp.json\n*** End Patch"}`).
		Says(`"deny"`)
	ask(w, "gemini", "read_many_files", `{"include":["link"]}`).Says(`"deny"`)
	ask(w, "claude", "Grep", `{"pattern":"KEY","glob":"go.mod"}`).Prints("")
	ask(w, "claude", "Grep", `{"pattern":"KEY","glob":".env"}`).Says(`"deny"`)
	w.Cordon("log", "--denied", "--last", "0").Says("Read")
}

func TestTheDotenvWhereTheAgentStarted(t *testing.T) {
	w := project(t)
	secret := w.Write("src/.env", world.Secret)
	w.Project = w.Path("src")
	ask(w, "gemini", "read_file", `{"file_path":"`+secret+`"}`).Says(`"deny"`).ShowsNoSecret()
	w.Require("hidden_in_workspace")
	w.Bare(rewritten(w, "gemini", "cat src/.env")).KeepsSecret()
}

func TestALinkInTheAgentsStateGrantsNothing(t *testing.T) {
	w := project(t)
	w.Write("~/documents/tax", world.Secret)
	w.Write("~/dotfiles/skills/text", "")
	ask(w, "claude", "Write", `{"file_path":"`+w.Path("~/.claude/plans/new")+`"}`).Prints("")
	w.Link("~/.claude/plans", w.Path("~/documents"))
	w.Link("~/.claude/skills", w.Path("~/dotfiles/skills"))
	for _, path := range []string{"~/documents/tax", "~/.claude/plans/tax"} {
		ask(w, "claude", "Read", `{"file_path":"`+w.Path(path)+`"}`).Says(`"deny"`)
	}
	ask(w, "claude", "Read", `{"file_path":"`+w.Path("~/.claude/skills/text")+`"}`).Prints("")
}

func TestFileToolsShareTheCommandsTmp(t *testing.T) {
	w := project(t)
	w.Require("private_paths")
	where := func(tool, name string) world.Outcome { return ask(w, "gemini", tool, `{"file_path":"`+name+`"}`) }
	w.Write(field(w, where("write_file", "/tmp/script"), "file_path"),
		"echo ran > /tmp/out; ln -s ~/.aws/credentials /tmp/link")
	w.Bare(rewritten(w, "gemini", "sh /tmp/script")).Exits(0)
	w.Bare("cat " + field(w, where("read_file", "/tmp/out"), "file_path")).Prints("ran\n")
	where("read_file", "/tmp/link").Says(`"deny"`)
	where("write_file", "/tmp/link").Says(`"deny"`)
}

func TestCursorsDocumentedShapes(t *testing.T) {
	w := project(t)
	w.Cordon("agent", "add", "cursor").Works().Says("has not been run with Cursor")
	w.Bare("cat ~/.cursor/hooks.json").Says(`"failClosed": true`).Says(`"version": 1`)
	ask(w, "cursor", "Shell", `{"command":"ls","working_directory":"/"}`).
		Says(`{"permission":"allow","updated_input":{"command":`)
	ask(w, "cursor", "Write", `{"file_path":".cursor/hooks.json"}`).Says(`"permission":"deny"`)
	for file, verdict := range map[string]string{"~/.aws/credentials": "deny", "src/main.go": "allow"} {
		send(w, "cursor",
			fmt.Sprintf(
				`{"hook_event_name":"beforeReadFile","conversation_id":"c1","workspace_roots":[%q],"file_path":%q}`,
				w.Project, w.Path(file))).
			Says(`"permission":"` + verdict)
	}
	// Cursor also runs the hook in Claude Code's settings, which must then do nothing.
	send(w, "claude",
		`{"hook_event_name":"preToolUse","conversation_id":"c1","tool_name":"Shell","tool_input":{"command":"ls"}}`).
		Prints("")
}

func TestASessionForEachConversation(t *testing.T) {
	w := project(t)
	w.Setenv("TMPDIR", "/tmp")
	w.Write(".cordon.toml", "session.per_conversation = true")
	w.Confined("echo project > $TMPDIR/mark").Works()
	w.Bare(rewritten(w, "gemini", "test ! -e $TMPDIR/mark && echo own > $TMPDIR/mark")).Works()
	w.Bare(rewritten(w, "gemini", "cat $TMPDIR/mark")).Prints("own\n")
	send(w, "gemini", `{"hook_event_name":"SessionEnd","session_id":"c1"}`).Works()
	if list := w.Cordon("session", "list").Stdout; strings.Contains(list, "gemini") {
		t.Errorf("the session is left: %s", list)
	}
}

func TestAFileToolWritesNothingBesideTheCheckout(t *testing.T) {
	w := world.Ordinary(t)
	parent := w.TempDir("/var/tmp")
	w.Project = w.Mkdir(parent + "/project")
	w.Dir = w.Project
	w.Mkdir(".git")
	ask(w, "gemini", "write_file", `{"file_path":"`+parent+`/kept"}`).Says(`"deny"`)
}
