package loader

import (
	"fmt"
	"strings"

	"cordon/internal/base/policy"
)

// CheckTier returns the one spelling of a flag's value.
func CheckTier(text string) (string, error) {
	return tierSetting(text, policy.FlagOrigin("tier", ""))
}

// tierSetting returns the one spelling of a value of tier.
func tierSetting(text string, origin policy.Origin) (string, error) {
	switch tier := policy.Tier(strings.ToLower(strings.TrimSpace(text))); tier {
	case policy.TierAuto, policy.TierFull, policy.TierReduced, policy.TierSeatbelt:
		return string(tier), nil
	}
	return "", policy.Mistake(origin, fmt.Sprintf("%q is not a tier", text), `write "full", "reduced", "seatbelt" or "auto"`)
}

// setTier applies the key. A file that only narrows can require the full tier, and no other.
func (r *resolver) setTier(layers []*layer) {
	r.spec.Tier = policy.TierAuto
	for _, l := range layers {
		for _, e := range l.entries[keyTier] {
			if tier := policy.Tier(e.value); !l.narrowsOnly || tier == policy.TierFull {
				r.spec.Tier, r.spec.TierOrigin = tier, e.origin
			} else if tier != r.spec.Tier {
				l.ignore(e)
			}
		}
	}
}
