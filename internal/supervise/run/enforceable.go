package run

import (
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// CheckTier fails if the tier that a run under spec would get cannot enforce its rules. To find that tier takes a trial
// start of a sandbox, so this first sees whether any tier would object at all.
func CheckTier(spec *policy.Spec) error {
	for _, t := range automaticTiers {
		if objection(t, spec) != nil {
			return objection(Choose(spec), spec)
		}
	}
	return nil
}

func objection(t tier.Tier, spec *policy.Spec) error {
	if _, err := t.View(spec); err != nil {
		return err
	}
	if checker, canCheck := t.(tier.GrantChecker); canCheck {
		return checker.CheckGrants(spec)
	}
	return nil
}
