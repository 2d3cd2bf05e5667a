package full

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/netns"
)

// forkInit starts init in its namespaces, and has it take the steps that are the same for every policy.
func (s *sandbox) forkInit() error {
	var cloneFlags uintptr
	var enter []spawn.Step
	if s.joined == nil {
		cloneFlags, enter = unix.CLONE_NEWUSER|unix.CLONE_NEWPID, s.makeNamespaces()
	} else {
		enter = s.joinNamespaces()
	}
	start := func(steps []spawn.Step) (*spawn.Tree, error) { return spawn.Start(cloneFlags, steps) }
	if err := s.Fork("pid 1, forked into new user and pid namespaces", start, enter); err != nil {
		return err
	}
	// Only a refusal of these first steps lets a run take another tier. So they include one of each kind of call with
	// which /proc is closed and the bounding set emptied later.
	return s.Add(slices.Concat(confine.ConcealInit(), confine.NoNewPrivileges(), confine.ProbeBoundingSet(),
		mountns.Proc(), mountns.ProbeAttributes(), chooseCommandPID()))
}

// freezeProc returns the steps that close the kernel's part of init's /proc.
func freezeProc() ([]spawn.Step, error) {
	if os.Geteuid() != 0 {
		return mountns.FreezeProc(nil), nil
	}
	// Root owns the kernel's entries in /proc, and needs no capability to change them.
	kernelEntries, err := mountns.KernelEntries()
	return mountns.FreezeProc(kernelEntries), err
}

// makeNamespaces is for a run that is alone in its session. init starts in new user and pid namespaces.
// It sends three file descriptors: the network namespace, the session's mount namespace, and a socket.
func (s *sandbox) makeNamespaces() []spawn.Step {
	return slices.Concat(
		mapUser(),
		netns.Steps(s.Handover),
		mountns.NewShared(s.Handover),
		netns.SendSocket(unix.AF_INET, unix.SOCK_DGRAM, s.Handover),
		mountns.Stage(),
		spawn.For("make the IPC and UTS namespaces", spawn.Unshare(unix.CLONE_NEWIPC|unix.CLONE_NEWUTS)),
	)
}

// joinNamespaces is for a run whose session has another going on. The two share a user namespace and their overlays,
// and a network namespace if their network rules are equal. Each has its own view, and its own processes.
func (s *sandbox) joinNamespaces() []spawn.Step {
	network := netns.Steps(s.Handover)
	if s.sharesNetwork() {
		network = netns.Join(s.joined.Net)
	}
	return slices.Concat(
		spawn.EnterUserNamespace(s.joined.User),
		network,
		netns.SendSocket(unix.AF_INET, unix.SOCK_DGRAM, s.Handover),
		mountns.UseShared(s.joined.Mount),
		mountns.Stage(),
		spawn.For("make the IPC, UTS and pid namespaces",
			spawn.Unshare(unix.CLONE_NEWIPC|unix.CLONE_NEWUTS|unix.CLONE_NEWPID)),
	)
}

func (s *sandbox) sharesNetwork() bool { return s.joined != nil && s.joined.Net >= 0 }

// mapUser gives the caller the same uid and gid in the new user namespace. No other id is mapped.
func mapUser() []spawn.Step {
	return spawn.For("set up the user namespace", slices.Concat(
		spawn.WriteFile("/proc/self/setgroups", 0, 0, "deny"),
		spawn.WriteFile("/proc/self/uid_map", 0, 0, fmt.Sprintf("%d %[1]d 1", os.Geteuid())),
		spawn.WriteFile("/proc/self/gid_map", 0, 0, fmt.Sprintf("%d %[1]d 1", os.Getegid())),
	)...)
}

// chooseCommandPID gives the command cordon's own pid, as if cordon had executed it.
// Otherwise every command would be pid 2, and the files that scripts name after $$ would collide.
func chooseCommandPID() []spawn.Step {
	lastPID := strconv.Itoa(max(os.Getpid()-1, 1))
	steps := spawn.WriteFile(mountns.ProcPath+"/sys/kernel/ns_last_pid", 0, 0, lastPID)
	// A kernel that is built without checkpointing lacks the file. The open, the write and the close then all fail.
	return spawn.For("choose the command's pid",
		steps[0].Tolerate(unix.ENOENT), steps[1].Tolerate(unix.EBADF), steps[2].Tolerate(unix.EBADF))
}

// explainFailure takes an error of init's first steps, and returns a [*tier.Unavailable] if it means that this machine
// withholds user namespaces.
func (s *sandbox) explainFailure(err error) error {
	failure, isStep := errors.AsType[*spawn.StepError](err)
	if !isStep {
		return err
	}
	// That a run cannot enter another's namespaces does not show that it could not have made its own.
	if isWithheld(failure) && (s.joined == nil || tier.IsUnavailable(Tier{}.Check())) {
		origin := s.Plan().View.TierOrigin.String()
		advice := "the full tier (" + origin + ") needs user namespaces; cordon doctor says how to get them"
		return &tier.Unavailable{Err: hint.Wrap(err, advice)}
	}
	if errors.Is(failure, spawn.ErrOverQuota) {
		return hint.Wrap(err, "end other sandboxes or raise the limit, which may be that of an outer user namespace; "+
			"--tier reduced needs no namespace, but enforces less")
	}
	return err
}

// isWithheld reports whether a step has failed in a way in which systems refuse user namespaces, or the use of them.
// A quota that other processes have used up does not count: the tier would then depend on what else is running.
func isWithheld(failure *spawn.StepError) bool {
	if errors.Is(failure, spawn.ErrOverQuota) {
		return proc.ZeroNamespaceLimit(os.DirFS("/")) != ""
	}
	return slices.Contains([]unix.Errno{unix.EPERM, unix.EACCES, unix.EROFS, unix.EINVAL, unix.ENOSYS}, failure.Errno)
}
