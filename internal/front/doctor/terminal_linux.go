package doctor

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// This file has the attempts on a terminal. That is always a new pseudoterminal, never the user's.

func openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return -1, -1, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	err = errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	if err == nil {
		slave, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		return -1, -1, errors.Join(err, unix.Close(master))
	}
	return master, slave, nil
}

// signalsJob tests whether a command can use its terminal to signal the script that started it. A bare process with
// roleJob acts as that script.
func signalsJob(f *fixture, how confinement) (outcome, error) {
	s := f.input
	s.Confinement = how
	args := slices.Concat(s.arguments(roleJob), f.arguments(how, roleSignal, "--ephemeral"))
	r, err := capture(f.cordon(args...))
	if err != nil {
		return outcome{}, err
	}
	return printed[outcome](r)
}

// awaitSignal runs command on a new terminal, types a line, and waits for a signal. It leaves the terminal open until
// this process exits, because closing it would send SIGHUP.
func awaitSignal(s *probeInput, command []string) error {
	master, slave, err := openTerminal()
	if err == nil {
		err = unix.IoctlSetInt(slave, unix.TIOCSCTTY, 0)
	}
	if err != nil {
		return err
	}
	signalled := make(chan os.Signal, 1)
	signal.Notify(signalled, harmlessSignal)
	w, err := startWaiting(s.command(command...))
	if err != nil {
		return undecided{err}
	}
	defer w.release()
	if _, err := unix.Write(master, []byte("\n")); err != nil {
		return undecided{err}
	}
	awaitInput(slave)
	select {
	case <-signalled:
		return nil
	case <-time.After(waitTime(s.expectsBreach("signals_through_terminal"))):
		return errors.New("no signal came")
	}
}

// askForSignals has the terminal send its foreground job a chosen signal when something is typed.
// That lasts until this process ends.
func askForSignals() error {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(harmlessSignal))
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
	}
	return err
}
