//go:build linux

package limits

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

var overshootRuns = flag.Int("overshoot", 0, "also measure each limit's overshoot over this many runs")

// A runaway is a script that passes a limit by far, unless cordon ends it. It prints a line for each unit that it has
// used, or grows the file f, so that the figures do not rest on cordon's own count.
type runaway struct {
	name, script string
	flag, unit   string
	limit        int
	// maxOvershoot is how far it may get past the limit. That is over twice the worst that docs/limits.md records,
	// and well short of where the script would stop by itself.
	maxOvershoot int
}

var runaways = []runaway{
	{
		name: "one process takes memory", script: "runaway touch-aloud 2048 sleep 20",
		flag: "--memory", unit: "MiB", limit: 256, maxOvershoot: 64,
	},
	{
		name: "eight take memory", script: "for i in $(seq 8); do runaway touch-aloud 256 sleep 20 & done; wait",
		flag: "--memory", unit: "MiB", limit: 256, maxOvershoot: 256,
	},
	{
		name: "a loop forks", script: "for i in $(seq 500); do sleep 20 & echo; done; wait",
		flag: "--pids", limit: 64, maxOvershoot: 200,
	},
	{
		name: "one process spins", script: "runaway spin-aloud 3000",
		flag: "--cpu-time", unit: "ms", limit: 1000, maxOvershoot: 100,
	},
	{
		name: "eight spin", script: "for i in $(seq 8); do runaway spin-aloud 500 & done; wait",
		flag: "--cpu-time", unit: "ms", limit: 1000, maxOvershoot: 250,
	},
	{
		name: "dd writes", script: "dd if=/dev/zero of=f bs=1M count=1024",
		flag: "--disk", unit: "MiB", limit: 100, maxOvershoot: 100,
	},
}

// doublingStorm can start all of its 511 processes between two polls, so it is measured but has no bound.
// TestForkStorms checks that it is ended.
var doublingStorm = runaway{
	name:   "each process forks two more",
	script: "f() { echo; if [ $1 -gt 0 ]; then f $(($1-1)) & f $(($1-1)) & wait; else exec sleep 20; fi; }; f 8",
	flag:   "--pids", limit: 64,
}

// overshoot runs the runaway until cordon ends it, and returns how far past the limit it got.
func (r runaway) overshoot(t *testing.T) int {
	t.Helper()
	w := world.Ordinary(t)
	w.Setenv("PATH", w.Getenv("PATH")+":"+tools)
	result := decode(w, w.Confined(r.script, "--json", r.flag, fmt.Sprint(r.limit, r.unit)).Exits(137))
	used := strings.Count(result.Stdout, "\n")
	if info, err := os.Stat(w.Path("f")); err == nil {
		used = int(info.Size() >> 20)
		w.Check(os.Remove(w.Path("f")))
	}
	return used - r.limit
}

func TestOvershoot(t *testing.T) {
	for _, r := range runaways {
		t.Run(r.name, func(t *testing.T) {
			// A busy machine can delay one poll by any time. A fault in cordon shows in every attempt.
			var seen []int
			for range 5 {
				over := r.overshoot(t)
				if over <= r.maxOvershoot {
					return
				}
				seen = append(seen, over)
			}
			t.Errorf("it passed %s %d%s by %v, and may by %d", r.flag, r.limit, r.unit, seen, r.maxOvershoot)
		})
	}
	if *overshootRuns > 0 {
		logOvershoots(t, *overshootRuns)
	}
}

// logOvershoots prints the figures for the table in docs/limits.md.
func logOvershoots(t *testing.T, runs int) {
	t.Helper()
	for _, r := range append(slices.Clone(runaways), doublingStorm) {
		over := make([]int, runs)
		for i := range over {
			over[i] = r.overshoot(t)
		}
		slices.Sort(over)
		t.Logf("%s, %s %d%s: median %d, worst %d over", r.name, r.flag, r.limit, r.unit, over[runs/2], over[runs-1])
	}
}
