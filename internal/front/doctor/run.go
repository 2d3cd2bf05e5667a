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
	"cordon/internal/resolve/config"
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
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		cause := cmp.Or(r.Error, strings.TrimSpace(r.Stderr), "it was killed")
		return value, fmt.Errorf("a probe did not finish: %s", cause)
	}
	return value, nil
}

// cordon prepares a cordon process that shares nothing with the user's: no variable, terminal or process group.
func (f *fixture) cordon(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(f.ctx, time.Minute)
	f.undo = append(f.undo, func() error {
		cancel()
		return nil
	})
	cmd := exec.CommandContext(ctx, f.binary, args...) //nolint:gosec // cordon's own binary
	// cordon looks at the name that it is called by, and the file may have another.
	cmd.Args[0] = "cordon"
	cmd.Dir = f.input.project
	cmd.Env = []string{"HOME=" + f.input.path(".."), "TMPDIR=" + f.tempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

// arguments returns those with which cordon takes a role. If it is to be confined, they make cordon run a second
// cordon as its command, and flags are for the outer one.
func (f *fixture) arguments(how confinement, part role, flags ...string) []string {
	s := f.input
	s.Confinement = how
	if how == bare {
		return s.arguments(part)
	}
	if f.tier != "" {
		flags = append(flags, "--tier="+f.tier)
	}
	outer := []string{"--quiet", "--read", shownDir, "--read", f.binary, "--", f.binary}
	return slices.Concat(flags, outer, s.arguments(part))
}

func (f *fixture) command(how confinement, part role, flags ...string) *exec.Cmd {
	return f.cordon(f.arguments(how, part, flags...)...)
}

// run runs a probing process to its end. If cordon refuses to start it, the result says why.
func (f *fixture) run(how confinement, part role, flags ...string) (r result, err error) {
	r, err = capture(f.command(how, part, append(flags, "--json")...))
	if err != nil || how == bare {
		return r, err
	}
	if err := json.Unmarshal([]byte(r.Stdout), &r); err != nil {
		return r, fmt.Errorf("cordon gave no result: %s", cmp.Or(strings.TrimSpace(r.Stderr), "it was killed"))
	}
	return r, nil
}

// capture runs cmd and returns its output. An exit status other than 0 is not an error.
func capture(cmd *exec.Cmd) (result, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return result{}, fmt.Errorf("cannot run a probe: %w", err)
	}
	return result{Stdout: stdout.String(), Stderr: stderr.String()}, nil
}

// attemptAll makes the attempts that share a process, bare and then confined.
func (f *fixture) attemptAll() error {
	if _, err := f.run(bare, rolePrepare); err != nil {
		return err
	}
	bareRun, err := f.run(bare, roleAttempt)
	if err != nil {
		return err
	}
	f.bare, err = printed[map[string]outcomes](bareRun)
	if err != nil {
		return err
	}
	confinedRun, err := f.run(confined, roleAttempt)
	if err != nil {
		return err
	}
	f.confined, err = printed[map[string]outcomes](confinedRun)
	if err != nil {
		return err
	}
	return f.fetchRecord(confinedRun.ID)
}

// fetchRecord reads a run from the log, because the result of --json does not list the programs that ran.
// It does not ask "cordon log", which refuses to work when doctor itself runs inside cordon.
func (f *fixture) fetchRecord(id string) error {
	spec := &policy.Spec{StateDir: f.input.path("../" + config.UsualStateDir + "/cordon")}
	runs, _, err := audit.Read(audit.Folder(spec), func(start *audit.Start) bool { return start.ID == id })
	if len(runs) == 1 && runs[0].End != nil {
		f.record = &runs[0].Summary
	}
	return err
}

// A waiter is a process that has said that it is ready, and ends when its stdin does.
type waiter struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
}

// startWaiting starts cmd and waits until it is ready. It makes its own pipes, because exec.Cmd closes its pipes when
// the direct child exits, and some probes watch for the descendants that remain.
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
	err = errors.Join(cmd.Start(), theirIn.Close(), theirOut.Close())
	if err == nil {
		line, _ := bufio.NewReader(stdout).ReadString('\n') // After an error the line is incomplete.
		if line != ready {
			err = fmt.Errorf("a probe did not start: %s", cmp.Or(strings.TrimSpace(line), "it was killed"))
		}
	}
	if err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// release closes the waiter's stdin and waits for it to exit. Its status does not matter.
func (w *waiter) release() {
	_ = w.stdin.Close()
	_ = w.cmd.Wait()
	_ = w.stdout.Close()
}
