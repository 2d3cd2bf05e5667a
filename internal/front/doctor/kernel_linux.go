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

func mount(*scene) error { return reached(unix.Mount("", "missing", "", 0, ""), unix.ENOENT) }

func ioUring(*scene) error {
	_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, 0, 0)
	return reached(errno, unix.EFAULT)
}

func bpf(*scene) error {
	_, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_MAP_CREATE, 0, 0)
	return reached(errno, unix.EINVAL)
}

func keyring(*scene) error {
	_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
	return reached(err, unix.ENOKEY)
}

func userNamespace(s *scene) error {
	return reached(forkOnly(s, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}), unix.ENOENT)
}

func dialAbstract(s *scene) error { return dial("unix", s.Abstract) }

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
	// With this, a port where nobody listens says so at once.
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_RECVERR, 1); err != nil {
		return undecided{err}
	}
	if err := unix.Sendto(fd, []byte{0}, flags|unix.MSG_NOSIGNAL, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil {
		return err
	}
	awaitInput(fd)
	_, _, err = unix.Recvfrom(fd, make([]byte, 1), unix.MSG_DONTWAIT)
	if errors.Is(err, unix.ECONNRESET) { // the dummy hung up on what was sent
		return nil
	}
	return err
}

func awaitInput(fd int) {
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(patience(true).Milliseconds()))
	}
}

func sendToHost(s *scene) error   { return sendUnconnected(unix.SOCK_DGRAM, 0, s.UDP) }
func fastOpenHost(s *scene) error { return sendUnconnected(unix.SOCK_STREAM, unix.MSG_FASTOPEN, s.TCP) }

func readHostCommandLine(s *scene) error {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(s.Process) + "/cmdline")
	if err == nil && !strings.Contains(string(line), "\x00"+string(roleWait)+"\x00") {
		return errors.New("it is another process")
	}
	return err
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

// endsWithin reports whether every process that has its stdout does.
func (w *waiter) endsWithin(limit time.Duration) bool {
	_ = w.stdout.SetReadDeadline(time.Now().Add(limit)) // a pipe takes one
	_, err := io.Copy(io.Discard, w.stdout)
	return err == nil
}
