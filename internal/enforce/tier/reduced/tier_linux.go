package reduced

import (
	"errors"

	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/relocate"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/internal/resolve/session"
	"cordon/seccomp"
)

// Tier is the reduced tier. See [tier.Tier] for its methods.
type Tier struct{}

// Name returns "reduced".
func (Tier) Name() policy.Tier { return policy.TierReduced }

// Check always succeeds. The tier needs only Landlock and seccomp, and without those cordon runs nothing.
func (Tier) Check() error { return nil }

// Conditions says that the command has no namespaces.
func (Tier) Conditions() guarantee.Conditions { return guarantee.Conditions{HasNamespaces: false} }

// View has the private directories in the session.
func (Tier) View(spec *policy.Spec) (*policy.View, error) {
	layout, err := session.LayoutOf(spec)
	if err != nil {
		return nil, err
	}
	view := policy.NewView(spec)
	return view, adapt(view, layout.RelocatedDirs())
}

// CheckGrants is part of [tier.GrantChecker]. It forks only if a grant covers a path that the user protects.
func (t Tier) CheckGrants(spec *policy.Spec) error {
	view, err := t.View(spec)
	if err != nil {
		return err
	}
	for _, rule := range rulesForTheGuard(view) {
		if !view.Decide(view.OuterWritable(rule.Path)).Origin.IsGrant() {
			continue
		}
		if view.Watch >= policy.WatchFull && canHaveListener() {
			return nil
		}
		return cannotKeepReadOnly(rule, view.Home)
	}
	return nil
}

// canHaveListener tries that in a child, because the kernel tells of another listener only when a filter is installed.
func canHaveListener() bool {
	return spawn.Run(append(confine.NoNewPrivileges(), seccomp.ListenerTrial())) == nil
}

// Plan makes no directory in the session.
func (Tier) Plan(spec *policy.Spec, options tier.Options) (*tier.Plan, error) {
	s, err := open(spec, options)
	if err != nil {
		return nil, err
	}
	_, err = s.Close()
	return s.Plan(), err
}

// Start never finds the tier unavailable.
func (Tier) Start(spec *policy.Spec, options tier.Options) (tier.Sandbox, error) {
	s, err := open(spec, options)
	if err != nil {
		return nil, err
	}
	if note := relocate.NoteOnCredential(spec); note != "" {
		options.Session.Note("%s", note)
	}
	return s, nil
}

// A sandbox is one run in the reduced tier. It is a [tier.Sandbox].
type sandbox struct {
	*confine.Sandbox
	spec    *policy.Spec
	options tier.Options
}

// open returns a sandbox whose plan is complete.
func open(spec *policy.Spec, options tier.Options) (*sandbox, error) {
	shared, err := confine.Open(policy.NewView(spec), options)
	if err != nil {
		return nil, err
	}
	s := &sandbox{Sandbox: shared, spec: spec, options: options}
	if err := s.makePlan(); err != nil {
		_, closeErr := s.Close()
		return nil, errors.Join(err, closeErr)
	}
	return s, nil
}

// relocation returns where the private directories are to be.
func (s *sandbox) relocation() (*policy.Relocation, error) {
	if s.options.Session != nil {
		return s.options.Session.Relocation(s.spec)
	}
	layout, err := session.LayoutOf(s.spec)
	return layout.RelocatedDirs(), err
}

// makePrivateDirs makes them, unless the plan is only printed.
func (s *sandbox) makePrivateDirs() error {
	if s.options.Session == nil {
		return nil
	}
	if err := s.options.Session.MakeRelocatedDirs(s.Plan().View); err != nil {
		return err
	}
	return s.options.Session.Ready()
}

func (s *sandbox) Launch(command spawn.Command) (tier.Network, error) {
	return tier.Network{}, s.ForkCommand(command)
}

func (s *sandbox) AwaitWalls() (tier.Handles, error) {
	listener, err := s.ReceiveListener()
	if err != nil {
		return tier.Handles{}, err
	}
	handles := tier.Handles{Listener: listener}
	if err := checkWithoutSupervisor(s.Plan().View, listener != nil); err != nil {
		return handles, s.Abort(err)
	}
	if listener == nil && s.spec.Network.HasConnections() {
		s.options.Session.Note("the network stays closed in spite of your grants: " +
			"the reduced tier needs a seccomp listener to open it, and has none here")
	}
	if listener != nil {
		listener.Reaper, err = s.InitPID()
	}
	return handles, err
}

func (*sandbox) Metering() tier.Metering { return tier.Metering{} }

func (s *sandbox) Store() event.Store { return s }

// Keeps is part of [event.Store].
func (s *sandbox) Keeps(path string) bool {
	return s.options.Session.IsKept() && !s.Plan().View.IsSharedMemory(path)
}

// HostPath is part of [event.Store]. The command knows its files by the host's own paths.
func (*sandbox) HostPath(path string) string { return path }

// InAnySession is part of [event.Store].
func (s *sandbox) InAnySession(path string) []string {
	return session.StoredByAny(&s.Plan().View.Spec, path)
}
