package world

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A Screen is a pseudo-terminal with a program running on it, at which a test plays the person.
type Screen struct {
	// Keyboard is the terminal's master side. The Screen does all the reading from it.
	Keyboard *os.File

	w  *World
	mu sync.Mutex
	// shown is all that the terminal has shown, and read is how much of it [Screen.Await] has passed.
	shown string
	read  int
}

// StartOnTerminal starts a command on a new controlling terminal. The end of the test ends whatever still runs there.
func (w *World) StartOnTerminal(cmd *exec.Cmd) *Screen {
	w.T.Helper()
	master, slave, err := pty.Open()
	w.Check(err)
	defer slave.Close()
	w.Check(slave.Chown(w.UID, -1))
	w.Check(pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 200}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
	w.Check(cmd.Start())

	s := &Screen{Keyboard: master, w: w}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		s.collect()
	}()
	w.T.Cleanup(func() {
		// The job in the foreground may catch SIGHUP, so closing the terminal is not enough to end it.
		if job, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPGRP); err == nil && job > 1 {
			_ = unix.Kill(-job, unix.SIGKILL)
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
		// cordon must finish writing its log before the test removes the home.
		select {
		case <-closed:
		case <-time.After(5 * time.Second):
		}
		_ = master.Close()
	})
	return s
}

// collect keeps what the terminal shows, until the last process has closed it.
func (s *Screen) collect() {
	buffer := make([]byte, 4096)
	for {
		n, err := s.Keyboard.Read(buffer)
		if err != nil {
			return
		}
		s.mu.Lock()
		s.shown += string(buffer[:n])
		s.mu.Unlock()
	}
}

// String returns all that the terminal has shown.
func (s *Screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown
}

// Type presses keys.
func (s *Screen) Type(keys string) {
	s.w.T.Helper()
	_, err := io.WriteString(s.Keyboard, keys)
	s.w.Check(err)
}

// Await waits for text to be shown after the text that it last waited for, and returns what came between the two.
func (s *Screen) Await(text string) string {
	s.w.T.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		before, _, isShown := strings.Cut(s.String()[s.read:], text)
		if isShown {
			s.read += len(before) + len(text)
			return before
		}
		if time.Now().After(deadline) {
			s.w.T.Fatalf("want %q on the terminal, which shows %q", text, before)
		}
	}
}
