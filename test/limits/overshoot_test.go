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

var overshootRuns = flag.Int("overshoot", 0, "measure each limit's overshoot over this many runs")

// TestOvershoot prints the table in docs/limits.md. The runaways report their own
// progress, a line for each unit, so that the figures do not rest on cordon's count.
func TestOvershoot(t *testing.T) {
	if *overshootRuns == 0 {
		t.Skip("this measures only with -overshoot RUNS")
	}
	for _, c := range []struct {
		limit, unit string
		amount      int
		script      string
	}{
		{"memory", "MiB", 256, "runaway touch-aloud 2048 sleep 20"},
		{"memory", "MiB", 256, "for i in $(seq 8); do runaway touch-aloud 256 sleep 20 & done; wait"},
		{"pids", "", 64, "for i in $(seq 500); do sleep 20 & echo; done; wait"},
		{"pids", "", 64, "f() { echo; if [ $1 -gt 0 ]; then f $(($1-1)) & f $(($1-1)) & wait; else exec sleep 20; fi; }; f 8"},
		{"cpu_time", "ms", 1000, "runaway spin-aloud 3000"},
		{"cpu_time", "ms", 1000, "for i in $(seq 8); do runaway spin-aloud 500 & done; wait"},
		{"disk", "MiB", 100, "dd if=/dev/zero of=f bs=1M count=1024"},
	} {
		w := world.Ordinary(t)
		w.Setenv("PATH", w.Getenv("PATH")+":"+tools)
		var over []int
		for range *overshootRuns {
			r := decode(w, w.Confined(c.script, "--json", "--"+strings.ReplaceAll(c.limit, "_", "-"), fmt.Sprint(c.amount, c.unit)).Exits(137))
			used := strings.Count(r.Stdout, "\n")
			if info, err := os.Stat(w.Path("f")); err == nil {
				used = int(info.Size() >> 20)
				w.Check(os.Remove(w.Path("f")))
			}
			over = append(over, used-c.amount)
		}
		slices.Sort(over)
		t.Logf("%s %d%s: median %d, worst %d over, for %s", c.limit, c.amount, c.unit, over[len(over)/2], over[len(over)-1], c.script)
	}
}
