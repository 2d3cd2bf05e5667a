package confine

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/landlock"
	"cordon/seccomp"
)

// CommandWalls are the parts of the command's own confinement that differ between tiers.
type CommandWalls struct {
	// First are steps to take before all the others.
	First []spawn.Step
	// Last are steps to take once the supervisor has let the command start.
	Last []spawn.Step
	// Files are the Landlock rules.
	Files []landlock.Rule
	// CloseTCP has Landlock refuse every TCP connect.
	CloseTCP bool
	// Filter is from [Sandbox.NewFilter], and WantsListener says whether to install it with a listener.
	Filter        *seccomp.Filter
	WantsListener bool
	// HasOwnUserNamespace is set if no other process can ever be in the command's user namespace.
	HasOwnUserNamespace bool
}

// ConfineCommand ends the plan with the steps that the command's process takes between fork and execve.
// They come after the fork so that init stays outside the Landlock domain, where the command cannot trace it.
func (s *Sandbox) ConfineCommand(walls CommandWalls) error {
	limits, lastLimits, err := s.limitSteps(walls.HasOwnUserNamespace)
	if err != nil {
		return err
	}
	var listener *spawn.Slot
	if walls.WantsListener {
		listener = spawn.NewSlot("listener")
	}
	s.filter = walls.Filter
	installFilter, err := s.filter.Steps(listener)
	if err != nil {
		return err
	}
	// The kernel closes these at execve, and not now, because the steps below still need Handover.
	closeInherited := spawn.For("close inherited descriptors", spawn.Call("close_range", unix.SYS_CLOSE_RANGE,
		spawn.Int(3), spawn.Flags(1<<32-1), spawn.Flags(unix.CLOSE_RANGE_CLOEXEC)))

	steps := slices.Concat(
		walls.First,
		s.processGroupSteps(),
		s.redirectSteps(),
		limits,
		landlock.Steps(s.LandlockABI, slices.Concat(walls.Files, s.streamRules()), walls.CloseTCP),
		closeInherited,
		installFilter,
		s.handOver(listener),
		// The limit on open files comes late, as it could keep the steps above from opening theirs.
		lastLimits,
		// The supervisor sends the word once the run is in the log and it is ready to answer the listener.
		spawn.For("wait until the run is in the log", spawn.Await(s.Handover)),
		walls.Last,
	)
	s.plan.Children = append(s.plan.Children, tier.Child{Name: "the command, before execve", Steps: steps})
	return nil
}

// NewFilter compiles the command's seccomp filter. host is nil if the command has namespaces of its own.
func (s *Sandbox) NewFilter(host *seccomp.Host, wantsListener bool) (*seccomp.Filter, error) {
	view := s.plan.View
	options := seccomp.Options{
		// Without Landlock's scopes, kill(0, …) would reach the host's processes in the same process group.
		RefuseGroupKill: s.LandlockABI < guarantee.ABIScopes && !s.leadsProcessGroup(),
		RefuseDebugging: view.NoPtrace,
		// A process can widen its own affinity, even beyond the caller's.
		FixAffinity:     view.Limits[policy.CPUs].Amount != 0,
		KillOnRawSocket: view.Tripwires,
		ReportRefusals:  view.Watch >= policy.WatchFull,
		Host:            host,
	}
	if wantsListener {
		options.Traps = s.options.Traps
	}
	return seccomp.New(options)
}

// handOver sends the listener, if one was asked for, to the supervisor.
func (s *Sandbox) handOver(listener *spawn.Slot) []spawn.Step {
	var steps []spawn.Step
	if listener != nil {
		// The slot holds -1 if the kernel has given none, as it does when an outer sandbox has a listener.
		steps = append(steps, spawn.SendDescriptor(s.Handover, listener).Tolerate(unix.EBADF))
	}
	// The end of the socket tells the waiting supervisor that nothing more is coming.
	steps = append(steps, spawn.Call("shutdown", unix.SYS_SHUTDOWN, spawn.Int(s.Handover), spawn.Int(unix.SHUT_WR)))
	return spawn.For("hand the listener over", steps...)
}

// limitSteps returns the steps that set the CPU affinity and the rlimits. last has only the limit on open files.
func (s *Sandbox) limitSteps(hasOwnUserNamespace bool) (first, last []spawn.Step, err error) {
	spec := &s.plan.View.Spec
	affinity, err := rlimit.Affinity(spec)
	if err != nil {
		return nil, nil, err
	}
	countOthers := proc.MachineThreads
	if hasOwnUserNamespace {
		countOthers = nil
	}
	bounds, err := rlimit.Bounds(spec, countOthers)
	if err != nil {
		return nil, nil, err
	}
	rlimits, err := rlimit.Steps(bounds)
	if err != nil {
		return nil, nil, err
	}
	last, err = rlimit.Steps(rlimit.OpenFiles(spec))
	return slices.Concat(affinity, rlimits), last, err
}
