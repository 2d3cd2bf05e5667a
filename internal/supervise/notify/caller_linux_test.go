package notify

import (
	"encoding/binary"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"cordon/seccomp"
	"cordon/test/world"
)

// In these tests the caller is a thread of the test's own, under a real filter. Go ends a thread whose goroutine
// returns while locked to it, unless that is the main thread. So the main thread is kept for the main goroutine.
func init() { runtime.LockOSThread() }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// underFilter runs work on a thread of its own, under a filter. It returns the filter and its listener.
func underFilter(t *testing.T, options seccomp.Options, work func()) (*seccomp.Filter, int) {
	t.Helper()
	filter, err := seccomp.New(options)
	must(t, err)
	raw, err := bpf.Assemble(filter.Program())
	must(t, err)

	var listener int
	installed, finished := make(chan error), make(chan struct{})
	go func() {
		defer close(finished)
		runtime.LockOSThread()
		var err error
		listener, err = install(raw)
		installed <- err
		if err == nil {
			work()
		}
	}()
	if err := <-installed; err != nil {
		world.Missing(t, "a seccomp listener: "+err.Error())
	}
	t.Cleanup(func() {
		_ = unix.Close(listener) // This fails any call that still waits.
		<-finished
	})
	return filter, listener
}

func install(raw []bpf.RawInstruction) (listener int, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, err
	}
	// The runtime's own signals must not interrupt a call that waits.
	var all unix.Sigset_t
	all.Val[0] = 1<<64 - 1
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil); err != nil {
		return -1, err
	}
	program := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// waitingCall returns a call whose thread waits until the test ends. Use [Call.as] to make it any call.
func waitingCall(t *testing.T, scope Scope) *Call {
	t.Helper()
	options := seccomp.Options{Traps: []seccomp.Trap{{Name: "chdir"}}}
	_, listener := underFilter(t, options, func() { _ = unix.Chdir("") })
	n, ok, err := receive(listener, true)
	if !ok {
		t.Fatal("no call has arrived: ", err)
	}
	state := newInspector(scope)
	t.Cleanup(state.close)
	return &Call{Thread: int(n.thread), Reply: Reply{listener: listener, id: n.id}, inspector: state}
}

// as returns another call of the same thread.
func (c *Call) as(name string, args ...uint64) *Call {
	other := &Call{Signature: SignatureOf(name), Thread: c.Thread, Reply: c.Reply, inspector: c.inspector}
	copy(other.Args[:], args)
	return other
}

// inMemory returns the address of a copy of data, which stays in place and ends where unreadable memory begins.
func inMemory(t *testing.T, data []byte) uint64 {
	t.Helper()
	page := os.Getpagesize()
	end := (len(data)/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	must(t, err)
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	must(t, unix.Mprotect(memory[end:], unix.PROT_NONE))
	copy(memory[end-len(data):], data)
	return uint64(uintptr(unsafe.Pointer(&memory[end-len(data)])))
}

func cString(t *testing.T, text string) uint64 {
	t.Helper()
	return inMemory(t, []byte(text+"\x00"))
}

func cWords(t *testing.T, words ...uint64) uint64 {
	t.Helper()
	var data []byte
	for _, word := range words {
		data = binary.NativeEndian.AppendUint64(data, word)
	}
	return inMemory(t, data)
}

// openPath returns an O_PATH file descriptor that stays open until the test ends.
func openPath(t *testing.T, path string) int32 {
	t.Helper()
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	return int32(fd)
}
