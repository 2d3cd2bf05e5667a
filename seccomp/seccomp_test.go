//go:build linux

package seccomp

import (
	"encoding/binary"
	"maps"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// tables has the system calls of each architecture that the filter supports.
var tables = map[string]*arch.Info{"amd64": arch.X86_64, "arm64": arch.AARCH64}

const (
	retAllow = unix.SECCOMP_RET_ALLOW
	retErrno = unix.SECCOMP_RET_ERRNO
	x32      = 0x40000000
)

type call struct {
	arch, number uint32
	args         [6]uint64
}

// named returns the call that has this name on an architecture.
func named(table *arch.Info, name string, args [6]uint64) call {
	return call{uint32(table.ID), uint32(table.SyscallNames[name]), args}
}

// everyCall returns each call number twice: with all arguments 0, and with all arguments 1.
func everyCall(table *arch.Info) []call {
	var calls []call
	for _, number := range everyNumber() {
		calls = append(calls, call{arch: uint32(table.ID), number: number})
		calls = append(calls, call{uint32(table.ID), number, [6]uint64{1, 1, 1, 1, 1, 1}})
	}
	return calls
}

// simulate returns a function that runs the assembled program in the BPF VM.
func simulate(t *testing.T, program code) func(call) uint32 {
	t.Helper()
	raw, err := bpf.Assemble(program)
	if err != nil {
		t.Fatal(err)
	}
	decoded, ok := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(decoded)
	if !ok || err != nil {
		t.Fatal("the program is not valid: ", err)
	}
	return func(c call) uint32 {
		// The VM loads big-endian words where the kernel loads native ones.
		words := []uint32{c.number, c.arch, 0, 0}
		for _, arg := range c.args {
			words = append(words, uint32(arg), uint32(arg>>32))
		}
		var data []byte
		for _, word := range words {
			data = binary.BigEndian.AppendUint32(data, word)
		}
		verdict, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(verdict)
	}
}

func everyNumber() []uint32 {
	numbers := []uint32{x32 - 1, 1 << 31, 1<<32 - 1}
	for n := range uint32(1024) {
		numbers = append(numbers, n, n|x32)
	}
	return numbers
}

func TestEveryCallNumber(t *testing.T) {
	for name, table := range tables {
		run := simulate(t, compile(table, Options{}))
		for _, number := range everyNumber() {
			callName, known := table.SyscallNumbers[int(number)]
			if _, isChecked := argumentRules(Options{})[callName]; isChecked {
				continue
			}
			want := retErrno | uint32(unix.EPERM)
			if slices.Contains(allowedCalls, callName) {
				want = retAllow
			} else if !known || slices.Contains(absentCalls, callName) {
				want = retErrno | uint32(unix.ENOSYS)
			}
			for _, fill := range []uint64{0, 1<<64 - 1} {
				args := [6]uint64{fill, fill, fill, fill, fill, fill}
				if got := run(call{uint32(table.ID), number, args}); got != want {
					t.Errorf("%s %d (%s): got %#x, want %#x", name, number, callName, got, want)
				}
			}
		}
	}
}

func TestEveryOtherArchitectureIsKilled(t *testing.T) {
	for name, table := range tables {
		run := simulate(t, compile(table, Options{}))
		for _, other := range []*arch.Info{
			arch.X86_64, arch.I386, arch.AARCH64, arch.ARM, arch.PPC64LE, arch.S390X, arch.MIPS, {},
		} {
			if other == table {
				continue
			}
			for _, number := range everyNumber() {
				if got := run(call{arch: uint32(other.ID), number: number}); got != unix.SECCOMP_RET_KILL_PROCESS {
					t.Fatalf("%s lets call %d of %s live: %#x", name, number, other.Name, got)
				}
			}
		}
	}
}

func TestLists(t *testing.T) {
	listed := slices.Concat(allowedCalls, absentCalls, slices.Collect(maps.Keys(argumentRules(Options{}))))
	for i, name := range listed {
		_, onAMD64 := arch.X86_64.SyscallNames[name]
		_, onARM64 := arch.AARCH64.SyscallNames[name]
		if !onAMD64 && !onARM64 || slices.Index(listed, name) != i {
			t.Errorf("%s is no system call, or is listed twice", name)
		}
	}
	for _, name := range []string{
		"mount", "umount2", "pivot_root", "chroot", "open_tree", "open_tree_attr", "move_mount",
		"fsopen", "fsmount", "fspick", "mount_setattr", "setns", "unshare", "clone", "clone3",
		"bpf", "perf_event_open", "userfaultfd", "io_uring_setup", "keyctl", "add_key", "request_key",
		"open_by_handle_at", "fanotify_init", "init_module", "finit_module", "kexec_load", "reboot", "swapon",
		"syslog", "acct", "quotactl",
		"modify_ldt", "iopl", "ioperm", "vhangup", "settimeofday", "clock_settime", "socket", "ioctl",
	} {
		if slices.Contains(allowedCalls, name) {
			t.Errorf("%s is allowed without a check", name)
		}
	}
}

// An argumentCase is a call and the error that it must get, or 0.
type argumentCase struct {
	name string
	args [6]uint64
	want unix.Errno
}

func argumentCases() []argumentCase {
	const threadFlags = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
	cases := []argumentCase{
		{"clone", [6]uint64{uint64(unix.SIGCHLD)}, 0},
		{"clone", [6]uint64{threadFlags}, 0},
		{"unshare", [6]uint64{unix.CLONE_FILES | unix.CLONE_FS}, 0},
		{"unshare", [6]uint64{unix.CLONE_NEWTIME}, unix.EPERM},
		{"ioctl", [6]uint64{unix.TIOCSTI, unix.TCGETS}, 0},
		{"ioctl", [6]uint64{0, unix.TIOCSPGRP}, 0},
		{"personality", [6]uint64{personaQuery}, 0},
		{"personality", [6]uint64{personaNoRandomize}, 0},
		{"personality", [6]uint64{0x100000}, unix.EPERM}, // This flag maps page zero.
		{"socketpair", [6]uint64{unix.AF_UNIX, unix.SOCK_DGRAM}, 0},
		{"socketpair", [6]uint64{unix.AF_TIPC, unix.SOCK_DGRAM}, unix.EOPNOTSUPP},
		{"seccomp", [6]uint64{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}, 0},
		{"kill", [6]uint64{0, 9}, unix.EPERM},
		{"kill", [6]uint64{2, 0}, 0},
		{"setpriority", [6]uint64{unix.PRIO_PROCESS, 0}, 0},
		{"setpriority", [6]uint64{unix.PRIO_PGRP, 2}, 0},
		{"setpriority", [6]uint64{unix.PRIO_PGRP, 0}, unix.EPERM},
		{"ioprio_set", [6]uint64{1, 0}, 0},
		{"ioprio_set", [6]uint64{ioprioWhoGroup, 0}, unix.EPERM},
	}
	for _, flag := range []uint64{
		unix.CLONE_NEWUSER, unix.CLONE_NEWNS, unix.CLONE_NEWPID, unix.CLONE_NEWNET,
		unix.CLONE_NEWIPC, unix.CLONE_NEWUTS, unix.CLONE_NEWCGROUP,
	} {
		cases = append(cases, argumentCase{"clone", [6]uint64{flag | 17}, unix.EPERM})
		cases = append(cases, argumentCase{"unshare", [6]uint64{flag}, unix.EPERM})
	}
	for _, request := range []uint64{
		unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD, unix.TIOCCONS,
		setConsoleKey, setConsoleKeyString, setConsoleKeycode,
	} {
		cases = append(cases, argumentCase{"ioctl", [6]uint64{0, request}, unix.EPERM})
	}
	for family := range uint64(unix.AF_MAX + 2) {
		for kind := range uint64(unix.SOCK_PACKET + 2) {
			for _, protocol := range []uint64{
				0, unix.IPPROTO_ICMP, unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_SCTP, unix.IPPROTO_MPTCP,
			} {
				args := [6]uint64{family, kind | unix.SOCK_CLOEXEC, protocol}
				cases = append(cases, argumentCase{"socket", args, socketVerdict(family, kind, protocol)})
			}
		}
	}
	// The kernel ignores the high half of each, so the filter must too.
	for _, c := range cases {
		for i := range 3 {
			c.args[i] |= 0xdead << 32
		}
		cases = append(cases, c)
	}
	return cases
}

func socketVerdict(family, kind, protocol uint64) unix.Errno {
	internet := family == unix.AF_INET || family == unix.AF_INET6
	switch {
	case family == unix.AF_UNIX, family == unix.AF_NETLINK && protocol == unix.NETLINK_ROUTE:
		return 0
	case family == unix.AF_NETLINK:
		return unix.EPROTONOSUPPORT
	case !internet:
		return unix.EAFNOSUPPORT
	case kind != unix.SOCK_STREAM && kind != unix.SOCK_DGRAM:
		return unix.EPERM
	case protocol != 0 && protocol != unix.IPPROTO_TCP && protocol != unix.IPPROTO_UDP:
		return unix.EPROTONOSUPPORT
	}
	return 0
}

func TestArguments(t *testing.T) {
	for name, table := range tables {
		run := simulate(t, compile(table, Options{RefuseGroupKill: true}))
		untested := argumentRules(Options{})
		for _, c := range argumentCases() {
			delete(untested, c.name)
			want := uint32(retAllow)
			if c.want != 0 {
				want = retErrno | uint32(c.want)
			}
			if got := run(named(table, c.name, c.args)); got != want {
				t.Errorf("%s %s%#x: got %#x, want %#x", name, c.name, c.args, got, want)
			}
		}
		if len(untested) > 0 {
			t.Errorf("no case for %v", slices.Collect(maps.Keys(untested)))
		}
		run = simulate(t, compile(table, Options{}))
		if run(named(table, "kill", [6]uint64{})) != retAllow {
			t.Errorf("%s refuses kill(0, …) unasked", name)
		}
	}
}

// TestListeningChangesNoVerdict checks that a program with traps and reports allows and refuses the same calls as the
// plain one, both with a listener and without.
func TestListeningChangesNoVerdict(t *testing.T) {
	traps := []Trap{
		{Name: "execve"}, {Name: "openat", Argument: 2, Bits: unix.O_WRONLY}, {Name: "mount"},
		{Name: "rt_sigaction", First: 17, Argument: 1, Bits: 1<<32 - 1},
	}
	for name, table := range tables {
		watched := compile(table, Options{Traps: traps, ReportRefusals: true})
		raw, err := bpf.Assemble(watched)
		if err != nil {
			t.Fatal(err)
		}
		fallback, _ := bpf.Disassemble(withoutListener(raw))
		plain := simulate(t, compile(table, Options{}))
		heard, alone := simulate(t, watched), simulate(t, fallback)

		calls := everyCall(table)
		for _, c := range argumentCases() {
			if c.name != "seccomp" {
				calls = append(calls, named(table, c.name, c.args))
			}
		}
		for _, c := range calls {
			if want := plain(c); fallbackFor(heard(c)) != want || alone(c) != want {
				t.Errorf("%s call %d%#x: %#x with a listener and %#x without, want %#x",
					name, c.number, c.args, heard(c), alone(c), want)
			}
		}

		newListener := [6]uint64{1: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}
		for c, want := range map[call]uint32{
			named(table, "execve", [6]uint64{}):                 unix.SECCOMP_RET_USER_NOTIF,
			named(table, "openat", [6]uint64{2: unix.O_WRONLY}): unix.SECCOMP_RET_USER_NOTIF,
			named(table, "openat", [6]uint64{}):                 retAllow,
			named(table, "rt_sigaction", [6]uint64{17, 0x1000}): unix.SECCOMP_RET_USER_NOTIF,
			named(table, "rt_sigaction", [6]uint64{17, 0}):      retAllow,
			named(table, "rt_sigaction", [6]uint64{2, 0x1000}):  retAllow,
			named(table, "mount", [6]uint64{}):                  unix.SECCOMP_RET_USER_NOTIF | uint32(unix.EPERM),
			named(table, "clone3", [6]uint64{}):                 retErrno | uint32(unix.ENOSYS),
			named(table, "seccomp", newListener):                retErrno | uint32(unix.EBUSY),
		} {
			if got := heard(c); got != want {
				t.Errorf("%s call %d%#x: got %#x, want %#x", name, c.number, c.args, got, want)
			}
		}
	}
}

func TestAFilterThatNotifiesRefusesAnotherListener(t *testing.T) {
	for name, table := range tables {
		for _, options := range []Options{
			{}, {KillOnRawSocket: true}, {ReportRefusals: true}, {Host: &Host{}}, {Traps: []Trap{{Name: "execve"}}},
		} {
			filter := compile(table, options)
			notifies := slices.ContainsFunc(filter, func(instruction bpf.Instruction) bool {
				ret, ok := instruction.(bpf.RetConstant)
				return ok && ret.Val&unix.SECCOMP_RET_ACTION_FULL == unix.SECCOMP_RET_USER_NOTIF
			})
			want := uint32(retAllow)
			if notifies {
				want = retErrno | uint32(unix.EBUSY)
			}
			args := [6]uint64{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}
			if got := simulate(t, filter)(named(table, "seccomp", args)); got != want {
				t.Errorf("%s with %+v: got %#x, want %#x", name, options, got, want)
			}
		}
	}
}

func TestParseNotification(t *testing.T) {
	for _, c := range []struct {
		kind     string
		rule     code
		want     Notification
		notifies bool
	}{
		{"allowed", allow, Notification{}, false},
		{"refused", refuse, Notification{}, false},
		{"trapped", Trap{}.rule(), Notification{}, true},
		{"reported", reported(refuse), Notification{Refusal: unix.EPERM}, true},
		{"fatal", code{notify(killBit | uint32(unix.EPERM))}, Notification{Refusal: unix.EPERM}, true},
		{"mediated", mediateOrFail(unix.EACCES), Notification{IsMediated: true}, true},
	} {
		got, notifies := ParseNotification(simulate(t, c.rule)(call{}))
		if got != c.want || notifies != c.notifies {
			t.Errorf("%s: got %+v and %v, want %+v and %v", c.kind, got, notifies, c.want, c.notifies)
		}
	}
}

func TestFarBranches(t *testing.T) {
	for _, padding := range []int{253, 254, 255, 256, 600} {
		then := slices.Concat(slices.Repeat(loadArg(1), padding), allow)
		run := simulate(t, slices.Concat(loadArg(0), ifOneOf([]uint32{1, 2, 3}, then), refuse))
		for value := range uint64(5) {
			if got := run(call{args: [6]uint64{value}}); (got == retAllow) != (value >= 1 && value <= 3) {
				t.Errorf("past %d instructions, %d gives %#x", padding, value, got)
			}
		}
	}
}

// TestKernelAgreesWithTheVM makes every call on the real kernel. None is carried
// out: in the installed program, allowing is replaced by a telltale error. Calls
// without a mark in their last argument pass, which keeps the thread alive.
func TestKernelAgreesWithTheVM(t *testing.T) {
	const mark, telltale = 0x5ec0_3b9f, 4000
	table := tables[runtime.GOARCH]
	filter := compile(table, Options{RefuseGroupKill: true})
	run := simulate(t, filter)
	defused := slices.Clone(filter)
	for i := range defused {
		if defused[i] == allow[0] {
			defused[i] = fail(telltale)[0]
		}
	}
	raw, err := bpf.Assemble(slices.Concat(loadArg(5), ifEqual(mark, defused), allow))
	if err != nil {
		t.Fatal(err)
	}

	var calls []call
	for _, number := range everyNumber() {
		// The kernel's two calls for uprobes bypass every filter.
		if runtime.GOARCH != "amd64" || number != 335 && number != 336 {
			calls = append(calls, call{arch: uint32(table.ID), number: number})
		}
	}
	for _, c := range argumentCases() {
		calls = append(calls, named(table, c.name, c.args))
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // It is never unlocked, so the filtered thread ends with this goroutine.
		loaded := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			t.Error(err)
			return
		}
		_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0,
			uintptr(unsafe.Pointer(&loaded)))
		if errno != 0 {
			t.Error("the kernel refuses the program: ", errno)
			return
		}
		if _, _, errno := unix.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, mark); errno != telltale {
			t.Error("calls would be carried out: ", errno)
			return
		}
		for _, c := range calls {
			want := unix.Errno(telltale)
			if verdict := run(c); verdict != retAllow {
				want = unix.Errno(verdict & unix.SECCOMP_RET_DATA)
			}
			_, _, got := unix.RawSyscall6(uintptr(c.number),
				uintptr(c.args[0]), uintptr(c.args[1]), uintptr(c.args[2]), 0, 0, mark)
			if got != want {
				t.Errorf("call %d%#x: the kernel says %d, the VM %d", c.number, c.args, got, want)
			}
		}
	}()
	<-done
}
