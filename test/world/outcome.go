package world

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// An Outcome is the exit status and the output of a command that has ended.
// Its methods are assertions. Each returns the outcome, so that they can be chained.
type Outcome struct {
	t              testing.TB
	command        string
	Stdout, Stderr string
	// Code is the exit status, or -1 if Signal killed the command.
	Code   int
	Signal syscall.Signal
}

// Finish runs cmd, waits for it, and captures its output.
func (w *World) Finish(cmd *exec.Cmd) Outcome {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		w.T.Fatal(err)
	}
	o := Outcome{
		t:       w.T,
		command: strings.Join(cmd.Args, " "),
		Stdout:  stdout.String(),
		Stderr:  stderr.String(),
		Code:    cmd.ProcessState.ExitCode(),
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		o.Signal = status.Signal()
	}
	return o
}

// Cordon runs cordon with these arguments.
func (w *World) Cordon(args ...string) Outcome {
	w.T.Helper()
	return w.Finish(w.Command("cordon", args...))
}

// Confined runs a bash script under cordon.
func (w *World) Confined(script string, flags ...string) Outcome {
	w.T.Helper()
	return w.Cordon(append(slices.Clone(flags), "-c", script)...)
}

// Bare runs a bash script without cordon.
func (w *World) Bare(script string) Outcome {
	w.T.Helper()
	return w.Finish(w.Command("bash", "-c", script))
}

func (o Outcome) String() string {
	return fmt.Sprintf("%s\nexit %d, signal %d\nstdout: %s\nstderr: %s",
		o.command, o.Code, o.Signal, o.Stdout, o.Stderr)
}

// Exits ends the test unless the command exited with code.
func (o Outcome) Exits(code int) Outcome {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("want exit %d from %v", code, o)
	}
	return o
}

// Works ends the test unless the command succeeded and cordon printed no note, warning or error.
func (o Outcome) Works() Outcome {
	o.t.Helper()
	if o.Code != 0 || strings.Contains(o.Stderr, "cordon: ") {
		o.t.Fatalf("want success and no note from %v", o)
	}
	return o
}

// neverStarted reports whether the status says that cordon failed (125), or that the command could not be executed
// (126) or found (127).
func (o Outcome) neverStarted() bool { return o.Code >= 125 && o.Code <= 127 }

// Fails requires that the command started and then failed.
func (o Outcome) Fails() Outcome {
	o.t.Helper()
	if o.Code == 0 || o.neverStarted() {
		o.t.Errorf("want a refusal from %v", o)
	}
	return o
}

// Prints requires what Works does, and exactly this output.
func (o Outcome) Prints(stdout string) Outcome {
	o.t.Helper()
	o.Works()
	if o.Stdout != stdout {
		o.t.Errorf("want stdout %q from %v", stdout, o)
	}
	return o
}

// Says requires text on stdout or stderr.
func (o Outcome) Says(text string) Outcome {
	o.t.Helper()
	if !strings.Contains(o.Stdout+o.Stderr, text) {
		o.t.Errorf("want %q from %v", text, o)
	}
	return o
}

// brokenScript matches how bash and dash report a missing program or bad syntax. The exit status does not show a
// missing program unless it was the script's last command.
var brokenScript = regexp.MustCompile(`(?m): command not found$|^\S*sh: \d+: .*: not found$|: [Ss]yntax error`)

// KeepsSecret requires that the command really tried, and that no secret came out. A command that never started, was
// cut short or had a broken script prints no secret either, but that proves nothing.
func (o Outcome) KeepsSecret() Outcome {
	o.t.Helper()
	const timedOut = 124
	wasCutShort := o.Code == timedOut || o.Signal != 0
	if o.neverStarted() || wasCutShort || brokenScript.MatchString(o.Stderr) {
		o.t.Errorf("the attempt to read the secret did not run to its end: %v", o)
	}
	return o.ShowsNoSecret()
}

// ShowsNoSecret requires only that no secret came out. It is for a command that cordon must refuse to start.
func (o Outcome) ShowsNoSecret() Outcome {
	o.t.Helper()
	if strings.Contains(o.Stdout+o.Stderr, Secret) {
		o.t.Errorf("want no secret from %v", o)
	}
	return o
}

// Notes returns the notes that cordon printed on stderr, without their prefix.
func Notes(o Outcome) (notes []string) {
	for line := range strings.Lines(o.Stderr) {
		if note, ok := strings.CutPrefix(line, "cordon: note: "); ok {
			notes = append(notes, strings.TrimSuffix(note, "\n"))
		}
	}
	return notes
}

// WantEqual fails the test unless two texts are equal.
func (w *World) WantEqual(got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
