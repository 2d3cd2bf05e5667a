package hooks

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/mask"
	"cordon/test/world"
)

const dotenv = "PORT=3000\nAPI_KEY=" + world.Secret + "\n"

func filePath(name string) string { return `{"file_path":` + jsonfile.Encode(name) + "}" }

// copyOf returns the path to which Claude Code's Read is redirected.
func copyOf(w *world.World, name string) string {
	w.T.Helper()
	return field(w, ask(w, "claude", "Read", filePath(name)), "file_path")
}

func wantMasked(w *world.World, text string) {
	w.T.Helper()
	if !strings.Contains(text, "PORT=3000\nAPI_KEY=") || !mask.HasPlaceholder(text) || strings.Contains(text, world.Secret) {
		w.T.Errorf("want a masked copy, got %q", text)
	}
}

func TestAToolReadsTheMaskedCopy(t *testing.T) {
	w := project(t)
	file := w.Write("apps/web/.env.local", dotenv)
	w.Link("link", file)
	wantMasked(w, w.Read(copyOf(w, file)))
	wantMasked(w, w.Read(copyOf(w, "link")))
	wantMasked(w, w.Read(field(w, ask(w, "copilot", "view", `{"path":"link"}`), "path")))
	wantMasked(w, w.Read(field(w, ask(w, "claude", "Grep", `{"pattern":"KEY","path":"link"}`), "path")))
	ask(w, "claude", "Read", filePath(file)).Says("with placeholders")

	// These cannot be redirected.
	wantMasked(w, field(w, ask(w, "copilot", "grep", `{"paths":["link","src"]}`), "permissionDecisionReason"))
	wantMasked(w, field(w, ask(w, "cursor", "Read", filePath(file)), "agent_message"))
	wantMasked(w, field(w, ask(w, "gemini", "read_file", filePath(file)), "reason"))
	const beforeRead = `{"hook_event_name":"beforeReadFile","conversation_id":"c1","workspace_roots":[%q],"file_path":%q}`
	wantMasked(w, field(w, send(w, "cursor", fmt.Sprintf(beforeRead, w.Project, file)), "agent_message"))

	w.Require("hidden_in_workspace")
	if w.Tier() == "full" {
		w.Confined("cat link").Prints(w.Read(copyOf(w, file)))
	}
}

func TestAStoredCopyIsShortLivedAndOutOfReach(t *testing.T) {
	w := project(t)
	w.Write(".env", dotenv+"OTHER_KEY=wanted-1a2b3c4d\n")
	w.Write("~/.config/cordon/policy.toml", `env.pass = ["OTHER_KEY"]`)
	stored := copyOf(w, ".env")
	w.Bare("cat " + stored).Says("wanted-1a2b3c4d").ShowsNoSecret()
	w.Confined("cat " + stored).Fails()
	w.Confined("ln -sf ~/.aws/credentials " + stored)
	ask(w, "claude", "Write", filePath(stored)).Says(`"deny"`)
	ask(w, "copilot", "view", filePath(stored)).Says(`"deny"`)

	// The copy's path stands for the file, under the policy as it is by then.
	w.Write("~/.config/cordon/policy.toml", "")
	ask(w, "claude", "Read", filePath(stored)).Says(`"allow"`)
	w.Bare("grep wanted " + stored).Exits(1)
	wantMasked(w, w.Read(stored))

	longAgo := time.Now().Add(-time.Hour)
	w.Check(os.Chtimes(strings.TrimSuffix(stored, w.Path(".env")), longAgo, longAgo))
	ask(w, "claude", "Read", filePath("src/main.go")).Prints("")
	w.Bare("test ! -e " + stored).Works()

	copyOf(w, ".env")
	send(w, "claude", `{"hook_event_name":"SessionEnd","session_id":"c1"}`).Works()
	w.Bare("test ! -e " + stored).Works()
}

func TestToolsMeetEveryKindOfSecretFile(t *testing.T) {
	w := project(t)
	w.Need("git")
	w.Write("vault/tracked", world.Secret)
	w.Write("a/b/x.vault", world.Secret)
	w.Write(".cordon.toml", `fs.hide = ["vault", "**/*.vault"]`)
	w.Bare("git init -q && git add vault && git remote add origin https://dev:" + world.Secret + "@example.test/a").Works()
	w.Write("deploy/id_rsa", "-----BEGIN OPENSSH PRIVATE KEY-----\n"+world.Secret+"\n-----END OPENSSH PRIVATE KEY-----\n")
	w.Write("apps/web/.env", dotenv)
	w.Write("apps/web/.env~", dotenv)
	w.Write("apps/web/.claude/settings.json", "{}")
	w.Write("apps/api/main.go", "")

	w.Bare("cat " + copyOf(w, ".git/config")).Says("example.test").ShowsNoSecret()
	for _, name := range []string{"deploy/id_rsa", "vault/tracked", "a/b/x.vault"} {
		ask(w, "claude", "Read", filePath(name)).Says(`"deny"`).ShowsNoSecret()
	}
	for _, name := range []string{"apps/web/.claude/settings.json", ".git/info/exclude"} {
		ask(w, "claude", "Read", filePath(name)).Prints("")
	}
	for _, name := range []string{"apps/web/.claude/settings.json", "apps/web/.claude/hooks/new", ".git/config"} {
		ask(w, "claude", "Write", filePath(name)).Says(`"deny"`)
	}

	ask(w, "claude", "Grep", `{"pattern":"KEY"}`).Says(`"glob":"!{.env,.env*,.git,id_rsa,vault,x.vault}"`)
	ask(w, "claude", "Grep", `{"pattern":"url","path":".git"}`).Says(`"glob":"!{config}"`)
	ask(w, "claude", "Grep", `{"pattern":"KEY","path":"apps","glob":"*.go"}`).Prints("")
	ask(w, "claude", "Glob", `{"pattern":"**/.env"}`).Prints("")
	ask(w, "gemini", "grep_search", `{"pattern":"KEY","dir_path":"apps"}`).Says(`"deny"`)
	ask(w, "gemini", "grep_search", `{"pattern":"KEY","dir_path":"apps/api"}`).Prints("{}\n")
}

func TestAnEditOfAMaskedFileTellsNothing(t *testing.T) {
	w := project(t)
	w.Write("web/.env", dotenv)
	edit := func(guess string) string {
		return ask(w, "claude", "Edit", `{"file_path":"web/.env","old_string":"`+guess+`","new_string":"x"}`).
			Says(`"deny"`).Says("cordon allow --write ~/project/web/.env").Stdout
	}
	w.WantEqual(edit(world.Secret), edit("wrong"))
	const isStopped = `"continue":false`
	if strings.Contains(edit("PORT"), isStopped) || !strings.Contains(edit("s3"), isStopped) {
		t.Error("Claude Code is to be stopped if, and only if, the edit quotes what the masked copy lacks")
	}
	ask(w, "codex", "apply_patch", `{"command":"*** Update File: web/.env\n*** Move to: loot"}`).Says(`"deny"`)
	ask(w, "cursor", "Delete", filePath("web/.env")).Says(`"deny"`)
}

func TestAModelRereadsWhatItHasWritten(t *testing.T) {
	w := project(t)
	w.Mkdir("web")
	ask(w, "claude", "Write", `{"file_path":"web/.env","content":"API_KEY=made-1a2b3c4d\n"}`).Prints("")
	w.Write("web/.env", "API_KEY=made-1a2b3c4d\n")
	ask(w, "claude", "Edit", `{"file_path":"web/.env","old_string":"1a2b","new_string":"5e6f"}`).Prints("")
	w.Write("web/.env", "API_KEY=made-5e6f3c4d\n")
	ask(w, "codex", "apply_patch", `{"command":"*** Update File: web/.env\n@@\n+DB_PASSWORD=made-7a8b9c0d"}`).Prints("")
	const own = "API_KEY=made-5e6f3c4d\nDB_PASSWORD=made-7a8b9c0d\n"
	w.Write("web/.env", own)
	ask(w, "claude", "Read", filePath("web/.env")).Prints("")
	w.Confined("cat web/.env").Prints(own)

	w.Write("web/.env", own+"USERS_KEY="+world.Secret+"\n")
	w.Bare("cat " + copyOf(w, "web/.env")).Says(own).ShowsNoSecret()
}

func TestAUsersValueIsNeverTakenForTheModels(t *testing.T) {
	w := project(t)
	for tool, change := range map[string][2]string{
		"Write": {`"content":` + jsonfile.Encode(dotenv+"# \n"), dotenv + "# \n"},
		"Edit":  {`"old_string":"API_KEY=","new_string":"NEW_KEY=x"`, "NEW_KEY=x" + world.Secret + "\n"},
	} {
		w.Write(".env", dotenv)
		w.Write("~/.config/cordon/policy.toml", `env.pass = ["API_KEY"]`)
		ask(w, "claude", tool, `{"file_path":".env",`+change[0]+"}").Prints("")
		w.Write(".env", change[1])
		w.Write("~/.config/cordon/policy.toml", "")
		w.Bare("cat " + copyOf(w, ".env")).Works().ShowsNoSecret()
	}
}

// A file that is masked is read-only too, but a command may have written it before that.
func TestAMaskedFileDeclaresNoHook(t *testing.T) {
	w := claudeProject(t)
	w.Link("sub/.env", w.Write("sub/.claude/settings.json", settingsWithHook))
	w.Setenv("CLAUDE_PROJECT_DIR", w.Path("sub"))
	wantConfined(w, readSecret, "do not count (~/project/sub/.claude/settings.json)")
}

func TestTheHookCachesItsSurvey(t *testing.T) {
	w := project(t)
	for i := range 300 {
		w.Mkdir(fmt.Sprint("src/", i))
	}
	w.Eventually("a call has saved the survey", func() bool {
		ask(w, "claude", "Read", filePath("src/main.go")).Prints("")
		return w.Bare("find ~ -path '*/cordon/*surveys/*' -type f").Stdout != ""
	})
}

func TestMCPMasksASecretThatAppearsWhileItServes(t *testing.T) {
	w := project(t)
	w.Require("private_paths")
	w.Setenv("RAILS_ENV", "test")
	s := serve(w)
	r := s.run("echo $RAILS_ENV")
	s.want(r, r.Stdout == "test\n")
	w.Write("apps/web/.env", dotenv)
	wantMasked(w, s.run("cat apps/web/.env").Stdout)
}

func TestAWholeAgentKeepsItsOwnCredentials(t *testing.T) {
	for agent, file := range map[string]string{
		"claude": "~/.claude/.credentials.json", "codex": "~/.codex/.env", "gemini": "~/.gemini/.env",
	} {
		t.Run(agent, func(t *testing.T) {
			w := project(t)
			w.Write(file, dotenv)
			// The directory above a bin on PATH is searched for secrets.
			bin := w.Mkdir("~/." + agent + "/bin")
			w.Check(os.Chmod(w.Write(bin+"/"+agent, "#!/bin/sh\ncat "+w.Path(file)+"\n"), 0o755))
			w.Setenv("PATH", w.Getenv("PATH")+":"+bin)
			w.Cordon("agent", "run", agent).Exits(0).Says(dotenv)
		})
	}
}
