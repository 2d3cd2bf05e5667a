package agent

import (
	"cmp"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/codexconfig"
)

// codexConfigFor returns a project's config.toml or, if project is "", the user's.
func (a *Agent) codexConfigFor(project string) string {
	return filepath.Join(filepath.Dir(a.settingsPath(project)), "config.toml")
}

func readCodexConfig(path string) (*codexconfig.Config, error) {
	text, err := readText(path)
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
	config, err := readCodexConfig(in.codexConfigPath())
	if err != nil {
		return // readLayers has reported this.
	}
	configName := in.short(in.codexConfigPath())
	for _, hooks := range in.installed {
		events := config.Untrusted(in.codexHooks(hooks.File, hooks.path))
		switch {
		case len(events) > 0:
			text := "Codex would skip the hook for " + strings.Join(events, ", ") + ", as " + configName +
				" does not trust it"
			in.fail("trust", text, in.addRemedy(hooks.path != in.userSettingsPath()))
		case hooks.path != in.userSettingsPath() && !config.TrustsProject(in.project):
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
	// A permission profile counts only if no file has the older key.
	mode, file := in.setting(jsonfile.Path{codexconfig.SandboxKey})
	if mode == "" {
		profile, profileFile := in.setting(jsonfile.Path{"default_permissions"})
		if profile == ":"+codexconfig.NoSandbox {
			mode, file = codexconfig.NoSandbox, profileFile
		}
	}
	usersFile := in.short(in.codexConfigPath())
	isProjects := cmp.Or(file, usersFile) != usersFile && !strings.HasPrefix(file, "/etc/")
	config, err := readCodexConfig(in.codexConfigPath())
	switch {
	case err != nil: // readLayers has reported this.
	case mode != codexconfig.NoSandbox && isProjects:
		in.fail("sandbox", text, "remove "+codexconfig.SandboxKey+" from "+file)
	case mode != codexconfig.NoSandbox:
		in.fail("sandbox", text, in.addRemedy(in.isProjects)+" --"+NoAgentSandboxFlag+
			", or start it with -s "+codexconfig.NoSandbox)
	case isProjects && !config.TrustsProject(in.project) && !config.HasNoSandbox():
		in.fail("sandbox", text+"; it skips "+file, "start codex here, and trust the folder")
	}
}

// checkSandboxNotLeftOff fails if Codex's own sandbox is still switched off for hooks that have gone.
func (in *inspection) checkSandboxNotLeftOff() {
	for _, project := range []string{"", in.project} {
		stored, err := in.readReceipt(in.settingsPath(project))
		if err != nil || stored.FormerSandbox == nil {
			continue
		}
		if config, err := readCodexConfig(in.codexConfigFor(project)); err == nil && config.HasNoSandbox() {
			in.fail("sandbox", "Codex's own sandbox is still off, so nothing confines its commands",
				in.addRemedy(project != "")+"; or, to put its sandbox back, the same with remove")
		}
	}
}
