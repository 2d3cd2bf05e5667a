//go:build !macsim

package limits

import (
	"os"
	"testing"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

func TestCPUTimeOutlivesItsProcess(t *testing.T) {
	// No real process has a negative pid.
	running := func(pid int, cpu time.Duration) []proc.Stat {
		return []proc.Stat{{Process: proc.Process{Identity: proc.Identity{PID: pid}}, CPU: cpu}}
	}
	var m cpuMeter
	for _, step := range []struct {
		when string
		tree proc.Tree
		want time.Duration
	}{
		{"one runs", proc.Tree{Descendants: running(-1, 3)}, 3},
		{"it runs on", proc.Tree{Descendants: running(-1, 5)}, 5},
		{"the kernel has dropped its time", proc.Tree{Descendants: running(-2, 1)}, 6},
		{"the next has been reaped", proc.Tree{Root: proc.Stat{ReapedCPU: 9}}, 9},
	} {
		if got := m.used(step.tree); got != step.want {
			t.Errorf("%s: got %d, want %d", step.when, got, step.want)
		}
	}
}

// fakeCgroup returns an ordinary directory with these files in it.
func fakeCgroup(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(dir+"/"+name, []byte(text), 0o600))
	}
	return dir
}

func TestACgroupsCounters(t *testing.T) {
	const second = int64(time.Second)
	twoSeconds := &Breach{Resource: policy.CPUTime, Used: 2 * second}
	for name, c := range map[string]struct {
		memory, pids, cpu string
		want              *Breach
	}{
		"within its limits":      {memory: "max 9\noom 0\noom_kill 0\n", pids: "max 0\n", cpu: "usage_usec 1000000\n"},
		"killed at its limit":    {memory: "oom 1\noom_kill 1\n", want: &Breach{Resource: policy.Memory}},
		"killed for the machine": {memory: "oom 0\noom_kill 1\n"},
		"a refused fork":         {pids: "max 1\n", want: &Breach{Resource: policy.Pids}},
		"out of CPU time":        {cpu: "usage_usec 2000000\n", want: twoSeconds},
	} {
		counters := map[string]string{"memory.events": c.memory, "pids.events": c.pids, "cpu.stat": c.cpu}
		group := cgroup{
			dir:        fakeCgroup(t, counters),
			limits:     map[policy.Resource]policy.Limit{policy.CPUTime: {Amount: second}},
			limitsPids: true,
		}
		got, err := group.check()
		must(t, err)
		checkBreach(t, name, got, c.want)
	}
}

func TestACgroupKeepsTheLowerLimitOnProcesses(t *testing.T) {
	for callers, want := range map[string]string{"max\n": "101", "500\n": "101", "50\n": "50"} {
		group := cgroup{
			dir:    fakeCgroup(t, map[string]string{"pids.max": ""}),
			limits: map[policy.Resource]policy.Limit{policy.Pids: {Amount: 100}},
		}
		must(t, group.limitPids(fakeCgroup(t, map[string]string{"pids.max": callers})))
		if got, _ := readText(group.dir + "/pids.max"); got != want {
			t.Errorf("with %q for the caller, pids.max is %q, want %q", callers, got, want)
		}
	}
}

func TestACommandDoesNotLeaveACgroupThatHasLimits(t *testing.T) {
	parent := fakeCgroup(t, map[string]string{"cgroup.subtree_control": "cpu memory pids\n"})
	own := parent + "/own"
	must(t, os.Mkdir(own, 0o700))
	for limit, want := range map[string]string{"max\n": parent, "1048576\n": ""} {
		must(t, os.WriteFile(own+"/memory.max", []byte(limit), 0o600))
		if got := parentForCgroup(own); got != want {
			t.Errorf("with a memory.max of %q, the parent is %q", limit, got)
		}
	}
}
