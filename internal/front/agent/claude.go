package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/mcp"
	"cordon/internal/resolve/loader"
	"cordon/internal/resolve/session"
	"cordon/policies"
)

const (
	claudeName = "claude"
	// ClaudePrefixVariable names a program through which Claude Code starts every script: see claudeshell.go.
	ClaudePrefixVariable = "CLAUDE_CODE_SHELL_PREFIX"
)

// claudeAdapter makes cordon-shell the shell prefix of Claude Code. The prefix is added after Claude Code's own
// permission rules have seen a command as the model wrote it, so those rules keep working.
func claudeAdapter() adapter {
	return adapter{
		events: map[string]hookEvent{
			"UserPromptSubmit":   beforeMessage,
			"PreToolUse":         beforeTool,
			"PostToolUse":        afterTool,
			"PostToolUseFailure": afterTool,
			"DirectoryAdded":     directoryAdded,
			"SessionEnd":         conversationEnd,
		},
		showLine:        withSystemMessage,
		remarkAnswer:    additionalContext,
		formsFor:        func(*Agent, *conversation, mcp.Introduction) bool { return true },
		isInteractive:   func(_ *Agent, p conversations.Process) bool { return p.IsInteractive("-p", "--print") },
		blocksOnTimeout: true,
		rewriteAnswer: func(input filetools.Arguments, remark string) string {
			return preToolUseAnswer(claudeRewrite(input, remark))
		},
		readCopyAnswer: func(input filetools.Arguments, remark string) string {
			return preToolUseAnswer(`"permissionDecision":"allow",` + claudeRewrite(input, remark))
		},
		guessAnswer:  stopClaude,
		refuseAnswer: denyPreToolUse,
		usesCordonShell: func(a *Agent, _ *payload) bool {
			return OfShell(a.Getenv(ClaudePrefixVariable)) == a.Name
		},
		isOtherAgent:   isCursorOrCopilot,
		checkCall:      checkSkills,
		setVariables:   setClaudeVariables,
		prepareCommand: shareCwdFile,
		configuredAPIs: claudeAPIs,
		prepareLaunch: func(_ *Agent, l *launch) error {
			l.arguments = []string{"--append-system-prompt", policies.AgentNotice}
			// Claude Code would clone its marketplace of plugins, and the user would be asked about that host.
			l.variables = []string{"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1"}
			return nil
		},
		prepareSession: copyClaudeState,
	}
}

// preToolUseAnswer returns an answer with these JSON members, in the format that Claude Code and Codex share.
func preToolUseAnswer(members string) string {
	return `{"hookSpecificOutput":{"hookEventName":"PreToolUse",` + members + "}}"
}

// withSystemMessage and additionalContext are in the format that Claude Code, Codex and Gemini CLI share.
func withSystemMessage(answer, line string) string { return withMember(answer, "systemMessage", line) }

func additionalContext(event, remark string) string {
	return `{"hookSpecificOutput":{"hookEventName":` + jsonfile.Encode(event) +
		`,"additionalContext":` + jsonfile.Encode(remark) + "}}"
}

func denyPreToolUse(reason string) string {
	return preToolUseAnswer(`"permissionDecision":"deny","permissionDecisionReason":` + jsonfile.Encode(reason))
}

func claudeRewrite(input filetools.Arguments, remark string) string {
	return `"additionalContext":` + jsonfile.Encode(remark) + `,"updatedInput":` + input.String()
}

func stopClaude(reason string) string {
	const why = "; cordon has stopped the model, whose edit quotes hidden text, as it may be guessing a secret"
	return `{"continue":false,"stopReason":` + jsonfile.Encode(reason+why) + "," + denyPreToolUse(reason)[1:]
}

// isCursorOrCopilot recognises those two agents, which also run the hooks in Claude Code's settings.
func isCursorOrCopilot(a *Agent, p *payload) bool {
	// A Claude Code that was started from Copilot CLI inherits its variable, but has set its own id.
	isCopilot := a.Getenv("COPILOT_PROJECT_DIR") != "" && a.Getenv("CLAUDE_CODE_SESSION_ID") != p.Session
	return p.CursorSession != "" || isCopilot
}

// setClaudeVariables names the directories in which Claude Code keeps a conversation's transcript and temporary files.
func setClaudeVariables(a *Agent, c *conversation) {
	transcripts := filepath.Dir(c.Transcript)
	if !filepath.IsAbs(transcripts) {
		return
	}
	tempDir := cmp.Or(a.Getenv("CLAUDE_CODE_TMPDIR"), os.TempDir()) + "/claude-" + strconv.Itoa(os.Getuid())
	a.Set("TRANSCRIPTS", transcripts)
	a.Set("TEMPORARY", filepath.Join(tempDir, filepath.Base(transcripts), c.ID))
}

func claudeAPIs(a *Agent) []loader.API {
	settings, err := ReadJSON(a.UserSettingsPath())
	if err != nil {
		return nil // Claude Code reports what is wrong with the file.
	}
	if baseURL := settings.Text(jsonfile.Path{"env", "ANTHROPIC_BASE_URL"}); baseURL != "" {
		return []loader.API{a.knownAPI("anthropic", baseURL)}
	}
	return nil
}

// copyClaudeState gives a confined Claude Code its own copy of ~/.claude.json. It cannot work without writing to that
// file, but must not change the user's, which declares MCP servers that later run unconfined.
func copyClaudeState(a *Agent, spec *policy.Spec) error {
	const name = ".claude.json"
	state, err := ReadJSON(filepath.Join(a.Home, name))
	if err != nil || spec.Session.Ephemeral {
		return nil //nolint:nilerr // Without a copy, Claude Code starts as if it were new.
	}
	return session.EditAtHome(spec, name, func(previousCopy string) (string, error) {
		keepNewKeys(state, previousCopy)
		if !a.Login {
			state.Remove(jsonfile.Path{"primaryApiKey"})
		}
		if err := approvePlaceholderKey(state, spec); err != nil {
			return "", err
		}
		return state.String(), nil
	})
}

// keepNewKeys copies into state the keys that only the session's previous copy has, so that Claude Code asks its
// first-run questions only once. MCP servers are left out, since a command may have added them.
func keepNewKeys(state *jsonfile.File, previousCopy string) {
	previous, err := jsonfile.Parse(previousCopy)
	if err != nil {
		return
	}
	for _, key := range previous.Keys(nil) {
		path := jsonfile.Path{key}
		if state.Get(path) == "" && key != "mcpServers" {
			// This can fail for a key that is a number, which Claude Code never writes.
			_ = state.Set(path, previous.Get(path))
		}
	}
}

// approvePlaceholderKey keeps Claude Code from asking whether to use the placeholder token that it gets for its API key.
// It asks that of each new key, and remembers a key by its last characters.
func approvePlaceholderKey(state *jsonfile.File, spec *policy.Spec) error {
	const rememberedLength = 20
	token, _ := spec.Getenv("ANTHROPIC_API_KEY")
	if token == "" {
		return nil
	}
	ending := token[max(len(token)-rememberedLength, 0):]
	return state.Set(jsonfile.Path{"customApiKeyResponses"}, `{"approved":[`+jsonfile.Encode(ending)+`]}`)
}
