package survey

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// obeyPermissions makes root's test subject to file permissions. Its thread ends with the test.
func obeyPermissions(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	must(t, unix.Capget(&header, &sets[0]))
	sets[0].Effective, sets[1].Effective = 0, 0
	must(t, unix.Capset(&header, &sets[0]))
}

func TestUnlistableDirectories(t *testing.T) {
	obeyPermissions(t)
	request := project(t, "a/b/.env", "c/.env")
	closed := request.Root + "/a"
	warmUp(t, request)
	for mode, unlistable := range map[os.FileMode]string{0: closed, 0o100: closed, 0o400: closed + "/b"} {
		must(t, os.Chmod(closed, mode))
		for _, result := range []*Result{warmUp(t, request), surveyNow(t, request)} {
			wantFound(t, request, result, "c/.env")
			if !slices.Equal(result.Unlistable, []string{unlistable}) {
				t.Errorf("with the mode %v, %q are unlistable", mode, result.Unlistable)
			}
		}
		must(t, os.Chmod(closed, 0o755))
		wantFound(t, request, warmUp(t, request), "a/b/.env", "c/.env")
	}
}

func TestALinkThatMayBeInAnUnlistableDirectory(t *testing.T) {
	obeyPermissions(t)
	root := project(t, ".env", "closed/").Root
	must(t, os.Link(root+"/.env", root+"/copy"))
	must(t, os.Chmod(root+"/closed", 0o300))
	defer func() { must(t, os.Chmod(root+"/closed", 0o700)) }()
	_, err := OtherNames(root, []string{root + "/.env"})
	must(t, err)
	must(t, os.Link(root+"/.env", root+"/closed/copy"))
	got, err := OtherNames(root, []string{root + "/.env"})
	if _, ok := errors.AsType[*IncompleteError](err); !ok || len(got[root+"/.env"]) != 1 {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	request := project(t, "\xff/\xfe.pem")
	warmUp(t, request)
	wantFound(t, request, surveyNow(t, request), "\xff/\xfe.pem")
}

func TestMounts(t *testing.T) {
	// The namespace belongs to this thread alone, which ends with the test.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		t.Skipf("cannot make a mount namespace: %v", err)
	}
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	request := project(t, "mnt/under.pem")
	// ramfs is not among the reliable types.
	for fileSystem, listed := range map[string]int{"tmpfs": 0, "ramfs": 2} {
		wantFound(t, request, warmUp(t, request), "mnt/under.pem")
		mount := filepath.Join(request.Root, "mnt")
		must(t, unix.Mount("none", mount, fileSystem, 0, ""))
		create(t, mount, "a/.env")
		must(t, os.Link(mount+"/a/.env", mount+"/copy"))
		wantFound(t, request, warmUp(t, request), "mnt/a/.env")
		if result := surveyNow(t, request); result.Listed != listed {
			t.Errorf("listed %d directories on %s", result.Listed, fileSystem)
		}
		if others, err := OtherNames(request.Root, []string{mount + "/a/.env"}); err != nil || len(others) != 1 {
			t.Errorf("the links on %s are %q, with %v", fileSystem, others, err)
		}
		must(t, unix.Unmount(mount, 0))
	}
}
