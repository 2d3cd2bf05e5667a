package sandbox

import (
	"errors"
	"fmt"

	"cordon/internal/policy"
	"cordon/internal/session"
)

// A Stage is a batch of steps and the process that takes them.
type Stage struct {
	Process string
	Steps   []Step
}

// A Step is a system call, written out.
type Step struct{ Purpose, Call string }

// Adapt is [TierFor], and changes spec as a run in that tier would.
func Adapt(spec *policy.Spec) (policy.Tier, error) {
	tier := TierFor(spec)
	if tier == policy.TierFull {
		return tier, nil
	}
	layout, err := session.LayoutOf(spec)
	if err != nil {
		return tier, err
	}
	if tier == policy.TierSeatbelt {
		spec.Tier = tier
		return tier, spec.ForSeatbelt(layout.Moved())
	}
	return tier, spec.Reduce(layout.Moved())
}

var errNoReview = errors.New("review takes the full tier, so the command has not run")

func foreignTier(spec *policy.Spec, system string) error {
	return &HintedError{fmt.Errorf("the %s tier (%v) exists only on %s", spec.Tier, spec.TierOrigin, system), `leave it out, or write "auto"`}
}
