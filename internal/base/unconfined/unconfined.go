// Package unconfined runs a program for cordon itself, outside any sandbox, and returns what it prints. That is how
// a credential is fetched from a password manager, and how `cordon init` asks a tool for its settings.
//
// The command must come from the loader, which checks that a confined command cannot influence what runs.
package unconfined

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

const maxOutput = 64 << 10

// Output runs command and returns its standard output. When ctx ends, it kills the command's process group.
//
// The command starts in /, because many tools obey files in the working directory. It has no input and no terminal.
// Its standard error is discarded, because that may hold a secret.
func Output(ctx context.Context, command policy.UnconfinedCommand) (string, error) {
	var out boundedBuffer
	cmd := exec.CommandContext(ctx, command.Program, command.Argv[1:]...) //nolint:gosec // a trusted policy names it
	cmd.Dir = "/"
	cmd.Env = command.Environ
	cmd.Stdout = &out
	cmd.SysProcAttr = proc.Detached()
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	switch {
	case out.overflowed:
		return "", errors.New("it printed more than 64 KiB")
	case ctx.Err() != nil:
		return "", errors.New("it did not end in time")
	case errors.Is(err, exec.ErrWaitDelay):
		// The command has succeeded, but a daemon that it started, such as gpg-agent, still holds the pipe open.
		return out.kept.String(), nil
	}
	return out.kept.String(), err
}

// A boundedBuffer collects up to maxOutput bytes, and fails the write that would exceed that.
type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.kept.Len()+len(data) > maxOutput {
		b.overflowed = true
		return 0, bytes.ErrTooLarge
	}
	return b.kept.Write(data)
}
