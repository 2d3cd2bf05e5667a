package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// An Obstacle is the reason why a run does not get the best tier.
type Obstacle struct {
	// Cause is flag, nested, container, sysctl, quota, apparmor or unknown.
	Cause string `json:"cause"`
	Why   string `json:"why"`
	Fix   string `json:"fix"`
	// Error is the message with which that tier fails.
	Error string `json:"error,omitempty"`
}

// A machine is a root file system, in which /proc and a few marker files show what withholds user namespaces.
type machine struct{ fs.FS }

// obstacle explains failure, the error with which the best tier fails. It looks for a surrounding sandbox or container
// before it looks at sysctls, because a container shows its host's sysctls but cannot change them.
func (m machine) obstacle(binary string, isRoot bool, failure error) Obstacle {
	zeroLimit := proc.ZeroNamespaceLimit(m.FS)
	isOverQuota := errors.Is(failure, spawn.ErrOverQuota)
	switch {
	case isOverQuota && zeroLimit != "":
		return turnOn(zeroLimit, "15000")
	case isOverQuota:
		return Obstacle{
			Cause: "quota",
			Why:   "other processes have used up a quota of namespaces, or an outer user namespace allows none",
			Fix: "end other sandboxes, or raise user.max_*_namespaces where it is set; " +
				"--tier reduced needs no namespace",
		}
	case m.isInCordon():
		return Obstacle{
			Cause: "nested",
			Why:   "this is inside cordon, which refuses namespaces",
			Fix:   "run cordon outside of the other one",
		}
	case m.has("run/.containerenv"):
		return inContainer("podman run --security-opt unmask=ALL --security-opt label=disable")
	case m.has(".dockerenv"):
		return inContainer("docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
			"--security-opt systempaths=unconfined")
	case zeroLimit != "":
		return turnOn(zeroLimit, "15000")
	case !isRoot && m.sysctl("kernel.unprivileged_userns_clone") == "0":
		return turnOn("kernel.unprivileged_userns_clone", "1")
	case !isRoot && m.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return Obstacle{
			Cause: "apparmor",
			Why:   "AppArmor gives user namespaces only to programs that have a profile",
			Fix:   installProfile(binary),
		}
	case m.has("proc/self/ns") && !m.has("proc/self/ns/user"):
		return Obstacle{
			Cause: "unknown",
			Why:   "this kernel has no user namespaces",
			Fix:   "install one with CONFIG_USER_NS",
		}
	}
	return Obstacle{
		Cause: "unknown",
		Why:   "something withholds user namespaces",
		Fix:   "run cordon outside of any container, chroot, sandbox or restricted service",
	}
}

// inContainer advises starting the container with another command line.
func inContainer(command string) Obstacle {
	return Obstacle{
		Cause: "container",
		Why:   "this container withholds user namespaces",
		Fix:   command + " … (which weakens the container)",
	}
}

// turnOn advises setting a sysctl that is 0.
func turnOn(sysctl, value string) Obstacle {
	file := "/etc/sysctl.d/99-" + sysctl + ".conf"
	return Obstacle{
		Cause: "sysctl",
		Why:   sysctl + " is 0",
		Fix:   "echo " + sysctl + "=" + value + " | sudo tee " + file + " && sudo sysctl -p " + file,
	}
}

func (m machine) has(path string) bool {
	_, err := fs.Lstat(m.FS, path)
	return err == nil
}

// read returns "" for a file that is missing or unreadable.
func (m machine) read(path string) string {
	content, _ := fs.ReadFile(m.FS, path)
	return strings.TrimSpace(string(content))
}

func (m machine) sysctl(name string) string {
	return m.read("proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// isInCordon reports whether an ancestor of this process has the name of the first process in a cordon sandbox.
func (m machine) isInCordon() bool {
	for pid := "self"; pid != "" && pid != "0"; {
		if m.read("proc/"+pid+"/comm") == "sandbox-init" {
			return true
		}
		_, rest, _ := strings.Cut(m.read("proc/"+pid+"/status"), "\nPPid:\t")
		pid, _, _ = strings.Cut(rest, "\n")
	}
	return false
}
