package emulate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// requestFor makes up a call. No thread waits for it, so it suits only what is decided by the call's numbers.
func requestFor(e *Emulator, name string, args ...int) request {
	call := &notify.Call{Signature: notify.SignatureOf(name)}
	for i, arg := range args {
		call.Args[i] = uint64(arg)
	}
	return request{Emulator: e, call: call}
}

// holdFile opens a file as the emulator would for a call.
func holdFile(t *testing.T, path string) notify.File {
	t.Helper()
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	must(t, err)
	file := notify.File{FD: fd, Path: path}
	t.Cleanup(file.Close)
	return file
}

func TestMetadataMayChangeOnlyWhereTheCommandMayWrite(t *testing.T) {
	root := hostfs.RealPath(t.TempDir())
	e := &Emulator{run: Run{View: &policy.View{}}}
	e.run.View.Rules = []policy.Rule{
		{Path: "/", Access: policy.Hidden},
		{Path: root + "/private", Access: policy.Private},
		{Path: root + "/visible", Access: policy.ReadOnly},
		{Path: root + "/work", Access: policy.Writable},
		{Path: root + "/work/hooks", Access: policy.ReadOnly},
	}
	for name, want := range map[string]bool{
		"work/src": true, "private/a": true, "work/hooks/a": false, "visible": false, "elsewhere": false,
	} {
		must(t, os.MkdirAll(root+"/"+name, 0o755))
		if got := e.mayChangeMetadata(holdFile(t, root+"/"+name)); got != want {
			t.Errorf("%s gives %v", name, got)
		}
	}

	must(t, os.WriteFile(root+"/removed", nil, 0o600))
	removed := holdFile(t, root+"/removed")
	must(t, os.Remove(removed.Path))
	if !e.mayChangeMetadata(removed) {
		t.Error("a file that has no name may not be changed")
	}
}

// startChild starts a process in a group of its own, which ends with the test.
func startChild(t *testing.T) int {
	t.Helper()
	cmd := exec.Command("sh", "-c", "read line")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

// The test plays the subreaper here, so its children are the command's processes. No signal is sent.
func TestOnlyTheCommandsProcessesCanBeReached(t *testing.T) {
	caller, other := startChild(t), startChild(t)
	e := &Emulator{run: Run{Host: Host{Reaper: os.Getpid()}}}
	for pid, want := range map[int]unix.Errno{caller: 0, other: 0, os.Getpid(): unix.ESRCH, -other: unix.ESRCH} {
		r := requestFor(e, "tgkill", pid)
		r.call.Thread = caller
		r.affectProcess()
		if got := r.call.Refusal(); got != want {
			t.Errorf("a call for %d gives errno %d, want %d", pid, got, want)
		}
	}

	for target, want := range map[int][]int{
		callersGroup: {caller}, allButCaller: {other}, -other: {other}, -(1 << 30): nil,
	} {
		r := requestFor(e, "kill", target)
		r.call.Thread = caller
		if got := r.recipientsOf(target); !slices.Equal(got, want) {
			t.Errorf("the target %d has the recipients %v, want %v", target, got, want)
		}
	}
}

func TestLookingUpAnIPCKey(t *testing.T) {
	const key, id = 42, 7
	objects := ipcObjects{
		{kind: notify.Semaphores, id: id}:     {key: key},
		{kind: notify.Semaphores, id: id + 1}: {key: unix.IPC_PRIVATE},
	}
	for name, c := range map[string]struct {
		kind       notify.IPCKind
		key, flags int
		isFound    bool
		err        error
	}{
		"a known key":           {notify.Semaphores, key, 0, true, nil},
		"creating it again":     {notify.Semaphores, key, unix.IPC_CREAT, true, nil},
		"creating it as new":    {notify.Semaphores, key, unix.IPC_CREAT | unix.IPC_EXCL, false, unix.EEXIST},
		"another kind's key":    {notify.SharedMemory, key, 0, false, unix.ENOENT},
		"creating another key":  {notify.Semaphores, key + 1, unix.IPC_CREAT, false, nil},
		"a private one, always": {notify.Semaphores, unix.IPC_PRIVATE, 0, false, nil},
	} {
		got, isFound, err := objects.lookUp(c.kind, c.key, c.flags)
		if isFound != c.isFound || !errors.Is(err, c.err) || (isFound && got != id) {
			t.Errorf("%s gives %d, %v and %v", name, got, isFound, err)
		}
	}

	for i := range maxObjects {
		objects[ipcObject{kind: notify.MessageQueue, id: i}] = ipcState{isRemoved: true}
	}
	if _, _, err := objects.lookUp(notify.Semaphores, unix.IPC_PRIVATE, 0); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("beyond the bound, creating an object gives %v", err)
	}
}

func TestOnlyTheRunsIPCObjectsCanBeUsed(t *testing.T) {
	const key, id = 42, 7
	e := &Emulator{objects: ipcObjects{{kind: notify.Semaphores, id: id}: {key: key}}}
	for _, c := range []struct {
		request  request
		want     unix.Errno
		keepsKey bool
	}{
		{requestFor(e, "semop", id), 0, true},
		{requestFor(e, "semop", id+1), unix.EINVAL, true},
		{requestFor(e, "shmctl", id, unix.IPC_RMID), unix.EINVAL, true},
		{requestFor(e, "semctl", id, 0, unix.IPC_STAT), 0, true},
		{requestFor(e, "semctl", id, 1, unix.IPC_RMID), 0, false},
	} {
		call := c.request.call
		c.request.useObject()
		_, hasKey, _ := e.objects.lookUp(notify.Semaphores, key, 0)
		if call.Refusal() != c.want || hasKey != c.keepsKey {
			t.Errorf("%s%d gives errno %d, and keeping the key is %v", call.Name, call.Args, call.Refusal(), hasKey)
		}
	}
}

func TestSharedMemoryName(t *testing.T) {
	if name, isShared := sharedMemoryName("/dev/shm/sem.a"); !isShared || name != "sem.a" {
		t.Errorf("got %q and %v", name, isShared)
	}
	for _, path := range []string{"/dev/shm/", "/dev/shm/..", "/dev/shm/../a", "/dev/shm/a/b", "/dev/shmx", "a"} {
		if name, isShared := sharedMemoryName(path); isShared {
			t.Errorf("%s gives the name %q", path, name)
		}
	}
}

func TestWithoutCapabilities(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	effective := func() string { return proc.Field(unix.Gettid(), "CapEff") }
	before := effective()
	var during string
	err := proc.WithoutCapabilities(func() error {
		during = effective()
		return fmt.Errorf("wrapped: %w", unix.EROFS)
	})
	if after := effective(); during != "0000000000000000" || after != before {
		t.Errorf("the capabilities were %s, then %s, then %s", before, during, after)
	}
	if errnoOf(err) != unix.EROFS {
		t.Errorf("the errno is lost in %v", err)
	}
}

func TestAnErrorWithoutAnErrnoStillFailsTheCall(t *testing.T) {
	if errnoOf(errors.New("no errno")) != unix.EIO || errnoOf(nil) != 0 {
		t.Error("failure and success are confused")
	}
}
