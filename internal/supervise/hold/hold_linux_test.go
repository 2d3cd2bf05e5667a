package hold

import (
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/nofollow"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAListingLosesOnlyWhatIsRemoved(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "removed", "a-longer-name-than-the-others", "z"} {
		must(t, os.WriteFile(dir+"/"+name, nil, 0o600))
	}
	file, err := os.Open(dir)
	must(t, err)
	defer file.Close()
	buffer := make([]byte, 4096)
	n, err := unix.Getdents(int(file.Fd()), buffer)
	must(t, err)

	_, _, names := unix.ParseDirent(Listing{"removed": unix.DT_UNKNOWN, "z": unix.DT_LNK}.Correct(buffer[:n]), -1, nil)
	slices.Sort(names)
	if want := []string{"a", "a-longer-name-than-the-others", "z"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestOnlyAMountPointIsCleared(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(
		os.Symlink(hostfs.Placeholder, dir+"/placeholder"), os.Mkdir(dir+"/empty", 0o700),
		os.Symlink("missing", dir+"/link"), os.MkdirAll(dir+"/full/x", 0o700), os.WriteFile(dir+"/file", nil, 0o600)))
	kept := map[string]bool{"placeholder": false, "empty": false, "link": true, "full": true, "file": true}
	for name, isKept := range kept {
		must(t, clearMountPoint(dir+"/"+name))
		if exists := nofollow.KindOf(dir+"/"+name) != 0; exists != isKept {
			t.Errorf("that %s is kept is %v", name, exists)
		}
	}
}

func TestAFileThatIsBeingWrittenIsNoticed(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(dir + "/file")
	must(t, err)
	if !mayBeOpenForWriting(dir) {
		t.Error("an open file is not noticed")
	}
	must(t, file.Close())
	if mayBeOpenForWriting(dir) || mayBeOpenForWriting(dir+"/removed") {
		t.Error("a closed or a removed file counts as open")
	}
}

func TestALinkedWorktreeHasTheCommonExcludes(t *testing.T) {
	dir := t.TempDir()
	gitDir := dir + "/main/.git/worktrees/two"
	must(t, errors.Join(
		os.MkdirAll(gitDir, 0o700), os.MkdirAll(dir+"/two/.vscode", 0o700), os.WriteFile(gitDir+"/HEAD", nil, 0o600),
		os.WriteFile(gitDir+"/commondir", []byte("../..\n"), 0o600),
		os.WriteFile(dir+"/two/.git", []byte("gitdir: "+gitDir+"\n"), 0o600)))
	checkout, file := excludesFor(dir + "/two/.vscode/tasks.json")
	if checkout != dir+"/two" || file != dir+"/main/.git/info/exclude" {
		t.Errorf("got %s and %s", checkout, file)
	}
	if _, file := excludesFor(dir + "/main/.git/hooks"); file != "" {
		t.Errorf("a hook has the excludes %s", file)
	}
}
