package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/glob"
	"cordon/internal/base/shell"
	"cordon/policies"
)

// A Credential is a secret that the supervisor adds to a command's requests.
type Credential struct {
	// Env is the variable in which the command finds StandIn.
	Env, StandIn string
	From         SecretSource
	// TTL is how long a value serves before it is fetched again. Zero is the whole run.
	TTL   time.Duration
	Hosts []HostRule
	// Methods and Paths are empty if any will do. Each of Paths is as [NormalPath] leaves it.
	Methods, Paths []string
	// Local is set if Hosts are on the host's loopback, and so need no TLS.
	Local  bool
	Origin Origin
}

// A SecretSource says where the real value is: in one of a variable, a file and a command's output.
type SecretSource struct {
	// Value is that of Variable.
	Variable, Value string
	File            string
	Command         Outside
}

func (s SecretSource) String() string {
	switch {
	case s.Variable != "":
		return "$" + s.Variable
	case s.File != "":
		return s.File
	}
	words := make([]string, len(s.Command.Argv))
	for i, arg := range s.Command.Argv {
		words[i] = shell.Quote(arg)
	}
	return "the output of " + strings.Join(words, " ")
}

func (c *Credential) String() string {
	text := c.Env + " from " + c.From.String() + " for " + strings.Trim(fmt.Sprint(c.Hosts), "[]")
	if limits := slices.Concat(c.Methods, c.Paths); len(limits) > 0 {
		text += ", only " + strings.Join(limits, " ")
	}
	return text
}

// IsFor reports whether the credential may be sent to a destination.
func (c *Credential) IsFor(to Destination) bool {
	return slices.ContainsFunc(c.Hosts, func(r HostRule) bool { return r.allows(to) })
}

// Permits reports whether the credential serves a request. path is as [NormalPath] leaves it.
func (c *Credential) Permits(method, path string) bool {
	return (len(c.Methods) == 0 || slices.Contains(c.Methods, method)) &&
		(len(c.Paths) == 0 || slices.ContainsFunc(c.Paths, func(pattern string) bool { return glob.Match(pattern, "*", path) }))
}

// Brokers reports whether the connections to a destination go through the broker.
func (n *Network) Brokers(to Destination) bool {
	return slices.ContainsFunc(n.Credentials, func(c Credential) bool { return c.IsFor(to) })
}

// AllowsAnyRequest reports whether net.allow has a destination, whatever the credentials for it permit.
func (n *Network) AllowsAnyRequest(to Destination) bool {
	return slices.ContainsFunc(n.Allow, func(r HostRule) bool { return r.allows(to) })
}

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
