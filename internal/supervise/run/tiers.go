package run

import (
	"errors"
	"fmt"
	"slices"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// Named returns the tier of this name, if this build has it. That may be one whose plan it can only print.
func Named(name policy.Tier) (tier.Tier, bool) {
	i := slices.IndexFunc(allTiers, func(t tier.Tier) bool { return t.Name() == name })
	if i < 0 {
		return nil, false
	}
	return allTiers[i], true
}

// Best returns the tier that a run takes where the machine offers all.
func Best() tier.Tier { return automaticTiers[0] }

// Choose finds out which tier a run under spec would get. If none works, it leaves it to a run to say why.
func Choose(spec *policy.Spec) tier.Tier {
	if named, ok := Named(spec.Tier); ok {
		return named
	}
	for _, t := range automaticTiers {
		if !tier.IsUnavailable(t.Check()) {
			return t
		}
	}
	return Best()
}

// TierFor returns the name of the tier that [Choose] does.
func TierFor(spec *policy.Spec) policy.Tier { return Choose(spec).Name() }

// Plan returns what a run under spec would do in a tier, without doing it. reviewLayer is the review's, if any.
func Plan(t tier.Tier, spec *policy.Spec, reviewLayer string) (*tier.Plan, error) {
	return t.Plan(spec, tier.Options{
		Streams:     tier.OwnStreams(),
		Traps:       traps(spec),
		Certificate: func() (string, error) { return "", nil }, // Making one would fetch the credentials.
		ReviewLayer: func() (string, error) { return reviewLayer, nil },
	})
}

// startBestTier starts the tier that spec names. If it names none, that is the first one which this machine offers.
func startBestTier(spec *policy.Spec, options tier.Options) (tier.Tier, tier.Sandbox, error) {
	if spec.Tier != policy.TierAuto {
		named, ok := Named(spec.Tier)
		if system := spec.Tier.Traits().System; !ok || system != policy.ThisSystem {
			err := fmt.Errorf("the %s tier (%v) exists only on %s", spec.Tier, spec.TierOrigin, system)
			return nil, nil, hint.Wrap(err, `leave it out, or write "auto"`)
		}
		sandbox, err := named.Start(spec, options)
		return named, sandbox, err
	}
	var unavailable []error
	for _, t := range automaticTiers {
		sandbox, err := t.Start(spec, options)
		if !tier.IsUnavailable(err) {
			return t, sandbox, err
		}
		unavailable = append(unavailable, err)
	}
	return nil, nil, errors.Join(unavailable...)
}
