package watch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/seccomp"
)

// maxArguments is how many of a program's are looked at.
const maxArguments = 256

// A process is the maker of one call, while it waits.
type process struct {
	*Watcher
	*seccomp.Call
	argv []string
	// before is the burst that the last call was part of.
	before burst
	// changes is set if the call is one that changes files.
	changes bool
	// last is the path that was last made absolute, and lost is set if one could not be.
	last struct {
		dir  int32
		path string
	}
	lost bool
	// err is why something could not be read.
	err error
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

// read returns up to size bytes of memory, which last until the next read.
func (p *process) read(address uint64, size int) []byte {
	if size = min(size, len(p.buffer)); size == 0 {
		return nil
	}
	local := [1]unix.Iovec{{Base: &p.buffer[0], Len: uint64(size)}}
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: size}}
	n, err := unix.ProcessVMReadv(p.Thread, local[:], remote[:], 0)
	if err != nil {
		p.err = err
		return nil
	}
	return p.buffer[:n]
}

// Memory is read, of any size and to keep.
func (p *process) Memory(address uint64, size int) (data []byte) {
	for len(data) < size {
		part := p.read(address+uint64(len(data)), size-len(data))
		if data = append(data, part...); len(part) == 0 {
			break
		}
	}
	return data
}

// Text reads a string of less than PathMax bytes, or returns "".
func (p *process) Text(address uint64) string {
	const usual = 256
	for _, size := range [...]int{usual, unix.PathMax} {
		data := p.read(address, size)
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return string(data[:end])
		}
	}
	return ""
}

// strings reads an argv. One that is too long for a path comes out empty.
func (p *process) strings(address uint64) []string {
	const word = 8
	texts := []string{}
	for rest := bytes.Clone(p.read(address, maxArguments*word)); len(rest) >= word; rest = rest[word:] {
		pointer := binary.NativeEndian.Uint64(rest)
		if pointer == 0 {
			break
		}
		texts = append(texts, p.Text(pointer))
	}
	return texts
}

// folder returns the path of a descriptor or of the working directory, or "".
// A path also shows that the thread's id has not passed to another.
func (p *process) folder(fd int32) string {
	links, name := &p.cwdLinks, "cwd"
	if fd != unix.AT_FDCWD {
		links, name = &p.fdLinks, strconv.Itoa(int(fd))
	}
	n, err := links.read(p, name)
	if err != nil || p.buffer[0] != '/' {
		p.err = cmp.Or(err, p.err)
		return ""
	}
	return string(p.buffer[:n])
}

// A procFolder keeps a folder of the last thread's in /proc open, as the next
// call is most often its too and looking it up costs more than all the rest.
type procFolder struct {
	name       string
	thread, fd int
}

func (f *procFolder) read(p *process, link string) (n int, err error) {
	if f.thread == p.Thread {
		if n, err = unix.Readlinkat(f.fd, link, p.buffer); err == nil {
			return n, nil
		}
	}
	f.close()
	if f.fd, err = unix.Open(p.proc(f.name), unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return 0, err
	}
	if f.thread = p.Thread; !p.Waiting() {
		f.close()
		return 0, unix.ESRCH
	}
	return unix.Readlinkat(f.fd, link, p.buffer)
}

func (f *procFolder) close() {
	if f.thread != 0 {
		_ = unix.Close(f.fd)
	}
	f.thread = 0
}

// spelled returns a call's path, or "", and the descriptor of the folder that it starts at.
func (p *process) spelled(n name) (dir int32, path string) {
	path = p.Text(p.Args[n.path])
	if n.dir == workingDirectory {
		return unix.AT_FDCWD, path
	}
	return int32(p.Args[n.dir]), path
}

func (p *process) absolute(dir int32, path string) (whole string, ok bool) {
	p.last.dir, p.last.path = dir, path
	defer func() { p.lost = p.lost || !ok }()
	if path == "" {
		return "", false
	}
	if path[0] != '/' {
		folder := p.folder(dir)
		if folder == "" {
			return "", false
		}
		path = folder + "/" + path
	} else if !p.Waiting() {
		return "", false
	}
	if p.view.root < 0 {
		// Every process has the same one, as chroot is refused.
		root, err := unix.Open(p.proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			p.err = err
			return "", false
		}
		if !p.Waiting() {
			_ = unix.Close(root)
			return "", false
		}
		p.view.root = root
	}
	if p.changes && p.mediator != nil {
		p.mediator.MakeWay(path)
	}
	return path, true
}

func (p *process) place(n name, follow bool) (ledger.Place, bool) {
	path, ok := p.absolute(p.spelled(n))
	if !ok {
		return ledger.Place{}, false
	}
	return p.find(path, follow), true
}

// Find looks up an absolute path in the command's view.
func (p *process) Find(path string) ledger.Place { return p.view.find(path, true) }
