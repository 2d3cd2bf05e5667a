package claudeconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/policies"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func getenv(name string) string {
	if name == "PORT" {
		return "80"
	}
	return ""
}

func TestFind(t *testing.T) {
	source := Source{text: `{
		"hooks": {"Stop": [{"hooks": [{"command": "lint | tee log"}]}]},
		"mcpServers": {"a": {"command": "serve", "args": ["-p", "${PORT:-1}", "a.b"]}}
	}`}
	for script, want := range map[string]bool{
		"lint | tee log":              true,
		"lint | tee log; rm x":        false,
		"serve -p 80 'a.b'":           true,
		"serve -p 1 a.b":              true,
		"serve -p '${PORT:-1}' a.b":   true,
		"serve -p 81 a.b":             false,
		"serve -p 80 axb":             false,
		"serve -p 80 a.b && rm x":     false,
		"serve -p 80 a.b --more":      false,
		"serve":                       false,
		"serve -p \"$(echo 80)\" a.b": false,
	} {
		if _, isDeclared := source.Find(script, getenv); isDeclared != want {
			t.Errorf("%s gives %v", script, isDeclared)
		}
	}
	if words, _ := source.Find("serve -p 80 'a.b'", getenv); !slices.Equal(words, []string{"serve", "-p", "80", "a.b"}) {
		t.Errorf("the words are %q", words)
	}
}

func TestWhatCountsInEachKindOfFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/state.json",
		`{"other": {"command": "no"}, "projects": {"/p": {"mcpServers": {"a": {"command": "yes"}}}}}`)
	write(t, dir+"/skill.md", "---\ndescription: not: YAML\nhooks:\n- command: \"yes\"\nother:\n  command: \"no\"\n---\n")
	for _, source := range []Source{{Path: dir + "/state.json", onlyServers: true}, {Path: dir + "/skill.md"}} {
		if got := source.declarations(); len(got) != 1 || got[0].Command != "yes" {
			t.Errorf("%s declares %v", source.Path, got)
		}
	}
	write(t, dir+"/unclosed.md", "---\nhooks:\n- command: x\n")
	write(t, dir+"/broken.json", `{"command": "x"`)
	for _, name := range []string{"unclosed.md", "broken.json", "missing.json"} {
		if got := (Source{Path: dir + "/" + name}).declarations(); got != nil {
			t.Errorf("%s declares %v", name, got)
		}
	}
}

func TestSourcesComeLikeliestFirst(t *testing.T) {
	home := t.TempDir()
	files := []string{"/.claude/agents/a.md", "/[p]/sub/.mcp.json", "/[p]/.claude/settings.json", "/.claude.json"}
	for _, name := range files {
		write(t, home+name, "")
	}
	search := Search{
		Scripts: &policies.Agents.Named("claude").Scripts,
		Start:   home + "/[p]/sub", StateDir: home + "/.claude", Home: home, Getenv: getenv,
		CommandLine: func() []string {
			return strings.Fields("claude --settings={} prompt --mcp-config a b --model m -- --settings c")
		},
	}
	var got []string
	for source := range search.Sources() {
		// The machine may have managed settings, which lie outside the home.
		if name, isInHome := strings.CutPrefix(source.Path, home); isInHome || source.Path == "" {
			got = append(got, name+source.text)
		}
	}
	// The first file comes again as that of a directory above the project.
	want := []string{files[0], files[1], files[2], files[0], files[3], "{}", "/[p]/sub/a", "/[p]/sub/b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
