//go:build darwin || macsim

package run

import (
	"cordon/internal/enforce/tier"
	"cordon/internal/enforce/tier/seatbelt"
)

var (
	// allTiers are those that a policy can name.
	allTiers = []tier.Tier{seatbelt.Tier{}}
	// automaticTiers are tried in this order if a policy names none.
	automaticTiers = allTiers
)

// catchSignalsEarly keeps a signal during the start from ending cordon, which would leave a run's symlinks behind.
func catchSignalsEarly(signals tier.Signals) { seatbelt.CatchSignals(signals) }
