package emulate

import (
	"encoding/binary"
	"runtime"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/internal/supervise/notify"
	"cordon/seccomp"
)

// Package seccomp may not import package notify, so it has its own list of the calls that are mediated, and of the
// arguments that it checks. These tests hold that list, notify's table and the emulator's handlers together.

// A hostFilter is the filter for the oldest Landlock, which leaves the most to the emulator.
type hostFilter struct {
	t    *testing.T
	vm   *bpf.VM
	rows map[uint32]notify.Signature
}

func newHostFilter(t *testing.T) hostFilter {
	t.Helper()
	filter, err := seccomp.New(seccomp.Options{Host: &seccomp.Host{}})
	must(t, err)
	vm, err := bpf.NewVM(filter.Program())
	must(t, err)
	rows := map[uint32]notify.Signature{}
	for number := range uint32(1024) {
		rows[number] = notify.SignatureOf(filter.CallName(number))
	}
	return hostFilter{t: t, vm: vm, rows: rows}
}

func (f hostFilter) run(number uint32, args [6]uint32) uint32 {
	// This is a struct seccomp_data, in the big-endian words that the virtual machine loads.
	words := []uint32{number, unix.AUDIT_ARCH_X86_64, 0, 0}
	if runtime.GOARCH == "arm64" {
		words[1] = unix.AUDIT_ARCH_AARCH64
	}
	for _, arg := range args {
		words = append(words, arg, 0)
	}
	input, err := binary.Append(nil, binary.BigEndian, words)
	must(f.t, err)
	result, err := f.vm.Run(input)
	must(f.t, err)
	return uint32(result)
}

// mediates reports whether the filter mediates any use of a call. It goes by the first two arguments alone.
func (f hostFilter) mediates(number uint32) bool {
	for first := range uint32(3) {
		for _, second := range []uint32{0, 1, unix.F_SETOWN} {
			if verdict, _ := seccomp.ParseNotification(f.run(number, [6]uint32{first, second})); verdict.IsMediated {
				return true
			}
		}
	}
	return false
}

func TestTheFilterMediatesJustTheCallsThatAreEmulated(t *testing.T) {
	const notImplemented = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	filter := newHostFilter(t)
	for number, row := range filter.rows {
		isEmulated := changesMetadata(row.Op) || handlerFor(row.Op) != nil
		isMediated := filter.mediates(number)
		if isMediated && !isEmulated {
			t.Errorf("%s is mediated, but has no row in the table or no handler", row.Name)
		}
		if isEmulated && !isMediated && filter.run(number, [6]uint32{}) != notImplemented {
			t.Errorf("%s has a handler, but the filter does not send it there", row.Name)
		}
	}
}

// The filter lets a call pass if its pid is 0, which stands for the caller. It must look where the emulator does.
func TestTheFilterAndTheTableAgreeOnWhichArgumentIsThePid(t *testing.T) {
	filter := newHostFilter(t)
	for number, row := range filter.rows {
		if row.Op != notify.AffectProcess {
			continue
		}
		var args [6]uint32
		if row.Name == "ioprio_set" {
			args[0] = 1 // IOPRIO_WHO_PROCESS
		}
		args[row.TargetArg.Index()] = 4321
		if verdict, _ := seccomp.ParseNotification(filter.run(number, args)); !verdict.IsMediated {
			t.Errorf("%s%d is not mediated", row.Name, args)
		}
	}
}

func TestTheFilterAndTheTableAgreeOnWhichArgumentHasTheOpenFlags(t *testing.T) {
	filter := newHostFilter(t)
	for number, row := range filter.rows {
		if row.Op != notify.Open {
			continue
		}
		var args [6]uint32
		args[row.FlagsArg.Index()] = unix.O_RDONLY | unix.O_TRUNC
		if result := filter.run(number, args); result != unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES) {
			t.Errorf("%s%#o gives %#x", row.Name, args, result)
		}
	}
}
