package run

import (
	"cmp"
	"errors"
	"slices"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/resolve/session"
)

func stage(process string, steps []spawn.Step) Stage {
	s := Stage{Process: process}
	for _, step := range steps {
		s.Steps = append(s.Steps, Step{step.Purpose, step.String()})
	}
	return s
}

// TierFor finds out which tier a run would get. Where none works it takes the full one, and leaves it to a run to say why.
func TierFor(spec *policy.Spec) policy.Tier {
	if policy.OnMac() || spec.Tier == policy.TierSeatbelt {
		return policy.TierSeatbelt
	}
	b := openBox(Inherited, spec.Tier)
	defer func() { _ = b.Abandon() }() // nothing ran in it
	if b.err != nil {
		return policy.TierFull
	}
	tier, _ := b.chooseTier(policy.NewView(spec))
	return cmp.Or(tier, policy.TierFull)
}

// Plan returns the steps that a run would take, if it were alone in its session
// and every overlay could be mounted. It comes after [Adapt].
func Plan(spec *policy.View) ([]Stage, error) {
	c, err := observeCaller()
	if err != nil {
		return nil, err
	}
	defer c.terminal.close()
	c.handover = 3 // any will do
	if !spec.HasMounts {
		return c.planReduced(spec)
	}
	settle, settleErr := c.settleInit()
	init := transcript(slices.Concat(c.enter(), settle))

	from := mountns.Sources{Overlays: mountns.NewOverlays(spec.Caches())}
	var layerFor func(string) (string, error)
	if !spec.Session.Ephemeral {
		layout, err := session.LayoutOf(&spec.Spec)
		if err != nil {
			return nil, err
		}
		from.Store, layerFor = unmade{layout}, func(lower string) (string, error) { return layout.LayerFor(lower), nil }
	}
	_, cachesErr := mountCaches(&init, from.Overlays, spec, layerFor, func() {})
	furnishErr := c.furnish(spec, from, init.Prepare)
	limits, err := newLimiter(spec, policy.TierFull)
	if err != nil {
		return nil, err
	}
	confine, _, confineErr := c.confine(spec, limits)
	return []Stage{
		stage("pid 1, forked into new user and pid namespaces", init),
		stage("the command, before execve", confine),
	}, errors.Join(settleErr, cachesErr, furnishErr, confineErr)
}

func (c *caller) planReduced(spec *policy.View) ([]Stage, error) {
	limits, err := newLimiter(spec, policy.TierReduced)
	if err != nil {
		return nil, err
	}
	confine, _, err := c.confine(spec, limits)
	return []Stage{stage("the reaper", slices.Concat(spawn.ReaperSteps(), settleReaper())), stage("the command, before execve", confine)}, err
}

// A transcript stands in for pid 1, and only writes the steps down.
type transcript []spawn.Step

func (t *transcript) Prepare(steps []spawn.Step) error {
	*t = append(*t, steps...)
	return nil
}

func (t *transcript) Try(steps []spawn.Step) error   { return t.Prepare(steps) }
func (*transcript) Tried() (*spawn.StepError, error) { return nil, nil }

// unmade stands in for a session, and changes nothing.
type unmade struct{ session.Layout }

func (unmade) MakeFolder(string, uint32) error           { return nil }
func (unmade) MakeMountPoint(string, string, bool) error { return nil }
func (unmade) MakeLink(string, string, string) error     { return nil }
