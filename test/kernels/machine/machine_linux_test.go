// Package machine checks that a guest is set up as its scenario says, and that cordon refuses to run without Landlock.
// Outside a guest it runs no test.
package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/kernels/plan"
	"cordon/test/world"
)

var guest plan.Plan

func TestMain(m *testing.M) {
	content, err := os.ReadFile(plan.File)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err := errors.Join(err, json.Unmarshal(content, &guest)); err != nil {
		panic(err)
	}
	os.Exit(world.Main(m))
}

func TestGuestBasics(t *testing.T) {
	w := world.Ordinary(t)
	w.Bare("cat /proc/sys/kernel/yama/ptrace_scope; findmnt -no FSTYPE -T .; ls /sys/class/net").Prints("1\next4\nlo\n")
}

func TestGuestCgroup(t *testing.T) {
	const enterSibling = `set -e; cd "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)"; mkdir ../sibling; cd ../sibling
		echo 64M > memory.max; echo 8 > pids.max; echo 50000 > cpu.max; sh -c 'echo 0 > cgroup.procs'; rmdir ../sibling`
	if o := world.Ordinary(t).Bare(enterSibling); (o.Code == 0) != guest.DelegatedCgroup {
		t.Errorf("%+v, but %v", guest.Setup, o)
	}
}

func TestGuestUserNamespaces(t *testing.T) {
	world.Each(t, func(w *world.World) {
		for _, script := range []string{"unshare -Ur true", "probe userns"} {
			if o := w.Bare(script); (o.Code != 0) != (guest.NoUserNamespaces || guest.DockerFilter) {
				w.T.Errorf("%+v, but %v", guest.Setup, o)
			}
		}
	})
}

func TestGuestFilter(t *testing.T) {
	getfd, clone3 := "EBADF", "EINVAL"
	if guest.DockerFilter {
		getfd, clone3 = "EPERM", "ENOSYS"
	}
	w := world.Ordinary(t)
	w.Bare(fmt.Sprint("probe syscall ", unix.SYS_PIDFD_GETFD)).Says(getfd)
	w.Bare(fmt.Sprint("probe syscall ", unix.SYS_CLONE3)).Says(clone3)
}

func TestCommandRunsOnlyWithLandlock(t *testing.T) {
	world.Each(t, func(w *world.World) {
		o := w.Confined("echo yes > ran")
		if guest.NoLandlock {
			o.Exits(125).Says("no Landlock").Says("lsm=")
		}
		if ran := w.Read("ran") != ""; ran == guest.NoLandlock {
			w.T.Errorf("%+v, but ran is %t: %v", guest.Setup, ran, o)
		}
	})
}
