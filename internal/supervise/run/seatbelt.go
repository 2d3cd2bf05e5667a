package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"cordon/darwin"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/macinit"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/explain/recorder"
	"cordon/internal/supervise/egress"
	"cordon/internal/supervise/limits"
)

// A seatbelt is a run on macOS. It has no system call of its own, so that Linux can test it.
type seatbelt struct {
	output   Output
	started  time.Time
	session  membership
	captures []*capture
	gateway  *egress.Gateway
	// free are the ports at which the command can reach servers of its own.
	free []uint16
	// undo is taken in reverse.
	undo []func() error
}

func openSeatbelt(output Output) *seatbelt { return &seatbelt{output: output, started: time.Now()} }

func (*seatbelt) Abandon() error { return nil }

func (s *seatbelt) Run(frozen *policy.Spec, argv []string, hooks Hooks) (Result, error) {
	spec := policy.NewView(frozen)
	result := Result{ExitCode: ExitFailure, View: spec}
	err := s.run(spec, argv, hooks, &result)
	if execErr, ok := errors.AsType[*macinit.ExecError](err); ok {
		result.ExitCode, err = explainExec(spec, argv[0], execErr.Errno)
	}
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	result.setOutput(s.captures)
	result.Duration = time.Since(s.started)
	return result, err
}

func (s *seatbelt) later(undo func()) { s.undo = append(s.undo, func() error { undo(); return nil }) }

func (s *seatbelt) run(spec *policy.View, argv []string, hooks Hooks, result *Result) error {
	if err := s.refuseWhatItLacks(spec); err != nil {
		return err
	}
	tag := "cordon-" + strings.ToLower(rand.Text())
	log := followLog(spec, tag)
	defer log(0)
	steward := newSteward(spec)
	defer steward.close()
	if err := s.furnish(spec); err != nil {
		return err
	}
	tree, err := s.launch(spec, tag, steward.terminal < 0)
	if err != nil {
		return err
	}
	account, tally := recorder.New(spec), limits.NewTally(spec)
	account.Started(argv)
	command := macinit.Command{Programs: programs(spec, argv[0]), Argv: argv, Env: environment(spec), Dir: spec.Dir}
	if command.Rlimits, err = rlimit.Bounds(spec); err != nil {
		return fmt.Errorf("cannot bound the number of processes: %w", err)
	}
	if err := hooks.Announce(string(policy.TierSeatbelt)); err != nil {
		return err
	}
	if err := tree.Start(command); err != nil {
		return err
	}
	if program, visible := lookUp(spec, argv[0]); visible {
		account.Ran(program)
	}
	if s.session.discard == nil {
		sweeping, stop := context.WithCancel(context.Background())
		defer stop()
		s.session.StartSweep(sweeping)
	}

	err = steward.attend(tree, tally)
	if steward.report(result, account, argv); tree.IsUnsure {
		s.session.note("a process of the command's may still be running, confined: it has stopped or killed cordon's keeper, which finds them")
	}
	s.gateway.Close()
	account.AddTraffic(s.gateway.Traffic.Report())
	var wait time.Duration
	if result.ExitCode != 0 {
		wait = linger
	}
	for _, d := range log(wait) {
		// Programs try much that they can do without.
		if d.PID != tree.Keeper.PID && (result.ExitCode != 0 || strings.HasPrefix(d.Operation, "file-write")) {
			enterDenial(account, spec, d)
		}
	}
	result.Summary, result.Tier, result.Notes = account.Summary(false, result.ExitCode != 0), string(policy.TierSeatbelt), s.session.notes
	result.NotEnforced = guarantee.NotEnforced(guarantee.Conditions{
		Tier: policy.TierSeatbelt, IsRoot: os.Geteuid() == 0, Unlogged: !spec.Log, Apart: s.session.apart && !spec.Session.Ephemeral, NoServers: len(s.free) == 0,
		Uncounted: spec.Limits[policy.Pids].Amount == 0,
	})
	return err
}

// refuseWhatItLacks fails for a rule of the user's that macOS cannot keep, and notes a built-in one.
func (s *seatbelt) refuseWhatItLacks(spec *policy.View) error {
	cpus := spec.Limits[policy.CPUs]
	switch {
	case spec.Tier != policy.TierAuto && spec.Tier != policy.TierSeatbelt:
		return foreignTier(spec, "Linux")
	case spec.Review:
		return hint.Wrap(errNoReview, "macOS has no overlays")
	case spec.Watch == policy.WatchReads:
		return hint.Wrap(errors.New("macOS has no watch to learn from"), "run the command under cordon, and follow its notes")
	case cpus.Amount != 0 && !cpus.Origin.IsBuiltin():
		return hint.Wrap(fmt.Errorf("macOS cannot limit a command's CPUs (%v)", cpus.Origin), "lift it with --cpus none; --cpu-time bounds its work")
	case cpus.Amount != 0:
		s.session.note("the command could use every CPU, as macOS cannot limit those (%v)", cpus.Origin)
	}
	return nil
}

// furnish makes the command's own folders, and changes spec to match.
func (s *seatbelt) furnish(spec *policy.View) error {
	m := &s.session
	credentials, err := newBroker(spec)
	if err != nil {
		return err
	}
	s.gateway = egress.New(&spec.Network, nil, credentials)
	s.later(s.gateway.Close)
	m.open(spec)
	moved, err := m.moved(spec)
	if err != nil {
		return err
	}
	m.LeadSharedFolders(moved, os.Getenv("TMPDIR"))
	s.undo = append(s.undo, func() (err error) {
		m.Leave()
		if m.Close(); m.discard == nil {
			return nil
		}
		for _, link := range moved.Shared {
			err = errors.Join(err, os.Remove(link))
		}
		return errors.Join(err, m.discard())
	})
	if err := policy.ForSeatbelt(spec, moved); err != nil {
		return err
	}
	if err := m.Furnish(spec); err != nil {
		return err
	}
	return m.Ready()
}

// openNetwork starts the proxy, and finds the ports that are the host's.
func (s *seatbelt) openNetwork(spec *policy.View) (darwin.Network, error) {
	var proxy uint16
	if spec.Network.IsOpen() {
		listener, port, err := listenForProxy()
		if err != nil {
			return darwin.Network{}, err
		}
		if err := s.gateway.OpenProxy(listener); err != nil {
			return darwin.Network{}, errors.Join(err, listener.Close())
		}
		proxy = port
		spec.MoveProxy(netip.AddrPortFrom(policy.Loopbacks()[0], port))
	}
	var err error
	if s.free, err = freeServerPorts(spec); err != nil {
		s.free = nil // as inside another sandbox, which the launch reports
	}
	return seatbeltNetwork(spec, proxy, slices.Concat(s.free, s.session.ServedPorts())), nil
}

// launch returns once the profile is in force.
func (s *seatbelt) launch(spec *policy.View, tag string, ownsGroup bool) (*macinit.Tree, error) {
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	if s.output == OnStderr {
		streams[1] = os.Stderr
	}
	for fd := 1; s.output == Captured && fd <= 2; fd++ {
		c, err := newCapture()
		if err != nil {
			return nil, err
		}
		c.follow(spec)
		s.captures, streams[fd] = append(s.captures, c), c.writer
	}
	rules, err := seatbeltPolicy(spec, tag)
	if err != nil {
		return nil, err
	}
	rules.Terminal = terminalDevice(streams)
	if rules.Network, err = s.openNetwork(spec); err != nil {
		return nil, err
	}
	profile, profileErr := rules.Profile()
	binary, err := ownBinary()
	if err := cmp.Or(profileErr, err); err != nil {
		return nil, err
	}
	cmd := profile.Command(binary, macinit.Flag)
	cmd.Dir, cmd.Stdin, cmd.Stdout = "/", streams[0], streams[1]
	tree, err := macinit.Open(cmd, streams[2], ownsGroup)
	if failed, ok := errors.AsType[*macinit.LaunchError](err); ok {
		if err = darwin.Failure(failed.Status, failed.Stderr); errors.Is(err, darwin.ErrNested) {
			return nil, hint.Wrap(err, "run cordon outside of it; a coding agent's own sandbox must be off")
		}
		return nil, hint.Wrap(err, "please report this, with your release of macOS and what cordon explain --seatbelt prints")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	s.undo = append(s.undo, tree.Close)
	unlist, err := s.session.ListKeeper(tree.Keeper, s.free)
	s.later(unlist)
	return tree, err
}
