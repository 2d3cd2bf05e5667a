package policy

import (
	"strings"

	"cordon/internal/base/shell"
	"cordon/policies"
)

// IsCredentialHeader reports whether servers look for a credential in a header of this name.
func (n *Network) IsCredentialHeader(name string) bool {
	return knows(policies.Network.Credentials.Headers, name) && !knows(policies.Network.Credentials.HarmlessHeaders, name)
}

// IsCredentialParameter is IsCredentialHeader for a query.
func (n *Network) IsCredentialParameter(name string) bool {
	return knows(policies.Network.Credentials.Parameters, name)
}

// IsOverride reports whether a header stands in for a request's method or path.
func (n *Network) IsOverride(name string) bool {
	return knows(policies.Network.Credentials.Overrides, name)
}

// IsOverrideParameter is IsOverride for a query, where many APIs name their functions with a plain method.
func (n *Network) IsOverrideParameter(name string) bool {
	return n.IsOverride(name) && !strings.EqualFold(name, "method")
}

// knows looks a name up in a built-in list, by its letters and digits alone, as servers differ on the rest.
func knows(list policies.List, name string) bool {
	name = strings.Map(func(r rune) rune {
		if !shell.IsNameRune(r) || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return list.Matches(name)
}
