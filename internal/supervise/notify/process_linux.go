package notify

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/seccomp"
)

// maxArguments is how many of a program's are looked at.
const maxArguments = 256

// A process is the maker of one call, while it waits.
type process struct {
	*Watcher
	*seccomp.Call
	argv []string
	// changes is set if the call is one that changes files.
	changes bool
	// steps counts the names that have been looked up one by one for this call.
	steps int
}

func (p *process) proc(entry string) string { return "/proc/" + strconv.Itoa(p.Thread) + "/" + entry }

// Argv returns the start of the command line.
func (p *process) Argv() []string {
	if p.argv == nil {
		p.argv = Argv(p.Thread)
	}
	return p.argv
}

// Argv returns the start of any process's command line, or an empty list.
func Argv(pid int) []string {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/cmdline", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return []string{}
	}
	defer unix.Close(fd)
	var line [unix.PathMax]byte
	n, _ := unix.Read(fd, line[:]) // a process that is gone has none
	argv := strings.Split(strings.TrimRight(string(line[:max(n, 0)]), "\x00"), "\x00")
	// Some programs rewrite theirs into one string.
	if title := argv[0]; len(argv) == 1 && (!strings.HasPrefix(title, "/") || strings.Contains(title, " -")) {
		return strings.Split(title, " ")
	}
	return argv
}

// read returns between 1 and size bytes of memory, which last until the next read.
func (p *process) read(address uint64, size int) ([]byte, error) {
	size = min(size, len(p.buffer))
	local := [1]unix.Iovec{{Base: &p.buffer[0], Len: uint64(size)}}
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: size}}
	n, err := unix.ProcessVMReadv(p.Thread, local[:], remote[:], 0)
	if errors.Is(err, unix.EPERM) {
		return nil, errClosed
	}
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, unix.EFAULT
	}
	return p.buffer[:n], nil
}

// Memory returns a copy of up to size bytes of memory.
func (p *process) Memory(address uint64, size int) (data []byte) {
	for len(data) < size {
		part, err := p.read(address+uint64(len(data)), size-len(data))
		if err != nil {
			break
		}
		data = append(data, part...)
	}
	return data
}

// Text reads a string of less than PathMax bytes, or returns "".
func (p *process) Text(address uint64) string {
	text, _ := p.text(address)
	return text
}

func (p *process) text(address uint64) (string, error) {
	const usual = 256
	for _, size := range [...]int{usual, unix.PathMax} {
		data, err := p.read(address, size)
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

// strings reads an argv. An argument that is too long for a path comes out empty.
func (p *process) strings(address uint64) ([]string, error) {
	const word = 8
	texts := []string{}
	if address == 0 { // The kernel takes that for an empty list.
		return texts, nil
	}
	for pointers := p.Memory(address, maxArguments*word); len(texts) < maxArguments; pointers = pointers[word:] {
		if len(pointers) < word {
			return nil, unix.EFAULT
		}
		pointer := binary.NativeEndian.Uint64(pointers)
		if pointer == 0 {
			break
		}
		text, err := p.text(pointer)
		if err != nil && !errors.Is(err, unix.ENAMETOOLONG) {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
