package agent

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/shell"
)

// A declaration is a hook, a status line or an MCP server in Claude Code's settings.
type declaration struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// find returns the script to run if the source declares text, and otherwise "".
func (s source) find(text string, getenv func(string) string) string {
	words, isOneCommand := shell.Alone(text)
	for _, d := range s.declarations() {
		if len(d.Args) == 0 && d.Command == text {
			return text
		}
		if isOneCommand && d.expandsTo(words, getenv) {
			// Quoted anew, the words that were compared are the words that run.
			return quoteAll(words)
		}
	}
	return ""
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// declarations returns those of a source. One that cannot be read or parsed has none, so its scripts run confined.
func (s source) declarations() (found []declaration) {
	file, err := s.parse()
	if err != nil {
		return nil
	}
	places := []jsonfile.Path{nil}
	if s.onlyServers {
		places = []jsonfile.Path{{"mcpServers"}}
		for _, project := range file.Keys(jsonfile.Path{"projects"}) {
			places = append(places, jsonfile.Path{"projects", project, "mcpServers"})
		}
	}
	for _, place := range places {
		for _, object := range file.ObjectsWith(place, "command") {
			var d declaration
			if json.Unmarshal([]byte(object), &d) == nil && d.Command != "" {
				found = append(found, d)
			}
		}
	}
	return found
}

func (s source) parse() (*jsonfile.File, error) {
	const maxSize = 256 << 20 // older releases kept every prompt in ~/.claude.json
	if s.path == "" {
		return jsonfile.Parse(s.text)
	}
	text, err := hostfs.Read(s.path, maxSize)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(s.path) != ".md" {
		return jsonfile.Parse(text)
	}
	values := map[string]any{}
	if err := yaml.Unmarshal([]byte(scriptsInFrontMatter(text)), &values); err != nil {
		return nil, err
	}
	return jsonfile.Of(values)
}

// scriptsInFrontMatter returns the keys "hooks" and "mcpServers" of a Markdown file's front matter, as YAML.
// It leaves out the others because Claude Code accepts descriptions there that are not valid YAML.
func scriptsInFrontMatter(text string) string {
	first, rest, _ := strings.Cut(strings.TrimPrefix(text, "\ufeff"), "\n")
	if strings.TrimSpace(first) != "---" {
		return ""
	}
	var kept strings.Builder
	isWanted := false
	for line := range strings.Lines(rest) {
		if strings.HasPrefix(line, "---") {
			return kept.String()
		}
		if startsKey := !strings.ContainsAny(line[:1], " \t\r\n#-"); startsKey {
			key, _, _ := strings.Cut(line, ":")
			key = strings.Trim(key, `"' `)
			isWanted = key == "hooks" || key == "mcpServers"
		}
		if isWanted {
			kept.WriteString(line)
		}
	}
	return ""
}

// expandsTo reports whether words are the declared command and its arguments, once Claude Code has filled those in.
func (d declaration) expandsTo(words []string, getenv func(string) string) bool {
	if len(words) != 1+len(d.Args) {
		return false
	}
	for i, template := range append([]string{d.Command}, d.Args...) {
		matches, err := regexp.MatchString(patternOf(template, getenv), words[i])
		if err != nil || !matches {
			return false
		}
	}
	return true
}

// patternOf returns a regular expression for what Claude Code can make of a word with ${NAME} or ${NAME:-DEFAULT} in it.
// It expands nothing for a subagent's server, and it may lack a variable that getenv, the server's environment, has.
func patternOf(template string, getenv func(string) string) string {
	pattern := "(?s)^"
	for {
		before, rest, isOpened := strings.Cut(template, "${")
		inside, after, isClosed := strings.Cut(rest, "}")
		if !isOpened || !isClosed {
			return pattern + regexp.QuoteMeta(template) + "$"
		}
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		choices := regexp.QuoteMeta("${"+inside+"}") + "|" + regexp.QuoteMeta(getenv(name))
		if hasFallback {
			choices += "|" + regexp.QuoteMeta(fallback)
		}
		if strings.HasPrefix(name, "user_config.") {
			choices = ".*" // a plugin's option may be kept in the keychain
		}
		pattern += regexp.QuoteMeta(before) + "(?:" + choices + ")"
		template = after
	}
}
