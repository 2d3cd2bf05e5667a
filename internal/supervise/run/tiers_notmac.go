//go:build !darwin && !macsim

package run

import (
	"cordon/internal/enforce/tier"
	"cordon/internal/enforce/tier/full"
	"cordon/internal/enforce/tier/reduced"
	"cordon/internal/enforce/tier/seatbelt"
)

var (
	// allTiers are those that a policy can name.
	allTiers = []tier.Tier{full.Tier{}, reduced.Tier{}, seatbelt.Tier{}}
	// automaticTiers are tried in this order if a policy names none.
	automaticTiers = []tier.Tier{full.Tier{}, reduced.Tier{}}
)

// catchSignalsEarly does nothing on Linux, where init must be forked with the dispositions that cordon was given.
func catchSignalsEarly(tier.Signals) {}
