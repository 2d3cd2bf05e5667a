package run

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/internal/supervise/emulate"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/limits"
	"cordon/internal/supervise/tracker"
	"cordon/internal/supervise/watch"
)

// An observer runs the guard and the watch beside the command. If the plan is not guarded, it does nothing.
type observer struct {
	// guard, tripwire, authorship, originals, copies and mounts are each nil if the run has none.
	guard      *guard.Guard
	authorship *tracker.Authorship
	originals  *tracker.Originals
	copies     *tracker.Copies
	tripwire   *limits.Tripwire
	mounts     *tier.Mounts
	// steers is set if the watch leads the command's direct connections to the gateway.
	steers bool

	// halt ends the run after a failure on one of the goroutines.
	halt    func(error)
	stopped chan struct{}
	running sync.WaitGroup
	// stop waits for the goroutines, after which nothing is told to the recorder. It may be called more than once.
	stop func()
}

func traps(spec *policy.Spec) tier.Traps {
	if spec.HoldsChanges {
		return watch.TrapsForHolding(spec.Watch, hold.NeedsListings(spec))
	}
	return watch.Traps(spec.Watch)
}

// newObserver has the guard note the state of the protected paths.
func (r *run) newObserver() *observer {
	o := &observer{halt: r.supervisor.halt, stopped: make(chan struct{})}
	if r.sandbox.Plan().IsGuarded {
		o.guard = guard.New(r.view, r.sandbox.Store())
		if r.request.CurrentNetwork != nil {
			o.guard.FollowNetwork(r.request.CurrentNetwork)
		}
	}
	o.stop = sync.OnceFunc(func() {
		close(o.stopped)
		o.running.Wait()
		if o.copies != nil {
			o.copies.Close()
		}
		if o.mounts != nil {
			// The last close unmounts the whole view, and nothing has to wait for that.
			go func() { _, _ = unix.Close(o.mounts.Root), unix.Close(o.mounts.Namespace) }()
		}
	})
	return o
}

// observe takes the handles over, and begins to answer the seccomp listener.
func (r *run) observe(handles tier.Handles) error {
	o := r.observer
	if o.guard == nil {
		return nil
	}
	if handles.Mounts != nil {
		o.mounts = handles.Mounts
		o.guard.KeepCovered(o.mounts.Root, o.remount)
		if handles.Listener != nil {
			o.guard.HoldChanges(o.mounts.Root, o.layCover)
		}
	}
	if err := o.guard.Begin(handles.Listener != nil); err != nil {
		return err
	}

	var sink event.Sink = r.recorder
	if o.mounts != nil {
		o.copies = tracker.NewCopies(r.view, o.mounts.Root)
		sink = o.copies.Wrap(sink)
	}
	if !r.view.Review {
		o.authorship = tracker.NewAuthorship(r.view)
		sink = o.authorship.Wrap(sink)
		o.originals = tracker.NewOriginals(r.view)
		sink = o.originals.Wrap(sink)
	}
	if r.view.Tripwires {
		init, err := r.sandbox.InitPID()
		if err != nil {
			return err
		}
		o.tripwire = limits.NewTripwire(init, func() { o.halt(nil) })
		sink = o.tripwire.Wrap(sink)
		r.gateway.Traffic.Alert(o.tripwire)
	}

	listener := handles.Listener
	if listener == nil {
		return nil
	}
	watched := watch.Run{
		View: r.view, Sink: sink, Guard: o.guard, Gateway: r.gateway.Gateway,
		Filter: listener.Filter, Listener: listener.FD, KernelClosesUnixSockets: listener.KernelClosesUnixSockets,
	}
	if listener.Reaper != 0 {
		watched.Host = &emulate.Host{Reaper: listener.Reaper, Session: r.session.Session}
	}
	o.steers = watched.Steers()
	o.inBackground(func() error { return watch.Serve(watched) })
	return nil
}

// patrol has the guard look at the protected paths at short intervals, as the host may change those too.
func (o *observer) patrol() {
	const interval = 50 * time.Millisecond
	if o.guard == nil {
		return
	}
	o.inBackground(func() error {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-o.stopped:
				return nil
			case <-ticker.C:
				if err := o.guard.Check(); err != nil {
					return err
				}
				o.pollTrackers()
			}
		}
	})
}

func (o *observer) pollTrackers() {
	if o.authorship != nil {
		o.authorship.Poll()
		o.originals.Poll()
	}
	if o.copies != nil {
		o.copies.Poll()
	}
}

func (o *observer) inBackground(job func() error) {
	o.running.Go(func() {
		if err := job(); err != nil {
			o.halt(err)
		}
	})
}

// remount applies a rule again in the command's view.
func (o *observer) remount(rule policy.Rule, dir int) error {
	return o.changeView(mountns.Remount(rule, o.mounts.Namespace, dir))
}

func (o *observer) layCover(cover mountns.Cover, dir int, name string, replaces bool) error {
	return o.changeView(cover.Steps(o.mounts.Namespace, dir, name, replaces))
}

// changeView has a child take steps in the run's user namespace, which a process with several threads cannot enter.
func (o *observer) changeView(steps []spawn.Step) error {
	user, err := unix.IoctlRetInt(o.mounts.Namespace, unix.NS_GET_USERNS)
	if err != nil {
		return fmt.Errorf("cannot find the run's user namespace: %w", err)
	}
	defer unix.Close(user)
	return spawn.Run(slices.Concat(spawn.EnterUserNamespace(user), steps))
}

// finish has the guard take its last look, and returns what it has found.
// It must be called only after the command's last process is gone.
func (o *observer) finish() ([]event.Denial, error) {
	o.stop()
	if o.guard == nil {
		return nil, nil
	}
	var restored []event.Denial
	if o.authorship != nil {
		restored = o.originals.Finish()
		o.authorship.Finish()
	}
	findings, err := o.guard.Finish()
	return append(findings, restored...), err
}

// settle returns the held changes that the user must be told of, and notes on what has gone wrong with any. It comes after
// finish, or after stop if the command has not started. Only its first call does anything.
func (o *observer) settle(home string) (news []event.Denial, notes []string) {
	if o.guard == nil {
		return nil, nil
	}
	outcome, err := o.guard.SettleHeld()
	for _, change := range outcome.News {
		news = append(news, event.HeldChange(change.Path))
	}
	for _, path := range slices.Sorted(maps.Keys(outcome.Unshown)) {
		notes = append(notes, fmt.Sprintf("the command did not see the change that is held for %s: %v",
			hostfs.Shorten(path, home), outcome.Unshown[path]))
	}
	if err != nil {
		notes = append(notes, fmt.Sprintf("not all held changes were settled, and the next run tries again: %v", err))
	}
	return news, notes
}

// rememberVersions notes which versions of the protected files the user has, while the command runs.
func (o *observer) rememberVersions(view *policy.View) {
	if view.HoldsChanges && o.mounts != nil {
		// Going back to a version that is not noted only takes the user's consent.
		o.running.Go(func() { _ = held.Of(&view.Spec).Remember() })
	}
}

// maskedCopies returns what there is to say about the masked copies that the command has used. It comes after finish.
func (o *observer) maskedCopies(program string, mayBeToBlame bool) []event.Denial {
	if o.copies == nil {
		return nil
	}
	if mayBeToBlame {
		return slices.Concat(o.copies.Left(program), o.copies.Read(program))
	}
	return o.copies.Left(program)
}

// tripped says what the command has done to trip a tripwire, or returns "".
func (o *observer) tripped() string {
	if o.tripwire == nil {
		return ""
	}
	return o.tripwire.Cause()
}
