package run

import "cordon/internal/base/policy"

// CheckTier fails if the tier that a run under spec would get cannot enforce its rules. To find that tier takes a trial
// start of a sandbox, so this first sees whether any tier would object at all.
func CheckTier(spec *policy.Spec) error {
	for _, t := range automaticTiers {
		if _, err := t.View(spec); err != nil {
			_, err = Choose(spec).View(spec)
			return err
		}
	}
	return nil
}
