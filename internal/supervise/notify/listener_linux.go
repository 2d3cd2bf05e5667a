package notify

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/seccomp"
)

// Listen passes each call that the listener receives to handle, and then answers it. It returns once no process is
// left under the filter. A call is valid only until handle returns.
//
// The answer starts as the filter's own verdict. handle can keep any call from the kernel, but it cannot let through
// a call that the filter has refused.
func Listen(filter *seccomp.Filter, listener int, scope Scope, handle func(*Call)) error {
	decoder, err := newDecoder(filter)
	if err != nil {
		return err
	}
	state := newInspector(scope)
	defer state.close()

	// From Linux 6.6 the caller and this thread can hand one CPU back and forth. That only saves time.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	mustPoll := !receivingEndsWithLastProcess(kernelRelease())

	var call Call
	for {
		n, ok, err := receive(listener, mustPoll)
		if !ok {
			return err
		}
		verdict, err := decoder.verdictOn(&n)
		if err != nil {
			return err
		}
		call = Call{
			Signature: decoder.signatureOf(n.number),
			Args:      n.args,
			Thread:    int(n.thread),
			Reply:     Reply{listener: listener, id: n.id, errno: verdict.Refusal, isMediated: verdict.IsMediated},
			inspector: state,
		}
		handle(&call)
		if call.isPostponed {
			continue
		}
		if err := call.Send(); err != nil {
			return err
		}
	}
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id           uint64
	thread, _    uint32
	number, arch uint32
	_            uint64
	args         [6]uint64
}

// receive waits for the next notification. It reports false after an error, and once no process is left.
// mustPoll is for the kernels on which receiving would wait for ever in that case.
func receive(listener int, mustPoll bool) (n notification, ok bool, err error) {
	for {
		if mustPoll {
			if isReady, err := poll(listener); !isReady {
				return n, false, err
			}
		}
		_, errno := blockingIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		switch errno {
		case 0:
			return n, true, nil
		case unix.ENOENT, unix.EINTR:
			// ENOENT means that one caller has stopped waiting, or that no process is left. Polling tells which.
			mustPoll = true
		default:
			return n, false, fmt.Errorf("cannot hear of a system call: %w", errno)
		}
	}
}

// poll waits until a notification is ready. It reports false after an error, and once no process is left.
func poll(listener int) (isReady bool, err error) {
	for {
		fds := [1]unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, err := unix.Poll(fds[:], -1)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return false, fmt.Errorf("cannot wait for a system call: %w", err)
		case fds[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0:
			return false, nil
		case fds[0].Revents&unix.POLLIN != 0:
			return true, nil
		}
	}
}

// kernelRelease returns what uname -r prints, or "" if that is not known.
func kernelRelease() string {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return ""
	}
	return unix.ByteSliceToString(system.Release[:])
}

// receivingEndsWithLastProcess reports whether SECCOMP_IOCTL_NOTIF_RECV returns once no process is left under the
// filter, as it does from Linux 6.11. A release that cannot be parsed counts as an old one.
func receivingEndsWithLastProcess(release string) bool {
	majorText, rest, _ := strings.Cut(release, ".")
	afterMinor := strings.TrimLeft(rest, "0123456789")
	major, _ := strconv.Atoi(majorText)
	minor, _ := strconv.Atoi(strings.TrimSuffix(rest, afterMinor))
	return major > 6 || (major == 6 && minor >= 11)
}

// These are the offsets of the fields of struct seccomp_data, which is a filter's input, and its size.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
	sizeofData   = offsetArgs + 6*wordSize
)

// A decoder finds out which call a notification is for, and what the filter has said of it.
type decoder struct {
	filter *seccomp.Filter
	vm     *bpf.VM
	input  []byte
	// signatures caches the rows of the table by the calls' numbers.
	signatures map[uint32]Signature
}

func newDecoder(filter *seccomp.Filter) (*decoder, error) {
	vm, err := bpf.NewVM(filter.Program())
	if err != nil {
		return nil, fmt.Errorf("cannot run the system call filter: %w", err)
	}
	return &decoder{filter: filter, vm: vm, input: make([]byte, sizeofData), signatures: map[uint32]Signature{}}, nil
}

// verdictOn runs the filter again, since the kernel does not tell the listener what the filter has returned.
func (d *decoder) verdictOn(n *notification) (seccomp.Notification, error) {
	// The virtual machine loads big-endian words, and the filter loads only the low half of an argument.
	binary.BigEndian.PutUint32(d.input[offsetNumber:], n.number)
	binary.BigEndian.PutUint32(d.input[offsetArch:], n.arch)
	for i, arg := range n.args {
		binary.BigEndian.PutUint32(d.input[offsetArgs+wordSize*i:], uint32(arg))
	}
	result, err := d.vm.Run(d.input)
	verdict, isNotification := seccomp.ParseNotification(uint32(result))
	if err != nil || !isNotification {
		return verdict, errors.Join(fmt.Errorf("the filter has no answer to system call %d", n.number), err)
	}
	return verdict, nil
}

func (d *decoder) signatureOf(number uint32) Signature {
	signature, isCached := d.signatures[number]
	if !isCached {
		signature = SignatureOf(d.filter.CallName(number))
		d.signatures[number] = signature
	}
	return signature
}
