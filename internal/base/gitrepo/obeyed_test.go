package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/policies"
)

const (
	harmlessConfig = "[user]\n\tname = A\n"
	harmfulConfig  = "[core]\n\tpager = run-me\n"
)

func TestObeyedNamesComeFromTheData(t *testing.T) {
	want := []string{"config", "config.worktree", "commondir", "hooks"}
	if got := ObeyedNames(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, path := range policies.Base.Git.Protect {
		name := filepath.Base(path.Value)
		if !IsObeyedName(name) && name != "gitdir" {
			t.Errorf("%s is protected in the project's repository, but in no other", path.Value)
		}
		if IsConfigName(name) != strings.HasPrefix(name, "config") {
			t.Errorf("%s is taken for the wrong kind of file", path.Value)
		}
	}
}

func TestIsGitDir(t *testing.T) {
	for entries, want := range map[string]bool{
		"HEAD objects refs":      true,
		"HEAD commondir":         true,
		"worktrees objects refs": true,
		"HEAD objects":           false,
		"HEAD refs config hooks": false,
		"objects refs":           false,
		"worktrees commondir":    false,
	} {
		has := func(name string) bool { return slices.Contains(strings.Fields(entries), name) }
		if got := IsGitDir(has); got != want {
			t.Errorf("a directory with %s: got %t", entries, got)
		}
	}
}

// A treeWithFile is the host's files, with one more regular file.
type treeWithFile struct{ path, text string }

func (f treeWithFile) Has(path string) bool       { return path == f.path || hostfs.Exists(path) }
func (f treeWithFile) Text(string) (string, bool) { return f.text, true }

// TestWouldGitObeyThis puts the same writes to the three tests, and so shows where they differ.
func TestWouldGitObeyThis(t *testing.T) {
	root := makeFiles(t, map[string]string{
		".git/HEAD": "", ".git/objects/": "", ".git/refs/": "",
		"old/.git/HEAD": "", "old/.git/objects/": "", "old/.git/refs/": "", "old/.git/config": harmlessConfig,
		"bare/HEAD": "", "bare/objects/": "", "bare/refs/": "",
		"headless/objects/": "", "headless/refs/": "", "headless/worktrees/": "",
		"begun/HEAD":             "",
		"armed/hooks/pre-commit": "",
		"tame/config":            harmlessConfig,
	})
	for _, c := range []struct {
		path, text string
		// exact is the answer of ObeyedEntry with IsHookName, may that of MayBeObeyed, and would that of WouldBeObeyed.
		exact, may, would bool
	}{
		{path: "src/main.go"},
		{path: "src/config", text: harmfulConfig},
		{path: "src/hooks/useThing.js"},
		{path: ".git/index"},
		{path: ".git/hooks/pre-commit", exact: true, may: true, would: true},
		{path: "old/.git/hooks/pre-commit", exact: true, may: true, would: true},
		{path: "old/.git/hooks", exact: true, may: true, would: true},
		{path: "old/.git/commondir", exact: true, may: true, would: true},
		{path: "old/.git/config", text: harmfulConfig, exact: true, may: true, would: true},
		{path: "old/.git/config", text: harmlessConfig + "\temail = b\n", exact: true, may: true, would: true},
		{path: "old/.git/config", text: harmlessConfig, exact: true, may: true},
		{path: "old/.git/hooks/pre-commit.sample", may: true},
		{path: "old/.git/hooks/.pre-commit.sample.Ab3dEf", may: true},
		{path: "old/.git/index", may: true},
		{path: "bare/hooks/update", exact: true, may: true, would: true},
		{path: "bare/config.worktree", text: harmfulConfig, exact: true, may: true, would: true},
		{path: "bare/config", text: "[remote \"o\"]\n\tmirror = true\n", exact: true, may: true},
		{path: "bare/config", text: "[user]\n\tname = A\\\n\tB\n", exact: true, may: true, would: true},
		{path: "bare/gitdir"},
		{path: "headless/config", text: harmfulConfig, exact: true, would: true},
		{path: "begun/config", text: harmfulConfig, may: true, would: true},
		{path: "armed/HEAD", may: true, would: true},
		{path: "tame/HEAD", may: true},
		{path: "src/HEAD"},
		{path: "src/commondir", may: true},
		{path: "src/.git", text: "gitdir: ../bare\n", may: true, would: true},
	} {
		path := root + "/" + c.path
		exact := ObeyedEntry(path, root, hostfs.Exists) != "" && IsHookName(filepath.Base(path))
		may := MayBeObeyed(path, root, []string{root + "/.git"})
		would := WouldBeObeyed(treeWithFile{path, c.text}, path, false)
		if exact != c.exact || may != c.may || would != c.would {
			t.Errorf("%+v: got exact:%t may:%t would:%t", c, exact, may, would)
		}
	}

	if MayBeObeyed(root+"/old/.git/hooks/pre-commit", root+"/old/.git/hooks", nil) {
		t.Error("a hooks directory that is granted by name is still refused")
	}
	for _, name := range []string{"src/.git", "bare/hooks"} {
		if path := root + "/" + name; WouldBeObeyed(treeWithFile{path: path}, path, true) {
			t.Errorf("the empty directory %s is refused", name)
		}
	}
}

func TestObeyedEntry(t *testing.T) {
	exists := func(path string) bool { return filepath.Dir(path) == "/w/a/git" }
	for path, want := range map[string]string{
		"/w/a/git/hooks":              "/w/a/git/hooks",
		"/w/a/git/hooks/lib/config":   "/w/a/git/hooks",
		"/w/a/git/config":             "/w/a/git/config",
		"/w/a/git/config.lock":        "",
		"/w/a/git/refs/heads/config":  "",
		"/w/a/src/hooks/useThing.jsx": "",
	} {
		if got := ObeyedEntry(path, "/w", exists); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
