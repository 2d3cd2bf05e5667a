package spawn

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A Command is what to execute.
type Command struct {
	// Programs are the paths to try for Argv[0], in order.
	Programs  []string
	Argv, Env []string
}

// An ExecError says that the walls stood but no program could be executed.
type ExecError struct{ Errno unix.Errno }

func (e *ExecError) Error() string { return e.Errno.Error() }

// ErrOverQuota matches the error of a step that a limit on the number of namespaces has refused.
var ErrOverQuota = errors.New("the limit on namespaces is reached (sysctl user.max_*_namespaces)")
