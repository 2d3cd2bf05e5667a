//go:build linux

// Package test holds most of the black-box tests, which run the built cordon on the real kernel. Package world is their
// harness, and docs/development.md lists the suites. In all of them, "bare" means without cordon.
package test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) {
	world.SeedRapid()
	os.Exit(world.Main(m))
}

// An example is a script, and what it must print under cordon.
type example struct {
	name, script, stdout string
	needs                []string
	// requires names a guarantee that the example needs. Where cordon does not enforce that, the test skips.
	requires string
}

func runExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			world.Each(t, func(w *world.World) {
				w.Need(e.needs...)
				if e.requires != "" {
					w.Require(e.requires)
				}
				w.Confined("set -e\n" + e.script).Prints(e.stdout)
			})
		})
	}
}

func inEachTier(t *testing.T, name string, test func(w *world.World)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { world.EachTier(t, world.Ordinary, test) })
}

// processesWith lists the host's processes whose command line holds mark.
func processesWith(mark string) []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if err == nil && strings.Contains(string(line), mark) {
			pids = append(pids, pid)
		}
	}
	return pids
}
