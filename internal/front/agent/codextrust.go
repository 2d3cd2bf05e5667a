package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
)

// Codex runs a hook only if config.toml has a table that names the hook's position and holds a hash of the hook:
//
//	[hooks.state."/home/dev/.codex/hooks.json:pre_tool_use:0:0"]
//	trusted_hash = "sha256:…"
//
// cordon edits those tables as text, because no TOML library would keep the rest of the user's file as it is.

// A codexHook is the position of a handler in hooks.json, which is hooks.EVENT[group].hooks[index].
type codexHook struct{ event, group, index string }

func (h codexHook) path() jsonfile.Path {
	return jsonfile.Path{"hooks", h.event, h.group, "hooks", h.index}
}

// eventKey returns the event's name as config.toml spells it.
func (h codexHook) eventKey() string {
	keys := map[string]string{"SessionStart": "session_start", "PreToolUse": "pre_tool_use", "SessionEnd": "session_end"}
	return keys[h.event]
}

// hash returns what Codex computes for the hook: the SHA-256 of a group that holds only this handler, with its
// defaults filled in, as compact JSON with sorted keys.
func (h codexHook) hash(hooks *jsonfile.File) string {
	handler := `{"async":false,` + strings.TrimPrefix(hooks.Get(h.path()), "{")
	group := `{"event_name":"` + h.eventKey() + `","hooks":[` + handler + "]"
	if matcher := hooks.Get(jsonfile.Path{"hooks", h.event, h.group, "matcher"}); matcher != "" {
		group += `,"matcher":` + matcher
	}
	group += "}"
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(jsonfile.Canonical(group))))
}

// trustKey returns the name of the hook's table under hooks.state.
func (a *Agent) trustKey(hooksPath string, h codexHook) string {
	// Codex resolves the symlinks in $CODEX_HOME, but not those in its default directory.
	if home := a.Getenv("CODEX_HOME"); filepath.Dir(hooksPath) == filepath.Clean(home) {
		hooksPath = filepath.Join(hostfs.RealPath(home), filepath.Base(hooksPath))
	}
	return strings.Join([]string{hooksPath, h.eventKey(), h.group, h.index}, ":")
}

// codexHooks lists the hooks for the events that cordon uses: cordon's own, and the user's.
func (a *Agent) codexHooks(hooks *jsonfile.File) (own, users []codexHook) {
	for _, e := range a.adapter.entries(a) {
		ownPaths := a.ownHandlers(hooks, e.path)
		for _, group := range hooks.Keys(e.path) {
			for _, index := range hooks.Keys(e.path.With(group, "hooks")) {
				h := codexHook{event: e.path[1], group: group, index: index}
				if slices.ContainsFunc(ownPaths, func(path jsonfile.Path) bool { return slices.Equal(path, h.path()) }) {
					own = append(own, h)
				} else {
					users = append(users, h)
				}
			}
		}
	}
	return own, users
}

// untrustedEvents lists the events for which Codex would skip cordon's hook, given this config.toml.
func (a *Agent) untrustedEvents(config *jsonfile.File, hooks settingsFile) (events []string) {
	own, _ := a.codexHooks(hooks.File)
	for _, h := range own {
		table := jsonfile.Path{"hooks", "state", a.trustKey(hooks.path, h)}
		isTrusted := config.Text(table.With("trusted_hash")) == h.hash(hooks.File)
		if !isTrusted || config.Text(table.With("enabled")) == "false" {
			events = append(events, h.event)
		}
	}
	return events
}

// updateCodexTrust returns the change to config.toml that goes with the change to hooks.json.
func updateCodexTrust(in *installation) ([]fileChange, error) {
	path := in.codexConfigPath()
	text, err := readText(path)
	if err != nil {
		return nil, in.leftAloneError(path, err)
	}
	before, err := parseTOML(text)
	if err != nil {
		return nil, in.leftAloneError(path, err)
	}
	hooks := settingsFile{in.after, in.path}
	areHooksUnchanged := in.before.String() == in.after.String()
	if in.isAdding && areHooksUnchanged && len(in.untrustedEvents(before, hooks)) == 0 {
		return nil, nil
	}
	text = in.rewriteTrustTables(text)

	// TOML has many ways to write a table, and the edit knows only one. So its result is parsed and checked.
	after, err := parseTOML(text)
	if err != nil || len(in.untrustedEvents(after, hooks)) > 0 || !equalButForTrust(before, after) {
		return nil, in.leftAloneError(path,
			errors.New("cordon cannot edit hooks.state as it is written there; give each hook a [table] of its own"))
	}
	return []fileChange{{path, text}}, nil
}

// rewriteTrustTables edits the text of config.toml so that it trusts the hooks of cordon's that hooks.json will have.
func (in *installation) rewriteTrustTables(text string) string {
	heading := func(h codexHook) string { return "[hooks.state." + jsonfile.Encode(in.trustKey(in.path, h)) + "]" }
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	ownBefore, usersBefore := in.codexHooks(in.before)
	ownAfter, usersAfter := in.codexHooks(in.after)
	for _, h := range ownBefore {
		text = withoutTable(text, heading(h))
	}
	// The user's hooks move up when one of cordon's before them is removed, and their trust must follow them.
	for i, h := range usersAfter {
		if was, is := heading(usersBefore[i]), heading(h); was != is {
			text = strings.Replace(withoutTable(text, is), was, is, 1)
		}
	}
	for _, h := range ownAfter {
		text = withoutTable(text, heading(h))
		if text != "" {
			text += newline
		}
		text += heading(h) + newline + `trusted_hash = "` + h.hash(in.after) + `"` + newline
	}
	return text
}

// equalButForTrust reports whether two configs differ only under hooks.state. It removes that key from both.
func equalButForTrust(a, b *jsonfile.File) bool {
	for _, config := range []*jsonfile.File{a, b} {
		config.Remove(jsonfile.Path{"hooks", "state"})
		if config.Get(jsonfile.Path{"hooks"}) == "{}" {
			config.Remove(jsonfile.Path{"hooks"})
		}
	}
	return a.Get(nil) == b.Get(nil)
}

// withoutTable removes from TOML a heading, the keys of trust directly under it, and the newline that
// [installation.rewriteTrustTables] has put before it.
func withoutTable(text, heading string) string {
	start := strings.Index("\n"+text, "\n"+heading)
	if start < 0 {
		return text
	}
	_, rest, _ := strings.Cut(text[start:], "\n")
	for strings.HasPrefix(rest, "trusted_hash") || strings.HasPrefix(rest, "enabled") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	before := strings.TrimSuffix(strings.TrimSuffix(text[:start], "\n"), "\r")
	wouldJoinLines := rest != "" && !strings.HasSuffix(before, "\n") && !strings.ContainsAny(rest[:1], "\r\n")
	if wouldJoinLines {
		before = text[:start]
	}
	return before + rest
}

// checkCodexTrust is the part of "agent status" that checks that Codex will run cordon's hooks.
func checkCodexTrust(in *inspection) {
	config, err := readSettings(in.codexConfigPath())
	if err != nil {
		return // readLayers has reported this.
	}
	configName := in.short(in.codexConfigPath())
	isProjectTrusted := config.Text(jsonfile.Path{"projects", in.project, "trust_level"}) == "trusted"
	for _, hooks := range in.installed {
		events := in.untrustedEvents(config, hooks)
		switch {
		case len(events) > 0:
			text := "Codex would skip the hook for " + strings.Join(events, ", ") + ", as " + configName +
				" does not trust it"
			in.fail("trust", text, in.addRemedy(hooks.path))
		case hooks.path != in.userSettingsPath() && !isProjectTrusted:
			in.fail("trust", "Codex does not trust this project, and so would skip its hooks",
				"start codex here, and trust the folder")
		default:
			in.pass("trust", configName)
		}
	}
}
