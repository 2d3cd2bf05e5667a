package gitrepo

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
)

func TestPointers(t *testing.T) {
	const gitDir = "/main/.git/worktrees/"
	root := makeFiles(t, map[string]string{
		gitDir + "topic/commondir": "../..\n",
		gitDir + "topic/gitdir":    "../../../../topic/.git\n",
		gitDir + "planted/gitdir":  "../../../../topic/.git\n",
		gitDir + "detour/gitdir":   "/hidden/../topic/.git\n",
		"topic/.git":               "gitdir: ../main/.git/worktrees/topic\r\n",
		"padded/.git":              "gitdir: /far" + strings.Repeat("\n", 5000),
		"other/.git":               "not a pointer",
		"linked/":                  "",
	})
	if err := os.Symlink("../main/.git", root+"/linked/.git"); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ got, want string }{
		"a .git file":           {GitFileTarget(root + "/topic"), root + gitDir + "topic"},
		"another file":          {GitFileTarget(root + "/other"), ""},
		"commondir":             {CommonDirTarget(root + gitDir + "topic"), root + "/main/.git"},
		"no commondir":          {CommonDirTarget(root + "/main/.git"), ""},
		"gitdir":                {BackPointerTarget(root + gitDir + "topic"), root + "/topic/.git"},
		"a .git symlink":        {DotGitTarget(root+"/linked", 4096), root + "/main/.git"},
		"a .git directory":      {DotGitTarget(root+"/main", 4096), ""},
		"a large .git file":     {DotGitTarget(root+"/padded", 8192), "/far"},
		"a too large .git file": {DotGitTarget(root+"/padded", 4096), ""},
		"a linked worktree":     {LinkedWorktree(root + gitDir + "topic"), root + "/topic"},
		"no pointer back":       {LinkedWorktree(root + gitDir + "planted"), ""},
		"a detour":              {WorktreePointer(root + gitDir + "detour"), ""},
	} {
		if c.got != "" {
			c.got = hostfs.RealPath(c.got)
		}
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}

func TestAlternates(t *testing.T) {
	objects := makeFiles(t, map[string]string{"info/alternates": "# comment\n/a\n\n../b\n\"/c\\td\"\n"})
	if got, want := Alternates(objects), []string{"/a", objects + "/../b", "/c\td"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
