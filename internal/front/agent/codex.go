package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/proc"
	"cordon/internal/resolve/loader"
)

// Codex takes only a rewrite, and skips a hook without a word unless its config.toml trusts that.
func codex() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			const longestAtEnd = 3
			own := handler{Type: "command", Command: a.hookCommand(), Timeout: hookTimeout}
			guard, last := own, own
			guard.OnFailure, last.Timeout = "block", longestAtEnd
			// Only the first tells where it was started: a tool's folder is the model's choice.
			return []entry{
				hook("SessionStart", group{Hooks: []handler{own}}), hook("PreToolUse", group{".*", []handler{guard}}), hook("SessionEnd", group{Hooks: []handler{last}}),
			}
		},
		beside: trustCodexHooks,
		effects: []string{
			"Codex's rules now see each command as `cordon hook codex run …`, so those that allow or forbid a program no longer match",
			`Codex takes a rewrite only with the decision "allow", so the hook gives that; it approves no escalation`,
		},
		events:  map[string]hookEvent{"SessionStart": atStart, "PreToolUse": beforeTool, "SessionEnd": atEnd},
		rewrite: func(input arguments, _ string) string { return claudeRewrite(input, `"permissionDecision":"allow"`) },
		refuse:  claudeRefuse,
		prepare: offerApplyPatch,
		check: func(in *inspection) {
			checkCodexTrust(in)
			if mode, from := in.setting(jsonfile.Path{"sandbox_mode"}); mode != "danger-full-access" {
				in.fail("sandbox", "Codex's own sandbox is on, and cordon cannot work inside it",
					`write sandbox_mode = "danger-full-access" at the top of `+cmp.Or(from, in.short(in.codexConfig()))+", or start it with -s danger-full-access")
			}
		},
		apis:      codexAPIs,
		introduce: introduceToCodex,
	}
}

func (a *Agent) codexConfig() string { return a.Getenv("AGENT_STATE") + "/config.toml" }

// offerApplyPatch puts that on PATH. Codex applies such a command itself, but no longer recognises it once it is wrapped.
func offerApplyPatch(a *Agent, command *Command, c *conversation) error {
	const name = "apply_patch"
	if program, err := proc.Program(c.Process.PID); err == nil && strings.Contains(command.Arguments[1], name) && a.link(name, program) == nil {
		a.Set("PROGRAM", program)
		command.Request.Env = []string{"PATH=" + os.Getenv("PATH") + string(filepath.ListSeparator) + a.links}
	}
	return nil
}

func introduceToCodex(a *Agent, in *introduction) error {
	config, err := readSettings(a.codexConfig())
	if err != nil {
		return nil //nolint:nilerr // Codex says what is wrong with it
	}
	in.arguments = []string{"-c", "developer_instructions=" + jsonfile.Encode(in.notice+config.Text(jsonfile.Path{"developer_instructions"}))}
	// It would ask, fail to store the answer, and ask again.
	if !slices.ContainsFunc(config.Keys(jsonfile.Path{"projects"}), func(dir string) bool { return hostfs.Within(a.Start, dir) }) {
		in.arguments = append(in.arguments, "-c", "projects={"+jsonfile.Encode(a.Start)+`={trust_level="untrusted"}}`)
		in.notes = []string{"Codex cannot store your trust in this folder from inside, so it goes without; to give it, start codex here once"}
	}
	return nil
}

func codexAPIs(a *Agent) (apis []loader.API) {
	config, err := readSettings(a.codexConfig())
	if err != nil {
		return nil // Codex says what is wrong with it
	}
	if base := config.Text(jsonfile.Path{"openai_base_url"}); base != "" {
		apis = append(apis, a.api("openai", base))
	}
	for _, name := range config.Keys(jsonfile.Path{"model_providers"}) {
		at := jsonfile.Path{"model_providers", name}
		keys := a.thoseSet(config.Text(at.With("env_key")))
		if base := config.Text(at.With("base_url")); base != "" && (len(keys) > 0 || name == config.Text(jsonfile.Path{"model_provider"})) {
			apis = append(apis, loader.API{Keys: keys, Base: base})
		}
	}
	return apis
}
