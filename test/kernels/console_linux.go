package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cordon/test/kernels/plan"
)

var testResult = regexp.MustCompile(`^\s*--- (PASS|FAIL|SKIP): (\S+) \(`)

// A report is the results that a guest printed on its console. It lists a subtest only if that failed or skipped.
type report struct {
	kernel                  string
	passed, failed, skipped []string
	// ending is the line in which the guest says that all suites passed, or why not. It is "" if the guest died.
	ending string
	lines  []string
}

func readConsole(console string) report {
	r := report{lines: strings.Split(strings.TrimSpace(strings.ReplaceAll(console, "\r", "")), "\n")}
	for _, line := range r.lines {
		if kernel, ok := strings.CutPrefix(line, plan.Booted); ok {
			r.kernel = kernel
		}
		if line == plan.Passed || strings.HasPrefix(line, plan.Failed) {
			r.ending = line
		}
		switch match := testResult.FindStringSubmatch(line); {
		case match == nil:
		case match[1] == "FAIL":
			r.failed = append(r.failed, match[2])
		case match[1] == "SKIP":
			r.skipped = append(r.skipped, match[2])
		case !strings.Contains(match[2], "/"):
			r.passed = append(r.passed, match[2])
		}
	}
	return r
}

// verdict returns nil only if the guest finished, some test passed, and each wanted test passed or skipped.
func (r report) verdict(wanted []string) error {
	switch {
	case r.ending == "":
		return errors.New("the guest stopped before the tests ended")
	case len(r.failed) > 0:
		return fmt.Errorf("these failed: %s", strings.Join(r.failed, " "))
	case r.ending != plan.Passed:
		return errors.New(r.ending)
	case len(r.passed) == 0:
		return errors.New("no test ran")
	}
	for _, name := range wanted {
		if !slices.Contains(r.passed, name) && !slices.Contains(r.skipped, name) {
			return fmt.Errorf("%s did not run", name)
		}
	}
	return nil
}

// tail returns the end of the console without the lines of passed tests, which would crowd out why one failed.
func (r report) tail() string {
	const length = 80
	lines := slices.DeleteFunc(slices.Clone(r.lines), func(line string) bool {
		return strings.Contains(line, "--- PASS: ")
	})
	var kept []string
	for i, line := range lines {
		// Of several "=== RUN" lines in a row, only the last says which test the following output is from.
		if i+1 == len(lines) || !strings.HasPrefix(line, "=== ") || !strings.HasPrefix(lines[i+1], "=== ") {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(0, len(kept)-length):], "\n")
}

func (r report) String() string {
	if r.kernel == "" {
		return "did not boot"
	}
	text := fmt.Sprintf("Linux %s; %d passed", r.kernel, len(r.passed))
	if len(r.skipped) > 0 {
		text += "; skipped " + strings.Join(r.skipped, " ")
	}
	return text
}
