package policy

// NetworkFile is the built-in file that says how programs learn of the gateway and of the broker's certificate.
const NetworkFile = "data/network"

// defaultOrigin is the origin of what holds when no policy says anything.
var defaultOrigin = Origin{Source: "default"}

func (o Origin) isHideFlag() bool { return o.IsFlagFor(GrantHide) }

func (o Origin) isDefaultPolicy() bool { return o.IsDefaultPolicy() }
