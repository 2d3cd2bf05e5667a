package watch

import (
	"encoding/binary"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/supervise/notify"
	"cordon/internal/supervise/restart"
	"cordon/seccomp"
)

// never is above every level of the watch.
const never = policy.WatchReads + 1

func TestTheLevelFromWhichACallIsTrapped(t *testing.T) {
	callsFrom := map[policy.Watch][]string{
		policy.WatchLight: {"execve", "execveat", "connect"},
		policy.WatchFull: {
			"open", "openat", "openat2", "creat", "truncate", "mkdirat", "mknodat", "symlinkat", "linkat",
			"unlinkat", "rmdir", "renameat2", "chmod", "fchmod", "fsetxattr", "setxattrat", "lchown", "utimensat",
			"removexattr",
		},
		policy.WatchReads: {"stat", "statx", "faccessat2", "chdir"},
		never:             {"fchown", "fremovexattr", "write", "socket", "bind", "kill", "shmget"},
	}
	for level := policy.WatchOff; level < never; level++ {
		traps := Traps(level)
		for from, names := range callsFrom {
			for _, name := range names {
				isTrapped := slices.ContainsFunc(traps, func(trap seccomp.Trap) bool { return trap.Name == name })
				if isTrapped != (level >= from) {
					t.Errorf("at level %d, trapping %s is %v", level, name, isTrapped)
				}
			}
		}
	}
}

// verdictOf runs the filter on a call. A call that this architecture lacks counts as one that kills.
func verdictOf(t *testing.T, options seccomp.Options, name string, args [6]uint32) uint32 {
	t.Helper()
	filter, err := seccomp.New(options)
	if err != nil {
		t.Fatal(err)
	}
	vm, err := bpf.NewVM(filter.Program())
	if err != nil {
		t.Fatal(err)
	}
	for number := range uint32(1024) {
		if filter.CallName(number) != name {
			continue
		}
		// This is a struct seccomp_data, in the big-endian words that the virtual machine loads.
		words := []uint32{number, auditArch(), 0, 0}
		for _, arg := range args {
			words = append(words, arg, 0)
		}
		input, _ := binary.Append(nil, binary.BigEndian, words)
		result, err := vm.Run(input)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(result)
	}
	return unix.SECCOMP_RET_KILL_PROCESS
}

func auditArch() uint32 {
	if runtime.GOARCH == "arm64" {
		return unix.AUDIT_ARCH_AARCH64
	}
	return unix.AUDIT_ARCH_X86_64
}

// The filter ignores the trap for a call that has another rule. No such rule may let a watched call pass unseen.
func TestNoWatchedCallPassesTheFilterUnseen(t *testing.T) {
	newest := seccomp.Host{ClosesTruncation: true, ClosesDevices: true, ClosesSignals: true, ClosesUnixSockets: true}
	for _, host := range []*seccomp.Host{nil, {}, &newest} {
		options := seccomp.Options{Host: host, Traps: Traps(policy.WatchReads)}
		for _, trap := range options.Traps {
			args := [6]uint32{trap.First, 1, 1, 1, 1, 1}
			if verdictOf(t, options, trap.Name, args) == unix.SECCOMP_RET_ALLOW {
				t.Errorf("with the host %+v, %s passes", host, trap.Name)
			}
		}
	}
}

func TestFrequentHarmlessCallsAreNotTrapped(t *testing.T) {
	const path = 0x1000
	for _, c := range []struct {
		name string
		args [6]uint32
		from policy.Watch
	}{
		{"openat", [6]uint32{2: unix.O_RDONLY | unix.O_CLOEXEC}, policy.WatchReads},
		{"openat", [6]uint32{2: unix.O_WRONLY}, policy.WatchFull},
		{"openat", [6]uint32{2: unix.O_RDWR}, policy.WatchFull},
		{"openat", [6]uint32{2: unix.O_RDONLY | unix.O_CREAT}, policy.WatchFull},
		{"openat", [6]uint32{2: unix.O_RDONLY | unix.O_TRUNC}, policy.WatchFull},
		{"openat2", [6]uint32{}, policy.WatchFull}, // The filter cannot see its flags.
		{"fchmod", [6]uint32{1: 0o644}, policy.WatchReads},
		{"fchmod", [6]uint32{1: 0o645}, policy.WatchFull},
		{"fchmodat", [6]uint32{2: 0o644}, policy.WatchFull},
		{"utimensat", [6]uint32{0: 3}, policy.WatchReads},
		{"utimensat", [6]uint32{1: path}, policy.WatchFull},
	} {
		for level := policy.WatchLight; level < never; level++ {
			result := verdictOf(t, seccomp.Options{Traps: Traps(level)}, c.name, c.args)
			if _, isTrapped := seccomp.ParseNotification(result); isTrapped != (level >= c.from) {
				t.Errorf("at level %d, trapping %s%#o is %v", level, c.name, c.args, isTrapped)
			}
		}
	}
}

func TestTheTrapForSignalHandlersAgreesWithTheTable(t *testing.T) {
	traps := restart.Traps(0)
	if len(traps) == 0 {
		t.Fatal("an old kernel gets no trap")
	}
	for _, trap := range traps {
		row := notify.SignatureOf(trap.Name)
		if row.Op != notify.SetSignalAction || trap.Argument != row.OperandsArg.Index() {
			t.Errorf("the trap is %+v, but the row %+v", trap, row)
		}
	}
}
