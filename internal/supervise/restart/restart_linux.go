// Package restart keeps a child's end from interrupting its parent's system calls, on kernels before Linux 7.4.
//
// There, a signal that arrives before the seccomp listener has received a call makes the call fail with EINTR, unless
// the signal's handler has SA_RESTART. Programs do not expect that of calls such as unlink. So when a program that is
// listed in policies/data/signals.toml installs a SIGCHLD handler, this package adds the flag to its request.
//
// Nothing here confines the command. Whenever in doubt, the request goes to the kernel unchanged.
// Start reading at [Handle].
package restart

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
	"cordon/seccomp"
)

// The kernel's struct sigaction starts with the handler and the flags, on both amd64 and arm64.
const (
	flagsOffset = 8
	flagsEnd    = 16

	sigDefault = 0          // SIG_DFL
	sigIgnore  = 1          // SIG_IGN
	saRestart  = 0x10000000 // SA_RESTART
)

// Traps selects the calls that set the action for SIGCHLD. It is empty if the kernel restarts calls by itself.
func Traps(kernel seccomp.ListenerFlags) []seccomp.Trap {
	if kernel.RestartsCalls() {
		return nil
	}
	// A call whose second argument is null only asks for the current action.
	return []seccomp.Trap{{Name: "rt_sigaction", First: uint32(unix.SIGCHLD), Argument: 1, Bits: 1<<32 - 1}}
}

// Handle takes a call that [Traps] has selected. The call goes on to the kernel in any case.
func Handle(call *notify.Call, kernel seccomp.ListenerFlags) {
	executable, err := os.Readlink(call.ProcPath("exe"))
	if err == nil && isRestartable(executable) {
		addRestartFlag(call, kernel)
	}
}

// addRestartFlag sets SA_RESTART in the struct sigaction that a waiting call points to.
//
// The change is not undone, because the thread runs on as soon as the kernel has read the struct. It need not be: the
// C library converts the program's struct to the kernel's layout in a local variable, which it never reads again.
func addRestartFlag(call *notify.Call, kernel seccomp.ListenerFlags) {
	// This file stays bound to one address space, whereas process_vm_writev would follow a reused thread id to a
	// process outside the sandbox.
	memory, err := os.OpenFile(call.ProcPath("mem"), os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer memory.Close()

	address := call.Operand(0)
	var action [flagsEnd]byte
	if _, err := memory.ReadAt(action[:], int64(address)); err != nil {
		return
	}
	handler := binary.NativeEndian.Uint64(action[:])
	flags := binary.NativeEndian.Uint64(action[flagsOffset:])
	if handler == sigDefault || handler == sigIgnore || flags&saRestart != 0 {
		return
	}

	maps, err := os.Open(call.ProcPath("maps"))
	if err != nil {
		return
	}
	defer maps.Close()
	if !mayBeStack(maps, address, flagsEnd) {
		return
	}
	// Before Linux 5.19 a handler can end the wait at any moment, and the thread would then reuse its stack.
	if !kernel.OutlastsSignals() {
		caught, blocked := proc.Field(call.Thread, "SigCgt"), proc.Field(call.Thread, "SigBlk")
		if !blocksAllHandlers(caught, blocked) {
			return
		}
	}
	// If the thread still waits, its id was its own for everything that was opened and read above.
	if !call.Waiting() {
		return
	}
	// This fails only if the process is gone or has unmapped the struct, and then so does its call.
	_, _ = memory.WriteAt(binary.NativeEndian.AppendUint64(nil, flags|saRestart), int64(address+flagsOffset))
}
