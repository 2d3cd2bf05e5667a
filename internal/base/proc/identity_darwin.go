package proc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Dir returns a process's working directory.
func Dir(pid int) (string, error) {
	var dirs [2]struct { // struct proc_vnodepathinfo, which has the working directory and then the root
		_    [152]byte
		path [unix.PathMax]byte
	}
	err := queryDirectories.ask(pid, unsafe.Pointer(&dirs), unsafe.Sizeof(dirs))
	return unix.ByteSliceToString(dirs[0].path[:]), err
}

// Program returns the file that a process executes.
func Program(pid int) (string, error) {
	var path [4 * unix.PathMax]byte
	err := queryProgram.ask(pid, unsafe.Pointer(&path), unsafe.Sizeof(path))
	return unix.ByteSliceToString(path[:]), err
}

// Numbering names the pid namespace, of which macOS has only one.
func Numbering() string { return "host" }

// Detached returns the attributes of a child that has no terminal. macOS cannot have it killed when its parent ends.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
