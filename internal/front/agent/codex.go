package agent

import (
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

// codexAdapter has the hook rewrite each command.
func codexAdapter() adapter {
	return adapter{
		events: map[string]hookEvent{
			"SessionStart":     conversationStart,
			"PreToolUse":       beforeTool,
			"PostToolUse":      afterTool,
			"UserPromptSubmit": beforeMessage,
			"SessionEnd":       conversationEnd,
		},
		showsRefusals: true,
		showLine:      withSystemMessage,
		remarkAnswer:  additionalContext,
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

// CodexConfigPath returns the user's config.toml.
func (a *Agent) CodexConfigPath() string { return a.OwnDir() + "/config.toml" }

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
		err = a.Link(name, codexBinary)
	}
	if err == nil {
		a.Set("PROGRAM", codexBinary)
		command.Request.Env = []string{"PATH=" + os.Getenv("PATH") + string(filepath.ListSeparator) + a.linksDir}
	}
	return nil
}

func prepareCodexLaunch(a *Agent, l *launch) error {
	config, err := ReadSettings(a.CodexConfigPath())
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
	config, err := ReadSettings(a.CodexConfigPath())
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
