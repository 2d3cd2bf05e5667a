package policy

// A Tier is the name of a set of walls, as policies and results spell it.
// Each has a package under internal/enforce/tier, and a row in [Tiers].
type Tier string

// The names of the tiers.
const (
	TierAuto     Tier = "auto" // This asks for the best tier that works on the machine.
	TierFull     Tier = "full"
	TierReduced  Tier = "reduced"
	TierSeatbelt Tier = "seatbelt"
)

// TierTraits are what code outside a tier's own package may know of it. Such code asks for a trait, never for a name.
type TierTraits struct {
	Name Tier
	// System is where the tier runs. It decides which built-in rules apply.
	System System
	// HasMounts is as in [View].
	HasMounts bool
	// IsStrongest is set if asking for the tier can only narrow a policy, so that an untrusted file may ask for it.
	IsStrongest bool
}

// Tiers lists every tier.
var Tiers = []TierTraits{
	{Name: TierFull, System: Linux, HasMounts: true, IsStrongest: true},
	{Name: TierReduced, System: Linux},
	{Name: TierSeatbelt, System: MacOS},
}

// Traits returns the tier's row of [Tiers]. For "auto" or "" it returns only the system that cordon runs on.
func (t Tier) Traits() TierTraits {
	for _, traits := range Tiers {
		if traits.Name == t {
			return traits
		}
	}
	return TierTraits{Name: t, System: ThisSystem}
}

// A System is an operating system, as messages name it.
type System string

// The systems that cordon runs on.
const (
	Linux System = "Linux"
	MacOS System = "macOS"
)

// TierOrigin returns the origin of a setting that a tier makes itself.
func TierOrigin(tier Tier) Origin { return Origin{Source: "the " + string(tier) + " tier"} }
