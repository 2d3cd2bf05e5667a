package setup

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
	"cordon/internal/front/agent/codexconfig"
	"cordon/internal/front/mcp"
)

// Codex silently skips a hook unless its config.toml trusts that hook. Package codexconfig edits that file.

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
	}
}

func codexEntries(a *Agent) []entry {
	// Codex allows no longer timeout than this for SessionEnd.
	const endTimeoutSeconds = 3
	atStart := handler{Type: "command", Command: a.HookCommand(), Timeout: hookTimeoutSeconds}
	failClosed := atStart
	failClosed.OnFailure = "block"
	atEnd := atStart
	atEnd.Timeout = endTimeoutSeconds
	// One daemon starts the servers of all conversations, and tells none of them which is theirs. So this call does.
	introduction := handler{
		Type:    "mcp_tool",
		Server:  agent.AskServerName,
		Tool:    mcp.IntroductionTool,
		Input:   json.RawMessage(`{"mode":"${permission_mode}"}`),
		Timeout: hookTimeoutSeconds,
	}
	beforeMessage := newHookEntry("UserPromptSubmit", handlerGroup{Hooks: []handler{atStart, introduction}})
	beforeMessage.withoutServer = jsonfile.Encode(handlerGroup{Hooks: []handler{atStart}})
	return []entry{
		// Only this event tells where Codex was started. The directory of a tool call is the model's choice.
		newHookEntry("SessionStart", handlerGroup{Hooks: []handler{atStart}}),
		newHookEntry("PreToolUse", handlerGroup{Matcher: ".*", Hooks: []handler{failClosed}}),
		newHookEntry("SessionEnd", handlerGroup{Hooks: []handler{atEnd}}),
		optional(newHookEntry("PostToolUse", handlerGroup{Matcher: ".*", Hooks: []handler{atStart}})),
		optional(beforeMessage),
	}
}

// codexConfigFor returns a project's config.toml or, if project is "", the user's.
func (a *Agent) codexConfigFor(project string) string {
	return filepath.Join(filepath.Dir(a.SettingsPath(project)), "config.toml")
}

func readCodexConfig(path string) (*codexconfig.Config, error) {
	text, err := agent.ReadText(path)
	if err != nil {
		return nil, err
	}
	return codexconfig.Parse(text)
}

// codexHooks describes a hooks.json for package codexconfig.
func (a *Agent) codexHooks(file *jsonfile.File, path string) codexconfig.Hooks {
	// Codex resolves the symlinks in $CODEX_HOME, but not those in its default directory.
	if home := a.Getenv("CODEX_HOME"); filepath.Dir(path) == filepath.Clean(home) {
		path = filepath.Join(hostfs.RealPath(home), filepath.Base(path))
	}
	hooks := codexconfig.Hooks{File: file, Path: path}
	for _, e := range a.adapter.entries(a) {
		hooks.Events = append(hooks.Events, e.path[1])
		hooks.Own = append(hooks.Own, a.ownHandlers(file, e.path)...)
	}
	return hooks
}

// updateCodexConfig returns the changes to config.toml that go with the change to hooks.json.
//
// Codex must never be left with neither its own sandbox nor a trusted hook, even if cordon is killed between two
// files. So its sandbox is the last thing to go, and the first to come back.
func updateCodexConfig(in *installation) (changes []fileChange, err error) {
	// Only the user's own file can trust a hook. The rest holds where the hooks do.
	usersPath, ownPath := in.codexConfigFor(""), in.codexConfigFor(in.project)
	configs := map[string]*codexconfig.Config{}
	for _, path := range []string{usersPath, ownPath} {
		if configs[path], err = readCodexConfig(path); err != nil {
			return nil, in.leftAloneError(path, err)
		}
	}
	own := configs[ownPath]

	if former := in.receipt.FormerSandbox; former != nil && in.choices.NoAgentSandbox == SwitchOff {
		if err := own.RestoreSandbox(*former); err != nil {
			return nil, in.leftAloneError(ownPath, err)
		}
		in.firstChanges = append(in.firstChanges, fileChange{ownPath, own.String()})
	}
	err = configs[usersPath].Trust(in.codexHooks(in.before, in.path), in.codexHooks(in.after, in.path))
	if err != nil {
		return nil, in.leftAloneError(usersPath, err)
	}
	if err := in.updateCodexServer(own, ownPath); err != nil {
		in.noteServerError(ownPath, err)
	}
	if in.choices.NoAgentSandbox == SwitchOn && !own.HasNoSandbox() {
		former, err := own.SwitchSandboxOff()
		if err != nil {
			return nil, in.leftAloneError(ownPath, err)
		}
		in.receipt.FormerSandbox = &former
	}
	if ownPath != usersPath {
		changes = append(changes, fileChange{usersPath, configs[usersPath].String()})
	}
	return append(changes, fileChange{ownPath, own.String()}), nil
}

// checkCodexTrust is the part of "agent status" that checks that Codex will run cordon's hooks.
func checkCodexTrust(in *inspection) {
	config, err := readCodexConfig(in.CodexConfigPath())
	if err != nil {
		return // readLayers has reported this.
	}
	configName := in.Short(in.CodexConfigPath())
	for _, hooks := range in.installed {
		events := config.Untrusted(in.codexHooks(hooks.File, hooks.path))
		switch {
		case len(events) > 0:
			text := "Codex would skip the hook for " + strings.Join(events, ", ") + ", as " + configName +
				" does not trust it"
			in.fail("trust", text, in.addRemedy(hooks.path != in.UserSettingsPath()))
		case hooks.path != in.UserSettingsPath() && !config.TrustsProject(in.project):
			in.fail("trust", "Codex does not trust this project, and so would skip its hooks",
				"start codex here, and trust the folder")
		default:
			in.pass("trust", configName)
		}
	}
}

// checkCodexSandbox fails unless Codex's own sandbox, which is on by default, has been switched off.
func checkCodexSandbox(in *inspection) {
	const text = "Codex's own sandbox is on, and cordon cannot work inside it"
	for _, key := range []string{"allowed_sandbox_modes", "allowed_permission_profiles"} {
		allowed, file := in.setting(jsonfile.Path{key})
		if allowed != "" && !strings.Contains(allowed, codexconfig.NoSandbox) {
			in.fail("sandbox", text, "ask your administrator to add "+codexconfig.NoSandbox+" to "+key+" in "+file)
			return
		}
	}
	// The last file that chooses a sandbox decides, by whichever key.
	var key, file string
	var isOff, isProjects bool
	for _, layer := range in.layers {
		if layersKey, layerIsOff := codexconfig.SandboxIn(layer.File); layersKey != "" {
			key, isOff, file = layersKey, layerIsOff, in.Short(layer.path)
			isProjects = layer.path != in.CodexConfigPath() && filepath.Base(filepath.Dir(layer.path)) == ".codex"
		}
	}
	config, err := readCodexConfig(in.CodexConfigPath())
	switch {
	case err != nil: // readLayers has reported this.
	case !isOff && isProjects:
		in.fail("sandbox", text, "remove "+key+" from "+file)
	case !isOff:
		in.fail("sandbox", text, in.addRemedy(in.isProjects)+" --"+NoAgentSandboxFlag+
			", or start it with -s "+codexconfig.NoSandbox)
	case isProjects && !config.TrustsProject(in.project) && !config.HasNoSandbox():
		in.fail("sandbox", text+"; it skips "+file, "start codex here, and trust the folder")
	}
}

// checkSandboxNotLeftOff fails if Codex's own sandbox is still switched off for hooks that have gone.
func (in *inspection) checkSandboxNotLeftOff() {
	for _, project := range []string{"", in.project} {
		stored, err := in.ReadReceipt(in.SettingsPath(project))
		if err != nil || stored.FormerSandbox == nil {
			continue
		}
		if config, err := readCodexConfig(in.codexConfigFor(project)); err == nil && config.HasNoSandbox() {
			in.fail("sandbox", "Codex's own sandbox is still off, so nothing confines its commands",
				in.addRemedy(project != "")+"; or, to put its sandbox back, the same with remove")
		}
	}
}
