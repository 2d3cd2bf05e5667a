// Package codexconfig edits Codex's config.toml: the trust in hooks (trust.go), its own sandbox (sandbox.go) and its
// MCP servers (server.go).
//
// The file is edited as text, because no TOML library would keep the rest of it as the user has written it. TOML has
// many ways to write one value, and an edit knows only the usual one. So each result is parsed and checked.
package codexconfig

import (
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/jsonfile"
)

// A Config is a config.toml that has been parsed.
type Config struct {
	text   string
	values *jsonfile.File
}

// Parse parses the text of a config.toml.
func Parse(text string) (*Config, error) {
	members := map[string]any{}
	if _, err := toml.Decode(text, &members); err != nil {
		return nil, err
	}
	values, err := jsonfile.Of(members)
	return &Config{text: text, values: values}, err
}

// String returns the text of the file.
func (c *Config) String() string { return c.text }

// Values returns the file's content as JSON.
func (c *Config) Values() *jsonfile.File { return c.values }

// newline returns the file's line ending.
func (c *Config) newline() string {
	if strings.Contains(c.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// accept takes text as the file's new text if it differs only under key, and passes isRight. It reports whether it has.
func (c *Config) accept(text string, key jsonfile.Path, isRight func(*Config) bool) bool {
	edited, err := Parse(text)
	if err != nil || !isRight(edited) {
		return false
	}
	before, errBefore := c.allBut(key)
	after, errAfter := edited.allBut(key)
	if errBefore != nil || errAfter != nil || before != after {
		return false
	}
	*c = *edited
	return true
}

// allBut returns the file's content as JSON, without key, and without the tables that hold nothing else.
func (c *Config) allBut(key jsonfile.Path) (string, error) {
	rest, err := jsonfile.Parse(c.values.String())
	if err != nil {
		return "", err
	}
	rest.Remove(key)
	for depth := len(key) - 1; depth > 0 && rest.Get(key[:depth]) == "{}"; depth-- {
		rest.Remove(key[:depth])
	}
	return rest.Get(nil), nil
}

// hasInlineTable reports whether the file may give a key of this name a table in braces. Nothing can be added to such a
// table further down. Codex would refuse the file, although the parser that checks an edit accepts it.
func (c *Config) hasInlineTable(name string) bool {
	return regexp.MustCompile(`(?m)^[^#=\n]*\b` + name + `["']?[ \t]*=[ \t]*\{`).MatchString(c.text)
}

// withTable appends to TOML a table that has these lines, the first of which is its heading.
func withTable(text, newline string, lines ...string) string {
	if text != "" {
		text += newline
	}
	return text + strings.Join(lines, newline) + newline
}

// withoutTable removes from TOML the first table whose heading begins in this way, and the newline that [withTable]
// has put before it. The lines of comment stay, since they may be about the next table.
func withoutTable(text, heading string) string {
	start := strings.Index("\n"+text, "\n"+heading)
	if start < 0 {
		return text
	}
	lines := slices.Collect(strings.Lines(text[start:]))[1:]
	end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "[") })
	if end < 0 {
		end = len(lines)
	}
	following := strings.Join(lines[end:], "")
	comments := slices.DeleteFunc(lines[:end], func(line string) bool {
		content := strings.TrimSpace(line)
		return content != "" && !strings.HasPrefix(content, "#")
	})
	rest := strings.Join(comments, "") + following

	before := strings.TrimSuffix(strings.TrimSuffix(text[:start], "\n"), "\r")
	wouldJoinLines := rest != "" && !strings.HasSuffix(before, "\n") && !strings.ContainsAny(rest[:1], "\r\n")
	if wouldJoinLines {
		before = text[:start]
	}
	if start == 0 {
		// The blank line that parted the next table from this one has no use at the top of the file.
		rest = strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
	}
	return before + rest
}
