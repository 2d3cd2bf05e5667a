package claudeconfig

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

// Find reports whether the source declares a script. getenv reads the script's environment.
//
// If the declaration is a command with arguments, Find also returns the words that it has compared with those.
// The caller must run these words and not the script, in case a shell would split the script differently.
func (s Source) Find(script string, getenv func(string) string) (words []string, isDeclared bool) {
	words, isOneCommand := shell.Alone(script)
	for _, d := range s.declarations() {
		if len(d.Args) == 0 && d.Command == script {
			return nil, true
		}
		if isOneCommand && d.expandsTo(words, getenv) {
			return words, true
		}
	}
	return nil, false
}

// declarations returns all that a source declares.
// A source that cannot be read or parsed declares nothing, so its scripts run confined.
func (s Source) declarations() (found []declaration) {
	file, err := s.Parse()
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

// Parse returns the source's content. Of a Markdown file that is the hooks and servers in its front matter.
func (s Source) Parse() (*jsonfile.File, error) {
	const maxSize = 256 << 20 // Older releases of Claude Code kept every prompt in ~/.claude.json.
	if s.Path == "" {
		return jsonfile.Parse(s.text)
	}
	text, err := hostfs.Read(s.Path, maxSize)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(s.Path) != ".md" {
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

// patternOf returns a regular expression for what Claude Code can make of a word that has ${NAME} or
// ${NAME:-DEFAULT} in it. The reference itself and the default always match too: Claude Code expands nothing for a
// subagent's server, and its own environment may lack a variable that the server's, which getenv reads, has.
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
			choices = ".*" // A plugin's option may be kept in the keychain, where cordon cannot read it.
		}
		pattern += regexp.QuoteMeta(before) + "(?:" + choices + ")"
		template = after
	}
}
