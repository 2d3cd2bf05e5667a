package proc

import "unsafe"

// IsOnTerminal reports whether a process's stdin and stdout are both terminals.
func IsOnTerminal(pid int) bool {
	for fd := range int32(2) {
		var file struct { // struct vnode_fdinfowithpath
			_    [176]byte
			path [1024]byte
		}
		// This fails for a pipe or a socket.
		err := queryFile.askAboutDescriptor(pid, fd, unsafe.Pointer(&file), unsafe.Sizeof(file))
		const prefix = "/dev/tty"
		if err != nil || string(file.path[:len(prefix)]) != prefix {
			return false
		}
	}
	return true
}
