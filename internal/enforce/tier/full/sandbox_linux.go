package full

import (
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/internal/resolve/session"
)

// A sandbox is one run in the full tier. It is a [tier.Sandbox].
type sandbox struct {
	*confine.Sandbox
	options tier.Options
	// store keeps the private directories. It is nil if the run has no session.
	store mountns.Store
	// layerFor returns the session's upper layer for a directory. It is nil if the run cannot use those.
	layerFor func(lower string) (string, error)
	// joined has the namespaces of another run of the session. It is nil if there is none, or if joinErr is set.
	joined  *session.Namespaces
	joinErr error
	caches  cacheOutcome
}

// note adds a note for the user, unless the plan is only printed.
func (s *sandbox) note(format string, args ...any) {
	if s.options.Session != nil {
		s.options.Session.Note(format, args...)
	}
}

func (s *sandbox) noteIfApart() {
	if s.joinErr != nil {
		s.options.Session.IsApart = true
		s.note("this run has its own loopback and keeps nothing in a cache, "+
			"as it cannot join the session's other command: %v", s.joinErr)
	}
}

// Launch takes the file descriptors that init has sent in its first steps, in the same order.
func (s *sandbox) Launch(command spawn.Command) (tier.Network, error) {
	if err := s.ForkCommand(command); err != nil {
		return tier.Network{}, err
	}
	if err := s.offerNamespaces(); err != nil {
		return tier.Network{}, err
	}
	socket, err := s.Receive("the resolver's socket")
	if err != nil {
		return tier.Network{}, err
	}
	return tier.Network{Inside: os.NewFile(uintptr(socket), "resolver"), IsShared: s.sharesNetwork()}, nil
}

// offerNamespaces lets the session's later runs join the namespaces that this one has made.
func (s *sandbox) offerNamespaces() (err error) {
	const what = "the session's namespaces"
	network, mounts := -1, -1
	if !s.sharesNetwork() {
		network, err = s.Receive(what)
	}
	if s.joined == nil && err == nil {
		mounts, err = s.Receive(what)
	}
	handle := s.options.Session
	if err == nil && handle.IsShared() {
		err = handle.Offer(mounts, network)
	} else {
		_, _ = unix.Close(network), unix.Close(mounts) // Either may be -1.
	}
	if err != nil || handle.Session == nil {
		return err
	}
	return handle.Ready()
}

func (s *sandbox) AwaitWalls() (tier.Handles, error) {
	const what = "the command's view"
	namespace, err := s.Receive(what)
	if err != nil {
		return tier.Handles{}, err
	}
	root, err := s.Receive(what)
	handles := tier.Handles{Mounts: &tier.Mounts{Namespace: namespace, Root: root}}
	if err == nil {
		handles.Listener, err = s.ReceiveListener()
	}
	return handles, err
}

func (s *sandbox) Release() error {
	if err := s.Sandbox.Release(); err != nil {
		return err
	}
	if opened := s.options.Session.Session; opened != nil {
		opened.TidyLayers()
	}
	return nil
}

func (*sandbox) Metering() tier.Metering { return tier.Metering{HasTmpfs: true} }

func (s *sandbox) Conditions() guarantee.Conditions {
	conditions := s.Sandbox.Conditions()
	conditions.HasNamespaces = true
	conditions.CacheInMemory = len(s.caches.inMemory) > 0 && !s.Plan().View.Session.Ephemeral
	conditions.CacheWithoutOverlay = len(s.caches.withoutOverlay) > 0
	return conditions
}

func (s *sandbox) Store() event.Store { return s }

// Keeps is part of [event.Store].
func (s *sandbox) Keeps(path string) bool {
	view := s.Plan().View
	switch {
	case !s.options.Session.IsKept() || view.IsSharedMemory(path):
		return false
	case view.Decide(path).Access == policy.Cached:
		return len(s.caches.inMemory) == 0
	}
	return s.HostPath(path) != ""
}

// HostPath is part of [event.Store].
func (s *sandbox) HostPath(path string) string { return s.options.Session.StoredAt(path) }

// InAnySession is part of [event.Store].
func (s *sandbox) InAnySession(path string) []string {
	return session.StoredByAny(&s.Plan().View.Spec, path)
}
