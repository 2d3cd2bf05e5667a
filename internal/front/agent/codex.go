package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/proc"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/front/mcp"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

const codexName = "codex"

// codexAdapter has the hook rewrite each command.
// Codex silently skips a hook unless its config.toml trusts that hook: see codexsettings.go.
func codexAdapter() adapter {
	return adapter{
		entries:      codexEntries,
		otherChanges: updateCodexConfig,
		addNotes: []string{
			"Codex's rules now see each command as `cordon hook codex run …`, " +
				"so those that allow or forbid a program no longer match",
			`Codex takes a rewrite only with the decision "allow", so the hook gives that; it approves no escalation`,
		},
		inspect: func(in *inspection) {
			checkCodexTrust(in)
			checkCodexSandbox(in)
		},
		events: map[string]hookEvent{
			"SessionStart":     conversationStart,
			"PreToolUse":       beforeTool,
			"PostToolUse":      afterTool,
			"UserPromptSubmit": beforeMessage,
			"SessionEnd":       conversationEnd,
		},
		showLine:     withSystemMessage,
		remarkAnswer: additionalContext,
		formsFor: func(_ *Agent, c *conversation, introduction mcp.Introduction) bool {
			// This is the mode of --yolo and of "codex exec", in which Codex declines every form unseen.
			return c.ID == introduction.Thread && introduction.Mode != "bypassPermissions"
		},
		blocksOnTimeout: true,
		rewriteAnswer: func(input filetools.Arguments, _ string) string {
			return preToolUseAnswer(`"permissionDecision":"allow","updatedInput":` + input.String())
		},
		refuseAnswer:   denyPreToolUse,
		prepareCommand: provideApplyPatch,
		configuredAPIs: codexAPIs,
		prepareLaunch:  prepareCodexLaunch,
	}
}

func codexEntries(a *Agent) []entry {
	// Codex allows no longer timeout than this for SessionEnd.
	const endTimeoutSeconds = 3
	atStart := handler{Type: "command", Command: a.hookCommand(), Timeout: hookTimeoutSeconds}
	failClosed := atStart
	failClosed.OnFailure = "block"
	atEnd := atStart
	atEnd.Timeout = endTimeoutSeconds
	// One daemon starts the servers of all conversations, and tells none of them which is theirs. So this call does.
	introduction := handler{
		Type:    "mcp_tool",
		Server:  AskServerName,
		Tool:    mcp.IntroductionTool,
		Input:   json.RawMessage(`{"mode":"${permission_mode}"}`),
		Timeout: hookTimeoutSeconds,
	}
	return []entry{
		// Only this event tells where Codex was started. The directory of a tool call is the model's choice.
		newHookEntry("SessionStart", handlerGroup{Hooks: []handler{atStart}}),
		newHookEntry("PreToolUse", handlerGroup{Matcher: ".*", Hooks: []handler{failClosed}}),
		newHookEntry("SessionEnd", handlerGroup{Hooks: []handler{atEnd}}),
		optional(newHookEntry("PostToolUse", handlerGroup{Matcher: ".*", Hooks: []handler{atStart}})),
		optional(newHookEntry("UserPromptSubmit", handlerGroup{Hooks: []handler{atStart, introduction}})),
	}
}

func (a *Agent) codexConfigPath() string { return a.ownDir() + "/config.toml" }

// provideApplyPatch puts apply_patch on the PATH of a command that mentions it, as a symlink to Codex's binary.
// Codex usually carries out such a command itself, but does not recognise it once the hook has wrapped it.
// If this fails, the command runs all the same, and reports that apply_patch is missing.
func provideApplyPatch(a *Agent, command *Command, c *conversation) error {
	const name = "apply_patch"
	if !strings.Contains(command.script(), name) {
		return nil
	}
	codexBinary, err := proc.Program(c.Process.PID)
	if err == nil {
		err = a.link(name, codexBinary)
	}
	if err == nil {
		a.Set("PROGRAM", codexBinary)
		command.Request.Env = []string{"PATH=" + os.Getenv("PATH") + string(filepath.ListSeparator) + a.linksDir}
	}
	return nil
}

func prepareCodexLaunch(a *Agent, l *launch) error {
	config, err := readSettings(a.codexConfigPath())
	if err != nil {
		return nil //nolint:nilerr // Codex reports what is wrong with the file.
	}
	instructions := policies.AgentNotice + config.Text(jsonfile.Path{"developer_instructions"})
	l.arguments = []string{"-c", "developer_instructions=" + jsonfile.Encode(instructions)}

	projects := config.Keys(jsonfile.Path{"projects"})
	if slices.ContainsFunc(projects, func(dir string) bool { return hostfs.Within(a.Start, dir) }) {
		return nil
	}
	// Codex would ask whether to trust the directory, fail to write the answer to its read-only config, and ask again.
	l.arguments = append(l.arguments, "-c", "projects={"+jsonfile.Encode(a.Start)+`={trust_level="untrusted"}}`)
	l.notes = []string{"Codex cannot store your trust in this folder from inside, so it goes without; " +
		"to give it, start codex here once"}
	return nil
}

// codexAPIs returns the base URL in config.toml, and each provider there that is the chosen one or has its key set.
func codexAPIs(a *Agent) (apis []loader.API) {
	config, err := readSettings(a.codexConfigPath())
	if err != nil {
		return nil // Codex reports what is wrong with the file.
	}
	if baseURL := config.Text(jsonfile.Path{"openai_base_url"}); baseURL != "" {
		apis = append(apis, a.knownAPI("openai", baseURL))
	}
	chosen := config.Text(jsonfile.Path{"model_provider"})
	for _, name := range config.Keys(jsonfile.Path{"model_providers"}) {
		provider := jsonfile.Path{"model_providers", name}
		keys := a.thoseSet(config.Text(provider.With("env_key")))
		baseURL := config.Text(provider.With("base_url"))
		if baseURL != "" && (len(keys) > 0 || name == chosen) {
			apis = append(apis, loader.API{Keys: keys, Base: baseURL})
		}
	}
	return apis
}
