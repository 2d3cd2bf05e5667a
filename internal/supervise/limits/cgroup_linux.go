//go:build !macsim

package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// The name of a run's cgroup is cgroupPrefix and the supervisor's pid.
	cgroupPrefix = "cordon-"
	// quotaPeriod is the period of cpu.max, in microseconds.
	quotaPeriod = 100_000
)

// A cgroup is the cgroup v2 that holds one run's init and command.
type cgroup struct {
	dir    string
	limits map[policy.Resource]policy.Limit
	// limitsPids is set if pids.max comes from the policy, and was not copied from the caller's cgroup.
	limitsPids bool
	// hasQuota is set if cpu.max could be written.
	hasQuota bool
}

// enterCgroup moves init into a new cgroup. It returns nil if no limit calls for one or if none can be made, and
// the meter then polls instead. It returns an error only if a failed attempt has left a cgroup behind.
func enterCgroup(view *policy.View, init int) (*cgroup, error) {
	if !wantsCgroup(view) {
		return nil, nil
	}
	own := ownCgroup()
	if own == "" {
		return nil, nil
	}
	parent := parentForCgroup(own)
	if parent == "" {
		return nil, nil
	}
	removeStaleCgroups(parent)
	group := &cgroup{dir: parent + "/" + cgroupPrefix + strconv.Itoa(os.Getpid()), limits: view.Limits}
	if err := unix.Mkdir(group.dir, 0o755); err != nil {
		return nil, nil // The parent is not delegated to this user.
	}
	if err := group.configure(own); err != nil {
		return nil, group.remove()
	}
	if err := group.write("cgroup.procs", strconv.Itoa(init)); err != nil {
		return nil, group.remove()
	}
	return group, nil
}

func wantsCgroup(view *policy.View) bool {
	for _, resource := range []policy.Resource{policy.Memory, policy.Pids, policy.CPUTime} {
		if view.Limits[resource].IsChosen() {
			return true
		}
	}
	return NeedsQuota(view)
}

// ownCgroup returns the directory of the supervisor's cgroup v2, or "" if it cannot be reached.
func ownCgroup() string {
	var mounted unix.Statfs_t
	if unix.Statfs(cgroupMount, &mounted) != nil || mounted.Type != unix.CGROUP2_SUPER_MAGIC {
		return ""
	}
	memberships, _ := readText("/proc/self/cgroup") // Without this file no path is found.
	for line := range strings.SplitSeq(memberships, "\n") {
		path, isV2 := strings.CutPrefix(line, "0::")
		// A path that begins with "/.." lies outside the cgroup namespace.
		if isV2 && path == filepath.Clean(path) {
			return filepath.Join(cgroupMount, path)
		}
	}
	return ""
}

// parentForCgroup returns the cgroup whose new child would get the memory and pids controllers, or "".
// Only the root cgroup can both hold processes and control children, so this is usually the parent of own.
func parentForCgroup(own string) string {
	if controlsChildren(own) {
		return own
	}
	parent := filepath.Dir(own)
	if own != cgroupMount && controlsChildren(parent) && !hasLimits(own) {
		return parent
	}
	return ""
}

func controlsChildren(dir string) bool {
	text, _ := readText(dir + "/cgroup.subtree_control") // Without this file it controls nothing.
	controllers := strings.Fields(text)
	return slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids")
}

// hasLimits reports whether a command would escape a limit by leaving a cgroup. It ignores pids.max, which systemd
// sets on every cgroup, and which configure copies instead.
func hasLimits(dir string) bool {
	for _, name := range []string{"memory.max", "memory.high", "memory.swap.max", "cpu.max", "cpuset.cpus", "io.max"} {
		value, err := readText(dir + "/" + name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return true
		}
		if strings.TrimSpace(value) != "" && !strings.HasPrefix(value, "max") {
			return true
		}
	}
	return false
}

// removeStaleCgroups removes the cgroups of supervisors that were killed. The kernel refuses to remove one that
// still holds a process. After any failure the next run tries again.
func removeStaleCgroups(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		digits, isCordons := strings.CutPrefix(entry.Name(), cgroupPrefix)
		pid, err := strconv.Atoi(digits)
		if !isCordons || err != nil || pid <= 0 {
			continue
		}
		// This supervisor has made none yet, so one with its pid is from an earlier process.
		if pid == os.Getpid() || errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = unix.Rmdir(parent + "/" + entry.Name())
		}
	}
}

// configure writes the limits. own is the supervisor's cgroup.
func (c *cgroup) configure(own string) error {
	if err := c.limitMemory(); err != nil {
		return err
	}
	if err := c.limitPids(own); err != nil {
		return err
	}
	if cpus := c.limits[policy.CPUs].Amount; cpus%policy.WholeCPU != 0 {
		quota := cpus * quotaPeriod / policy.WholeCPU
		// Not every login session has the cpu controller. The run then reports that the CPUs were rounded up.
		c.hasQuota = c.write("cpu.max", fmt.Sprint(quota, quotaPeriod)) == nil
	}
	return nil
}

func (c *cgroup) limitMemory() error {
	amount := c.limits[policy.Memory].Amount
	if amount == 0 {
		return nil
	}
	if err := c.write("memory.max", strconv.FormatInt(amount, 10)); err != nil {
		return err
	}
	if err := c.write("memory.oom.group", "1"); err != nil {
		return err
	}
	// Otherwise a command at its limit would go on into swap. A kernel without swap lacks the file.
	if err := c.write("memory.swap.max", "0"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// limitPids sets the lower of the policy's limit and that of the cgroup own, which the command is leaving.
func (c *cgroup) limitPids(own string) error {
	text, err := readText(own + "/pids.max")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	pidsMax, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // "max" gives 0.
	if amount := c.limits[policy.Pids].Amount; amount != 0 && (pidsMax == 0 || amount < pidsMax) {
		pidsMax = amount + 1 // The cgroup holds init too.
		c.limitsPids = true
	}
	if pidsMax == 0 {
		return nil
	}
	return c.write("pids.max", strconv.FormatInt(pidsMax, 10))
}

// check returns the limit that the command has reached, by the cgroup's counters.
func (c *cgroup) check() (*Breach, error) {
	memoryEvents, memoryErr := readText(c.dir + "/memory.events")
	// Without an "oom" event, the kernel has killed for the sake of the whole machine.
	if proc.NumberAfter(memoryEvents, "oom ") > 0 && proc.NumberAfter(memoryEvents, "oom_kill ") > 0 {
		return &Breach{Resource: policy.Memory}, nil
	}
	pidsEvents, pidsErr := readText(c.dir + "/pids.events")
	if c.limitsPids && proc.NumberAfter(pidsEvents, "max ") > 0 {
		return &Breach{Resource: policy.Pids}, nil
	}
	cpuStat, cpuErr := readText(c.dir + "/cpu.stat")
	cpuTime := proc.NumberAfter(cpuStat, "usage_usec ") * int64(time.Microsecond)
	if breach := fixedCeiling(policy.CPUTime, c.limits[policy.CPUTime]).judge(cpuTime); breach != nil {
		return breach, nil
	}
	return nil, errors.Join(memoryErr, pidsErr, cpuErr)
}

// remove removes the cgroup. It waits a little for processes that are still ending.
func (c *cgroup) remove() error {
	deadline := time.Now().Add(2 * time.Second)
	err := unix.Rmdir(c.dir)
	for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
		err = unix.Rmdir(c.dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove the cgroup %s: %w", c.dir, err)
	}
	return nil
}

// write sets one of the cgroup's files. Unlike os.WriteFile it fails with ENOENT if the kernel lacks that file.
func (c *cgroup) write(name, value string) error {
	file, err := os.OpenFile(c.dir+"/"+name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	return string(content), err
}
