package confine

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/landlock"
)

// examineAsStdin makes path the test's own stdin for a moment, as only the first three descriptors are examined.
func examineAsStdin(t *testing.T, path string, flags int) (stream, error) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	saved, err := unix.Dup(0)
	check(err)
	defer unix.Close(saved)
	fd, err := unix.Open(path, flags, 0)
	check(err)
	defer unix.Close(fd)
	check(unix.Dup3(fd, 0, 0))
	defer func() { check(unix.Dup3(saved, 0, 0)) }()
	return examineStream(0)
}

func TestAStreamGivesNoMoreThanItIsOpenFor(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[int]landlock.Access{
		unix.O_RDONLY: landlock.Read,
		unix.O_WRONLY: landlock.Write,
		unix.O_RDWR:   landlock.Read | landlock.Write,
	} {
		if got, err := examineAsStdin(t, file, flags); err != nil || got != (stream{access: want}) {
			t.Errorf("flags %#x: got %+v, %v; want %#x", flags, got, err, want)
		}
	}
	for path, flags := range map[string]int{dir: unix.O_RDONLY, file: unix.O_PATH} {
		if _, err := examineAsStdin(t, path, flags); err == nil {
			t.Errorf("%s with flags %#x is accepted", path, flags)
		}
	}
}
