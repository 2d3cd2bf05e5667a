package unconfined

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

// roleVariable makes the test binary act as the command that a test runs.
const roleVariable = "UNCONFINED_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		m.Run()
	case "describe":
		dir, _ := os.Getwd()
		fmt.Fprint(os.Stderr, "dummy secret")
		fmt.Print(dir, " ", os.Args[1:], " ", os.Environ())
	case "flood":
		fmt.Print(strings.Repeat("x", maxOutput+1))
	case "fail":
		os.Exit(3)
	}
}

func runAs(ctx context.Context, t *testing.T, role string) (string, error) {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := policy.UnconfinedCommand{Program: binary, Argv: []string{"tool", "show"}}
	command.Environ = []string{roleVariable + "=" + role}
	return Output(ctx, command)
}

func TestTheCommandGetsOnlyWhatItIsGiven(t *testing.T) {
	const want = "/ [show] [" + roleVariable + "=describe]"
	if got, err := runAs(t.Context(), t, "describe"); err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestFailures(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx        context.Context
		role, want string
	}{
		{t.Context(), "flood", "it printed more than 64 KiB"},
		{t.Context(), "fail", "exit status 3"},
		{ended, "describe", "it did not end in time"},
	} {
		if got, err := runAs(c.ctx, t, c.role); got != "" || err == nil || err.Error() != c.want {
			t.Errorf("%s: got %d bytes and %v, want %s", c.role, len(got), err, c.want)
		}
	}
}
