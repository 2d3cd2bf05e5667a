//go:build linux

package test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

func TestKernelInterfacesAreClosed(t *testing.T) {
	socket := func(family, kind, protocol int) string {
		return fmt.Sprint("syscall ", unix.SYS_SOCKET, family, kind, protocol)
	}
	const highBit, x32 = 1 << 32, 0x40000000
	world.Each(t, func(w *world.World) {
		var proved []string
		for name, c := range map[string]struct{ probe, errno string }{
			"io_uring":         {"io_uring", "ENOSYS"},
			"raw socket":       {socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP), "EPERM"},
			"raw IPv6 socket":  {socket(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP), "EPERM"},
			"packet socket":    {socket(unix.AF_PACKET, unix.SOCK_RAW, 0), "EAFNOSUPPORT"},
			"vsock":            {socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0), "EAFNOSUPPORT"},
			"vsock, high bits": {socket(unix.AF_VSOCK|highBit, unix.SOCK_STREAM, 0), "EAFNOSUPPORT"},
			"MPTCP":            {socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP), "EPROTONOSUPPORT"},
			"netlink for devices": {
				socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_KOBJECT_UEVENT), "EPROTONOSUPPORT",
			},
			"user namespace": {"userns", "EPERM"},
			"bpf":            {"bpf", "EPERM"},
			"perf":           {"perf", "EPERM"},
			"userfaultfd":    {fmt.Sprint("syscall ", unix.SYS_USERFAULTFD, 1), "EPERM"},
			"x32":            {fmt.Sprint("syscall ", unix.SYS_GETPID|x32), "ENOSYS"},
		} {
			w.Confined("probe " + c.probe).Exits(1).Says(c.errno)
			// Some probes fail even without cordon, for lack of a privilege or a kernel option. The unit tests of the
			// seccomp filter cover those.
			if w.Bare("probe "+c.probe).Code == 0 {
				proved = append(proved, name)
			}
		}
		w.T.Logf("these work bare: %s", strings.Join(proved, ", "))
		if len(proved) < 3 {
			w.T.Error("too few probes work bare to prove anything")
		}
	})
}

func TestI386Calls(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		if runtime.GOARCH != "amd64" || w.Bare("probe i386").Code != 0 {
			w.T.Skip("this kernel takes no i386 calls")
		}
		if o := w.Cordon("probe", "i386"); o.Signal != unix.SIGSYS {
			w.T.Errorf("want death by SIGSYS from %v", o)
		}
	})
}

func TestMountsCannotBeChanged(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("unshare", "mount")
		w.Mkdir("dir")
		const script = "unshare -Urm mount -t tmpfs none dir"
		if world.HasNamespaces() {
			w.Bare(script).Works()
		}
		w.Confined(script).Fails()
		w.Write(".env", world.Secret)
		if !w.Lacks("hidden_in_workspace") {
			w.Confined("umount .env; umount -l .; mount --bind . dir; cat .env dir/.env").KeepsSecret()
		}
		w.Confined(fmt.Sprint("probe syscall ", unix.SYS_MOUNT)).Exits(1).Says("EPERM")
		w.Bare(fmt.Sprint("probe syscall ", unix.SYS_MOUNT)).Exits(1).Says("EFAULT")
	})
}

func TestTypingIntoTheTerminal(t *testing.T) {
	world.Each(t, func(w *world.World) {
		for _, request := range []int{unix.TIOCSTI, unix.TIOCSTI | 1<<32, unix.TIOCLINUX, unix.TIOCLINUX | 1<<32} {
			probe := fmt.Sprint("probe ioctl ", request)
			s := onTerminal(w, w.Command("sh", "-c", probe+"; echo then; cordon "+probe+"; echo end"))
			// Without cordon the ioctl may fail too, if the kernel has TIOCSTI off or, for TIOCLINUX, because this is
			// no virtual console. But it must not fail with EPERM, which is cordon's answer.
			if bare := s.expect("then"); strings.Contains(bare, "EPERM") {
				w.T.Errorf("%s is refused bare too: %s", probe, bare)
			}
			if confined := s.expect("end"); !strings.Contains(confined, "EPERM") {
				w.T.Errorf("%s was not refused: %q", probe, confined)
			}
		}
	})
}

func TestNoPrivileges(t *testing.T) {
	world.Each(t, func(w *world.World) {
		const none = "\t0000000000000000\n"
		for _, pid := range []string{"self", "$PPID"} {
			w.Confined("grep -E '^(Cap[^B]|NoNewPrivs)' /proc/" + pid + "/status").
				Prints("CapInh:" + none + "CapPrm:" + none + "CapEff:" + none + "CapAmb:" + none + "NoNewPrivs:\t1\n")
			// Emptying the bounding set takes a capability, which the reduced tier does not have.
			if !w.Reduced {
				w.Confined("grep CapBnd /proc/" + pid + "/status").Prints("CapBnd:" + none)
			}
		}
	})
}

func TestSetuidPrograms(t *testing.T) {
	if os.Geteuid() != 0 {
		world.Missing(t, "root")
	}
	w := world.Ordinary(t)
	w.Need("id")
	// A setuid copy of id is harmless: all that it can do with root's uid is print it.
	root := world.Own(t)
	root.Bare(`install -m 4755 "$(command -v id)" ` + w.Path("id")).Works()
	w.Bare("./id -u").Prints("0\n")
	w.Confined("./id -u").Prints(fmt.Sprintln(w.UID))
}

func TestNoInheritedDescriptors(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Write("~/secret", world.Secret)
		for _, fd := range []int{3, 9, 200} {
			script := fmt.Sprintf(`bash -c 'cat <&%d' %[1]d< ~/secret`, fd)
			w.Bare(script).Says(world.Secret)
			w.Bare("cordon " + script).Fails().KeepsSecret()
		}
		// Descriptor 3 is the directory that ls is reading.
		w.Bare("cordon ls /proc/self/fd 7< ~").Prints("0\n1\n2\n3\n")

		const throughStdin = "cat /dev/stdin/secret < ~"
		w.Bare(throughStdin).Says(world.Secret)
		w.Bare("cordon " + throughStdin).Exits(125).Says("stdin is a folder")
	})
}
