// Package terminal puts a question to the person at the controlling terminal. Every question of cordon's on a
// terminal goes through [Terminal.Ask]. The package also starts the pager, and shows the progress of slow work.
//
// A confined command may have had that terminal a moment ago. It can have left it in any mode, printed a question
// that looks like cordon's, or sent a query whose reply the terminal types as if the person had. So only what is typed
// after the question has appeared is an answer, and never a line with control characters, as such replies have.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cordon/internal/enforce/tier"
	"cordon/internal/explain/display"
)

const (
	// quietTime is how long no input must have come before a question is shown. It lets a reply of the terminal's
	// arrive whole, so that its tail is not taken for an answer.
	quietTime = 100 * time.Millisecond
	// longestDiscard is how long input may keep coming before the question is given up.
	longestDiscard = 5 * time.Second
	// pollInterval is how often a question that waits checks whether it has been taken back.
	pollInterval = 100 * time.Millisecond

	maxAnswer = 4096
	// maxDescriptor is FD_SETSIZE. select(2) is the only call that can wait for /dev/tty on macOS.
	maxDescriptor = 1024
)

// reset undoes what a command may have done to the screen in order to hide cordon's real question behind its own.
const reset = "\x18\x1b\\" + // End an escape sequence that is still open.
	"\x1b[?2026l\x1b[4i" + // Stop holding output back, and stop sending it to a printer.
	"\x0f\x1b(B" + // Use the ASCII character set.
	"\x1b[!p\x1b7\x1b[r\x1b8\x1b[?7h" + // Reset the modes and the margins, and wrap long lines.
	"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?2004l" + // Do not report the mouse, the focus or a paste.
	"\x1b[0m" + // Reset the attributes of text.
	"\x1b]104\a\x1b]110\a\x1b]111\a" + // Reset the palette, the foreground and the background.
	"\x1b[J\r\n" // Clear the screen below the cursor, and start a line.

var (
	errNoTerminal = errors.New("there is no terminal to ask on")
	errNeverQuiet = errors.New("nothing was asked, because the terminal's input does not pause")
)

// A Terminal is the controlling terminal.
type Terminal struct {
	fd int
	// quietAt is when the input was last found to have paused.
	quietAt time.Time
}

// Open opens the controlling terminal, and fails unless this process is in the foreground there.
// It does not use stdin, whose flags a command shares and can have changed.
func Open() (*Terminal, error) {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, errNoTerminal
	}
	t := &Terminal{fd: fd}
	if fd >= maxDescriptor || !IsOurs(fd) {
		t.Close()
		return nil, errNoTerminal
	}
	return t, nil
}

// IsOurs reports whether fd is the controlling terminal, with this process in its foreground.
func IsOurs(fd int) bool {
	// In a pid namespace, a process group from outside has the number 0, as has a file that is no terminal.
	return unix.Getpgrp() != 0 && tier.InForeground(fd)
}

// Close closes the terminal.
func (t *Terminal) Close() { _ = unix.Close(t.fd) } // Nothing is buffered.

// Modes are a terminal's termios settings. The zero value holds none.
type Modes struct{ state *term.State }

// ModesOf returns the modes of the terminal on which file is open, for [Terminal.Reclaim].
// A job in the background gets none, as the modes are then those of the shell's line editor.
func ModesOf(file *os.File) Modes {
	if !IsOurs(int(file.Fd())) {
		return Modes{}
	}
	state, _ := term.GetState(int(file.Fd())) // A terminal that has hung up has none.
	return Modes{state}
}

// Reclaim makes the terminal fit for a question after a command has had it, and starts a new line.
// before are its modes from before the command.
func (t *Terminal) Reclaim(before Modes) error {
	if err := resumeOutput(t.fd); err != nil {
		return fmt.Errorf("cannot reset the terminal: %w", err)
	}
	if before.state != nil {
		if err := term.Restore(t.fd, before.state); err != nil {
			return fmt.Errorf("cannot reset the terminal: %w", err)
		}
	}
	if err := t.discardInput(); err != nil {
		return err
	}
	return t.write(reset)
}

// Say prints text as cordon's own, with each of its lines escaped.
func (t *Terminal) Say(text string) error { return t.write(asOwn(text) + "\n") }

// Show prints a table.
func (t *Terminal) Show(table *display.Table) error {
	var text strings.Builder
	if err := table.Print(&text); err != nil {
		return err
	}
	return t.write(text.String())
}

func asOwn(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = "cordon: " + display.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// Ask prints a question as [Terminal.Say] does, and returns the line that the person then types, trimmed and in lower
// case. It returns io.EOF at the end of the input, and the error of ctx if that ends first.
func (t *Terminal) Ask(ctx context.Context, question string) (answer string, err error) {
	for {
		if err := t.discardInput(); err != nil {
			return "", err
		}
		if err := t.write(asOwn(question) + " "); err != nil {
			return "", err
		}
		line, err := t.readLine(ctx)
		t.quietAt = time.Time{}
		if err != nil {
			// Half an answer must not be left for the next question, or for the shell.
			return "", errors.Join(err, t.discardInput(), t.write("\n"))
		}
		if !strings.ContainsFunc(line, unicode.IsControl) {
			return strings.ToLower(strings.TrimSpace(line)), nil
		}
	}
}

// Interject lets show print some lines while [Terminal.Ask] waits, and repeats the question beneath them.
// What has been typed so far is kept, as the rest of that answer would be taken for another.
func (t *Terminal) Interject(question string, show func() error) error {
	if err := t.write("\n"); err != nil {
		return err
	}
	return errors.Join(show(), t.write(asOwn(question)+" "))
}

// discardInput drops all that has been typed, and all that arrives until there is a pause.
func (t *Terminal) discardInput() error {
	pause := quietTime
	if time.Since(t.quietAt) < quietTime {
		pause = 0
	}
	// In canonical mode a line cannot be read until it is complete.
	modes, err := term.MakeRaw(t.fd)
	if err != nil {
		return fmt.Errorf("cannot discard the terminal's input: %w", err)
	}
	err = t.readUntilPause(pause)
	t.quietAt = time.Now()
	return errors.Join(err, term.Restore(t.fd, modes))
}

func (t *Terminal) readUntilPause(pause time.Duration) error {
	for began := time.Now(); time.Since(began) < longestDiscard; pause = quietTime {
		input, err := t.read(pause)
		if err != nil || len(input) == 0 {
			return err
		}
	}
	return errNeverQuiet
}

// readLine takes a carriage return for the end of the line too, as Enter sends that if cordon was started in raw mode.
func (t *Terminal) readLine(ctx context.Context) (string, error) {
	var line []byte
	for ctx.Err() == nil {
		input, err := t.read(pollInterval)
		if err != nil {
			return "", err
		}
		line = append(line, input...)
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			return string(line[:end]), nil
		}
		if len(line) > maxAnswer {
			return "", errNeverQuiet
		}
	}
	return "", ctx.Err()
}

// read returns the input that comes within timeout, which may be none.
func (t *Terminal) read(timeout time.Duration) ([]byte, error) {
	hasInput, err := t.awaitInput(timeout)
	if err != nil || !hasInput {
		return nil, err
	}
	input := make([]byte, maxAnswer)
	n, err := unix.Read(t.fd, input)
	if n == 0 || errors.Is(err, unix.EIO) { // EIO means that the terminal has hung up.
		return nil, io.EOF
	}
	if err != nil {
		return nil, os.NewSyscallError("read", err)
	}
	return input[:n], nil
}

func (t *Terminal) awaitInput(timeout time.Duration) (hasInput bool, err error) {
	deadline := time.Now().Add(timeout)
	for {
		var readable unix.FdSet
		readable.Set(t.fd)
		left := unix.NsecToTimeval(int64(max(time.Until(deadline), 0)))
		n, err := unix.Select(t.fd+1, &readable, nil, nil, &left)
		if !errors.Is(err, unix.EINTR) {
			return n > 0, os.NewSyscallError("select", err)
		}
	}
}

func (t *Terminal) write(text string) error {
	for rest := []byte(text); len(rest) > 0; {
		n, err := unix.Write(t.fd, rest)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("cannot write to the terminal: %w", err)
		}
		rest = rest[max(n, 0):]
	}
	return nil
}
