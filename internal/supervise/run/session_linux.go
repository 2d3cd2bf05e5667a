package run

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/front/review"
)

func (b *box) joinSession() error {
	m := &b.session
	if m.Session == nil {
		return nil
	}
	shared, err := m.Join()
	if m.apart = err != nil; m.apart {
		m.note("this run has its own loopback and keeps nothing in a cache, as it cannot join the session's other command: %v", err)
	}
	if b.joined = shared != nil && !m.apart; !b.joined {
		return nil
	}
	b.sharesLoopback = shared.Net >= 0
	// Most runs are alone, so pid 1 was started on that guess.
	b.discardGuess()
	return b.start(0, func() []spawn.Step { return b.caller.join(shared) })
}

// folders are those of the host's that hold what the session keeps.
func (b *box) folders() []string {
	switch {
	case b.review != nil:
		return []string{b.session.Folder(), b.review.Layer()}
	case b.session.Session != nil:
		return []string{b.session.Folder()}
	}
	return nil
}

// layReview has the workspace stand for its copy, if the policy says so.
func (b *box) layReview(spec *policy.View) (err error) {
	if !spec.Review {
		return nil
	}
	if b.session.Session == nil || b.session.apart {
		return hint.Wrap(errors.New("cannot keep changes for review, as the session cannot be opened or joined"), "end its other commands, or choose another with --session")
	}
	if b.review, err = review.Enter(&spec.Spec); err != nil {
		return err
	}
	if err := b.tree.Try(mountns.Review(spec.Workspace, b.review.Layer())); err != nil {
		return err
	}
	failure, err := b.tree.Tried()
	if failure != nil {
		return hint.Wrap(failure, "review takes overlays: nothing may be mounted in the workspace, and XDG_STATE_HOME must be on a local disk that is no overlay")
	}
	return err
}

// furnish has pid 1 build the view. It changes spec where a cache must do without a layer.
func (b *box) furnish(spec *policy.View) (err error) {
	m := &b.session
	from := mountns.Sources{Overlays: mountns.NewOverlays(spec.Caches())}
	var layerFor func(string) (string, error)
	if m.Session != nil {
		if from.Store = m.Session; !m.apart {
			layerFor = m.PrepareLayer
		}
	}
	// The view is worked out in the hope that every cache gets its layer.
	var hoped [][]spawn.Step
	var hopedErr error
	workOut := sync.OnceFunc(func() {
		hopedErr = b.caller.furnish(spec, from, func(steps []spawn.Step) error {
			hoped = append(hoped, steps)
			return nil
		})
	})
	if b.caches, err = mountCaches(b.tree, from.Overlays, spec, layerFor, workOut); err != nil {
		return err
	}
	if err := b.layReview(spec); err != nil {
		return err
	}
	spec.WithoutOverlay(b.caches.bare)
	if len(b.caches.bare) > 0 {
		m.note("the host's downloads are read-only and its other caches out of sight (%s): %v", shortList(b.caches.bare, spec), b.caches.cause)
	} else if len(b.caches.inMemory) > 0 && layerFor != nil {
		m.note("what this run added to a cache is not kept (%s): %v", shortList(b.caches.inMemory, spec), b.caches.cause)
	}
	if hoped == nil || hopedErr != nil || len(b.caches.bare) > 0 {
		return b.caller.furnish(spec, from, b.tree.Prepare)
	}
	for _, steps := range hoped {
		if err := b.tree.Prepare(steps); err != nil {
			return err
		}
	}
	return nil
}

func shortList(paths []string, spec *policy.View) string {
	short := make([]string, len(paths))
	for i, path := range paths {
		short[i] = hostfs.Shorten(path, spec.Home)
	}
	return strings.Join(short, ", ")
}

// letOthersJoin lets later runs join this one.
func (b *box) letOthersJoin() error {
	m := &b.session
	// If pid 1 has failed instead of sending them, Started says why.
	net, mount := -1, -1
	var netErr, mountErr error
	if !b.sharesLoopback {
		net, netErr = receiveDescriptor(b.handover)
	}
	if !b.joined {
		mount, mountErr = receiveDescriptor(b.handover)
	}
	if err := errors.Join(netErr, mountErr); err != nil || m.Session == nil || m.apart {
		_, _ = unix.Close(net), unix.Close(mount)
		if err != nil {
			return fmt.Errorf("cannot receive the session's namespaces: %w", err)
		}
	} else if err := m.Offer(mount, net); err != nil {
		return err
	}
	if m.Session == nil {
		return nil
	}
	return m.Ready()
}
