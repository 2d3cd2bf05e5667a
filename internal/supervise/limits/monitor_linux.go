package limits

import "cordon/internal/base/policy"

// Monitor is the former name of [Meter].
type Monitor = Meter

// NewMonitor is the former name of [NewMeter].
func NewMonitor(view *policy.View, tier policy.Tier) (*Meter, error) {
	return NewMeter(view, Target{HasTmpfs: tier == policy.TierFull})
}
