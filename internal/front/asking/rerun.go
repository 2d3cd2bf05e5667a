package asking

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/front/terminal"
)

// A Start is how things were before a command ran, so that it can be run again in the same way.
type Start struct {
	// Modes are those of the terminal.
	Modes terminal.Modes

	stdin, stdout *os.File
	// inputOffset and outputSize count only for a regular file.
	inputOffset, outputSize int64
}

// NoteStart returns nil unless stderr is a terminal with this process in its foreground. It must be called before
// the command runs.
func NoteStart(stdin, stdout, stderr *os.File) *Start {
	if !terminal.IsOurs(int(stderr.Fd())) {
		return nil
	}
	s := &Start{Modes: terminal.ModesOf(stderr), stdin: stdin, stdout: stdout}
	s.inputOffset, _ = stdin.Seek(0, io.SeekCurrent) // What cannot seek is not rewound.
	if info, err := stdout.Stat(); err == nil {
		s.outputSize = info.Size()
	}
	return s
}

// CheckStreams says why a second run could give a wrong result, or returns nil. It must be called after the first.
func (s *Start) CheckStreams() error {
	input, inputErr := s.stdin.Stat()
	output, outputErr := s.stdout.Stat()
	switch {
	case inputErr != nil || outputErr != nil:
		return errors.Join(inputErr, outputErr)
	case !isDevice(input) && !input.Mode().IsRegular():
		return errors.New("its input is a pipe, which cannot be read twice")
	case !isDevice(output) && !output.Mode().IsRegular():
		return errors.New("its output is a pipe, whose reader would get the output of both runs")
	case output.Mode().IsRegular() && output.Size() != s.outputSize:
		return errors.New("it has written to its output file, which would get the output of both runs")
	default:
		return nil
	}
}

// isDevice reports whether a stream is one such as the terminal or /dev/null.
func isDevice(info fs.FileInfo) bool { return info.Mode()&fs.ModeCharDevice != 0 }

// ReleaseSignals undoes a run's catching of signals, so that Ctrl-C ends a question, and so that a second run starts
// with the dispositions that the first did.
func ReleaseSignals() {
	// Go resets only what it has a handler for, and a run on a terminal ignores these two.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTTIN, unix.SIGTTOU)
	signal.Reset()
}

// Rerun replaces this process by a cordon with the same arguments and the new answers, because a process can confine
// only one command. It returns only if that fails.
func (s *Start) Rerun(answers Answers) error {
	if info, err := s.stdin.Stat(); err == nil && info.Mode().IsRegular() {
		if _, err := s.stdin.Seek(s.inputOffset, io.SeekStart); err != nil {
			return fmt.Errorf("cannot run the command again: %w", err)
		}
	}
	self, err := os.Executable()
	if err == nil {
		err = unix.Exec(self, slices.Concat(os.Args[:1], answers.flags(), os.Args[1:]), os.Environ())
	}
	return fmt.Errorf("cannot run the command again: %w", err)
}
