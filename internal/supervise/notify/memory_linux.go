package notify

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"
)

// wordSize is the size of a pointer and of a C long, on both amd64 and arm64.
const wordSize = 8

// read returns between 1 and size bytes of the caller's memory. They are valid until the buffer is next used.
func (c *Call) read(address uint64, size int) ([]byte, error) {
	size = min(size, len(c.buffer))
	local := [1]unix.Iovec{{Base: &c.buffer[0], Len: uint64(size)}}
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: size}}
	n, err := unix.ProcessVMReadv(c.Thread, local[:], remote[:], 0)
	switch {
	case errors.Is(err, unix.EPERM):
		return nil, errNotDumpable
	case err != nil:
		return nil, err
	case n == 0:
		return nil, unix.EFAULT
	}
	return c.buffer[:n], nil
}

// ReadBytes returns a copy of size bytes of the caller's memory, or of as many as can be read.
func (c *Call) ReadBytes(address uint64, size int) []byte {
	var data []byte
	for len(data) < size {
		part, err := c.read(address+uint64(len(data)), size-len(data))
		if err != nil {
			break
		}
		data = append(data, part...)
	}
	return data
}

// WriteBytes puts data in the caller's memory.
func (c *Call) WriteBytes(address uint64, data []byte) error {
	// An open file stays tied to its process, whereas the id that process_vm_writev takes may pass to another.
	fd, err := c.confirmOpened(unix.Open(c.ProcPath("mem"), unix.O_WRONLY|unix.O_CLOEXEC, 0))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if n, err := unix.Pwrite(fd, data, int64(address)); err != nil || n != len(data) {
		return unix.EFAULT
	}
	return nil
}

// ReadString reads a C string that is shorter than PATH_MAX from the caller's memory. It returns "" if it fails.
func (c *Call) ReadString(address uint64) (string, error) {
	// Most strings are short, and a short read is faster.
	const usualSize = 256
	for _, size := range [...]int{usualSize, unix.PathMax} {
		data, err := c.read(address, size)
		if err != nil {
			return "", err
		}
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return string(data[:end]), nil
		}
		if len(data) < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}
