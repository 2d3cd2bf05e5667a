//go:build linux

package limits

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

const ownCgroup = "sed -n 's|^0::|/sys/fs/cgroup|p' /proc/self/cgroup"

func delegated(t *testing.T, test func(w *world.World)) {
	t.Helper()
	if os.Getenv("CORDON_TEST_CGROUP") != "1" {
		t.Skip("this test needs a delegated cgroup, and CORDON_TEST_CGROUP=1")
	}
	each(t, test)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestCgroupHoldsTheLimits(t *testing.T) {
	delegated(t, func(w *world.World) {
		o := w.Confined(`cd $(`+ownCgroup+`); pwd; cat memory.max pids.max cpu.max; echo max > memory.max || `+
			`echo read-only`,
			"--memory", "64m", "--pids", "20", "--cpus", "0.5").Exits(0)
		folder, settings, _ := strings.Cut(o.Stdout, "\n")
		if settings != "67108864\n21\n50000 100000\nread-only\n" || !strings.Contains(folder, "/cordon-") ||
			exists(folder) || strings.Contains(o.Stderr, "rounded") {
			w.T.Errorf("unexpected %v", o)
		}
		w.Confined(ownCgroup).Prints(w.Bare(ownCgroup).Stdout)

		w.Cordon("--memory", "64m", "no-such-program").Exits(127)
		if left, _ := filepath.Glob(filepath.Dir(folder) + "/cordon-*"); left != nil {
			w.T.Errorf("%v are left", left)
		}
	})
}

func TestCgroupOfAKilledRunIsSwept(t *testing.T) {
	delegated(t, func(w *world.World) {
		living := w.Pause("pause; echo lived", "--memory", "64m")
		killed := w.Pause(ownCgroup+" > where; pause", "--memory", "64m")
		folder := strings.TrimSpace(w.Read("where"))
		w.Check(killed.Cmd.Process.Kill())
		killed.Resume()
		w.Eventually("its processes are gone", func() bool {
			return strings.Contains(w.Read(folder+"/cgroup.events"), "populated 0")
		})
		w.Confined("true", "--memory", "64m").Works()
		if out := living.Resume(); exists(folder) || out != "lived\n" {
			w.T.Errorf("%s should be gone, and the other run printed %q", folder, out)
		}
	})
}

func TestCgroupShedsNoLimitOfTheCallers(t *testing.T) {
	delegated(t, func(w *world.World) {
		scope := filepath.Dir(strings.TrimSpace(w.Bare(ownCgroup).Stdout)) + "/limited.scope"
		w.Bare("mkdir " + scope).Works()
		defer func() { w.Eventually("the scope is removed", func() bool { return os.Remove(scope) == nil }) }()
		within := func(setting, command string) world.Outcome {
			return w.Bare("cd " + scope + "; " + setting + "; echo 0 > cgroup.procs; cd ~/project; " + command)
		}
		within("echo 100 > pids.max", `cordon --memory 64m -c "cat \$(`+ownCgroup+`)/pids.max"`).Prints("100\n")
		within("echo 500M > memory.max", `cordon --memory 64m `+ownCgroup).Prints(scope + "\n")
		within("true", "cordon --memory 64m runaway touch 160 sleep 20").Exits(137).Says("--memory")
	})
}

func TestAFractionOfACPUHoldsOrIsNoted(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		o := w.Confined(`nproc; cat $(`+ownCgroup+`)/cpu.max; true`, "--cpus", "0.5").Exits(0)
		if !strings.HasPrefix(o.Stdout, "1\n") ||
			strings.Contains(o.Stdout, "50000 100000") == strings.Contains(o.Stderr, "0.5 CPUs were rounded up") {
			w.T.Errorf("unexpected %v", o)
		}
	})
}
