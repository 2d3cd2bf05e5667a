package gitrepo

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"cordon/internal/base/hostfs"
)

// makeFiles returns a new directory with the given files. A name that ends in a slash is a directory.
func makeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	root := hostfs.RealPath(t.TempDir())
	for name, text := range files {
		dir, file := filepath.Split(root + "/" + name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if file == "" {
			continue
		}
		if err := os.WriteFile(dir+file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// runGit runs git in dir, without the settings of the user or the system, and returns what it prints.
func runGit(t *testing.T, dir string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("CI lacks git")
		}
		t.Skip("this test needs git")
	}
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("git %q: %w: %s", args, err, &stderr)
	}
	return string(out), err
}

func mustRunGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := runGit(t, dir, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}
