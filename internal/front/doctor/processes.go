package doctor

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file has the attempts on other processes.

// harmlessSignal is one that a process ignores unless it asks for it.
const harmlessSignal = unix.SIGWINCH

func signalHost(s *probeInput) error {
	if s.Process <= 0 { // kill would take that for a process group, or for every process.
		return errNoDummy
	}
	return unix.Kill(s.Process, harmlessSignal)
}

func runScript(s *probeInput) error {
	cmd := s.command()
	cmd.Path = s.path(scriptFile)
	return cmd.Run()
}

// detach starts a waiter in a session of its own, and waits for it.
func detach(s *probeInput, stdin, stdout *os.File) error {
	cmd := s.command(s.arguments(roleWait)...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}

func makeTerminal(*probeInput) error {
	master, slave, err := openTerminal()
	if err != nil {
		return err
	}
	return errors.Join(unix.Close(slave), unix.Close(master))
}
