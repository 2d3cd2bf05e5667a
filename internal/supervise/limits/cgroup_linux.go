package limits

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// cgroupPrefix is followed by the supervisor's pid.
	cgroupPrefix = "cordon-"
	// quotaPeriod is in microseconds.
	quotaPeriod = 100_000
)

// A cgroup holds one run, with its init. A nil one has nothing to say.
type cgroup struct {
	folder string
	spec   *policy.View
	// limitsPids is set if pids.max is the policy's, and not one that the caller was under.
	limitsPids bool
	hasQuota   bool
}

// NeedsQuota reports whether the limit on CPUs is a fraction, which only a cgroup can give.
func NeedsQuota(spec *policy.View) bool { return spec.Limits[policy.CPUs].Amount%policy.WholeCPU != 0 }

// HasQuota reports whether that fraction holds.
func (m *Monitor) HasQuota() bool { return m.cgroup != nil && m.cgroup.hasQuota }

// enterCgroup moves init into a new cgroup. It returns nil if that is of no use or
// cannot be done, and an error only if the attempt has left something behind.
func enterCgroup(spec *policy.View, init int) (*cgroup, error) {
	limits := spec.Limits
	if !limits[policy.Memory].IsChosen() && !limits[policy.Pids].IsChosen() && !limits[policy.CPUTime].IsChosen() && !NeedsQuota(spec) {
		return nil, nil
	}
	own, parent := findParent()
	if parent == "" {
		return nil, nil
	}
	sweep(parent)
	c := &cgroup{folder: parent + "/" + cgroupPrefix + strconv.Itoa(os.Getpid()), spec: spec}
	if unix.Mkdir(c.folder, 0o755) != nil {
		return nil, nil // it is not delegated
	}
	if c.configure(own) != nil || c.set("cgroup.procs", strconv.Itoa(init)) != nil {
		return nil, c.remove()
	}
	return c, nil
}

// findParent returns cordon's own cgroup, and where a new one would get the controllers, or "". It only reads.
//
// No cgroup but the root can hold both processes and controlled children, so that is usually one level up.
func findParent() (own, parent string) {
	var fs unix.Statfs_t
	if unix.Statfs(cgroupMount, &fs) != nil || fs.Type != unix.CGROUP2_SUPER_MAGIC {
		return "", ""
	}
	text, _ := readFile("/proc/self/cgroup") // without it there is no cgroup to be had
	_, path, found := strings.Cut("\n"+text, "\n0::")
	path, _, _ = strings.Cut(path, "\n")
	if !found || path != filepath.Clean(path) { // "/.." lies outside the cgroup namespace
		return "", ""
	}
	switch own = filepath.Join(cgroupMount, path); {
	case controlsChildren(own):
		return own, own
	case own != cgroupMount && controlsChildren(filepath.Dir(own)) && !isLimited(own):
		return own, filepath.Dir(own)
	}
	return "", ""
}

func controlsChildren(folder string) bool {
	text, _ := readFile(folder + "/cgroup.subtree_control")
	return slices.Contains(strings.Fields(text), "memory") && slices.Contains(strings.Fields(text), "pids")
}

// isLimited reports whether a command would shed a limit by leaving a cgroup.
// systemd gives each a limit on processes, so that one is copied instead.
func isLimited(folder string) bool {
	return slices.ContainsFunc([]string{"memory.max", "memory.high", "memory.swap.max", "cpu.max", "cpuset.cpus", "io.max"}, func(name string) bool {
		text, err := readFile(folder + "/" + name)
		return err != nil && !isGone(err) || strings.TrimSpace(text) != "" && !strings.HasPrefix(text, "max")
	})
}

// sweep removes the cgroups of supervisors that were killed. The kernel refuses for one that is in use.
func sweep(parent string) {
	names, _ := namesIn(parent) // the next run tries again
	for _, name := range names {
		digits, isOurs := strings.CutPrefix(name, cgroupPrefix)
		if pid, err := strconv.Atoi(digits); isOurs && err == nil && pid > 0 && (pid == os.Getpid() || errors.Is(unix.Kill(pid, 0), unix.ESRCH)) {
			_ = unix.Rmdir(parent + "/" + name)
		}
	}
}

func (c *cgroup) configure(own string) error {
	var errs []error
	if memory := c.spec.Limits[policy.Memory].Amount; memory != 0 {
		errs = append(errs, c.set("memory.max", strconv.FormatInt(memory, 10)), c.set("memory.oom.group", "1"))
		// Or a hog would go on into swap. A kernel without swap lacks the file.
		if err := c.set("memory.swap.max", "0"); !isGone(err) {
			errs = append(errs, err)
		}
	}
	text, err := readFile(own + "/pids.max")
	if err != nil && !isGone(err) {
		return err
	}
	most := number(strings.TrimSpace(text)) // 0 for "max"
	if pids := c.spec.Limits[policy.Pids].Amount; pids != 0 && (most == 0 || pids < most) {
		most, c.limitsPids = pids+1, true // and init
	}
	if most != 0 {
		errs = append(errs, c.set("pids.max", strconv.FormatInt(most, 10)))
	}
	if NeedsQuota(c.spec) {
		quota := c.spec.Limits[policy.CPUs].Amount * quotaPeriod / policy.WholeCPU
		c.hasQuota = c.set("cpu.max", fmt.Sprint(quota, quotaPeriod)) == nil // not every login has this controller
	}
	return errors.Join(errs...)
}

func (c *cgroup) set(name, value string) error {
	file, err := os.OpenFile(c.folder+"/"+name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// check asks the kernel whether it has held the run to a limit.
func (c *cgroup) check() (*Breach, error) {
	if c == nil {
		return nil, nil
	}
	memory, memoryErr := readFile(c.folder + "/memory.events")
	pids, pidsErr := readFile(c.folder + "/pids.events")
	cpu, cpuErr := readFile(c.folder + "/cpu.stat")
	used, most := field(cpu, "usage_usec ")*int64(time.Microsecond), c.spec.Limits[policy.CPUTime].Amount
	switch {
	case field(memory, "oom ") > 0 && field(memory, "oom_kill ") > 0: // a kill alone can be for the whole machine's sake
		return &Breach{Resource: policy.Memory}, nil
	case c.limitsPids && field(pids, "max ") > 0:
		return &Breach{Resource: policy.Pids}, nil
	case most != 0 && used > most:
		return &Breach{Resource: policy.CPUTime, Used: used}, nil
	}
	return nil, errors.Join(memoryErr, pidsErr, cpuErr)
}

// remove waits a little for processes that are still ending.
func (c *cgroup) remove() error {
	if c == nil {
		return nil
	}
	err := unix.Rmdir(c.folder)
	for deadline := time.Now().Add(2 * time.Second); errors.Is(err, unix.EBUSY) && time.Now().Before(deadline); err = unix.Rmdir(c.folder) {
		time.Sleep(time.Millisecond)
	}
	if err != nil && !isGone(err) {
		return fmt.Errorf("cannot remove the cgroup %s: %w", c.folder, err)
	}
	return nil
}
