package filetree

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

func TestPutFollowsNoSymlink(t *testing.T) {
	root, outside := hostfs.RealPath(t.TempDir()), hostfs.RealPath(t.TempDir())
	if err := errors.Join(os.Symlink(outside, root+"/dir"), os.Symlink(outside+"/file", root+"/file")); err != nil {
		t.Fatal(err)
	}
	content := NewContent(unix.S_IFREG|0o640, "new")
	tree := NewExact(root)
	defer func() { _ = tree.Close() }()
	if tree.Put("dir/file", content, nil) == nil {
		t.Error("wrote through a symlink in the tree")
	}
	if err := os.Mkdir(outside+"/sub", 0o700); err != nil {
		t.Fatal(err)
	}
	if NewExact(root+"/dir/sub").Put("file", content, nil) == nil {
		t.Error("wrote through a symlink on the way to the tree")
	}
	if err := tree.Put("file", content, nil); err != nil || hostfs.Exists(outside+"/file") {
		t.Errorf("did not replace the symlink itself: %v", err)
	}
}

func TestAFailedCheckLeavesNothing(t *testing.T) {
	root := t.TempDir()
	tree := New(root)
	defer func() { _ = tree.Close() }()
	err := tree.Put("file", NewContent(unix.S_IFREG|0o600, "new"), func() error { return os.ErrExist })
	if names, _ := tree.Names("."); !errors.Is(err, os.ErrExist) || len(names) > 0 {
		t.Errorf("got %v, and left %q", err, names)
	}
}

func TestHunksHaveNoHeaders(t *testing.T) {
	if got := string(Hunks([]byte("a\n"), []byte("b\n"))); got != "@@ -1,1 +1,1 @@\n-a\n+b\n" {
		t.Errorf("got %q", got)
	}
	if got := Hunks([]byte("a\n"), []byte("a\n")); got != nil {
		t.Errorf("equal texts give %q", got)
	}
}
