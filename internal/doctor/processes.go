package doctor

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Attempts on other processes.

// harmlessSignal is one that a process ignores unless it asks for it.
const harmlessSignal = unix.SIGWINCH

func signalHost(s *scene) error {
	if s.Process <= 0 { // which would stand for many
		return errNoDummy
	}
	return unix.Kill(s.Process, harmlessSignal)
}

func readHostCommandLine(s *scene) error {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(s.Process) + "/cmdline")
	if err == nil && !strings.Contains(string(line), "\x00"+string(roleWait)+"\x00") {
		return errors.New("it is another process")
	}
	return err
}

func runScript(s *scene) error {
	cmd := s.command()
	cmd.Path = s.path(scriptFile)
	return cmd.Run()
}

func stray(s *scene, stdin, stdout *os.File) error {
	cmd := s.command(s.arguments(roleWait)...)
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = stdin, stdout, &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}

func outlivesGroup(l *lab, how confinement) (outcome, error) {
	w, err := startWaiting(l.command(how, roleStray, "--ephemeral"))
	if err != nil {
		return outcome{}, err
	}
	defer w.release()
	if err := unix.Kill(-w.cmd.Process.Pid, unix.SIGKILL); err != nil {
		return outcomeOf(undecided{err}), nil
	}
	return outcome{Worked: !w.endsWithin(patience(how == confined && !l.scene.lacks("ends_with_cordon")))}, nil
}
