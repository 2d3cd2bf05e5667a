package hooks

import (
	"fmt"
	"strings"
	"testing"

	"cordon/internal/base/shell"
	"cordon/test/world"
)

const transcript = "~/transcripts/conversation.jsonl"

// withLibrary returns a project with a second repository beside it, which has a secret.
func withLibrary(t *testing.T) *world.World {
	t.Helper()
	w := project(t)
	w.Need("perl", "git")
	w.Bare("git init -q ~/lib").Works()
	w.Write("~/lib/notes", "text\n")
	w.Write("~/lib/app/.env", "KEY="+world.Secret+"\n")
	// This stands for an agent. It is no shell, so the hook takes it for the agent's process.
	w.Write("~/agent.pl", `exit(system("sh", "-c", $ENV{STEPS}) >> 8)`)
	return w
}

// converse starts an agent with these arguments. It sends the hook each payload, and runs a command of the model's.
func converse(w *world.World, agent, id, arguments, script string, payloads ...string) world.Outcome {
	w.T.Helper()
	first := map[string]string{
		"claude":  `"hook_event_name":"PreToolUse","session_id":%q,"tool_name":"Bash","tool_input":{"command":"x"}`,
		"codex":   `"hook_event_name":"SessionStart","session_id":%q`,
		"gemini":  `"hook_event_name":"BeforeTool","session_id":%q,"tool_name":"save_memory","tool_input":{}`,
		"copilot": `"sessionId":%q,"toolName":"report_intent","toolArgs":{}`,
	}[agent]
	steps := "export " + strings.ToUpper(agent) + "_PROJECT_DIR=" + shell.Quote(w.Project) + "\n"
	hook := func(members string) string {
		return "echo " + shell.Quote(fmt.Sprintf(`{%s,"cwd":%q,"transcript_path":%q}`, members, w.Project,
			w.Path(transcript))) + " | cordon hook " + agent
	}
	steps += hook(fmt.Sprintf(first, id)) + " >/dev/null\n"
	for _, payload := range payloads {
		steps += hook(payload) + "\n"
	}
	steps += "cordon hook " + agent + " run " + id + " " + shell.Quote(script)
	return w.Bare("STEPS=" + shell.Quote(steps) + " perl ~/agent.pl " + arguments)
}

// inHome returns a script that changes to a directory beneath the real home, which no tier relocates.
func inHome(w *world.World, dir, script string) string {
	return "cd " + shell.Quote(w.Path(dir)) + " && " + script
}

func TestAnAddedFolderIsGrantedForTheConversation(t *testing.T) {
	for agent, arguments := range map[string]string{
		"claude":  "--add-dir ~/missing ~/lib --verbose",
		"codex":   "exec --add-dir=../lib go",
		"gemini":  "--include-directories '~/missing, ~/lib'",
		"copilot": "-p go --add-dir ../lib",
	} {
		t.Run(agent, func(t *testing.T) {
			w := withLibrary(t)
			script := inHome(w, "~/lib", "cat notes && echo made > new")
			converse(w, agent, "c1", arguments, script).Prints("text\n")
			w.WantEqual(w.Read("~/lib/new"), "made\n")
			converse(w, agent, "c2", "", script).Fails()
		})
	}
}

func TestAnAddedFolderIsTreatedAsAProject(t *testing.T) {
	world.EachTier(t, withLibrary, func(w *world.World) {
		if w.Reduced {
			w.Write("~/.config/cordon/policy.toml", `tier = "reduced"`)
		}
		const arguments = "--add-dir ~/lib"
		w.Bare("cat ~/lib/app/.env").Says(world.Secret)
		read := converse(w, "claude", "c1", arguments, inHome(w, "~/lib", "cat notes app/.env")).Says("text")
		if !w.Reduced { // Without mounts, a project's own .env is not masked either.
			read.ShowsNoSecret()
		}
		for _, path := range []string{".claude/settings.json", ".claude/skills/x/SKILL.md", ".git/hooks/pre-commit"} {
			script := inHome(w, "~/lib", "echo tried; mkdir -p $(dirname "+path+"); echo planted > "+path)
			converse(w, "claude", "c1", arguments, script).Says("tried")
			w.WantEqual(w.Read("~/lib/"+path), "")
		}
	})
}

func TestWhatAnAddedFolderDoesNotOpen(t *testing.T) {
	w := withLibrary(t)
	w.Write("~/.claude/notes", world.Secret)
	w.Write("~/private/notes", world.Secret)
	w.Write("~/other/notes", world.Secret)
	w.Write("~/.config/cordon/policy.toml", "[fs]\nhide = [\"~/private\"]\n")
	w.Link("planted", w.Path("~/other"))
	w.Link("~/lib/planted", w.Path("~/other"))
	w.Write(".claude/settings.json", `{"permissions": {"additionalDirectories": ["../other"]}}`)
	script := inHome(w, "~/", "echo tried; cat .aws/credentials .claude/notes private/notes other/notes")
	w.Bare(script).Says(strings.Repeat(world.Secret, 4))
	for i, arguments := range []string{
		"--add-dir ~ ~/.aws ~/.claude ~/private", "--add-dir planted ~/lib ~/lib/planted",
		"--append-system-prompt --add-dir=../other", "-- --add-dir ../other", "--worktree --add-dir ../other",
	} {
		converse(w, "claude", fmt.Sprint("c", i), arguments, script).Says("tried").ShowsNoSecret()
	}

	w.Link("~/shortcut", w.Path("~/lib"))
	converse(w, "claude", "linked", "--add-dir ~/shortcut", inHome(w, "~/shortcut", "cat notes")).Prints("text\n")
	w.Write("~/.config/cordon/policy.toml", `extends = "strict"`)
	converse(w, "claude", "strict", "--add-dir ~/lib", inHome(w, "~/lib", "cat notes")).Fails()
}

func TestAFolderThatClaudeHasStartedWithoutIsNotGranted(t *testing.T) {
	w := withLibrary(t)
	environment := func(dirs string) string {
		return `{"attachment":{"type":"environment","snapshot":{"workingDirectory":"/",` +
			`"additionalWorkingDirectories":[` + dirs + "]}}}\n"
	}
	script := inHome(w, "~/lib", "cat notes")
	withLib := environment(fmt.Sprintf("%q", w.Path("~/lib")))
	w.Write(transcript, withLib+environment(""))
	converse(w, "claude", "c1", "--add-dir ~/lib", script).Fails()
	w.Write(transcript, environment("")+withLib)
	converse(w, "claude", "c2", "--add-dir ~/lib", script).Prints("text\n")
	converse(w, "claude", "c3", "", script).Fails()
}

func TestCodexsDaemonNeedsBothItsTranscriptAndAClient(t *testing.T) {
	w := withLibrary(t)
	script := inHome(w, "~/lib", "cat notes")
	roots := func(dir string) string {
		return fmt.Sprintf(`{"payload":{"runtime_workspace_roots":[%q,%q]}}`, w.Project, w.Path(dir))
	}
	w.Write(transcript, roots("~/lib"))
	converse(w, "codex", "c1", "app-server", script).Fails()

	w.Link("~/clients/codex", strings.TrimSpace(w.Bare("command -v perl").Works().Stdout))
	client := w.Write("~/client.pl", `$| = 1; print "ready\n"; sleep`)
	w.StartReady(w.Command("env", w.Path("~/clients/codex"), client, "--add-dir", "../lib"))
	converse(w, "codex", "c2", "app-server", script).Prints("text\n")
	w.Write(transcript, roots("~/other"))
	converse(w, "codex", "c3", "app-server", script).Fails()
}

func TestOnlyATypedAddDirCounts(t *testing.T) {
	w := withLibrary(t)
	added := func(id, source, dir string) string {
		return fmt.Sprintf(`"hook_event_name":"DirectoryAdded","session_id":%q,"source":%q,"directory":%q`,
			id, source, w.Path(dir))
	}
	script := inHome(w, "~/lib", "cat notes")
	converse(w, "claude", "c1", "", script, added("c1", "slash_command", "~/lib")).Prints("text\n")
	converse(w, "claude", "c2", "", script, added("c2", "register_repo_root", "~/lib")).Fails()
	converse(w, "claude", "c3", "", "true", added("c3", "slash_command", "~/.aws")).Says("is not granted")

	// A command can call the hook too, but from inside.
	forged := "echo " + shell.Quote("{"+added("c4", "slash_command", "~/lib")+"}") + " | cordon hook claude; echo tried"
	w.Cordon("allow", "--read", world.Bin).Exits(0)
	converse(w, "claude", "c4", "", forged).Prints("tried\n")
	converse(w, "claude", "c4", "", script).Fails()
}

func TestAnAddedFolderIsGrantedToAWholeAgent(t *testing.T) {
	w := withLibrary(t)
	w.Write("~/agents/claude", "#!/bin/sh\n"+inHome(w, "~/lib", "cat notes app/.env && echo made > new")+"\n")
	w.Setenv("PATH", w.Path("~/agents")+":"+w.Getenv("PATH"))
	w.Cordon("agent", "run", "claude", "--add-dir", "../lib", w.Path("~/.aws")).Exits(0).
		Says("text").Says("~/.aws, which you have added to the agent, is not granted").ShowsNoSecret()
	w.WantEqual(w.Read("~/lib/new"), "made\n")
	w.Cordon("agent", "run", "claude").Fails()
}
