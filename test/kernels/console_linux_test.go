package main

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/kernels/plan"
)

func TestVerdict(t *testing.T) {
	const a, b = "--- PASS: TestA (0.10s)\r\n", "--- PASS: TestB (0.10s)\r\n"
	for _, c := range []struct{ name, console, want string }{
		{"all pass", a + b + plan.Passed + "\r\n", "<nil>"},
		{"one does not apply", a + "--- SKIP: TestB (0.00s)\n" + plan.Passed, "<nil>"},
		{"a subtest fails", a + b + "    --- FAIL: TestC/root (0.10s)\n" + plan.Passed, "failed: TestC/root"},
		{"a suite dies", a + b + plan.Failed + "x.test exited with 2", "exited with 2"},
		{"the kernel panics", a + b + "Kernel panic - not syncing", "stopped before"},
		{"silence", "", "stopped before"},
		{"nothing matches", "testing: warning: no tests to run\nPASS\n" + plan.Passed, "no test ran"},
		{"all skip", "--- SKIP: TestA (0.00s)\n--- SKIP: TestB (0.00s)\n" + plan.Passed, "no test ran"},
		{"one is left out", a + plan.Passed, "TestB did not run"},
	} {
		got := fmt.Sprint(readConsole(c.console).verdict([]string{"TestA", "TestB"}))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTailKeepsAnEarlyFailure(t *testing.T) {
	const failure = "=== RUN   TestA\n    a_test.go:1: the reason\n--- FAIL: TestA (0.10s)\n"
	console := failure + strings.Repeat("=== RUN   TestB\n--- PASS: TestB (0.10s)\n", 500) + plan.Failed
	if tail := readConsole(console).tail(); !strings.HasPrefix(tail, failure) {
		t.Errorf("the reason is missing from %q", tail)
	}
}
