package policy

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

func tierOrigin(tier Tier) Origin { return Origin{Source: "the " + string(tier) + " tier"} }
