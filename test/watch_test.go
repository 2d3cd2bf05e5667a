//go:build linux

package test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

func TestLevelsOfTheWatch(t *testing.T) {
	const script = "touch file; echo >> ~/.bashrc; cat ~/notes; probe send tcp 192.0.2.1:80; probe bpf; probe userns"
	all := []string{"watch", "watch_programs", "watch_connections", "watch_files", "watch_system_calls"}
	world.EachUser(t, func(w *world.World) {
		withNeighbours(w)
		w.Setenv("SCRIPT", script)
		for _, c := range []struct {
			level, prefix, kinds string
			programs, written    int
			lacks                []string
		}{
			{"full", "", "write read connect syscall syscall", 4, 1, nil},
			{"light", "", "write read connect", 4, 0, all[3:]},
			{"off", "", "write read", 1, 0, all},
			{"full", "probe listening", "write read", 1, 0, all},
		} {
			w.Write("~/watch.toml", fmt.Sprintf("record.watch = %q", c.level))
			r := decode(w, w.Bare(c.prefix+` cordon --json --policy ~/watch.toml -c "$SCRIPT"`))
			run := lastRun(w)
			var kinds []string
			for _, d := range run.Denials {
				kinds = append(kinds, d.Kind)
			}
			lacks := slices.DeleteFunc(slices.Clone(r.NotEnforced), func(name string) bool {
				return !strings.HasPrefix(name, "watch")
			})
			if strings.Join(kinds, " ") != c.kinds || len(run.Programs) != c.programs ||
				len(run.Written) != c.written ||
				!slices.Equal(lacks, c.lacks) || !slices.Equal(run.NotEnforced, r.NotEnforced) {
				w.T.Errorf("%s %s: %+v", c.prefix, c.level, run)
			}
			// The seccomp filter must refuse these calls at every level of the watch.
			if strings.Count(r.Stdout, "EPERM") != 2 {
				w.T.Errorf("%s %s: the filter let a call through: %s", c.prefix, c.level, r.Stdout)
			}
		}
	})
}

func TestTheCommandCannotListen(t *testing.T) {
	// The kernel refuses a second listener too, but only while cordon's is open. It checks the program's address
	// before that, so EBUSY for a null pointer can only come from cordon's filter, which outlives cordon.
	withoutProgram := fmt.Sprint("probe syscall ",
		unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	world.Each(t, func(w *world.World) {
		w.Bare("probe listening true").Works()
		w.Bare(withoutProgram).Exits(1).Says("EFAULT")
		for _, level := range []string{"full", "light", "off"} {
			policy := w.Write("~/"+level+".toml", fmt.Sprintf("record.watch = %q", level))
			w.Confined("cordon --quiet echo inner", "--policy", policy).Prints("inner\n")
			// This is the only case in which cordon has no seccomp listener.
			if level == "off" && !w.Reduced {
				w.Confined("probe listening true", "--policy", policy).Works()
				continue
			}
			w.Confined("probe listening true", "--policy", policy).Exits(1).Says("EBUSY")
			w.Confined(withoutProgram, "--policy", policy).Exits(1).Says("EBUSY")
		}
	})
}

// This test runs programs that get many signals while they change files, with every CPU busy. No call may fail with
// EINTR.
func TestWatchedCallsAreNotInterrupted(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("make", "python3")
	w.Write("Makefile",
		"all: $(addprefix out/,$(shell seq 150))\nout/%:\n\t@mkdir -p out; echo $@ > $@.tmp; mv $@.tmp $@\n")
	w.Write("loop",
		`for i in $(seq 150); do (: > job$i) & true & echo $i > line$i || exit; rm line$i || exit; done; wait`)
	w.Write("pool.py", `import multiprocessing, os
def work(n):
    os.mkdir(f"d{n}"); open(f"d{n}/a", "w").close(); os.rename(f"d{n}/a", f"d{n}/b")
    os.unlink(f"d{n}/b"); os.rmdir(f"d{n}")
if __name__ == "__main__":
    with multiprocessing.Pool(8, maxtasksperchild=5) as pool: pool.map(work, range(500), 2)`)
	o := w.Bare(`for i in $(seq $((2 * $(nproc)))); do timeout 120 sh -c 'while :; do :; done' & load+=" $!"; done
		cordon -c 'make -s -j16 && sh loop && bash loop && python3 pool.py && ls out | wc -l'
		status=$?; kill $load; exit $status`)
	o.Prints("150\n")
	if o.Stderr != "" {
		t.Errorf("want silence from %v", o)
	}
}

func TestTheSupervisorStaysSmall(t *testing.T) {
	t.Parallel()
	w := world.Ordinary(t)
	cmd := w.Command("cordon", "--quiet", "-c",
		"probe churn 1000000 "+w.Mkdir("~/.cargo/bin")+" && echo ready && sleep 60")
	w.StartReady(cmd)
	wantSmall(w, cmd)
}

func TestAScriptCannotKeepTheSupervisorBusy(t *testing.T) {
	w := world.Ordinary(t)
	for _, script := range []string{
		`a="cat x;";` + strings.Repeat("a=$a$a;", 15) + strings.Repeat(`sh -c "$a";`, 200),
		"a=x;" + strings.Repeat("a=$a$a;", 40) + strings.Repeat("b=x$a;", 3000),
		strings.Repeat("$(", 50_000), strings.Repeat("if ", 40_000), strings.Repeat("a&&", 40_000) + "a",
	} {
		cmd := w.Command("cordon", "-c", "echo ready; exec sleep 60\n"+script)
		w.StartReady(cmd)
		wantSmall(w, cmd)
	}
}

func wantSmall(w *world.World, cmd *exec.Cmd) {
	w.T.Helper()
	_, peak, _ := strings.Cut(w.Read(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)), "VmHWM:")
	var kilobytes int
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil || kilobytes*1024 > 30e6 {
		w.T.Errorf("the supervisor took %d kB (%v)", kilobytes, err)
	}
	w.T.Logf("%d kB", kilobytes)
}

// This test makes the set-up fail at each point where it needs one more file descriptor.
func TestRunningOutOfDescriptorsStartsNothing(t *testing.T) {
	w := world.Ordinary(t)
	for _, level := range []string{"off", "full"} {
		policy := w.Write("~/policy.toml", "record = {watch = '"+level+"', log = false}")
		codes := map[int]bool{}
		for limit := 6; limit < 40; limit++ {
			o := w.Bare(fmt.Sprintf("rm -f ran; ulimit -n %d; cordon --policy %s touch ran", limit, policy))
			codes[o.Code] = true
			if o.Code == 125 && w.Bare("test -e ran").Code == 0 {
				t.Errorf("the command started: %v", o)
			}
		}
		if !codes[0] || !codes[125] {
			t.Errorf("with the watch %s, the limits gave only %v", level, codes)
		}
	}
}
