package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadRefusesWhatACommandMayPlant(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/fits", []byte("1234"), 0o600))
	check(t, os.WriteFile(dir+"/large", []byte("12345"), 0o600))
	check(t, unix.Mkfifo(dir+"/fifo", 0o600))
	check(t, os.Symlink("/dev/zero", dir+"/device"))

	if text, err := Read(dir+"/fits", 4); text != "1234" || err != nil {
		t.Errorf("got %q (%v)", text, err)
	}
	for name, want := range map[string]error{
		"large": ErrTooLarge, "fifo": ErrNotRegular, "device": ErrNotRegular, ".": ErrNotRegular,
		"none": fs.ErrNotExist,
	} {
		if text, err := Read(dir+"/"+name, 4); text != "" || !errors.Is(err, want) {
			t.Errorf("%s: got %q (%v), want %v", name, text, err, want)
		}
	}
}

func TestReadInStaysInItsRoot(t *testing.T) {
	dir := t.TempDir()
	check(t, Replace(dir+"/outside", []byte("secret")))
	check(t, Replace(dir+"/root/file", []byte("12345")))
	check(t, os.Symlink("../outside", dir+"/root/link"))
	check(t, unix.Mkfifo(dir+"/root/fifo", 0o600))
	root, err := os.OpenRoot(dir + "/root")
	check(t, err)
	defer root.Close()
	for name, want := range map[string]string{"file": "1234", "link": "", "fifo": ""} {
		if got := ReadIn(root, name, 4); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
