package gitrepo

import (
	"errors"
	"os"
	"testing"

	"cordon/internal/base/hostfs"
)

func TestIsSubmodulePointer(t *testing.T) {
	top := hostfs.RealPath(t.TempDir())
	gitDir := top + "/.git/modules/lib"
	err := errors.Join(
		os.MkdirAll(gitDir, 0o700), os.Mkdir(top+"/lib", 0o700), os.Mkdir(top+"/other", 0o700),
		os.WriteFile(gitDir+"/config", []byte("[core]\nworktree = ../../../lib\n"), 0o600),
		os.Symlink(".git", top+"/link"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path, target string
		want         bool
	}{
		{"lib/.git", "../.git/modules/lib", true},
		{"lib/.git", gitDir, true},
		{"other/.git", "../.git/modules/lib", false},
		{"lib/.git", "../link/modules/lib", false},
		{"lib/.git", "../other/../.git/modules/lib", false},
		{"lib/.git", "../other", false},
		{"lib/config", "../.git/modules/lib", false},
	} {
		if got := IsSubmodulePointer(top+"/"+c.path, "gitdir: "+c.target+"\n", []string{gitDir}); got != c.want {
			t.Errorf("%s to %s: got %t", c.path, c.target, got)
		}
	}
}
