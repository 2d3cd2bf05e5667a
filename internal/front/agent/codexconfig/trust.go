package codexconfig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"cordon/internal/base/jsonfile"
)

// Codex runs a hook only if config.toml has a table that names the hook's position and holds a hash of the hook:
//
//	[hooks.state."/home/dev/.codex/hooks.json:pre_tool_use:0:0"]
//	trusted_hash = "sha256:…"

// Hooks is a hooks.json.
type Hooks struct {
	File *jsonfile.File
	// Path is the file's path, as Codex spells it.
	Path string
	// Events are the events that cordon uses, and Own the paths of its handlers in File.
	Events []string
	Own    []jsonfile.Path
}

// A hook is the position of a handler in hooks.json, which is hooks.EVENT[group].hooks[index].
type hook struct{ event, group, index string }

func (h hook) path() jsonfile.Path { return jsonfile.Path{"hooks", h.event, h.group, "hooks", h.index} }

// eventKey returns the event's name as config.toml spells it, such as pre_tool_use for PreToolUse.
func (h hook) eventKey() string {
	var key strings.Builder
	for i, letter := range h.event {
		if i > 0 && unicode.IsUpper(letter) {
			key.WriteByte('_')
		}
		key.WriteRune(unicode.ToLower(letter))
	}
	return key.String()
}

// hash returns what Codex computes for a hook: the SHA-256 of a group that holds only this handler, with its
// defaults filled in, as compact JSON with sorted keys.
func (hs Hooks) hash(h hook) string {
	handler := hs.File.Get(h.path())
	if hs.File.Text(h.path().With("type")) == "command" {
		handler = `{"async":false,` + strings.TrimPrefix(handler, "{")
	}
	group := `{"event_name":"` + h.eventKey() + `","hooks":[` + handler + "]"
	if matcher := hs.File.Get(jsonfile.Path{"hooks", h.event, h.group, "matcher"}); matcher != "" {
		group += `,"matcher":` + matcher
	}
	group += "}"
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(jsonfile.Canonical(group))))
}

// trustKey returns the name of a hook's table under hooks.state.
func (hs Hooks) trustKey(h hook) string {
	return strings.Join([]string{hs.Path, h.eventKey(), h.group, h.index}, ":")
}

func (hs Hooks) heading(h hook) string {
	return "[hooks.state." + jsonfile.Encode(hs.trustKey(h)) + "]"
}

// list returns the hooks for the events that cordon uses: cordon's own, and the user's.
func (hs Hooks) list() (own, users []hook) {
	for _, event := range hs.Events {
		groups := jsonfile.Path{"hooks", event}
		for _, group := range hs.File.Keys(groups) {
			for _, index := range hs.File.Keys(groups.With(group, "hooks")) {
				h := hook{event: event, group: group, index: index}
				if slices.ContainsFunc(hs.Own, func(path jsonfile.Path) bool { return slices.Equal(path, h.path()) }) {
					own = append(own, h)
				} else {
					users = append(users, h)
				}
			}
		}
	}
	return own, users
}

// Untrusted lists the events for which Codex would skip cordon's hook.
func (c *Config) Untrusted(hooks Hooks) (events []string) {
	own, _ := hooks.list()
	for _, h := range own {
		table := jsonfile.Path{"hooks", "state", hooks.trustKey(h)}
		isTrusted := c.values.Text(table.With("trusted_hash")) == hooks.hash(h)
		if !isTrusted || c.values.Text(table.With("enabled")) == "false" {
			events = append(events, h.event)
		}
	}
	return events
}

// Trust follows a change of cordon's to hooks.json, so that Codex trusts the hooks that cordon has there afterwards.
func (c *Config) Trust(before, after Hooks) error {
	if before.File.String() == after.File.String() && len(c.Untrusted(after)) == 0 {
		return nil
	}
	text := c.text
	ownBefore, usersBefore := before.list()
	ownAfter, usersAfter := after.list()
	for _, h := range ownBefore {
		text = withoutTable(text, before.heading(h))
	}
	// The user's hooks move up when one of cordon's before them is removed, and their trust must follow them.
	for i, h := range usersAfter {
		if was, is := before.heading(usersBefore[i]), after.heading(h); was != is {
			text = strings.Replace(withoutTable(text, is), was, is, 1)
		}
	}
	for _, h := range ownAfter {
		text = withoutTable(text, after.heading(h))
		text = withTable(text, c.newline(), after.heading(h), `trusted_hash = "`+after.hash(h)+`"`)
	}
	trustsAll := func(edited *Config) bool { return len(edited.Untrusted(after)) == 0 }
	extendsInlineTable := len(ownAfter) > 0 && (c.hasInlineTable("hooks") || c.hasInlineTable("state"))
	if extendsInlineTable || !c.accept(text, jsonfile.Path{"hooks", "state"}, trustsAll) {
		return errors.New("cordon cannot edit hooks.state as it is written there; give each hook a [table] of its own")
	}
	return nil
}

// TrustsProject reports whether Codex reads the settings and the hooks of the project in this directory.
func (c *Config) TrustsProject(dir string) bool {
	return c.values.Text(jsonfile.Path{"projects", dir, "trust_level"}) == "trusted"
}
