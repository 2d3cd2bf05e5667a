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

// Codex trusts a hook by a table in config.toml, which is named after the hook's place and has a hash of it.

var codexEvents = map[string]string{"SessionStart": "session_start", "PreToolUse": "pre_tool_use", "SessionEnd": "session_end"}

// trustKey takes hooks.EVENT.GROUP.hooks.HANDLER.
func (a *Agent) trustKey(file string, handler jsonfile.Path) string {
	if home := a.Getenv("CODEX_HOME"); filepath.Dir(file) == filepath.Clean(home) {
		file = filepath.Join(hostfs.RealPath(home), filepath.Base(file))
	}
	return strings.Join([]string{file, codexEvents[handler[1]], handler[2], handler[4]}, ":")
}

func trustHash(file *jsonfile.File, handler jsonfile.Path) string {
	text := `{"event_name":"` + codexEvents[handler[1]] + `","hooks":[{"async":false,` + file.Get(handler)[1:] + "]"
	if matcher := file.Get(handler[:3].With("matcher")); matcher != "" {
		text += `,"matcher":` + matcher
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(jsonfile.Canonical(text+"}"))))
}

// codexHandlers lists all that are for cordon's events, and of them cordon's own.
func (a *Agent) codexHandlers(file *jsonfile.File) (others, own []jsonfile.Path) {
	for _, e := range a.entries(a) {
		own = append(own, slices.DeleteFunc(a.ownHandlers(file, e.at), func(at jsonfile.Path) bool { return len(at) != len(e.at)+3 })...)
		for _, group := range file.Keys(e.at) {
			for _, handler := range file.Keys(e.at.With(group, "hooks")) {
				at := e.at.With(group, "hooks", handler)
				if !slices.ContainsFunc(own, func(known jsonfile.Path) bool { return slices.Equal(known, at) }) {
					others = append(others, at)
				}
			}
		}
	}
	return others, own
}

func trustHeading(key string) string { return "[hooks.state." + jsonfile.Encode(key) + "]" }

// trustCodexHooks changes those tables alone. Trust in the user's own hooks follows them to their new places.
func trustCodexHooks(in *installation) ([]change, error) {
	path := in.codexConfig()
	text, err := readText(path)
	var before *jsonfile.File
	if err == nil {
		before, err = parseTOML(text)
	}
	if err != nil {
		return nil, in.unusable(path, err)
	}
	if in.adding && in.before.String() == in.after.String() && len(in.untrusted(before, settings{in.after, in.path})) == 0 {
		return nil, nil
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	othersBefore, ownBefore := in.codexHandlers(in.before)
	others, own := in.codexHandlers(in.after)
	for _, at := range ownBefore {
		text = withoutTable(text, trustHeading(in.trustKey(in.path, at)))
	}
	for i, at := range others {
		if was, is := trustHeading(in.trustKey(in.path, othersBefore[i])), trustHeading(in.trustKey(in.path, at)); was != is {
			text = strings.Replace(withoutTable(text, is), was, is, 1)
		}
	}
	for _, at := range own {
		heading := trustHeading(in.trustKey(in.path, at))
		if text = withoutTable(text, heading); text != "" {
			text += newline
		}
		text += heading + newline + `trusted_hash = "` + trustHash(in.after, at) + `"` + newline
	}

	after, err := parseTOML(text)
	if err != nil || len(in.untrusted(after, settings{in.after, in.path})) > 0 || withoutTrust(after) != withoutTrust(before) {
		return nil, in.unusable(path, errors.New("cordon cannot edit hooks.state as it is written there; give each hook a [table] of its own"))
	}
	return []change{{path, text}}, nil
}

func withoutTrust(config *jsonfile.File) string {
	if config.Remove(jsonfile.Path{"hooks", "state"}); config.Get(jsonfile.Path{"hooks"}) == "{}" {
		config.Remove(jsonfile.Path{"hooks"})
	}
	return config.Get(nil)
}

// withoutTable removes a heading, the keys directly under it, and the line end that was added before it.
func withoutTable(text, heading string) string {
	at := strings.Index("\n"+text, "\n"+heading)
	if at < 0 {
		return text
	}
	_, rest, _ := strings.Cut(text[at:], "\n")
	for strings.HasPrefix(rest, "trusted_hash") || strings.HasPrefix(rest, "enabled") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	before := strings.TrimSuffix(strings.TrimSuffix(text[:at], "\n"), "\r")
	if rest != "" && !strings.HasSuffix(before, "\n") && !strings.ContainsAny(rest[:1], "\r\n") {
		before = text[:at]
	}
	return before + rest
}

// untrusted lists the events for which Codex would skip cordon's hook.
func (a *Agent) untrusted(config *jsonfile.File, hooks settings) (events []string) {
	_, own := a.codexHandlers(hooks.File)
	for _, at := range own {
		state := jsonfile.Path{"hooks", "state", a.trustKey(hooks.path, at)}
		if config.Text(state.With("trusted_hash")) != trustHash(hooks.File, at) || config.Text(state.With("enabled")) == "false" {
			events = append(events, at[1])
		}
	}
	return events
}

func checkCodexTrust(in *inspection) {
	config, err := readSettings(in.codexConfig())
	if err != nil {
		return // which has been said
	}
	for _, hooks := range in.installed {
		isProjects := hooks.path != in.settingsFile("", "")
		switch events := in.untrusted(config, hooks); {
		case len(events) > 0:
			in.fail("trust", "Codex would skip the hook for "+strings.Join(events, ", ")+", as "+in.short(in.codexConfig())+" does not trust it", in.addCommand(hooks.path))
		case isProjects && config.Text(jsonfile.Path{"projects", in.project, "trust_level"}) != "trusted":
			in.fail("trust", "Codex does not trust this project, and so would skip its hooks", "start codex here, and trust the folder")
		default:
			in.pass("trust", in.short(in.codexConfig()))
		}
	}
}
