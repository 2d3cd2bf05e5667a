package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A query is a request to the proc_info system call, with the numbers that <sys/proc_info.h> gives it. The call is made
// directly, because its wrappers in libproc would need cgo.
type query struct{ call, flavor uintptr }

const (
	callPIDInfo   = 2 // PROC_INFO_CALL_PIDINFO
	callPIDFDInfo = 3 // PROC_INFO_CALL_PIDFDINFO
	callPIDRusage = 9 // PROC_INFO_CALL_PIDRUSAGE
)

var (
	queryDescriptors = query{call: callPIDInfo, flavor: 1}   // PROC_PIDLISTFDS
	queryTask        = query{call: callPIDInfo, flavor: 4}   // PROC_PIDTASKINFO
	queryDirectories = query{call: callPIDInfo, flavor: 9}   // PROC_PIDVNODEPATHINFO
	queryProgram     = query{call: callPIDInfo, flavor: 11}  // PROC_PIDPATHINFO
	queryFile        = query{call: callPIDFDInfo, flavor: 2} // PROC_PIDFDVNODEPATHINFO
	querySocket      = query{call: callPIDFDInfo, flavor: 3} // PROC_PIDFDSOCKETINFO
	queryUsage       = query{call: callPIDRusage, flavor: 0} // RUSAGE_INFO_V0
)

// ask fills buffer, whose size is in bytes, with the answer about a process.
func (q query) ask(pid int, buffer unsafe.Pointer, size uintptr) error {
	return q.askAboutDescriptor(pid, 0, buffer, size)
}

// askAboutDescriptor is [query.ask] for one of the process's file descriptors.
func (q query) askAboutDescriptor(pid int, fd int32, buffer unsafe.Pointer, size uintptr) error {
	const procInfo = unix.SYS_PROC_INFO //nolint:staticcheck // golang.org/x/sys/unix has no wrapper for it.
	_, _, errno := unix.Syscall6(procInfo, q.call, uintptr(pid), q.flavor, uintptr(fd), uintptr(buffer), size)
	if errno != 0 {
		return errno
	}
	return nil
}
