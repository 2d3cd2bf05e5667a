//go:build linux

package limits

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestForkStorms(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"children": "for i in $(seq 100); do sleep 20 & done; wait",
		"orphans":  "for i in $(seq 100); do (setsid sleep 20 &); done" + linger,
		"doubling": "storm() { if [ $1 -gt 0 ]; then storm $(($1-1)) & storm $(($1-1)) & wait; else sleep 20; fi; " +
			"}; storm 6",
		"threads": "runaway threads 100 sleep 20",
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) { wantEnd(w, "pids", script, "--pids", "30") })
		})
	}
	t.Run("alone in its namespace", func(t *testing.T) {
		each(t, func(w *world.World) {
			wantEnd(w, "pids", "for i in $(seq 100); do sleep 20 & done; wait", "--pids", "30", "--ephemeral")
		})
	})
}

// This test is not parallel, because RLIMIT_NPROC counts its threads against the same user's other runs.
func TestDefaultStopsAStorm(t *testing.T) {
	w := world.Own(t)
	w.Setenv("PATH", w.Getenv("PATH")+":"+tools)
	if d := wantEnd(w, "pids", "runaway threads 8500 sleep 20"); d.Detail != "8192" {
		t.Errorf("unexpected %+v", d)
	}
}

func TestOnlyTheCommandsProcessesCount(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		const crowd = "for i in $(seq 30); do sleep 60 & done; "
		inSession := w.Pause(crowd + "pause; kill $(jobs -p)")
		defer inSession.Resume()
		const five = "for i in 1 2 3 4; do sleep 0.3 & done; wait; for i in $(seq 30); do /bin/true; done"
		w.Confined(five, "--pids", "5").Works()
		w.Confined(five, "--pids", "5", "--ephemeral").Works()
	})
}

func TestCPUTime(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"in turn":  "for i in $(seq 20); do runaway spin 100; done" + linger,
		"orphans":  "for i in $(seq 20); do (runaway spin 100 &) | cat; done" + linger,
		"unwaited": "runaway unwaited 10" + linger,
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) { wantEnd(w, "cpu_time", script, "--cpu-time", "500ms") })
		})
	}
	each(t, func(w *world.World) { w.Confined("runaway spin 100; sleep 1.2", "--cpu-time", "1s").Works() })
}

func TestCPUs(t *testing.T) {
	t.Parallel()
	if runtime.NumCPU() == 1 {
		t.Skip("this test needs two CPUs")
	}
	each(t, func(w *world.World) {
		w.Confined("nproc", "--cpus", "1").Prints("1\n")
		w.Confined("taskset -c 0-63 nproc || nproc", "--cpus", "1").Exits(0).Says("1\n").Says("--cpus none")
		w.Confined("nproc", "--cpus", "4096").Prints(w.Bare("nproc").Stdout)
		const where = "grep Cpus_allowed_list /proc/self/status"
		first := w.Confined(where, "--cpus", "1").Works().Stdout
		w.Eventually("a run gets another CPU", func() bool {
			return w.Confined(where, "--cpus", "1").Works().Stdout != first
		})
	})
}

func TestResourceLimits(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		w.Confined(`ulimit -Hc; [ "$(ulimit -Hu)" -le 80000 ] && echo bounded`).Prints("0\nbounded\n")
		// A sparse file takes no space on the disk.
		const huge = "truncate -s 5T sparse && rm sparse"
		w.Bare(huge).Works()
		w.Confined(huge + " || exit 1").Fails()
		w.Confined(huge, "--disk", "none").Works()
		w.Confined("ulimit -Hu", "--pids", "none").Prints(w.Bare("ulimit -Hu").Stdout)
		w.Bare(`ulimit -f 100; cordon -c 'ulimit -f'`).Prints("100\n")

		w.Confined("ulimit -Sn; ulimit -Hn", "--open-files", "16").Prints("16\n16\n")
		w.Confined("ulimit -n 65", "--open-files", "64").Fails()
		w.Bare(`ulimit -n 200; cordon --open-files 500 -c 'ulimit -Hn'`).Prints("200\n")
	})
}

func TestNoBoundOnProcessesIsReported(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		lacks := func(pids string) bool {
			return slices.Contains(decode(w, w.Confined("true", "--json", "--pids", pids).Exits(0)).NotEnforced,
				"process_limit")
		}
		if !lacks("none") {
			w.T.Error("process_limit is said to hold with no limit")
		}
		if !w.Lacks("process_limit") && lacks("100") {
			w.T.Error("process_limit is said not to hold with a limit")
		}
	})
}

func TestOutput(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		r := decode(w, w.Confined("echo first; yes | head -c 100000; echo last; echo short >&2", "--json",
			"--output", "11").Exits(0))
		if !r.Truncated || r.Limit != "" || r.Stdout != "first\n\n[cordon: 100000 bytes left out]\nlast\n" ||
			r.Stderr != "short\n" {
			w.T.Errorf("unexpected %+v", r)
		}
		r = decode(w, w.Confined("yes | head -c 3000000", "--json", "--output", "none").Exits(0))
		if r.Truncated || r.Stdout != strings.Repeat("y\n", 1500000) {
			w.T.Errorf("%d bytes were kept", len(r.Stdout))
		}
		w.Confined("echo not captured", "--output", "1").Prints("not captured\n")
	})
}

func TestLimitsAreRecordedAndLearnt(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		const storm = "for i in $(seq 40); do sleep 20 & done; wait"
		w.Confined(storm, "--pids", "10").Exits(137).
			Says("more than 10 processes and threads (--pids); allow more with --pids 20")
		id := decode(w, w.Confined(storm, "--pids", "10", "--json")).ID
		w.Cordon("log", "show", id).Works().Says("137 pids").Says("--pids 20")
		w.Cordon("learn", "--pids", "10", "-c", storm).Exits(137).Says("[limits]\npids = \"20\"\n")
	})
}
