// Package run carries out one run, from a Spec to a Result. It is the supervisor: the part of cordon that stays
// outside the sandbox, relays signals, keeps the time and the limits, and serves the gateway and the seccomp listener.
//
// It knows the walls only as a [tier.Tier], and tells a [Recorder] what happens. Start reading at [Run].
package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/internal/supervise/broker"
	"cordon/internal/supervise/checkouts"
	"cordon/internal/supervise/limits"
	"cordon/internal/supervise/liverules"
)

// A Request is what the caller of [Run] supplies beside the Spec.
type Request struct {
	Argv   []string
	Output Output
	// Began is the time from which the Result's duration counts.
	Began time.Time
	// NewRecorder returns what is told of the run's events. store may be nil.
	NewRecorder func(view *policy.View, store event.Store) Recorder
	// Announce is told the tier just before the command starts, which it does only if Announce succeeds.
	Announce func(name policy.Tier) error
	// EnterReview is called if the Spec asks for review.
	EnterReview func() (Review, error)
	// CurrentNetwork returns the Spec's network rules with the stored grants as they are at this moment. It must be
	// safe for concurrent use, and return the same pointer while nothing changes. If it is nil, the Spec's rules hold
	// for the whole run.
	CurrentNetwork func() *policy.Network
	// Asker lets a refused connection wait for a person's answer. It may be nil, and is used only with CurrentNetwork.
	Asker Asker
}

// An Asker puts a refused connection before a person.
type Asker = liverules.Asker

// A Recorder takes the events of one run, and sums them up at its end.
type Recorder interface {
	event.Sink
	// GatewayRefused is told of each of the gateway's refusals as it happens, on any goroutine.
	GatewayRefused(refusal event.Refusal)
	// Summary is told whether the changes to files were watched, and whether the command has failed.
	Summary(sawChanges, failed bool) event.Summary
}

// A Review keeps a run's changes to the workspace in an overlay's layer, for the user to look at.
type Review interface {
	Layer() string
	// Leave must be called after the run. It returns a note on the pending changes, or "".
	Leave() (note string, err error)
}

// A run holds what [Run] has set up so far. Each pointer and interface is nil until then.
type run struct {
	spec    *policy.Spec
	request Request
	result  Result

	signals  tier.Signals
	captures []*capture
	session  *tier.Session
	review   Review
	broker   *broker.Broker
	sandbox  tier.Sandbox
	view     *policy.View
	meter    *limits.Meter
	gateway  *gateway
	recorder Recorder
	observer *observer
	// baseline is set only if no change to a file reaches the guard.
	baseline checkouts.Baseline

	supervisor *supervisor
	// breach is the limit that the command has passed, and meterErr why it could not always be measured.
	breach   *limits.Breach
	meterErr error
}

// Run confines a command to spec, and waits until its last process is gone. It takes over this process's signals,
// and so can be called only once. The Result is set with an error too.
func Run(spec *policy.Spec, request Request) (Result, error) {
	r := &run{spec: spec, request: request, result: Result{ExitCode: ExitFailure}}
	err := r.start()
	if err == nil {
		err = r.supervise()
	}
	if execErr, ok := errors.AsType[*spawn.ExecError](err); ok {
		r.result.Signal, r.result.Summary.Programs = 0, nil
		r.result.ExitCode, err = explainExec(r.view, request.Argv[0], execErr.Errno)
	}
	closeErr := r.close()
	return r.result, errors.Join(err, closeErr)
}

// start builds the sandbox and releases the command. After an error the command has not run.
func (r *run) start() (err error) {
	signals := tier.NewSignals()
	r.signals = signals
	catchSignalsEarly(signals)
	prepareSignals()
	streams, err := r.openStreams()
	if err != nil {
		return err
	}
	r.session = tier.OpenSession(r.spec)
	var chosen tier.Tier
	chosen, r.sandbox, err = startBestTier(r.spec, tier.Options{
		Streams:     streams,
		Session:     r.session,
		Traps:       traps(r.spec),
		Certificate: r.openBroker,
		ReviewLayer: r.enterReview,
	})
	if err != nil {
		return err
	}
	r.view = r.sandbox.Plan().View
	r.result.View = r.view

	// Taking signals over is slow, as Go switches threads twice for each, so it goes on beside the steps below.
	var catching sync.WaitGroup
	catching.Go(func() { r.sandbox.CatchSignals(signals) })
	defer catching.Wait()
	r.supervisor = newSupervisor(r.sandbox, signals, r.view)

	// A cgroup must hold init before that forks the command.
	if err := r.openMeter(); err != nil {
		return err
	}
	network, err := r.sandbox.Launch(commandFor(r.view, r.request.Argv))
	if err != nil {
		return err
	}
	if err := r.openGateway(network); err != nil {
		return err
	}

	// While the kernel builds the walls, the guard notes the state of the protected paths, and the run is logged.
	r.recorder = r.request.NewRecorder(r.view, r.sandbox.Store())
	r.gateway.Traffic.Forward(r.recorder.GatewayRefused)
	r.recorder.Started(r.request.Argv)
	if program, isVisible := lookUp(r.view, r.request.Argv[0]); isVisible {
		r.recorder.Ran(program)
	}
	r.observer = r.newObserver()
	if err := r.request.Announce(chosen.Name()); err != nil {
		return err
	}

	handles, err := r.sandbox.AwaitWalls()
	if err != nil {
		return err
	}
	if err := r.observe(handles); err != nil {
		return err
	}
	if !r.sandbox.Conditions().HasListener || r.view.Watch < policy.WatchFull {
		r.baseline = checkouts.NewBaseline(&r.view.Spec)
	}
	catching.Wait()
	r.gateway.Follow()
	if err := r.sandbox.Release(); err != nil {
		return err
	}
	r.result.Tier = string(chosen.Name())
	return nil
}

// supervise returns once the command's last process is gone, and fills in the result.
func (r *run) supervise() error {
	// Expired sessions are deleted while the command runs, so that the user never waits for it.
	sweeping, stopSweeping := context.WithCancel(context.Background())
	defer stopSweeping()
	if r.session.IsKept() {
		r.session.StartSweep(sweeping)
	}

	err := r.startMeter()
	r.observer.patrol()
	r.observer.rememberVersions(r.view)
	if err != nil {
		r.supervisor.halt(err)
	}
	err = r.supervisor.wait()
	reportErr := r.report()
	if err != nil {
		return err
	}
	return reportErr
}

// openBroker is [tier.Options.Certificate].
func (r *run) openBroker() (certificate string, err error) {
	if len(r.spec.Network.Credentials) == 0 {
		return "", nil
	}
	r.broker, err = broker.New(&r.spec.Network)
	if err != nil {
		return "", err
	}
	return r.broker.PEM(), nil
}

// enterReview is [tier.Options.ReviewLayer].
func (r *run) enterReview() (layer string, err error) {
	review, err := r.request.EnterReview()
	if err != nil {
		return "", err
	}
	r.review = review
	return review.Layer(), nil
}

// close undoes all that start has done, however far that got.
func (r *run) close() error {
	var errs []error
	if r.session != nil {
		r.session.Leave() // This goes on while the kernel is tearing init down.
	}
	if r.sandbox != nil {
		usage, err := r.sandbox.Close()
		r.result.MaxMemory, r.result.CPU = usage.MaxMemory, usage.CPU
		errs = append(errs, err)
	}
	if r.meter != nil {
		errs = append(errs, r.closeMeter())
	}
	r.result.setOutput(r.captures)
	if r.observer != nil {
		r.observer.stop()
		r.observer.settle(r.spec.Home) // A run that has not started has placeholders to take away too.
	}
	if r.gateway != nil {
		r.gateway.close()
	}
	r.result.Duration = time.Since(r.request.Began)
	if r.session != nil {
		errs = append(errs, r.session.Close())
	}
	if r.review != nil {
		note, err := r.review.Leave()
		if note != "" && r.result.Tier != "" {
			r.result.Notes = append(r.result.Notes, note)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
