package policy

import (
	"fmt"
	"strings"
)

// A Tier is a set of walls.
type Tier string

// The tiers, as policies and results name them.
const (
	TierAuto    Tier = "auto" // the best that works
	TierFull    Tier = "full"
	TierReduced Tier = "reduced"
	// TierSeatbelt is macOS's one.
	TierSeatbelt Tier = "seatbelt"
)

// CheckTier returns the one spelling of a flag's value.
func CheckTier(text string) (string, error) { return tierSetting(text, Origin{Source: "--tier"}) }

func tierOrigin(tier Tier) Origin { return Origin{Source: "the " + string(tier) + " tier"} }

// tierSetting returns the one spelling of a value of tier.
func tierSetting(text string, origin Origin) (string, error) {
	switch tier := Tier(strings.ToLower(strings.TrimSpace(text))); tier {
	case TierAuto, TierFull, TierReduced, TierSeatbelt:
		return string(tier), nil
	}
	return "", mistake(origin, fmt.Sprintf("%q is not a tier", text), `write "full", "reduced", "seatbelt" or "auto"`)
}

// setTier applies the key. A file that only narrows can require the full tier, and no other.
func (r *resolver) setTier(layers []*layer) {
	r.spec.Tier = TierAuto
	for _, l := range layers {
		for _, e := range l.entries[keyTier] {
			if tier := Tier(e.value); !l.narrowsOnly || tier == TierFull {
				r.spec.Tier, r.spec.TierOrigin = tier, e.origin
			} else if tier != r.spec.Tier {
				l.ignore(e)
			}
		}
	}
}
