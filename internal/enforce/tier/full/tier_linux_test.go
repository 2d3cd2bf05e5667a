package full

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"cordon/internal/enforce/tier"
)

// refuseOnThisThread installs a seccomp filter that answers a call with ENOSYS, if the 32 bits at offset in
// seccomp_data have this value.
func refuseOnThisThread(call, offset, value uint32) error {
	const load, jumpIfEqual = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: load}, {Code: jumpIfEqual, K: call, Jf: 3},
		{Code: load, K: offset}, {Code: jumpIfEqual, K: value, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return errno
	}
	return nil
}

// A container's filter may allow user namespaces, and still refuse a call that the later steps need.
func TestAnOuterFilterMakesTheTierUnavailable(t *testing.T) {
	const number, firstArgument = 0, 16
	for name, c := range map[string]struct{ call, offset, value uint32 }{
		"mount_setattr":   {unix.SYS_MOUNT_SETATTR, number, unix.SYS_MOUNT_SETATTR},
		"PR_CAPBSET_DROP": {unix.SYS_PRCTL, firstArgument, unix.PR_CAPBSET_DROP},
	} {
		t.Run(name, func(t *testing.T) {
			runtime.LockOSThread() // The thread, and so the filter, ends with this goroutine.
			check(t, refuseOnThisThread(c.call, c.offset, c.value))
			if err := (Tier{}).Check(); !tier.IsUnavailable(err) {
				t.Errorf("got %v", err)
			}
		})
	}
}
