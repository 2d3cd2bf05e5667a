package guard

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// A Verdict is the guard's answer to a system call. The zero Verdict lets the call go on to the kernel.
type Verdict struct {
	// Done is set if the guard has made the change itself. The call must then return 0 without being run.
	Done bool
	// Opened is the file that a held open must return. The caller closes it.
	Opened *os.File
	// Errno is the error with which the call must fail, or 0.
	Errno unix.Errno
	// Denial explains the failure. If only its Target is set, the policy's rule for that path is the explanation.
	Denial event.Denial
	// Others are further explanations, so that one note can name all the flags that the call needs.
	Others []event.Denial
}

func (v Verdict) refuses() bool { return v.Errno != 0 }

// refusal returns a verdict that fails a call for a reason of the guard's own. rule is shown to the user.
func refusal(errno unix.Errno, path string, reason event.Reason, rule string) Verdict {
	return Verdict{Errno: errno, Denial: event.Denial{Kind: event.KindWrite, Target: path, Reason: reason, Rule: rule}}
}

// refusalByPolicy returns a verdict that fails a call because of the policy's rule for path.
func refusalByPolicy(errno unix.Errno, path string) Verdict {
	return Verdict{Errno: errno, Denial: event.Denial{Target: path}}
}

// failure returns a verdict that passes on an error which the guard met while it made a change for the command.
func failure(err error) Verdict {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return Verdict{Errno: errno}
	}
	return Verdict{Errno: unix.EINVAL}
}
