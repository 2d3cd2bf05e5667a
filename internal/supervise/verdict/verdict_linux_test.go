package verdict

import (
	"errors"
	"io/fs"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEveryFailureRefusesTheCall(t *testing.T) {
	for err, want := range map[error]unix.Errno{
		&fs.PathError{Err: unix.ENOSPC}: unix.ENOSPC,
		errors.New("no errno"):          unix.EINVAL,
	} {
		if v := Failure(err); !v.Refuses() || v.Errno != want || v.Denial.Target != "" {
			t.Errorf("%v gives %+v", err, v)
		}
	}
}
