package policy

import (
	"slices"
	"strings"
	"sync"

	"cordon/internal/base/glob"
	"cordon/internal/base/shell"
	"cordon/policies"
)

// IsCredentialHeader reports whether servers look for a credential in a header of this name.
func (n *Network) IsCredentialHeader(name string) bool {
	return n.knows("pinning.headers", name) && !n.knows("pinning.harmless_headers", name)
}

// IsCredentialParameter is IsCredentialHeader for a query.
func (n *Network) IsCredentialParameter(name string) bool { return n.knows("pinning.parameters", name) }

// IsOverride reports whether a header stands in for a request's method or path.
func (n *Network) IsOverride(name string) bool { return n.knows("pinning.overrides", name) }

// IsOverrideParameter is IsOverride for a query, where many APIs name their functions with a plain method.
func (n *Network) IsOverrideParameter(name string) bool {
	return n.IsOverride(name) && !strings.EqualFold(name, "method")
}

// knows looks a name up in a built-in list, by its letters and digits alone, as servers differ on the rest.
func (n *Network) knows(key, name string) bool {
	name = strings.Map(func(r rune) rune {
		if !shell.IsNameRune(r) || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return slices.ContainsFunc(knownHeaders()[key], func(e policies.Entry) bool { return glob.Match(e.Value, "*", name) })
}

var knownHeaders = sync.OnceValue(func() map[string][]policies.Entry { return policies.Read("data/network") })
