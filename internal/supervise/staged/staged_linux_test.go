package staged

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open stages a file that has the text "old", and appends "new" to it.
func open(t *testing.T, set *Set) (path string, opened *os.File) {
	t.Helper()
	path = hostfs.RealPath(t.TempDir()) + "/file"
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	host, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(host)
	opened, err = set.Open(host, unix.O_WRONLY|unix.O_APPEND, Start{Text: "old", Mode: 0o600})
	must(t, err)
	_, err = opened.WriteString("new")
	must(t, err)
	return path, opened
}

func TestATextIsTakenOnceItIsClosed(t *testing.T) {
	var set Set
	path, opened := open(t, &set)
	if got := set.TakeClosed(10); len(got) != 0 {
		t.Fatalf("an open file was taken: %+v", got)
	}
	must(t, errors.Join(opened.Chmod(0o700), os.Rename(path, path+"2"), opened.Close()))
	got := set.TakeClosed(10)
	if len(got) != 1 || got[0].Text != "oldnew" || got[0].Path != path+"2" || got[0].Mode != 0o700 || got[0].Err != nil {
		t.Errorf("got %+v", got)
	}
	if text, _ := os.ReadFile(path + "2"); string(text) != "old" {
		t.Errorf("the host's file has %q", text)
	}
}

func TestARemovedFileIsDroppedAndALongOneFails(t *testing.T) {
	var set Set
	path, removed := open(t, &set)
	defer removed.Close()
	must(t, os.Remove(path))
	_, long := open(t, &set)
	defer long.Close()
	if got := set.TakeAll(5); len(got) != 1 || !errors.Is(got[0].Err, unix.EFBIG) {
		t.Errorf("got %+v", got)
	}
}

func TestIsOpenForWriting(t *testing.T) {
	path := t.TempDir() + "/file"
	file, err := os.Create(path)
	must(t, err)
	whileOpen := IsOpenForWriting(path)
	must(t, file.Close())
	if !whileOpen || IsOpenForWriting(path) {
		t.Errorf("got %t while it was open, and %t afterwards", whileOpen, IsOpenForWriting(path))
	}
}
