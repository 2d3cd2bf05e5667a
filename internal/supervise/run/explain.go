package run

import (
	"errors"
	"fmt"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A Stage is a batch of steps and the process that takes them.
type Stage struct {
	Process string
	Steps   []Step
}

// A Step is a system call, written out.
type Step struct{ Purpose, Call string }

// Adapt is [TierFor], and changes spec as a run in that tier would.
func Adapt(spec *policy.View) (policy.Tier, error) {
	tier := TierFor(&spec.Spec)
	if tier == policy.TierFull {
		return tier, nil
	}
	layout, err := session.LayoutOf(&spec.Spec)
	if err != nil {
		return tier, err
	}
	if tier == policy.TierSeatbelt {
		spec.Tier = tier
		return tier, policy.ForSeatbelt(spec, layout.Moved())
	}
	return tier, policy.Reduce(spec, layout.Moved())
}

var errNoReview = errors.New("review takes the full tier, so the command has not run")

func foreignTier(spec *policy.View, system string) error {
	return hint.Wrap(fmt.Errorf("the %s tier (%v) exists only on %s", spec.Tier, spec.TierOrigin, system), `leave it out, or write "auto"`)
}
