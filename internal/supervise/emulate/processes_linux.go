package emulate

import (
	"errors"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/seccomp"
)

// Without a pid namespace, the command can name any process of the host's. These calls may reach only its own.

// These two targets of kill name neither a process nor a group by its number.
const (
	callersGroup = 0
	allButCaller = -1
)

// affectProcess allows a call whose target is one of the command's processes or threads.
func (r request) affectProcess() {
	pid := r.call.Target()
	if pid == r.call.Thread || proc.Descends(pid, r.run.Reaper) {
		r.call.Allow()
		return
	}
	r.call.Skip(unix.ESRCH) // In a pid namespace, the process would not exist.
}

// setSignalOwner handles fcntl(F_SETOWN), for which 0 means that no process gets the signals.
func (r request) setSignalOwner() {
	if r.call.Target() == 0 {
		r.call.Allow()
		return
	}
	r.affectProcess()
}

func (r request) kill() {
	if r.call.Target() > 0 {
		r.affectProcess()
		return
	}
	// The group may have processes of the host's in it, so the command's own are signalled one by one.
	recipients := r.recipientsOf(r.call.Target())
	if len(recipients) == 0 || !r.call.Waiting() {
		r.call.Skip(unix.ESRCH)
		return
	}
	// The caller may be a recipient. On an older kernel the signal would interrupt its wait, and it would then repeat
	// the call. So there it is answered first.
	if !seccomp.KernelListenerFlags().OutlastsSignals() {
		early := r.call.Postpone()
		early.Skip(0)
		_ = early.Send() // If the listener is broken, receiving the next call reports that.
	}
	r.finish(signalAll(recipients, unix.Signal(r.call.IntOperand(0))))
}

// recipientsOf lists the command's processes that a kill reaches if its target is 0 or negative.
func (r request) recipientsOf(target int) []int {
	caller, wantedGroup := r.call.PID(), -target
	if target == callersGroup {
		wantedGroup, _ = unix.Getpgid(r.call.Thread) // A failure gives -1, which is no process's group.
	}
	var recipients []int
	for _, pid := range proc.Descendants(r.run.Reaper) {
		group, err := unix.Getpgid(pid)
		if err != nil {
			continue
		}
		isRecipient := group == wantedGroup
		if target == allButCaller {
			isRecipient = pid != caller
		}
		if isRecipient {
			recipients = append(recipients, pid)
		}
	}
	return recipients
}

// signalAll fails only for an invalid signal. As for the kernel, it is no error if a process has ended meanwhile.
func signalAll(pids []int, signal unix.Signal) error {
	for _, pid := range pids {
		if err := unix.Kill(pid, signal); errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}
