// Package fakehome makes up a home directory with one project in it, for the unit tests of the packages that load a
// policy. It starts no process. In every path, ~ stands for that home, and a relative path starts at the project.
package fakehome

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
)

// A Home is a made-up home directory. Its project, ~/src/project, has an empty .git directory.
type Home struct {
	t *testing.T
	// Request is what [Home.Load] asks for. A test may change it.
	Request loader.Request
	root    string
}

// New returns a Home that is removed when the test ends.
func New(t *testing.T) *Home {
	t.Helper()
	h := &Home{t: t, root: hostfs.RealPath(t.TempDir()) + "/home"}
	h.Mkdir(".git")
	h.Request = loader.Request{Dir: h.Path("."), Environ: []string{"HOME=" + h.root, "PATH=/usr/bin:/bin"}}
	h.Request.Others = map[string][]string{}
	return h
}

func (h *Home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Path returns the absolute form of a path.
func (h *Home) Path(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		return h.root + rest
	}
	return filepath.Clean(hostfs.Absolute(h.root+"/src/project", path))
}

// Mkdir creates directories, and those above them.
func (h *Home) Mkdir(paths ...string) {
	h.t.Helper()
	for _, path := range paths {
		h.must(os.MkdirAll(h.Path(path), 0o700))
	}
}

// Write creates an executable file, and the directories above it.
func (h *Home) Write(path, text string) {
	h.t.Helper()
	h.Mkdir(filepath.Dir(h.Path(path)))
	h.must(os.WriteFile(h.Path(path), []byte(text), 0o700))
}

// Symlink creates a symlink at path, with an absolute target.
func (h *Home) Symlink(path, target string) {
	h.t.Helper()
	h.must(os.Symlink(h.Path(target), h.Path(path)))
}

// Shell runs a script in the project, with git set up to commit. It skips the test if git is missing.
func (h *Home) Shell(script string) string {
	h.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		if os.Getenv("CI") == "true" {
			h.t.Fatal("CI lacks git")
		}
		h.t.Skip("this test needs git")
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = h.Path(".")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.root, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEST_FSYNC=0",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.test",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// Setenv adds a variable to the caller's environment. It hides an earlier one of that name.
func (h *Home) Setenv(name, value string) {
	h.Request.Environ = slices.Insert(h.Request.Environ, 0, name+"="+value)
}

// Flag adds a value to the flag that stands for a policy key.
func (h *Home) Flag(key, value string) { h.Request.Others[key] = append(h.Request.Others[key], value) }

// UserPolicy writes the user's own policy.
func (h *Home) UserPolicy(text string) { h.Write("~/.config/cordon/policy.toml", text) }

// TrustedPolicy writes the project's policy, and accepts it as cordon trust does.
func (h *Home) TrustedPolicy(text string) {
	h.t.Helper()
	h.Write(config.ProjectFile, text)
	project, err := loader.FindProject(h.Request)
	h.must(err)
	_, _, err = project.Trust(project.Workspace, project.Base)
	h.must(err)
}

// Load calls [loader.Load], which must succeed.
func (h *Home) Load() *policy.Spec {
	h.t.Helper()
	spec, err := loader.Load(h.Request)
	h.must(err)
	return spec
}

// LoadForRun calls [loader.LoadForRun], which must succeed.
func (h *Home) LoadForRun() *policy.Spec {
	h.t.Helper()
	spec, err := loader.LoadForRun(h.Request)
	h.must(err)
	return spec
}

// Expect loads the policy, and checks that it gives this access to each path.
func (h *Home) Expect(want policy.Access, paths ...string) {
	h.t.Helper()
	spec := h.Load()
	for _, path := range paths {
		if rule := spec.Decide(h.Path(path)); rule.Access != want {
			h.t.Errorf("%s is %v by %v, and should be %v", path, rule.Access, rule.Origin, want)
		}
	}
}

// ExpectNote loads the policy, and checks that one of its notes contains text.
func (h *Home) ExpectNote(text string) {
	h.t.Helper()
	if notes := strings.Join(h.Load().Notes, "\n"); !strings.Contains(notes, text) {
		h.t.Errorf("no note says %q: %q", text, notes)
	}
}

// ExpectMistake checks that loading the policy fails with a [policy.Error] whose cause contains text.
func (h *Home) ExpectMistake(text string) {
	h.t.Helper()
	_, err := loader.Load(h.Request)
	if mistake, ok := errors.AsType[*policy.Error](err); !ok || !strings.Contains(mistake.Cause, text) {
		h.t.Errorf("the error is %v, and should say %q", err, text)
	}
}

// State returns the size and the time of the last change of everything in the home, by path.
func (h *Home) State() map[string]string {
	h.t.Helper()
	state := map[string]string{}
	h.must(filepath.WalkDir(h.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		state[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		return nil
	}))
	return state
}

// InEnvironment is for code that reads this process's own environment. It replaces all of that by one with a new home,
// which holds the empty git repository "project".
func InEnvironment(t *testing.T) (home string) {
	t.Helper()
	home = hostfs.RealPath(t.TempDir())
	err := os.MkdirAll(home+"/project/.git", 0o700)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "") // This has the old value restored after the test.
		err = errors.Join(err, os.Unsetenv(name))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	return home
}
