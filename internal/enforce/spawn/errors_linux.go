package spawn

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A StepError says which step failed. The command did not start.
type StepError struct {
	Step  Step
	Errno unix.Errno
}

// Is makes the error match [ErrOverQuota] if a limit on the number of namespaces has refused the step.
func (e *StepError) Is(target error) bool {
	makesNamespace := e.Step.trap == unix.SYS_CLONE || e.Step.trap == unix.SYS_UNSHARE
	return target == ErrOverQuota && makesNamespace && (e.Errno == unix.ENOSPC || e.Errno == unix.EUSERS)
}

func (e *StepError) Error() string {
	cause := error(e.Errno)
	if e.Is(ErrOverQuota) {
		cause = ErrOverQuota // The errno's own text would blame the disk.
	}
	return fmt.Sprintf("cannot %s: %s: %v", e.Step.Purpose, e.Step.name, cause)
}

func (e *StepError) Unwrap() error { return e.Errno }
