package broker

import (
	"strings"

	"cordon/policies"
)

// The lists of names that these functions consult are in policies/data/network.toml.

// isCredentialHeader reports whether servers look for a credential in a header of this name.
func isCredentialHeader(name string) bool {
	known := &policies.Network.Credentials
	return isListed(known.Headers, name) && !isListed(known.HarmlessHeaders, name)
}

// isCredentialParameter reports whether servers look for a credential in a query parameter of this name.
func isCredentialParameter(name string) bool {
	return isListed(policies.Network.Credentials.Parameters, name)
}

// isOverrideHeader reports whether servers let a header of this name replace the request's method or path.
func isOverrideHeader(name string) bool {
	return isListed(policies.Network.Credentials.Overrides, name)
}

// isOverrideParameter is isOverrideHeader for a query parameter. It spares a plain "method", with which many APIs
// name the function to call.
func isOverrideParameter(name string) bool {
	return isOverrideHeader(name) && !strings.EqualFold(name, "method")
}

// isListed looks a name up by its letters and digits alone, because servers differ on which other bytes they ignore.
func isListed(list policies.List, name string) bool {
	lettersAndDigits := strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') {
			return r
		}
		return -1
	}, strings.ToLower(name))
	return list.Matches(lettersAndDigits)
}
