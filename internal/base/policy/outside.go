package policy

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

const maxOutsideOutput = 64 << 10

// Output runs the command with no input and no terminal. Its stderr is dropped, as it may hold a secret.
func (o Outside) Output(ctx context.Context) (string, error) {
	cmd := exec.CommandContext(ctx, o.Program, o.Argv[1:]...) //nolint:gosec // the user's own, from a trusted policy
	out := &boundedBuffer{}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.SysProcAttr, cmd.WaitDelay = "/", o.Environ, out, proc.Detached(), time.Second
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	err := cmd.Run()
	switch {
	case out.overflowed:
		return "", errors.New("it printed more than 64 KiB")
	case ctx.Err() != nil:
		return "", errors.New("it did not end in time")
	case errors.Is(err, exec.ErrWaitDelay): // it has started an agent, which keeps the pipe
		err = nil
	}
	return out.kept.String(), err
}

type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.overflowed = b.kept.Len()+len(data) > maxOutsideOutput; b.overflowed {
		return 0, bytes.ErrTooLarge
	}
	return b.kept.Write(data)
}
