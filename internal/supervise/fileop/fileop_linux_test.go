package fileop

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// tree makes a directory with a shell script, and returns it with a function that locates an entry in it.
func tree(t *testing.T, script string) (dir string, at func(path string) Entry) {
	t.Helper()
	dir = t.TempDir()
	shell(t, dir, script)
	top := openTop(t, dir)
	return dir, func(path string) Entry {
		entry, err := Locate(top, path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(entry.Close)
		return entry
	}
}

func openTop(t *testing.T, dir string) int {
	t.Helper()
	top, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Close(top) })
	return top
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func TestLocateStaysBeneathTheTop(t *testing.T) {
	dir, _ := tree(t, "mkdir d; ln -s d link")
	for _, path := range []string{"../x", "/etc/x", ".", "link/x"} {
		if entry, err := Locate(openTop(t, dir), path); err == nil {
			entry.Close()
			t.Errorf("%s is located", path)
		}
	}
}

func TestCallsThatMustFail(t *testing.T) {
	dir, at := tree(t, "echo text > file; ln -s file link; ln -s missing dangling; mkdir d; mkfifo fifo; "+
		"echo text > closed; chmod 0 closed")
	const write = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	for _, c := range []struct {
		path string
		call Call
		want unix.Errno
	}{
		{"link", Call{Kind: Open, Flags: write}, unix.ELOOP},
		{"dangling", Call{Kind: Open, Flags: write}, unix.ELOOP},
		{"link", Call{Kind: Truncate}, unix.ELOOP},
		{"link", Call{Kind: Chmod}, unix.EOPNOTSUPP},
		{"d", Call{Kind: Open, Flags: unix.O_RDONLY | unix.O_CREAT}, unix.EISDIR},
		{"fifo", Call{Kind: Open, Flags: write}, unix.EPERM},
		{"file", Call{Kind: Open, Flags: write | unix.O_EXCL}, unix.EEXIST},
		{"closed", Call{Kind: Open, Flags: unix.O_RDWR}, unix.EACCES},
		{"new", Call{Kind: Open, Flags: unix.O_WRONLY}, unix.ENOENT},
		{"new", Call{Kind: MakeNode, Mode: unix.S_IFCHR}, unix.EPERM},
		{"file", Call{Kind: Chown, UID: os.Geteuid() + 1, GID: -1}, unix.EINVAL},
		{"file", Call{Kind: ChangeAttribute}, unix.EOPNOTSUPP},
	} {
		if opened, err := at(c.path).Do(c.call); opened != nil || !errors.Is(err, c.want) {
			t.Errorf("%+v on %s gives %v, want %v", c.call, c.path, err, c.want)
		}
	}
	shell(t, dir, "grep -q text file; test ! -e missing -a ! -e new")
}

func TestModesHaveOnlyPermissions(t *testing.T) {
	dir, at := tree(t, ": > old")
	for path, kind := range map[string]Kind{"old": Chmod, "dir": MakeDir, "node": MakeNode} {
		if _, err := at(path).Do(Call{Kind: kind, Mode: 0o7777}); err != nil {
			t.Error(err)
		}
	}
	if got := shell(t, dir, "stat -c %a old dir node"); got != "777\n777\n777\n" {
		t.Errorf("the modes are %q", got)
	}
}

func TestACopyThatFailsChangesNothing(t *testing.T) {
	dir, at := tree(t, "echo 12345 > large; echo 1 > closed; chmod 0 closed; mkfifo fifo; mkdir many named; "+
		"touch many/a many/b many/c named/.git; echo old > target")
	before := shell(t, dir, "ls -AR; cat target")
	for _, from := range []string{"large", "closed", "fifo", "many", "named"} {
		c := Copy{
			From: at(from), To: at("target"), MaxBytes: 5, MaxEntries: 3,
			MayHold: func(name string) bool { return name != ".git" },
		}
		if err := c.Rename(0); !errors.Is(err, unix.EXDEV) {
			t.Errorf("moving %s gives %v", from, err)
		}
	}
	if after := shell(t, dir, "ls -AR; cat target"); after != before {
		t.Errorf("%s has become %s", before, after)
	}
}

func TestACopyMovesATreeWithoutFollowingItsSymlinks(t *testing.T) {
	dir, at := tree(t, "mkdir -p from/d other; : > other/kept; echo text > from/d/file; chmod 4750 from/d/file; "+
		"ln -s ../other from/link")
	c := Copy{From: at("from"), To: at("to"), MaxBytes: 5, MaxEntries: 4, MayHold: func(string) bool { return true }}
	if err := c.Rename(0); err != nil {
		t.Fatal(err)
	}
	got := shell(t, dir, "ls; ls other; readlink to/link; cat to/d/file; stat -c %a to/d/file")
	if want := "other\nto\nkept\n../other\ntext\n750\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
