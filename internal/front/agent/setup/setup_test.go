package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome replaces the whole environment by one with a new home, which holds the empty git repository "project".
func newHome(t *testing.T) (home string) {
	t.Helper()
	home = hostfs.RealPath(t.TempDir())
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "") // This has the old value restored after the test.
		must(t, os.Unsetenv(name))
	}
	t.Setenv("HOME", home)
	must(t, os.MkdirAll(home+"/project/.git", 0o700))
	return home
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
