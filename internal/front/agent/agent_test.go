package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/resolve/loader"
	"cordon/test/fakehome"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, name string) *Agent {
	t.Helper()
	a, err := Open(name)
	must(t, err)
	a.Binary = "/opt/my tools/cordon"
	return a
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestOpenKnowsOnlyTheNames(t *testing.T) {
	fakehome.InEnvironment(t)
	for _, name := range Names {
		if a := open(t, name); a.Title() == "" || OfShell(a.ShellLink()) != name {
			t.Errorf("%s has the title %q and the shell %s", name, a.Title(), a.ShellLink())
		}
	}
	_, err := Open("claud")
	wantError(t, err, `there is no agent "claud"`)
	for _, path := range []string{"/usr/bin/cordon-shell", "/c/cordon/agents/other/cordon-shell", ""} {
		if name := OfShell(path); name != "" {
			t.Errorf("%s is taken for the shell of %s", path, name)
		}
	}
}

func TestTheSettingsDecideWhereAKeyGoes(t *testing.T) {
	home := fakehome.InEnvironment(t)
	if apis := open(t, "claude").allAPIs(); len(apis) != 0 {
		t.Errorf("without a key: %v", apis)
	}
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	isOne := func(apis []loader.API, base string) bool {
		return len(apis) == 1 && slices.Equal(apis[0].Keys, []string{"ANTHROPIC_API_KEY"}) && apis[0].Base == base
	}
	if apis := open(t, "claude").allAPIs(); !isOne(apis, "") {
		t.Errorf("with a key: %v", apis)
	}
	write(t, home+"/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "https://proxy.example"}}`)
	if apis := open(t, "claude").allAPIs(); !isOne(apis, "https://proxy.example") {
		t.Errorf("with a base URL: %v", apis)
	}
}
