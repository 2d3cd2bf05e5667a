package emulate

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

// Without an IPC namespace, System V keys and ids are shared with the host. So the emulator creates each object with
// IPC_PRIVATE, and keeps the command's key for it in a table of its own. The command can use no other object's id.

// maxObjects bounds how many objects a run creates, removed ones included. It is low enough that the kernel does not
// give a removed object's id to another one, which the command could then use.
const maxObjects = 32_000

// An ipcObject is a shared memory segment, a set of semaphores or a message queue.
type ipcObject struct {
	kind notify.IPCKind
	id   int
}

type ipcState struct {
	// key is the one that the command has asked for. It is IPC_PRIVATE once the object is removed.
	key       int
	isRemoved bool
}

// ipcObjects holds the objects that the run has created.
type ipcObjects map[ipcObject]ipcState

// syscallsFor returns the numbers of the calls that create and control a kind of object.
func syscallsFor(kind notify.IPCKind) (get, control uintptr) {
	switch kind {
	case notify.SharedMemory:
		return unix.SYS_SHMGET, unix.SYS_SHMCTL
	case notify.Semaphores:
		return unix.SYS_SEMGET, unix.SYS_SEMCTL
	default:
		return unix.SYS_MSGGET, unix.SYS_MSGCTL
	}
}

// lookUp answers shmget, semget or msgget from the table.
// It reports false, and no error, if an object is to be created.
func (all ipcObjects) lookUp(kind notify.IPCKind, key, flags int) (id int, isFound bool, err error) {
	const exclusive = unix.IPC_CREAT | unix.IPC_EXCL
	if key != unix.IPC_PRIVATE {
		for object, state := range all {
			if object.kind != kind || state.key != key {
				continue
			}
			if flags&exclusive == exclusive {
				return 0, false, unix.EEXIST
			}
			return object.id, true, nil
		}
		if flags&unix.IPC_CREAT == 0 {
			return 0, false, unix.ENOENT
		}
	}
	if len(all) >= maxObjects {
		return 0, false, unix.ENOSPC
	}
	return 0, false, nil
}

func (r request) getObject() {
	id, isFound, err := r.objects.lookUp(r.call.IPC, r.call.Target(), r.call.Flags())
	switch {
	case err != nil:
		r.finish(err)
	case isFound:
		r.call.Return(id)
	default:
		r.finish(proc.WithoutCapabilities(r.createObject))
	}
}

// createObject makes the same call as the caller, but with IPC_PRIVATE for its key.
func (r request) createObject() error {
	get, _ := syscallsFor(r.call.IPC)
	id, _, errno := unix.Syscall(get, unix.IPC_PRIVATE, uintptr(r.call.Args[1]), uintptr(r.call.Args[2]))
	if errno != 0 {
		return errno
	}
	r.objects[ipcObject{kind: r.call.IPC, id: int(id)}] = ipcState{key: r.call.Target()}
	r.call.Return(int(id))
	return nil
}

// useObject allows a call that names one of the run's objects by its id.
func (r request) useObject() {
	object := ipcObject{kind: r.call.IPC, id: r.call.Target()}
	if _, isOwn := r.objects[object]; !isOwn {
		r.call.Skip(unix.EINVAL)
		return
	}
	if r.call.Op == notify.ControlIPC && r.call.IntOperand(0) == unix.IPC_RMID {
		r.objects[object] = ipcState{key: unix.IPC_PRIVATE, isRemoved: true}
	}
	r.call.Allow()
}

func (all ipcObjects) removeAll() {
	for object, state := range all {
		if state.isRemoved {
			continue
		}
		// semctl takes its command third, and the others second. IPC_RMID is 0, so this suits them all.
		_, control := syscallsFor(object.kind)
		_, _, _ = unix.Syscall(control, uintptr(object.id), unix.IPC_RMID, unix.IPC_RMID)
	}
}
