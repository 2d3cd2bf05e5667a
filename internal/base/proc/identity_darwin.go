package proc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Dir returns a process's working directory.
func Dir(pid int) (string, error) {
	var folders [2]struct { // proc_vnodepathinfo
		_    [152]byte
		path [unix.PathMax]byte
	}
	err := ask(pidInfo, pid, vnodePaths, unsafe.Pointer(&folders), unsafe.Sizeof(folders))
	return unix.ByteSliceToString(folders[0].path[:]), err
}

// Program returns the file that a process executes.
func Program(pid int) (string, error) {
	var path [4 * unix.PathMax]byte
	err := ask(pidInfo, pid, programPath, unsafe.Pointer(&path), unsafe.Sizeof(path))
	return unix.ByteSliceToString(path[:]), err
}

// Numbering is the same for processes to which a pid means the same.
func Numbering() string { return "host" }

// Detached starts a process with no terminal. Nothing ties it to its parent's life.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
