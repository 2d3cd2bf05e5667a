package gitindex

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A checkout is a repository in a temporary directory.
type checkout struct {
	t           testing.TB
	dir, gitDir string
}

// newCheckout runs git init with the given options, and then script.
func newCheckout(t testing.TB, options, script string) checkout {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("CI lacks git")
		}
		t.Skip("this test needs git")
	}
	dir := t.TempDir()
	c := checkout{t, dir, dir + "/.git"}
	c.must("git init -q -b main --template= " + options + "\n" + script)
	return c
}

// run runs a shell script without the git settings of the user or the system, and returns what it prints.
func (c checkout) run(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = c.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + c.gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEST_FSYNC=0",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.test",
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c checkout) must(script string) string {
	c.t.Helper()
	out, err := c.run(script)
	if err != nil {
		c.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

func (c checkout) expect(script, want string) {
	c.t.Helper()
	if got := c.must(script); got != want {
		c.t.Errorf("%s printed\n%s\nand not\n%s", script, got, want)
	}
}

func (c checkout) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c checkout) read(name string) []byte {
	c.t.Helper()
	content, err := os.ReadFile(filepath.Join(c.dir, name))
	c.check(err)
	return content
}

func (c checkout) write(name string, content []byte) {
	c.t.Helper()
	c.check(os.WriteFile(filepath.Join(c.dir, name), content, 0o644))
}

// inside runs a script as a confined command would run: with a covered index, and with other text in .env and nothing
// in secrets. It then gives the host its files back, and the uncovered index.
func (c checkout) inside(script string) (out string, result Uncovered, scriptErr error) {
	c.t.Helper()
	paths := []string{".env", "secrets"}
	covered, _, err := Cover(c.gitDir, paths)
	c.check(err)
	hostFiles := map[string]string{}
	for _, name := range []string{".env", "secrets", ".git/index"} {
		path, aside := filepath.Join(c.dir, name), c.gitDir+"/host-"+filepath.Base(name)
		if os.Rename(path, aside) == nil {
			hostFiles[path] = aside
		}
	}
	c.write(".env", []byte("A=masked\n"))
	c.write(".git/index", covered.Content)
	c.check(os.Chtimes(c.gitDir+"/index", covered.ModTime, covered.ModTime))

	out, scriptErr = c.run(script)

	written := c.read(".git/index")
	info, err := os.Stat(c.gitDir + "/index")
	c.check(err)
	for path, aside := range hostFiles {
		c.check(os.RemoveAll(path))
		c.check(os.Rename(aside, path))
	}
	result, err = Uncover(c.gitDir, written, paths)
	c.check(err)
	c.write(".git/index", result.Content)
	c.check(os.Chtimes(c.gitDir+"/index", info.ModTime(), info.ModTime()))
	return out, result, scriptErr
}

func (c checkout) mustInside(script string) (string, Uncovered) {
	c.t.Helper()
	out, result, err := c.inside(script)
	if err != nil {
		c.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out, result
}

func hasChanges(u Uncovered) bool { return len(u.Added)+len(u.Changed)+len(u.Removed) > 0 }
