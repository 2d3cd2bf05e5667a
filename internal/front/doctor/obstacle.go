package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// An Obstacle is what keeps the full tier from a run.
type Obstacle struct {
	// Cause is flag, nested, container, sysctl, quota, apparmor or unknown.
	Cause string `json:"cause"`
	Why   string `json:"why"`
	Fix   string `json:"fix"`
	// Error is the one with which the full tier fails.
	Error string `json:"error,omitempty"`
}

// A machine is the files of one, from its root.
type machine struct{ fs.FS }

// obstacle looks from the inside out, as a sandbox shows its host's settings but cannot change them.
// failure is the error with which the full tier fails.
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
			Fix:   "end other sandboxes, or raise user.max_*_namespaces where it is set; --tier reduced needs no namespace",
		}
	case m.isInCordon():
		return Obstacle{Cause: "nested", Why: "this is inside cordon, which refuses namespaces", Fix: "run cordon outside of the other one"}
	case m.has("run/.containerenv"):
		return Obstacle{Cause: "container", Why: "this container withholds user namespaces",
			Fix: "podman run --security-opt unmask=ALL --security-opt label=disable … (which weakens the container)"}
	case m.has(".dockerenv"):
		return Obstacle{Cause: "container", Why: "this container withholds user namespaces",
			Fix: "docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined … (which weakens the container)"}
	case zeroLimit != "":
		return turnOn(zeroLimit, "15000")
	case !isRoot && m.sysctl("kernel.unprivileged_userns_clone") == "0":
		return turnOn("kernel.unprivileged_userns_clone", "1")
	case !isRoot && m.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return Obstacle{Cause: "apparmor", Why: "AppArmor gives user namespaces only to programs that have a profile", Fix: installProfile(binary)}
	case m.has("proc/self/ns") && !m.has("proc/self/ns/user"):
		return Obstacle{Cause: "unknown", Why: "this kernel has no user namespaces", Fix: "install one with CONFIG_USER_NS"}
	}
	return Obstacle{Cause: "unknown", Why: "something withholds user namespaces", Fix: "run cordon outside of any container, chroot, sandbox or restricted service"}
}

func turnOn(sysctl, value string) Obstacle {
	file := "/etc/sysctl.d/99-" + sysctl + ".conf"
	return Obstacle{Cause: "sysctl", Why: sysctl + " is 0", Fix: "echo " + sysctl + "=" + value + " | sudo tee " + file + " && sudo sysctl -p " + file}
}

func (m machine) has(path string) bool {
	_, err := fs.Lstat(m.FS, path)
	return err == nil
}

// read returns "" for a file that is missing or closed.
func (m machine) read(path string) string {
	content, _ := fs.ReadFile(m.FS, path)
	return strings.TrimSpace(string(content))
}

func (m machine) sysctl(name string) string {
	return m.read("proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// isInCordon looks for the name of a run's first process among the ancestors.
// It repeats sandbox.IsInside, as doctor knows cordon only from outside.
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
