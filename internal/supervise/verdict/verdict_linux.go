// Package verdict has the answers that the guard, and the packages that judge for it, give to a system call.
package verdict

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

// Refuses reports whether the call must fail.
func (v Verdict) Refuses() bool { return v.Errno != 0 }

// Refusal returns a verdict that fails a call for a reason of the guard's own. rule is shown to the user.
func Refusal(errno unix.Errno, path string, reason event.Reason, rule string) Verdict {
	return Verdict{Errno: errno, Denial: event.Denial{Kind: event.KindWrite, Target: path, Reason: reason, Rule: rule}}
}

// ByPolicy returns a verdict that fails a call because of the policy's rule for path.
func ByPolicy(errno unix.Errno, path string) Verdict {
	return Verdict{Errno: errno, Denial: event.Denial{Target: path}}
}

// Failure returns a verdict that passes on an error which the guard met while it made a change for the command.
func Failure(err error) Verdict {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return Verdict{Errno: errno}
	}
	return Verdict{Errno: unix.EINVAL}
}

// CopyInstead answers a rename or a link that cannot be made. Programs then copy, and each step of that is judged.
func CopyInstead() Verdict { return Verdict{Errno: unix.EXDEV} }
