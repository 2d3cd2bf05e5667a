package emulate

import "golang.org/x/sys/unix"

// System V objects are made here, under no key, and known to the command by keys of
// its own. It can name no other by its id.

const maxObjects = 32_000 // which keeps the kernel from giving an id out again

// A family is shared memory, semaphores or message queues.
type family struct {
	get, control uintptr
	// flagsAt and commandAt are the numbers of an argument of each.
	flagsAt, commandAt int
}

var families = map[string]family{
	"shm": {unix.SYS_SHMGET, unix.SYS_SHMCTL, 2, 1},
	"sem": {unix.SYS_SEMGET, unix.SYS_SEMCTL, 2, 2},
	"msg": {unix.SYS_MSGGET, unix.SYS_MSGCTL, 1, 1},
}

type object struct {
	family
	id int
}

type objectState struct {
	key     int
	removed bool
}

type objects map[object]objectState

func (r *request) onObject() bool {
	kind, isOne := families[r.Name[:3]]
	if !isOne {
		return false
	}
	if r.Name[3:] == "get" {
		r.getObject(kind)
		return true
	}
	named := object{kind, r.number(0)}
	if _, isOwn := r.objects[named]; !isOwn {
		r.Skip(unix.EINVAL)
		return true
	}
	if r.Name[3:] == "ctl" && r.number(kind.commandAt) == unix.IPC_RMID {
		r.objects[named] = objectState{removed: true}
	}
	r.Allow()
	return true
}

func (r *request) getObject(kind family) {
	key, flags := r.number(0), r.number(kind.flagsAt)
	for known, state := range r.objects {
		if key == unix.IPC_PRIVATE || known.family != kind || state.key != key {
			continue
		}
		if flags&unix.IPC_CREAT != 0 && flags&unix.IPC_EXCL != 0 {
			r.Skip(unix.EEXIST)
		} else {
			r.Return(known.id)
		}
		return
	}
	switch {
	case key != unix.IPC_PRIVATE && flags&unix.IPC_CREAT == 0:
		r.Skip(unix.ENOENT)
	case len(r.objects) >= maxObjects:
		r.Skip(unix.ENOSPC)
	default:
		r.finish(unprivileged(func() error {
			id, _, errno := unix.Syscall(kind.get, unix.IPC_PRIVATE, uintptr(r.Args[1]), uintptr(r.Args[2]))
			if errno != 0 {
				return errno
			}
			r.objects[object{kind, int(id)}] = objectState{key: key}
			r.Return(int(id))
			return nil
		}))
	}
}

func (all objects) close() {
	for o, state := range all {
		if !state.removed {
			_, _, _ = unix.Syscall(o.control, uintptr(o.id), unix.IPC_RMID, 0) // which is 0, wherever the command stands
		}
	}
}
