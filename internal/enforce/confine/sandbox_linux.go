package confine

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/landlock"
	"cordon/seccomp"
)

// A Sandbox is the part of a [tier.Sandbox] that is the same in each tier on Linux.
type Sandbox struct {
	// LandlockABI is the version that this kernel has.
	LandlockABI int
	// Handover is the children's end of a Unix socket to the supervisor. Their steps send file descriptors over it,
	// such as the seccomp listener, and the command waits on it for the word to start.
	Handover int

	plan    tier.Plan
	options tier.Options
	streams [3]stream
	// terminal is nil if cordon has no controlling terminal.
	terminal *terminal
	filter   *seccomp.Filter

	// The rest is only for a real run.
	isReal        bool
	supervisorEnd int
	tree          *spawn.Tree
	hasListener   bool
	// wakesItself is set once the kernel has been told to continue a stopped cordon when there is work for it.
	wakesItself bool
}

// Open begins the plan of a run with this view. If options has no session, init's steps are written down.
// Otherwise they are taken. The sandbox must be closed.
func Open(view *policy.View, options tier.Options) (*Sandbox, error) {
	abi, err := landlock.ABI()
	if err != nil {
		return nil, hint.Wrap(err,
			"cordon needs Linux 5.13 or later with landlock among its security modules (the lsm= boot option)")
	}
	const anyDescriptor = 3
	s := &Sandbox{
		LandlockABI: abi, Handover: anyDescriptor, options: options, isReal: options.Session != nil,
		plan: tier.Plan{View: view, IsGuarded: true},
	}
	for i, file := range options.Streams {
		if s.streams[i], err = examineStream(int(file.Fd())); err != nil {
			return nil, err
		}
	}
	if s.isReal {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("cannot make a channel for the watch: %w", err)
		}
		s.supervisorEnd, s.Handover = pair[0], pair[1]
	}
	s.terminal = openTerminal()
	return s, nil
}

// Plan returns the plan as far as it has been made.
func (s *Sandbox) Plan() *tier.Plan { return &s.plan }

// Fork has start fork the first child, which takes steps. process describes that child in the plan.
func (s *Sandbox) Fork(process string, start func([]spawn.Step) (*spawn.Tree, error), steps []spawn.Step) (err error) {
	s.plan.Children = []tier.Child{{Name: process, Steps: steps}}
	if !s.isReal {
		return nil
	}
	// With this copy closed, the supervisor reads the end of the socket as soon as the children are gone.
	defer unix.Close(s.Handover)
	s.tree, err = start(steps)
	return err
}

// Add has init take steps, and does not wait for that. A failure ends init, and a later call reports it.
func (s *Sandbox) Add(steps []spawn.Step) error {
	if !s.isReal {
		s.writeDown(steps)
		return nil
	}
	return s.tree.Prepare(steps)
}

// Try has init take steps that may fail without ending it. It waits, and returns the step that failed or nil.
// err is set if one of the steps that were added before has failed.
func (s *Sandbox) Try(steps []spawn.Step) (failure *spawn.StepError, err error) {
	if !s.isReal {
		s.writeDown(steps)
		return nil, nil
	}
	if err := s.tree.Try(steps); err != nil {
		return nil, err
	}
	return s.tree.Tried()
}

func (s *Sandbox) writeDown(steps []spawn.Step) {
	init := &s.plan.Children[0]
	init.Steps = append(init.Steps, steps...)
}

// InitPID is part of [tier.Sandbox].
func (s *Sandbox) InitPID() (int, error) { return s.tree.InitPID() }

// ForkCommand has init fork the command's process, which takes the steps of [Sandbox.ConfineCommand].
func (s *Sandbox) ForkCommand(command spawn.Command) error {
	return s.tree.Launch(s.plan.Children[1].Steps, command)
}

// Receive returns the next file descriptor that a step sends over Handover. what names it for an error.
// If the children have failed instead, it returns their reason.
func (s *Sandbox) Receive(what string) (int, error) {
	fd, err := spawn.ReceiveDescriptor(s.supervisorEnd)
	if err == nil && fd < 0 {
		err = errors.New("the sandbox was killed during set-up")
	}
	if err != nil {
		return -1, s.Abort(fmt.Errorf("cannot receive %s: %w", what, err))
	}
	return fd, nil
}

// ReceiveListener waits until the command has installed its seccomp filter. It returns nil if that has no listener.
func (s *Sandbox) ReceiveListener() (*tier.Listener, error) {
	fd, err := spawn.ReceiveDescriptor(s.supervisorEnd)
	if err != nil {
		return nil, s.Abort(fmt.Errorf("cannot receive the seccomp listener: %w", err))
	}
	if fd < 0 {
		return nil, nil
	}
	s.hasListener = true
	closesSockets := s.LandlockABI >= guarantee.ABIUnixSockets
	return &tier.Listener{FD: fd, Filter: s.filter, KernelClosesUnixSockets: closesSockets}, nil
}

// Abort ends the set-up after [Sandbox.ForkCommand], and returns reason. If a step has failed, it returns that failure
// instead, because the reason is then only a consequence.
func (s *Sandbox) Abort(reason error) error {
	// This makes the command's last step fail, in which it waits for the word to start.
	_ = unix.Shutdown(s.supervisorEnd, unix.SHUT_WR)
	failure, isStep := errors.AsType[*spawn.StepError](s.tree.Started())
	if isStep && !failure.Step.Awaits(s.Handover) {
		return failure
	}
	return reason
}

// Release is part of [tier.Sandbox].
func (s *Sandbox) Release() error {
	sendErr := unix.Send(s.supervisorEnd, []byte{0}, unix.MSG_NOSIGNAL)
	// Sending fails if a step has, and that failure says more.
	if err := s.tree.Started(); err != nil {
		return err
	}
	if sendErr != nil {
		return fmt.Errorf("cannot tell the command to start: %w", sendErr)
	}
	return nil
}

// Report is part of [tier.Sandbox]. On Linux the supervisor hears of every denial through the seccomp listener.
func (*Sandbox) Report(event.Sink, bool) {}

// Conditions returns those that do not depend on the tier.
func (s *Sandbox) Conditions() guarantee.Conditions {
	return guarantee.Conditions{LandlockABI: s.LandlockABI, HasListener: s.hasListener}
}

// Close is part of [tier.Sandbox].
func (s *Sandbox) Close() (tier.Usage, error) {
	var usage unix.Rusage
	var err error
	if s.tree != nil {
		usage, err = s.tree.Close()
	}
	if s.isReal {
		_ = unix.Close(s.supervisorEnd)
	}
	s.terminal.close()
	return tier.UsageOf(usage), err
}
