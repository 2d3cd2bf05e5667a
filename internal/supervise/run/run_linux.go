package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/front/review"
	"cordon/seccomp"
)

// A box is a run on Linux.
type box struct {
	hooks  Hooks
	caches shortfall
	// review is nil unless the workspace is a copy.
	review   *review.Run
	started  time.Time
	caller   *caller
	captures []*capture
	tree     *spawn.Tree
	// handover is the supervisor's end of the caller's.
	handover int
	session  membership
	// joined is set if the run has entered another's namespaces, and sharesLoopback if its network's too.
	joined, sharesLoopback bool
	background             sync.WaitGroup
	observer               *observer
	gateway                *gateway
	limiter                *limiter
	// err is why it could not be opened. It waits for Run, so that a mistake in
	// the policy is reported first. fullErr is why the full tier could not be started.
	err, fullErr error
	tier         policy.Tier
}

// Open begins with what needs no policy. tier is the one that a flag asks for, which no policy overrules.
func Open(output Output, tier policy.Tier) Sandbox {
	if policy.OnMac() {
		return openSeatbelt(output)
	}
	return openBox(output, tier)
}

func openBox(output Output, tier policy.Tier) *box {
	b := &box{started: time.Now(), handover: -1}
	if b.err = b.open(output); b.err == nil && tier != policy.TierReduced {
		b.fullErr = b.tryFull()
	}
	return b
}

func (b *box) open(output Output) (err error) {
	if b.caller, err = observeCaller(); err != nil {
		return err
	}
	if output == OnStderr {
		b.caller.streams[1] = b.caller.streams[2]
	}
	for fd := 1; output == Captured && fd <= 2; fd++ {
		output, err := newCapture()
		if err != nil {
			return err
		}
		b.captures = append(b.captures, output)
		b.caller.streams[fd] = stream{from: int(output.writer.Fd())}
	}
	return nil
}

// fork has the first child started, whose steps may use the handover.
func (b *box) fork(start func() (*spawn.Tree, error)) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a channel for the watch: %w", err)
	}
	defer unix.Close(pair[1])
	b.handover, b.caller.handover = pair[0], pair[1]
	b.tree, err = start()
	return err
}

// start is fork for the full tier.
func (b *box) start(namespaces uintptr, first func() []spawn.Step) error {
	if err := b.fork(func() (*spawn.Tree, error) { return spawn.Start(namespaces, first()) }); err != nil {
		return err
	}
	steps, err := b.caller.settleInit()
	if err != nil {
		return err
	}
	return b.tree.Prepare(steps)
}

func (b *box) Abandon() error { return b.close(new(Result)) }

func (b *box) Run(frozen *policy.Spec, argv []string, hooks Hooks) (Result, error) {
	spec := policy.NewView(frozen)
	result := Result{ExitCode: ExitFailure, View: spec}
	err := b.err
	if b.hooks = hooks; err == nil {
		err = b.run(spec, argv, &result)
	}
	if execErr, ok := errors.AsType[*spawn.ExecError](err); ok {
		result.Signal, result.Summary.Programs = 0, nil
		result.ExitCode, err = explainExec(spec, argv[0], execErr.Errno)
	}
	err = errors.Join(err, b.close(&result))
	return result, err
}

// launch builds the walls of the best tier, up to where the command waits for its word to start.
func (b *box) launch(spec *policy.View, argv []string) (filter *seccomp.Filter, err error) {
	b.session.open(spec)
	if b.tier, err = b.chooseTier(spec); err != nil {
		return nil, err
	}
	startInit, furnish := b.joinSession, b.furnish
	if b.tier == policy.TierReduced && spec.Review {
		return nil, hint.Wrap(errNoReview, "cordon doctor says how to get that")
	}
	if b.tier == policy.TierReduced {
		startInit, furnish = b.startReaper, b.moveFolders
	}
	if err := startInit(); err != nil {
		return nil, err
	}
	for _, c := range b.captures {
		c.follow(spec)
	}
	// Only now, as pid 1 holds a copy of all that came before it.
	credentials, err := newBroker(spec)
	if err != nil {
		return nil, err
	}
	if err := furnish(spec); err != nil {
		return nil, err
	}
	if b.limiter, err = newLimiter(spec, b.tier); err != nil {
		return nil, err
	}
	if err := b.limiter.prepare(); err != nil {
		return nil, err
	}
	if err := b.limiter.admit(b.tree); err != nil {
		return nil, err
	}
	steps, filter, err := b.caller.confine(spec, b.limiter)
	if err != nil {
		return nil, err
	}
	command := spawn.Command{Programs: programs(spec, argv[0]), Argv: argv, Env: environment(spec)}
	if err := b.tree.Launch(steps, command); err != nil {
		return nil, err
	}
	if b.tier == policy.TierReduced {
		return filter, b.openGatewayOnHost(spec, credentials)
	}
	if err := b.letOthersJoin(); err != nil {
		return nil, err
	}
	return filter, b.openGateway(spec, credentials)
}

func (b *box) run(spec *policy.View, argv []string, result *Result) error {
	filter, err := b.launch(spec, argv)
	if err != nil {
		return err
	}
	s, err := newSupervisor(b.tree, b.caller.terminal, spec)
	if err != nil {
		return err
	}
	b.limiter.halt = s.halt
	o := b.newObserver(spec, argv, s.halt)
	b.observer = o
	if err := b.hooks.Announce(string(b.tier)); err != nil {
		return err
	}
	if err := b.observe(spec, filter); err != nil {
		return b.refuseToStart(err)
	}
	// This fails only if a step has, which Started reports.
	sendErr := unix.Send(b.handover, []byte{0}, unix.MSG_NOSIGNAL)
	if sendErr != nil {
		sendErr = fmt.Errorf("cannot tell the command to start: %w", sendErr)
	}
	if err := cmp.Or(b.tree.Started(), sendErr); err != nil {
		return err
	}
	if b.limiter.start(b.tree, b.folders()); b.session.Session != nil {
		b.session.TidyLayers()
	}
	sweeping, stop := context.WithCancel(context.Background())
	defer stop()
	if b.session.Session != nil && b.session.discard == nil {
		b.session.StartSweep(sweeping) // at once, or short commands would never get to it
	}
	err = s.wait(spec.Timeout, func() {
		b.limiter.poll()
		o.work(func() error { return patrol(o.guard, o.stop) })
	})
	// After an error the command is killed, and reported so: it did start.
	if b.tree.Kill(); err != nil || s.terminating {
		b.tree.AwaitEnd() // the guard's last look must come after the last write
	}
	result.setStatus(s.status, s.timedOut)
	err = cmp.Or(err, o.report(result, s, b.limiter, argv))
	result.Tier = string(b.tier)
	result.Notes = b.session.notes
	result.NotEnforced = guarantee.NotEnforced(b.conditions(spec))
	return err
}

// refuseToStart returns why the command may not start. If a step has failed, that is the reason behind this one.
func (b *box) refuseToStart(reason error) error {
	_ = unix.Shutdown(b.handover, unix.SHUT_WR) // the command is killed either way
	if stepErr, ok := errors.AsType[*spawn.StepError](b.tree.Started()); ok && stepErr.Step.Purpose != awaitStart {
		return stepErr
	}
	return reason
}

func (b *box) close(result *Result) (err error) {
	if b.review != nil { // last, as it takes time
		defer func() {
			note, leaveErr := b.review.Leave()
			if err = errors.Join(err, leaveErr); note != "" && result.Tier != "" {
				result.Notes = append(result.Notes, note)
			}
		}()
	}
	if b.session.discard != nil {
		defer func() { err = errors.Join(err, b.session.discard()) }()
	}
	if b.background.Wait(); b.session.Session != nil {
		b.session.Leave() // while pid 1 is being torn down
		defer b.session.Close()
	}
	if b.tree != nil {
		var usage unix.Rusage
		usage, err = b.tree.Close()
		result.MaxMemory, result.CPU = usage.Maxrss*1024, time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
	}
	if b.limiter != nil {
		err = errors.Join(err, b.limiter.close(result))
	}
	result.setOutput(b.captures)
	if b.caller != nil {
		b.caller.terminal.close()
	}
	if b.observer != nil {
		b.observer.end()
	}
	if b.gateway != nil {
		b.gateway.close()
	}
	if b.handover >= 0 {
		_ = unix.Close(b.handover)
	}
	result.Duration = time.Since(b.started)
	return err
}

// Die ends this process by the signal that ended the command, so that the
// caller sees what it would have seen bare. It returns only if that fails.
func Die(signal unix.Signal) { _ = spawn.Raise(signal) }
