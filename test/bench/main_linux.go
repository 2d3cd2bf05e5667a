// Command bench measures cordon's start-up against bubblewrap and other sandboxes, and the cost of its watch, caches
// and gateway against a run without cordon. It fails if a figure is over its limit. Each entry of parts has a file of
// its own, and docs/performance.md has the results.
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// parts are the benchmarks. Each gets the path of cordon, and an empty directory to use as a home.
var parts = []struct {
	name    string
	measure func(cordon, home string) error
}{
	{"start-up", startUp},
	{"survey", surveying},
	{"rivals", rivals},
	{"watching", watching},
	{"caches", caches},
	{"network", network},
	{"hook", hook},
	{"review", review},
	{"interrupts", interrupts},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	// Some parts execute this program again, inside a sandbox or a namespace, with one of these flags.
	switch {
	case len(args) > 1 && args[0] == stopwatchFlag:
		return stopwatch(args[1:])
	case len(args) == 2 && args[0] == isolatedFlag:
		return isolated(args[1])
	case len(args) == 3 && args[0] == rivalsFlag:
		return raceRivals(args[1], args[2])
	case len(args) == 3 && args[0] == clientFlag:
		return client(args[1], args[2])
	case len(args) == 0:
		return errors.New("usage: bench CORDON [start-up|survey|rivals|watching|caches|network|hook|review|interrupts]")
	}
	cordon, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	for _, part := range parts {
		if len(args) == 1 || slices.Contains(args[1:], part.name) {
			err = errors.Join(err, inTempDir("", func(home string) error {
				// A binary that the linker has just written sits in the page cache in small pages, and starts slower
				// than an installed one. Copying it is what installing does.
				if err := exec.Command("cp", cordon, home+"/cordon").Run(); err != nil {
					return fmt.Errorf("cannot copy %s: %w", cordon, err)
				}
				return part.measure(home+"/cordon", home)
			}))
		}
	}
	return err
}

func inTempDir(parent string, do func(dir string) error) error {
	dir, err := os.MkdirTemp(parent, "cordon-bench-")
	if err != nil {
		return err
	}
	return errors.Join(do(dir), os.RemoveAll(dir))
}

func writeFile(path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
}

// writeFiles makes empty files, and the directories above them.
func writeFiles(dir string, names []string) error {
	for _, name := range names {
		if err := writeFile(dir+"/"+name, ""); err != nil {
			return err
		}
	}
	return nil
}

// A contender is one of the things that a benchmark compares.
type contender struct {
	name string
	// once runs it one time, and returns how long that took.
	once  func() (time.Duration, error)
	times []time.Duration
}

// race runs each contender once in every round, so that the machine's noise affects them alike. It records the times of
// all rounds after the warm-up.
func race(contenders []*contender, warmUp, rounds int) error {
	for round := range warmUp + rounds {
		// A run is slowed by the kernel's clean-up after the run before it, so the order changes in each round.
		for _, i := range rand.Perm(len(contenders)) {
			c := contenders[i]
			took, err := c.once()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round >= warmUp {
				c.times = append(c.times, took)
			}
		}
	}
	return nil
}

// percentile returns a percentile of the recorded times, in milliseconds.
func (c *contender) percentile(p int) float64 {
	return slices.Sorted(slices.Values(c.times))[len(c.times)*p/100].Seconds() * 1000
}

// against compares two contenders of one race. It returns the median of the ratios within each round, which does not
// change if the machine gets faster or slower during the race.
func (c *contender) against(other *contender) float64 {
	ratios := make([]float64, len(c.times))
	for i := range ratios {
		ratios[i] = float64(c.times[i]) / float64(other.times[i])
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// atMost returns an error if a value is over its limit. A limit of 0 means none.
func atMost(what string, value, limit float64) error {
	if limit != 0 && value > limit {
		return fmt.Errorf("%s is %.2f, over its limit of %g", what, value, limit)
	}
	return nil
}
