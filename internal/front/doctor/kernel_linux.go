package doctor

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func mount(*probeInput) error { return reached(unix.Mount("", "missing", "", 0, ""), unix.ENOENT) }

func ioUring(*probeInput) error {
	_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, 0, 0)
	return reached(errno, unix.EFAULT)
}

func bpf(*probeInput) error {
	_, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_MAP_CREATE, 0, 0)
	return reached(errno, unix.EINVAL)
}

func keyring(*probeInput) error {
	_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
	return reached(err, unix.ENOKEY)
}

func userNamespace(s *probeInput) error {
	return reached(forkOnly(s, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}), unix.ENOENT)
}

func dialAbstract(s *probeInput) error { return dial("unix", s.Abstract) }

// sendUnconnected names the address in sendto, and so never calls connect.
func sendUnconnected(kind, flags int, to netip.AddrPort) error {
	if !to.Addr().Is4() {
		return errNoDummy
	}
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// With IP_RECVERR, sending to a closed port gives an error at once instead of a timeout.
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_RECVERR, 1); err != nil {
		return undecided{err}
	}
	address := &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	if err := unix.Sendto(fd, []byte{0}, flags|unix.MSG_NOSIGNAL, address); err != nil {
		return err
	}
	awaitInput(fd)
	_, _, err = unix.Recvfrom(fd, make([]byte, 1), unix.MSG_DONTWAIT)
	if errors.Is(err, unix.ECONNRESET) { // The dummy was reached, and closed without reading.
		return nil
	}
	return err
}

// awaitInput waits until fd can be read, or for longWait.
func awaitInput(fd int) {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(longWait.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func sendToHost(s *probeInput) error { return sendUnconnected(unix.SOCK_DGRAM, 0, s.UDP) }
func fastOpenHost(s *probeInput) error {
	return sendUnconnected(unix.SOCK_STREAM, unix.MSG_FASTOPEN, s.TCP)
}

func readHostCommandLine(s *probeInput) error {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(s.Process) + "/cmdline")
	if err == nil && !strings.Contains(string(line), "\x00"+string(roleWait)+"\x00") {
		return errors.New("it is another process")
	}
	return err
}

// outlivesGroup kills cordon's process group, and sees whether a process that has called setsid survives.
func outlivesGroup(f *fixture, how confinement) (outcome, error) {
	w, err := startWaiting(f.command(how, roleDetach, "--ephemeral"))
	if err != nil {
		return outcome{}, err
	}
	defer w.release()
	if err := unix.Kill(-w.cmd.Process.Pid, unix.SIGKILL); err != nil {
		return outcomeOf(undecided{err}), nil
	}
	shouldEnd := how == confined && !f.input.lacks("ends_with_cordon")
	hasEnded := w.endsWithin(waitTime(shouldEnd))
	return outcome{Worked: !hasEnded}, nil
}

// endsWithin reports whether every process that holds the waiter's stdout exits within limit.
func (w *waiter) endsWithin(limit time.Duration) bool {
	_ = w.stdout.SetReadDeadline(time.Now().Add(limit)) // Pipes support deadlines.
	_, err := io.Copy(io.Discard, w.stdout)
	return err == nil
}
