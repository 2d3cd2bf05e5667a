package notify

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
)

// A tree is a writable directory, which is the working directory of a waiting caller. It holds:
//
//	file, a/b/file  regular files
//	up              a relative symlink to a/b
//	abs             an absolute symlink to file
//	a/rooted        a symlink to /b/file
//	dangling        a symlink to a/new
//	loop            a symlink to itself
type tree struct {
	root string
	call *Call
}

func newTree(t *testing.T) tree {
	t.Helper()
	root := hostfs.RealPath(t.TempDir())
	t.Chdir(root)
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.WriteFile("file", nil, 0o644))
	must(t, os.WriteFile("a/b/file", nil, 0o644))
	for name, target := range map[string]string{
		"up": "a/b", "abs": root + "/file", "a/rooted": "/b/file", "dangling": "a/new", "loop": "loop",
	} {
		must(t, os.Symlink(target, name))
	}
	return tree{root: root, call: waitingCall(t, Scope{
		IsInWritable:     func(path string) bool { return hostfs.Within(path, root) },
		IsOnPrivateMount: func(int) bool { return false },
	})}
}

func (tr tree) resolve(l Lookup) (event.Place, error) { return tr.call.as("openat").Resolve(l) }

// open returns the path of the file that [Call.Open] holds.
func (tr tree) open(l Lookup) (string, error) {
	file, err := tr.call.as("fchmodat").Open(l)
	if err == nil {
		file.Close()
	}
	return file.Path, err
}

func following(path string) Lookup    { return Lookup{Dir: unix.AT_FDCWD, Path: path, Follow: true} }
func notFollowing(path string) Lookup { return Lookup{Dir: unix.AT_FDCWD, Path: path} }

func TestPathsToFilesThatExist(t *testing.T) {
	tr := newTree(t)
	a := openPath(t, "a")
	for _, c := range []struct {
		lookup Lookup
		want   string
	}{
		{following("file"), "file"},
		{following(tr.root + "//a/./b/file"), "a/b/file"},
		{following("/../.." + tr.root + "/file"), "file"},
		{following("abs"), "file"},
		{notFollowing("abs"), "abs"},
		{notFollowing("loop"), "loop"},
		{notFollowing("up/file"), "a/b/file"},
		{following("up/.."), "a"}, // ".." leaves the symlink's target, and not the symlink.
		{Lookup{Dir: a, Path: "b/file"}, "a/b/file"},
		{Lookup{Dir: a, Path: "../file"}, "file"},
		{Lookup{Dir: -1, Path: tr.root + "/file"}, "file"},
		{Lookup{Dir: a, Path: "/b/file", InRoot: true}, "a/b/file"},
		{Lookup{Dir: a, Path: "../../b", InRoot: true}, "a/b"},
		{Lookup{Dir: a, Path: "rooted", InRoot: true, Follow: true}, "a/b/file"},
		{following(fmt.Sprintf("/proc/self/fd/%d", a)), "a"},
		{following(fmt.Sprintf("/proc/thread-self/fd/%d/b/file", a)), "a/b/file"},
	} {
		want := tr.root + "/" + c.want
		if got, err := tr.resolve(c.lookup); err != nil || got != (event.Place{Path: want, Exists: true}) {
			t.Errorf("resolving %+v gives %+v and %v, want %s", c.lookup, got, err, c.want)
		}
		if got, err := tr.open(c.lookup); err != nil || got != want {
			t.Errorf("opening %+v gives %s and %v, want %s", c.lookup, got, err, c.want)
		}
	}
}

func TestPathsToMissingFiles(t *testing.T) {
	tr := newTree(t)
	for path, want := range map[string]string{
		"new":                  "new",
		"a/missing/new":        "a/missing/new",
		"dangling":             "a/new",
		"up/../new":            "a/new",
		"/proc/self/cwd/a/new": "a/new",
	} {
		if got, err := tr.resolve(following(path)); err != nil || got != (event.Place{Path: tr.root + "/" + want}) {
			t.Errorf("resolving %s gives %+v and %v, want a missing %s", path, got, err, want)
		}
		if got, err := tr.open(following(path)); err == nil {
			t.Errorf("opening %s gives %s", path, got)
		}
	}
}

func TestPathsThatTheKernelRefusesToo(t *testing.T) {
	tr := newTree(t)
	for _, c := range []struct {
		lookup Lookup
		want   unix.Errno
	}{
		{following(""), unix.ENOENT},
		{following("loop"), unix.ELOOP},
		{notFollowing("loop/file"), unix.ELOOP},
		{following(strings.Repeat("x", 256)), unix.ENAMETOOLONG},
		{Lookup{Dir: 1 << 20, Path: "file"}, unix.EBADF},
	} {
		_, err := tr.resolve(c.lookup)
		if errno, failsAnyway := KernelErrno(err); !failsAnyway || errno != c.want {
			t.Errorf("resolving %+v gives %v, want %v", c.lookup, err, c.want)
		}
		if _, err := tr.open(c.lookup); !errors.Is(err, c.want) {
			t.Errorf("opening %+v gives %v, want %v", c.lookup, err, c.want)
		}
	}
}

func TestAsManySymlinksAsTheKernelFollows(t *testing.T) {
	tr := newTree(t)
	must(t, os.Symlink(".", "here"))
	for _, count := range []int{maxSymlinks, maxSymlinks + 1} {
		path := strings.Repeat("here/", count) + "file"
		if _, err := tr.resolve(following(path)); !errors.Is(err, unix.Stat(path, &unix.Stat_t{})) {
			t.Errorf("%d symlinks give %v, unlike the kernel", count, err)
		}
	}
}

// The kernel can follow this path, so the failure must not be taken for one that would happen anyway.
func TestAPathOfTooManySteps(t *testing.T) {
	tr := newTree(t)
	must(t, os.Symlink(strings.Repeat("./", maxSteps/2)+".", "slow"))
	_, err := tr.resolve(following("slow/slow/file"))
	if _, failsAnyway := KernelErrno(err); failsAnyway || !errors.Is(err, errTooManySteps) {
		t.Errorf("got %v", err)
	}
}

// The resolver follows any magic link, so that the guard sees the file. The supervisor acts through none of these.
func TestMagicLinks(t *testing.T) {
	tr := newTree(t)
	pid := os.Getpid()
	for _, path := range []string{
		"/proc/self/cwd/file",
		"/proc/thread-self/cwd/abs",
		"/proc/self/root" + tr.root + "/file",
		proc.Path(pid, "cwd/a/../file"),
		proc.Path(pid, fmt.Sprintf("fd/%d", openPath(t, "file"))),
	} {
		if got, err := tr.resolve(following(path)); err != nil || got.Path != tr.root+"/file" {
			t.Errorf("resolving %s gives %+v and %v", path, got, err)
		}
		if got, err := tr.open(following(path)); !errors.Is(err, unix.ELOOP) {
			t.Errorf("opening %s gives %s and %v", path, got, err)
		}
	}
}

// Here the caller and the supervisor are threads of one process, so only /proc/thread-self tells them apart.
func TestSelfIsTheCaller(t *testing.T) {
	tr := newTree(t)
	got, err := tr.resolve(following("/proc/thread-self/comm"))
	if want := fmt.Sprintf("/proc/%d/task/%d/comm", os.Getpid(), tr.call.Thread); err != nil || got.Path != want {
		t.Errorf("got %+v and %v, want %s", got, err, want)
	}
}

func TestAnOpenFileOutsideTheWritableTreesIsIrrelevant(t *testing.T) {
	tr := newTree(t)
	for fd, want := range map[int32]event.Place{
		openPath(t, "file"):      {Path: tr.root + "/file", Exists: true},
		openPath(t, t.TempDir()): irrelevant,
	} {
		if got, err := tr.call.as("fchmod", uint64(fd)).ResolveDescriptor(); err != nil || got != want {
			t.Errorf("the descriptor gives %+v and %v, want %+v", got, err, want)
		}
		if got, err := tr.resolve(following(fmt.Sprint("/proc/self/fd/", fd))); err != nil || got != want {
			t.Errorf("its link gives %+v and %v, want %+v", got, err, want)
		}
	}
}

func TestOpeningWithASlashAtTheEnd(t *testing.T) {
	tr := newTree(t)
	if got, err := tr.open(notFollowing("up/")); err != nil || got != tr.root+"/a/b" {
		t.Errorf("a symlink to a directory gives %s and %v", got, err)
	}
	if _, err := tr.open(notFollowing("abs/")); !errors.Is(err, unix.ENOTDIR) {
		t.Errorf("a symlink to a file gives %v", err)
	}
}

func TestAProgramKeepsTheNameThatItWasStartedBy(t *testing.T) {
	tr := newTree(t)
	file := openPath(t, "file")
	for call, want := range map[*Call]string{
		tr.call.as("execve", cString(t, "abs")):                              "abs",
		tr.call.as("execve", cString(t, fmt.Sprint("/proc/self/fd/", file))): "file",
		tr.call.as("execveat", uint64(file), cString(t, "")):                 "file",
	} {
		path, at, err := call.ResolveProgram()
		if err != nil || path != tr.root+"/"+want || at.Path != tr.root+"/file" {
			t.Errorf("got %s at %+v and %v, want %s", path, at, err, want)
		}
	}
}

// Once a thread has stopped waiting, its id may be another's.
func TestNothingIsResolvedForACallThatHasEnded(t *testing.T) {
	tr := newTree(t)
	_, err := tr.resolve(following(tr.root))
	must(t, err)
	must(t, tr.call.Send())
	if got, err := tr.resolve(following(tr.root)); !errors.Is(err, unix.ESRCH) {
		t.Errorf("got %+v and %v", got, err)
	}
}
