package full

import (
	"errors"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/tier"
	"cordon/internal/resolve/session"
)

// Tier is the full tier. See [tier.Tier] for its methods.
type Tier struct{}

// Name returns "full".
func (Tier) Name() policy.Tier { return policy.TierFull }

// Conditions says that the command has namespaces.
func (Tier) Conditions() guarantee.Conditions { return guarantee.Conditions{HasNamespaces: true} }

// View needs to adapt nothing, as mounts can do all that a Spec asks for.
func (Tier) View(spec *policy.Spec) (*policy.View, error) { return policy.NewView(spec), nil }

// Check has an init take its first steps, and ends it.
func (Tier) Check() error {
	s, err := open(new(policy.Spec), tier.Options{Streams: tier.OwnStreams(), Session: new(tier.Session)})
	if err != nil {
		return err
	}
	err = s.forkInit()
	if err == nil {
		_, err = s.Try(nil)
	}
	_, closeErr := s.Close()
	return errors.Join(s.explainFailure(err), closeErr)
}

// Plan assumes that every overlay can be mounted.
func (Tier) Plan(spec *policy.Spec, options tier.Options) (*tier.Plan, error) {
	s, err := open(spec, options)
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = s.Close() }() // Nothing has been started.
	if !spec.Session.Ephemeral {
		layout, err := session.LayoutOf(spec)
		if err != nil {
			return nil, err
		}
		s.store = untouchedSession{layout}
		s.layerFor = func(lower string) (string, error) { return layout.LayerFor(lower), nil }
	}
	return s.Plan(), s.makePlan()
}

// An untouchedSession names a session's directories for a plan that is only printed, and makes nothing in them.
type untouchedSession struct{ session.Layout }

func (untouchedSession) MakeFolder(string, uint32) error           { return nil }
func (untouchedSession) MakeMountPoint(string, string, bool) error { return nil }
func (untouchedSession) MakeLink(string, string, string) error     { return nil }

// Start joins the namespaces of the session's other runs, if there are any.
func (Tier) Start(spec *policy.Spec, options tier.Options) (tier.Sandbox, error) {
	s, err := open(spec, options)
	if err != nil {
		return nil, err
	}
	if opened := options.Session.Session; opened != nil {
		s.store = opened
		s.joined, s.joinErr = opened.Join()
		if s.joinErr == nil {
			s.layerFor = opened.PrepareLayer
		} else {
			s.joined = nil
		}
	}
	if err := s.makePlan(); err != nil {
		_, closeErr := s.Close()
		return nil, errors.Join(err, closeErr)
	}
	return s, nil
}

func open(spec *policy.Spec, options tier.Options) (*sandbox, error) {
	shared, err := confine.Open(policy.NewView(spec), options)
	if err != nil {
		return nil, err
	}
	return &sandbox{Sandbox: shared, options: options}, nil
}
