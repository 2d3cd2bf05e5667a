package rootfs

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

// These paths are inside the made-up root.
const (
	Home    = "/home/user"
	Project = Home + "/project"
	binDir  = "/usr/local/bin"
)

// Files maps absolute paths to their content. A path that ends in a slash is a directory.
type Files map[string]string

var baseFiles = Files{
	"/dev/pts/":                          "",
	"/dev/shm/":                          "",
	"/etc/gitconfig":                     "[core]\n\tpager = less\n",
	"/etc/hosts":                         "127.0.0.1 localhost\n",
	"/etc/passwd":                        "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n",
	"/etc/resolv.conf":                   "nameserver 192.0.2.53\n",
	"/etc/shadow":                        world.Secret,
	"/etc/ssl/certs/ca-certificates.crt": "",
	"/etc/ssl/private/key":               world.Secret,
	"/sys/devices/system/":               "",
	"/sys/fs/cgroup/":                    "",
	"/tmp/":                              "",
	"/var/tmp/":                          "",
	Project + "/":                        "",
}

// A Root is a made-up root directory.
type Root struct {
	// UID is the id that the user appears to have. It starts as 1000.
	UID int
	// OwnNetwork gives each command a network namespace, in which every port is free.
	OwnNetwork bool

	w     *world.World
	setup setup
}

// New makes a root in which the host's file binary is installed as cordon. Besides that, only /proc and a few devices
// come from the host. It skips the test on a kernel without user namespaces.
func New(w *world.World, binary string) *Root {
	w.T.Helper()
	if !world.HasNamespaces() {
		w.T.Skip("a made-up root directory needs user namespaces")
	}
	r := &Root{UID: 1000, w: w, setup: setup{Root: w.Mkdir(w.Top + "/root")}}
	r.Add(baseFiles)
	w.Link(r.Path("/dev/fd"), "/proc/self/fd")
	r.bind(binary, binDir+"/cordon")
	r.Share("/proc", "/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero")
	return r
}

// Path returns where the host has a path of the made-up root.
func (r *Root) Path(inside string) string { return filepath.Join(r.setup.Root, inside) }

// Add writes files.
func (r *Root) Add(files Files) {
	for name, content := range files {
		if strings.HasSuffix(name, "/") {
			r.w.Mkdir(r.Path(name))
		} else {
			r.w.Write(r.Path(name), content)
		}
	}
}

// Share shows paths of the host in the same places inside.
func (r *Root) Share(paths ...string) {
	for _, path := range paths {
		r.bind(path, path)
	}
}

// ShareTools shows the host's programs and libraries, so that a shell can run.
func (r *Root) ShareTools() {
	for _, dir := range []string{"/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64"} {
		if target, err := os.Readlink(dir); err == nil {
			r.w.Link(r.Path(dir), target)
		} else if _, err := os.Stat(dir); err == nil {
			r.Share(dir)
		}
	}
}

// bind makes a mount point at target, and has each command's set-up mount the host's source there.
func (r *Root) bind(source, target string) {
	info, err := os.Stat(source)
	r.w.Check(err)
	if info.IsDir() {
		r.w.Mkdir(r.Path(target))
	} else {
		r.w.Write(r.Path(target), "")
	}
	r.setup.Binds = append(r.setup.Binds, bind{Source: source, Target: target})
}

// Command prepares a program to run in the project's directory. The name is looked up inside.
func (r *Root) Command(argv ...string) *exec.Cmd {
	r.w.T.Helper()
	self, err := os.Executable()
	r.w.Check(err)
	encoded, err := json.Marshal(r.setup)
	r.w.Check(err)

	cmd := r.w.Command(self, argv...)
	cmd.Env = []string{
		setupVariable + "=" + string(encoded),
		"HOME=" + Home, "PWD=" + Project, "PATH=" + binDir + ":/usr/bin:/bin",
	}
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if r.OwnNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: r.UID, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: r.UID, HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return cmd
}

// Cordon runs cordon in the project's directory.
func (r *Root) Cordon(args ...string) world.Outcome {
	r.w.T.Helper()
	return r.w.Finish(r.Command(append([]string{"cordon"}, args...)...))
}

// Bare runs a script in the project's directory, without cordon. It needs [Root.ShareTools].
func (r *Root) Bare(script string) world.Outcome {
	r.w.T.Helper()
	return r.w.Finish(r.Command("bash", "-c", script))
}
