package policy

import "cordon/policies"

// BuiltinSource starts the Source of every Origin that lies in one of cordon's built-in policy files.
const BuiltinSource = "built-in "

// NetworkFile is the built-in file that says how programs learn of the gateway and of the broker's certificate.
const NetworkFile = "data/network"

// defaultOrigin is the origin of what holds when no policy says anything.
var defaultOrigin = Origin{Source: "default"}

// BuiltinOrigin returns the origin of an entry in one of the built-in files.
func BuiltinOrigin(e policies.Entry) Origin {
	return Origin{Source: BuiltinSource + e.File, Line: e.Line, Key: e.Key}
}

func (o Origin) isHideFlag() bool { return o.Source == "--hide" }

func (o Origin) isDefaultPolicy() bool { return o.Source == BuiltinSource+"default.toml" }
