package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
	"cordon/internal/resolve/session"
)

const claudeName, claudePrefix = "claude", "CLAUDE_CODE_SHELL_PREFIX"

// Claude Code starts each command through a prefix, after its own permission rules have seen the command as it was written.
func claude() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			// In shell form, since Copilot and Cursor run it too, and would drop an args array.
			own := handler{Type: "command", Command: a.hookCommand(), Timeout: hookTimeout}
			guard := own
			guard.OnFailure = "block"
			return []entry{
				{jsonfile.Path{"env", claudePrefix}, jsonfile.Encode(a.shellLink()), soleShellEntry},
				hook("PreToolUse", group{"*", []handler{guard}}), hook("SessionEnd", group{Hooks: []handler{own}}),
			}
		},
		events:   map[string]hookEvent{"PreToolUse": beforeTool, "SessionEnd": atEnd},
		ownShell: func(a *Agent, _ *payload) bool { return OfShell(a.Getenv(claudePrefix)) == a.Name },
		rewrite: func(input arguments, remark string) string {
			return claudeRewrite(input, `"additionalContext":`+jsonfile.Encode(remark))
		},
		refuse: claudeRefuse,
		isForeign: func(a *Agent, p *payload) bool {
			return p.CursorSession != "" || a.Getenv("COPILOT_PROJECT_DIR") != "" && a.Getenv("CLAUDE_CODE_SESSION_ID") != p.Session
		},
		locate: func(a *Agent, c *conversation) {
			if transcripts := filepath.Dir(c.Transcript); filepath.IsAbs(transcripts) {
				temporary := cmp.Or(a.Getenv("CLAUDE_CODE_TMPDIR"), os.TempDir()) + "/claude-" + strconv.Itoa(os.Getuid())
				a.Set("TRANSCRIPTS", transcripts)
				a.Set("TEMPORARY", filepath.Join(temporary, filepath.Base(transcripts), c.ID))
			}
		},
		vet: vetSkills, prepare: shareCwdFile, furnish: copyClaudeState,
		introduce: func(_ *Agent, in *introduction) error {
			in.arguments = []string{"--append-system-prompt", in.notice}
			return nil
		},
		apis: func(a *Agent) []loader.API {
			if own, err := readJSON(a.settingsFile("", "")); err == nil && own.Text(jsonfile.Path{"env", "ANTHROPIC_BASE_URL"}) != "" {
				return []loader.API{a.api("anthropic", own.Text(jsonfile.Path{"env", "ANTHROPIC_BASE_URL"}))}
			}
			return nil
		},
	}
}

// claudeRewrite and claudeRefuse also serve Codex.
func claudeRewrite(input arguments, field string) string {
	return `{"hookSpecificOutput":{"hookEventName":"PreToolUse",` + field + `,"updatedInput":` + input.String() + "}}"
}

func claudeRefuse(reason string) string {
	return `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":` + jsonfile.Encode(reason) + "}}"
}

// cwdMark is near the end of each script that has a command of the model's in it.
const cwdMark = "pwd -P >| "

// Issued returns the model's own command in a script of Claude Code's, and any other script as it is.
func Issued(script string) string {
	_, word, isEval := strings.Cut(script, " && eval ")
	end := strings.LastIndex(word, " && "+cwdMark)
	if !isEval || end < 0 {
		return script
	}
	word = strings.ReplaceAll(strings.TrimSuffix(word[:end], " < /dev/null"), `'"'"'`, `'\''`)
	return unquote(word)
}

// shareCwdFile makes the one file of the host's to which the script writes its last folder.
func shareCwdFile(a *Agent, command *Command, _ *conversation) error {
	script := command.Arguments[1]
	at := strings.LastIndex(script, cwdMark)
	path := unquote(script[max(at, 0)+min(len(cwdMark), len(script)):])
	if name := filepath.Base(path); at < 0 || !filepath.IsAbs(path) || !strings.HasPrefix(name, "claude-") || !strings.HasSuffix(name, "-cwd") {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot make the file by which cd persists: %w", err)
	}
	a.Set("CWD_FILE", path)
	command.Finish = func() {
		if info, err := os.Lstat(path); err == nil && info.Size() == 0 {
			_ = os.Remove(path) // as after a failure without cordon
		}
	}
	return file.Close()
}

// vetSkills deals with the skills that Claude Code finds above each file that a tool touches. Those can declare hooks,
// and a command can have written them. So they are read-only from then on, and no skill starts while one has any.
func vetSkills(c *call) (string, error) {
	for _, field := range c.List("fields.paths") {
		path, _ := c.input.text(field)
		path = filepath.Clean(hostfs.Absolute(c.dir, path))
		for dir := path; hostfs.Within(dir, c.Project) && !hostfs.Within(c.Start, dir); dir = filepath.Dir(dir) {
			if own := dir + "/.claude"; hostfs.Exists(own) || hostfs.Within(path, own) {
				if err := c.protect(own + "/skills"); err != nil {
					return "", err
				}
			}
		}
	}
	for _, folder := range c.protected {
		skills, _ := os.ReadDir(folder) // nor could Claude Code
		for _, skill := range skills {
			file := filepath.Join(folder, skill.Name(), "SKILL.md")
			if c.tool == "Skill" && mayDeclareHooks(file) {
				return c.short(file) + " may declare hooks, which would run unconfined; if the user has read it, they can start Claude Code in that folder", nil
			}
		}
	}
	return "", nil
}

func mayDeclareHooks(skill string) bool {
	text, err := readText(skill)
	head, _, _ := strings.Cut(text[min(len(text), len("---")):], "\n---\n")
	// YAML has escapes, and a symlink leads to what is not protected.
	return err != nil || hostfs.RealPath(skill) != skill || strings.Contains(head, "hooks") || strings.Contains(head, `\`)
}

// copyClaudeState gives the whole agent a ~/.claude.json of its own. It cannot work without writing that, and the user's declares MCP servers.
func copyClaudeState(a *Agent, spec *policy.Spec) error {
	const name = ".claude.json"
	state, err := readJSON(filepath.Join(a.home, name))
	if err != nil || spec.Session.Ephemeral {
		return nil //nolint:nilerr // Claude Code starts anew
	}
	return session.EditAtHome(spec, name, func(kept string) (string, error) {
		if before, err := jsonfile.Parse(kept); err == nil { // so that it asks its first questions once
			for _, key := range before.Keys(nil) {
				if at := (jsonfile.Path{key}); state.Get(at) == "" && key != "mcpServers" {
					_ = state.Set(at, before.Get(at)) // a key that is a number is none of its own
				}
			}
		}
		if !a.Login {
			state.Remove(jsonfile.Path{"primaryApiKey"})
		}
		// It asks whether to use each new key, and knows one by its end.
		if standIn, _ := spec.Getenv("ANTHROPIC_API_KEY"); standIn != "" {
			err = errors.Join(err, state.Set(jsonfile.Path{"customApiKeyResponses"}, `{"approved":[`+jsonfile.Encode(standIn[max(len(standIn)-20, 0):])+`]}`))
		}
		return state.String(), err
	})
}
