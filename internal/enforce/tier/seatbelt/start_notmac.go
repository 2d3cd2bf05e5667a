//go:build !darwin && !macsim

package seatbelt

import (
	"errors"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// Start fails, as this build has only the plan.
func (Tier) Start(*policy.Spec, tier.Options) (tier.Sandbox, error) {
	return nil, &tier.Unavailable{Err: errors.New("the seatbelt tier exists only on macOS")}
}
