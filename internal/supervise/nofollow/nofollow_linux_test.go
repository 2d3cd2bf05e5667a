package nofollow

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

func TestOnlyARegularFileAtARealPathIsRead(t *testing.T) {
	dir := ExistingRealPath(t.TempDir())
	err := errors.Join(
		os.WriteFile(dir+"/file", []byte("text"), 0o600), os.WriteFile(dir+"/large", make([]byte, MaxFileSize+1), 0o600),
		os.Symlink("file", dir+"/link"), os.Symlink(".", dir+"/here"), unix.Mkfifo(dir+"/fifo", 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"file": nil, "link": unix.ELOOP, "here/file": unix.ELOOP,
		"fifo": hostfs.ErrNotRegular, "large": hostfs.ErrTooLarge,
	} {
		if text, err := ReadText(dir + "/" + name); !errors.Is(err, want) || (text == "text") != (want == nil) {
			t.Errorf("%s gives %q and %v", name, text, err)
		}
	}
	if _, err := ListDir(dir+"/here", 1); err == nil {
		t.Error("a directory is listed through a symlink")
	}
}
