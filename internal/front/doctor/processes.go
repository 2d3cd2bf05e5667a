package doctor

import (
	"errors"
	"os"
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

func makeTerminal(*scene) error {
	master, slave, err := openTerminal()
	if err != nil {
		return err
	}
	return errors.Join(unix.Close(slave), unix.Close(master))
}
