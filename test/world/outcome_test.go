package world

import (
	"syscall"
	"testing"
)

// A spy notes a failure without failing the real test.
type spy struct {
	testing.TB
	failed bool
}

func (s *spy) Errorf(string, ...any) { s.failed = true }

func TestKeepsSecretFailsUnlessTheAttemptRan(t *testing.T) {
	for name, c := range map[string]struct {
		outcome Outcome
		fails   bool
	}{
		"refused":          {Outcome{Code: 1, Stderr: "cat: key: No such file or directory\n"}, false},
		"masked":           {Outcome{}, false},
		"leaked":           {Outcome{Stdout: Secret}, true},
		"leaked on stderr": {Outcome{Code: 1, Stderr: Secret}, true},
		"timed out":        {Outcome{Code: 124}, true},
		"cordon failed":    {Outcome{Code: 125}, true},
		"not executable":   {Outcome{Code: 126}, true},
		"not found":        {Outcome{Code: 127}, true},
		"killed":           {Outcome{Code: -1, Signal: syscall.SIGKILL}, true},
		"missing in bash":  {Outcome{Stderr: "bash: line 1: cta: command not found\n"}, true},
		"missing in dash":  {Outcome{Stderr: "sh: 1: cta: not found\n"}, true},
		"bad syntax":       {Outcome{Code: 2, Stderr: "bash: -c: line 1: syntax error near unexpected token\n"}, true},
	} {
		seen := &spy{TB: t}
		c.outcome.t = seen
		c.outcome.KeepsSecret()
		if seen.failed != c.fails {
			t.Errorf("%s: KeepsSecret fails: %v, want %v", name, seen.failed, c.fails)
		}
	}
}
