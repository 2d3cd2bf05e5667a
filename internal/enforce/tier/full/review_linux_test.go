package full

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestHidesLower(t *testing.T) {
	upper := t.TempDir()
	err := errors.Join(
		os.Mkdir(upper+"/dir", 0o700),
		os.WriteFile(upper+"/dir/file", nil, 0o600),
		os.Symlink("dir", upper+"/link"),
		unix.Mkfifo(upper+"/dir/whiteout", 0o600), // Not every user may make the device that a real one is.
		os.MkdirAll(upper+"/opaque/inner", 0o700),
		unix.Setxattr(upper+"/opaque", "user.overlay.opaque", []byte("y"), 0),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"untouched/.env": false, "dir/.env": false, "dir/file": false,
		"dir": true, "dir/whiteout": true, "dir/whiteout/.env": true, "dir/file/.env": true, "link/file": true,
		"opaque/.env": true, "opaque/inner/.env": true,
	} {
		if hidesLower(upper, name, false) != want {
			t.Errorf("for the file %s it is %v", name, !want)
		}
	}
	if hidesLower(upper, "opaque", true) || !hidesLower(upper, "dir/file", true) {
		t.Error("it takes a directory for a file, or the reverse")
	}
}
