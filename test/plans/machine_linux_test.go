package plans

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

// A plan depends on what is in /etc, /usr and the home directory, and on the user id. So that the golden files do not,
// cordon runs on a made-up machine: a small root directory of fixed content, in new user, mount and network
// namespaces. Only /proc and a few devices come from the host.

// rootVariable names the made-up root. When it is set, the test binary enters that root and executes cordon.
const rootVariable = "CORDON_TEST_MADE_UP_ROOT"

// These paths are inside the made-up root.
const (
	cordonPath = "/usr/local/bin/cordon"
	homeDir    = "/home/user"
	projectDir = homeDir + "/project"
)

var devices = []string{"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}

// machineFiles are on every made-up machine. A name that ends in a slash is a directory.
var machineFiles = map[string]string{
	"/dev/pts/":                          "",
	"/dev/shm/":                          "",
	"/etc/gitconfig":                     "[core]\n\tpager = less\n",
	"/etc/hosts":                         "127.0.0.1 localhost\n",
	"/etc/passwd":                        "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n",
	"/etc/resolv.conf":                   "nameserver 192.0.2.53\n",
	"/etc/shadow":                        world.Secret,
	"/etc/ssl/certs/ca-certificates.crt": "",
	"/etc/ssl/private/key":               world.Secret,
	"/opt/":                              "",
	"/proc/":                             "",
	"/sys/devices/system/":               "",
	"/sys/fs/cgroup/":                    "",
	"/tmp/":                              "",
	"/usr/bin/":                          "",
	"/usr/lib/":                          "",
	"/var/tmp/":                          "",
	homeDir + "/.ssh/id_ed25519":         world.Secret,
	projectDir + "/main.c":               "",
}

// A machine is a made-up root directory with one build of cordon in it.
type machine struct {
	w    *world.World
	root string
}

// newMachine makes the root directory, and installs the host's file binary there as cordon.
func newMachine(w *world.World, binary string) machine {
	w.T.Helper()
	m := machine{w: w, root: w.Mkdir(w.Top + "/root")}
	m.add(machineFiles)
	// Root owns this file, so no permission keeps a command of root's out of it. cordon must hide it.
	w.Check(os.Chmod(w.Write(m.root+"/etc/sudoers", ""), 0o440))
	w.Link(m.root+"/bin", "usr/bin")
	w.Link(m.root+"/lib", "usr/lib")
	for _, device := range devices {
		w.Write(m.root+device, "")
	}
	w.Write(m.root+cordonPath, "")
	// The binary is mounted over that empty file. This symlink says where it is.
	w.Link(m.root+"/.cordon-binary", binary)
	return m
}

// add writes files in the form of machineFiles.
func (m machine) add(files map[string]string) {
	for name, content := range files {
		if strings.HasSuffix(name, "/") {
			m.w.Mkdir(filepath.Join(m.root, name))
		} else {
			m.w.Write(m.root+name, content)
		}
	}
}

// cordon runs cordon in the machine's project, as a user whose id appears to be uid.
func (m machine) cordon(uid int, args ...string) world.Outcome {
	m.w.T.Helper()
	self, err := os.Executable()
	m.w.Check(err)
	cmd := m.w.Command(self, args...)
	cmd.Env = []string{rootVariable + "=" + m.root}
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getegid(), Size: 1}}
	cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return m.w.Finish(cmd)
}

// execInMachine is the child's half of [machine.cordon]. It returns only on failure.
func execInMachine(root string, args []string) error {
	// Capabilities belong to a thread, so the thread that drops them must be the one that calls execve.
	runtime.LockOSThread()
	if err := pivotInto(root); err != nil {
		return err
	}
	if err := os.Chdir(projectDir); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("drop the ambient capabilities: %w", err)
	}
	env := []string{"HOME=" + homeDir, "PWD=" + projectDir, "PATH=/usr/local/bin:/usr/bin:/bin"}
	return unix.Exec(cordonPath, append([]string{"cordon"}, args...), env)
}

// pivotInto makes root the root directory. chroot would not do: a chrooted process may not create a user namespace.
func pivotInto(root string) error {
	binary, err := os.Readlink(root + "/.cordon-binary")
	if err != nil {
		return err
	}
	if err := unix.Mount(root, root, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	sources := map[string]string{cordonPath: binary, "/proc": "/proc"}
	for _, device := range devices {
		sources[device] = device
	}
	for target, source := range sources {
		if err := unix.Mount(source, filepath.Join(root, target), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("mount %s: %w", target, err)
		}
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the old root: %w", err)
	}
	return nil
}
