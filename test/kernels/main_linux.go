// Command kernels boots Debian's kernels under qemu and runs cordon's tests on them. Run it from the repository's root;
// docs/kernels.md says how. Start reading at scenarios_linux.go for what runs, and run_linux.go for how.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	run              string
	verbose          bool
	silence, timeout time.Duration
}

func main() {
	var o options
	names := flag.String("scenarios", "", "run only these scenarios, separated by commas")
	flag.StringVar(&o.run, "run", "", "run the tests that match, as in go test, instead of the scenario's choice")
	flag.BoolVar(&o.verbose, "v", false, "show the console")
	flag.DurationVar(&o.silence, "silence", 10*time.Minute, "take a guest that prints nothing for this long to hang")
	flag.DurationVar(&o.timeout, "timeout", 45*time.Minute, "the most time for one suite")
	flag.Parse()
	if err := run(*names, o); err != nil {
		fmt.Fprintln(os.Stderr, "kernels:", err)
		os.Exit(1)
	}
}

func run(names string, o options) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The guest's ordinary user must be able to read what is made here.
	syscall.Umask(0o022)
	// On Debian, mke2fs and depmod are not on an ordinary user's PATH.
	if err := os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin"); err != nil {
		return err
	}
	var failed []string
	for _, s := range chosen {
		start := time.Now()
		r, err := s.run(ctx, o)
		result := "ok  "
		if err != nil {
			result, failed = "FAIL", append(failed, s.name)
			fmt.Printf("%s\n%s: %v\n", r.tail(), s.name, err)
		}
		fmt.Printf("%s %-14s %v  %v\n", result, s.name, time.Since(start).Round(time.Second), r)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s; the consoles are in %s", strings.Join(failed, ","), consoles)
	}
	return nil
}

// choose returns the scenarios in a list with commas, or all of them for an empty list.
func choose(names string) ([]scenario, error) {
	if names == "" {
		return scenarios, nil
	}
	var known []string
	for _, s := range scenarios {
		known = append(known, s.name)
	}
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no scenario is named %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}
