package mountns

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestTheStageIsPrivateBeforeAnythingIsMounted(t *testing.T) {
	wantInOrder(t, calls(Stage()),
		`unshare(NEWNS)`,
		`mount("", "/", PRIVATE|REC)`,
		`mount("cordon", "/proc", "tmpfs", NOSUID|NODEV, "mode=0700")`,
		`mknodat("/proc/closed", 0000)`)
}

func TestWithoutRulesTheViewIsAnEmptyReadOnlyRoot(t *testing.T) {
	wantCalls(t, calls(build(t, viewOf(), Sources{})),
		`umask = umask(0)`,
		`mkdirat("/proc/view", 0755)`,
		`mkdirat("/proc/1", 0755)`,
		`mount("/proc/1", "/proc/view/", BIND|REC)`,
		`mount_setattr("/proc/view/", RECURSIVE|NOFOLLOW, {ro,nosuid,nodev})`,
		`chdir("/proc/view")`,
		`pivot_root(".", ".")`,
		fmt.Sprintf(`umount2(".", %#x)`, unix.MNT_DETACH),
		`umask(umask)`,
		`chdir("/")`)
}

func TestParentsComeBeforeChildrenAndTheRootChangesLast(t *testing.T) {
	view := viewOf(
		dir("/work/vendor/patched", policy.Writable), dir("/work/vendor", policy.ReadOnly),
		file("/work/z", policy.Hidden), dir("/work", policy.Writable))
	view.Dir = "/work/src"
	view.Links = []hostfs.Link{{Path: "/alias", Target: "work"}}
	got := calls(build(t, view, Sources{Terminal: "/dev/pts/4"}))
	wantInOrder(t, got,
		`move_mount(work, `,
		`target = openat2(work, "vendor", `,
		`target = openat2(vendor, "patched", `,
		`target = openat2(work, "z", `,
		`source = openat2("/dev/pts/4", NO_SYMLINKS)`,
		`mount_setattr(tree, RECURSIVE, {ro,nosuid})`,
		`move_mount(tree, "", "/proc/view/dev/console")`,
		`symlinkat("work", "/proc/1/alias")`,
		`pivot_root(`)
	wantNone(t, got, "close(work)") // The mounts inside it need the descriptor.
	wantInOrder(t, got[len(got)-4:], `pivot_root(`, `umount2(`, `umask(umask)`, `chdir("/work/src")`)
}

func TestNothingIsMadeAmongTheHostsFiles(t *testing.T) {
	view := viewOf(dir("/work", policy.Writable), dir("/work/a/b", policy.ReadOnly), file("/work/c", policy.Hidden))
	view.Dir = "/work/d"
	view.Links = []hostfs.Link{{Path: "/work/e", Target: "a"}}
	got := calls(build(t, view, Sources{}))
	wantNone(t, got, "symlinkat(")
	wantNone(t, got, "mknodat(")
	wantNone(t, got, `mkdirat("/work`)
	wantNone(t, got, `mkdirat("/proc/view/`)
}

func TestAHiddenWorkingDirectoryIsAnEmptyOne(t *testing.T) {
	view := viewOf()
	view.Dir = "/srv"
	got := calls(build(t, view, Sources{}))
	wantInOrder(t, got, `mkdirat("/proc/1/srv", 0755)`, `pivot_root(`, `chdir("/srv")`)
	wantNone(t, got, `openat2("/srv"`)
}

// A fakeStore keeps the directories that last with the session under /state, and lists what it is asked to make.
type fakeStore struct {
	made []string
	err  error
}

func (*fakeStore) FolderFor(rule policy.Rule) string {
	if rule.Lifetime == policy.ForRun {
		return ""
	}
	return "/state" + rule.Path
}

func (s *fakeStore) record(text string) error {
	s.made = append(s.made, text)
	return s.err
}

func (s *fakeStore) MakeFolder(dir string, mode uint32) error {
	return s.record(fmt.Sprintf("directory %s %o", dir, mode))
}

func (s *fakeStore) MakeMountPoint(dir, path string, isDir bool) error {
	return s.record(fmt.Sprintf("mount point %s %s %t", dir, path, isDir))
}

func (s *fakeStore) MakeLink(dir, path, target string) error {
	return s.record(fmt.Sprintf("symlink %s %s %s", dir, path, target))
}

func TestOnlyTheStoreMakesThingsInAStoredDirectory(t *testing.T) {
	memory := policy.Rule{Path: "/shm", Access: policy.Private, IsDir: true, Lifetime: policy.ForRun}
	view := viewOf(dir("/home/me", policy.Private), dir("/home/me/.cargo/bin", policy.ReadOnly), memory)
	view.Links = []hostfs.Link{{Path: "/home/me/bin", Target: ".cargo/bin"}}
	store := &fakeStore{}
	steps := build(t, view, Sources{Store: store})

	wantCalls(t, store.made,
		"directory /state/home/me 700",
		"mount point /state/home/me .cargo/bin true",
		"symlink /state/home/me bin .cargo/bin")
	wantNone(t, calls(steps), `"/state/home/me/`)
	wantInOrder(t, calls(steps),
		`source = openat2("/state/home/me", NO_SYMLINKS)`,
		`mount_setattr(me, RECURSIVE, {nosuid,nodev})`,
		`target = openat2(me, ".cargo/bin", NO_SYMLINKS)`)
	wantInOrder(t, callsFor(steps, memory), `mkdirat("/proc/2", 01777)`, `mount("/proc/2", "/proc/view/shm"`)
}

func TestTheStoresFirstErrorEndsTheSetUp(t *testing.T) {
	view := viewOf(dir("/home/me", policy.Private), dir("/tmp", policy.Private))
	_, err := Steps(view, Sources{Store: &fakeStore{err: unix.ENOSPC}})
	const want = "cannot make /home/me private in the session: no space left on device"
	if !errors.Is(err, unix.ENOSPC) || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestTheKernelsPartOfProcIsClosed(t *testing.T) {
	wantInOrder(t, calls(Proc()), `mount("proc", "/proc/processes", "proc", NOSUID|NODEV|NOEXEC, "")`)
	last := []string{
		`mount_setattr("/proc/processes", RECURSIVE, {ro,nosuid,nodev})`,
		`mount_setattr("/proc/processes", 0x0, {rw})`,
	}
	wantCalls(t, calls(FreezeProc([]string{"sys", "kpageflags"})), slices.Concat([]string{
		`mount("/proc/processes/sys", "/proc/processes/sys", BIND)`,
		`mount("/proc/closed", "/proc/processes/kpageflags", BIND)`,
	}, last)...)
	wantCalls(t, calls(FreezeProc(nil)), slices.Concat([]string{
		`mount("/proc/closed", "/proc/processes/keys", BIND) or ENOENT`,
	}, last)...)
}

func TestKernelEntriesLeaveOutProcessesAndSymlinks(t *testing.T) {
	names, err := KernelEntries()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(names, "meminfo") || slices.Contains(names, "self") || slices.Contains(names, "1") {
		t.Errorf("got %q", names)
	}
}
