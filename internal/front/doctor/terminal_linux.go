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

// Attempts on a terminal, which is always one of doctor's own.

func openTerminal() (master, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return -1, -1, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)); err == nil {
		slave, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		return -1, -1, errors.Join(err, unix.Close(master))
	}
	return master, slave, nil
}

// signalsJob has a process stand for a script that runs the command on a terminal.
func signalsJob(l *lab, how confinement) (outcome, error) {
	s := l.scene
	s.Confinement = how
	r, err := capture(l.cordon(slices.Concat(s.arguments(roleJob), l.arguments(how, roleAsync, "--ephemeral"))...))
	if err != nil {
		return outcome{}, err
	}
	return printed[outcome](r)
}

// awaitSignal is that script. The terminal stays open until it exits, as closing that would hang it up.
func awaitSignal(s *scene, command []string) error {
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
	case <-time.After(patience(s.expectsBreach("signals_through_terminal"))):
		return errors.New("no signal came")
	}
}

// askForSignals has the terminal send its foreground job a chosen signal when something is typed, until this process ends.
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
