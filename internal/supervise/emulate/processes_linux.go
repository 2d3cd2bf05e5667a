package emulate

import (
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/seccomp"
)

// onProcess takes the calls that name a process, and lets them reach the command's own.
func (r *request) onProcess() bool {
	pid := r.number(0)
	switch r.Name {
	case "kill":
		if pid <= 0 {
			r.killGroup(pid, unix.Signal(r.number(1)))
			return true
		}
	case "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler":
	case "setpriority", "ioprio_set":
		pid = r.number(1)
	case "fcntl": // F_SETOWN, where 0 is nobody
		if pid = r.number(2); pid == 0 {
			pid = r.Thread
		}
	default:
		return false
	}
	if pid == r.Thread || proc.Descends(pid, r.Reaper) {
		r.Allow()
	} else {
		r.Skip(unix.ESRCH) // as in a pid namespace
	}
	return true
}

// killGroup signals a group's members one by one, as it may have some of the host's. -1 stands for all but the caller.
func (r *request) killGroup(target int, signal unix.Signal) {
	caller, _ := strconv.Atoi(proc.Field(r.Thread, "Tgid")) // no process has 0
	group := -target
	if target == 0 {
		group, _ = unix.Getpgid(r.Thread) // nor any group -1
	}
	members := slices.DeleteFunc(proc.Descendants(r.Reaper), func(pid int) bool {
		own, err := unix.Getpgid(pid)
		return err != nil || target == -1 && pid == caller || target != -1 && own != group
	})
	if len(members) == 0 || !r.Waiting() {
		r.Skip(unix.ESRCH)
		return
	}
	// An older kernel would break the call off for the caller's signal, and make it again.
	if !seccomp.OutlastsSignals() {
		early := r.Postpone()
		early.Skip(0)
		_ = early.Answer() // the listener meets the same error
	}
	var err error
	for _, pid := range members {
		if failure := unix.Kill(pid, signal); errors.Is(failure, unix.EINVAL) {
			err = failure
		}
	}
	r.finish(err)
}
