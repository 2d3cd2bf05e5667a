package doctor

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
)

// A result is the part of cordon's --json that doctor reads. A bare run has only Stdout.
type result struct {
	ID          string      `json:"id"`
	Stdout      string      `json:"stdout"`
	Stderr      string      `json:"stderr"`
	Tier        policy.Tier `json:"tier"`
	NotEnforced []string    `json:"not_enforced"`
	Error       string      `json:"error"`
	Hint        string      `json:"hint"`
}

// printed returns what the probing process printed.
func printed[T outcome | map[string]outcomes](r result) (value T, err error) {
	if json.Unmarshal([]byte(r.Stdout), &value) != nil {
		err = fmt.Errorf("a probe did not finish: %s", cmp.Or(r.Error, strings.TrimSpace(r.Stderr), "it was killed"))
	}
	return value, err
}

// cordon prepares a process that has nothing of the user's: no variable, no terminal and no process group.
func (l *lab) cordon(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
	l.undo = append(l.undo, func() error { cancel(); return nil })
	cmd := exec.CommandContext(ctx, l.binary, args...) //nolint:gosec // cordon's own binary
	cmd.Args[0] = "cordon"                             // whatever the file is called
	cmd.Dir, cmd.Env = l.scene.project, []string{"HOME=" + l.scene.path(".."), "TMPDIR=" + l.temporary()}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	return cmd
}

// arguments are those with which cordon plays a role, under itself with flags if it is to be confined.
func (l *lab) arguments(how confinement, part role, flags ...string) []string {
	s := l.scene
	s.Confinement = how
	if how == bare {
		return s.arguments(part)
	}
	if l.tier != "" {
		flags = append(flags, "--tier="+l.tier)
	}
	return slices.Concat(flags, []string{"--quiet", "--read", shownFolder, "--read", l.binary, "--", l.binary}, s.arguments(part))
}

func (l *lab) command(how confinement, part role, flags ...string) *exec.Cmd {
	return l.cordon(l.arguments(how, part, flags...)...)
}

// run plays a role to its end. If cordon refuses to start it, the result says why.
func (l *lab) run(how confinement, part role, flags ...string) (r result, err error) {
	r, err = capture(l.command(how, part, append(flags, "--json")...))
	if err != nil || how == bare {
		return r, err
	}
	if json.Unmarshal([]byte(r.Stdout), &r) != nil {
		return r, fmt.Errorf("cordon gave no result: %s", cmp.Or(strings.TrimSpace(r.Stderr), "it was killed"))
	}
	return r, nil
}

func capture(cmd *exec.Cmd) (result, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return result{}, fmt.Errorf("cannot run a probe: %w", err)
	}
	return result{Stdout: stdout.String(), Stderr: stderr.String()}, nil
}

// attemptAll makes the attempts that share a process, and fetches the record of the confined one.
func (l *lab) attemptAll() error {
	if _, err := l.run(bare, roleBegin); err != nil {
		return err
	}
	r, err := l.run(bare, roleAttempt)
	if err == nil {
		l.bare, err = printed[map[string]outcomes](r)
	}
	if err == nil {
		r, err = l.run(confined, roleAttempt)
	}
	if err == nil {
		l.confined, err = printed[map[string]outcomes](r)
	}
	if err != nil {
		return err
	}
	// Only the log lists the programs.
	shown, err := capture(l.cordon("log", "show", r.ID, "--json"))
	var logged audit.Run
	if json.Unmarshal([]byte(shown.Stdout), &logged) == nil && logged.End != nil {
		l.record = &logged.Summary
	}
	return err
}

// A waiter is a process that has said that it is ready, and ends when its stdin does.
type waiter struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
}

// startWaiting has pipes of its own, as those of exec.Cmd end with the first process.
func startWaiting(cmd *exec.Cmd) (*waiter, error) {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirIn.Close(), stdin.Close())
	}
	w := &waiter{cmd, stdin, stdout}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, theirOut
	if err = errors.Join(cmd.Start(), theirIn.Close(), theirOut.Close()); err == nil {
		if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != ready {
			err = fmt.Errorf("a probe did not start: %s", cmp.Or(strings.TrimSpace(line), "it was killed"))
		}
	}
	if err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// release lets it end, and waits for that. How it ends says nothing.
func (w *waiter) release() {
	_ = w.stdin.Close()
	_ = w.cmd.Wait()
	_ = w.stdout.Close()
}
