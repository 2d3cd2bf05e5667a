package policy

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Grant is one value for one key, which would let a command do more.
type Grant struct {
	Key GrantKey
	// Value is a real, absolute path if the key takes one.
	Value string
}

// WithoutValue returns the grant as a record or a report may show it, where a variable has only its name.
func (g Grant) WithoutValue() Grant {
	if g.Key == GrantSetEnv {
		g.Value, _, _ = strings.Cut(g.Value, "=")
	}
	return g
}

// An AppliedGrant is a stored grant that is part of a Spec.
type AppliedGrant struct {
	Grant
	// Origin is the origin of the rules that come of it. Its Source tells for whom the grant was stored.
	Origin Origin
	// Expires is zero if the grant lasts until it is removed.
	Expires time.Time
	// IsOnce is set if the grant is not stored, and holds for this run alone.
	IsOnce bool
}

// A GrantKey is a key of a policy that gives something.
type GrantKey string

// The keys that cordon proposes or stores.
const (
	GrantRead     GrantKey = "fs.read"
	GrantWrite    GrantKey = "fs.write"
	GrantSocket   GrantKey = "fs.sockets"
	GrantDevice   GrantKey = "fs.devices"
	GrantEnv      GrantKey = "env.pass"
	GrantTimeout  GrantKey = "limits.timeout"
	GrantNet      GrantKey = "net.allow"
	GrantHostPort GrantKey = "net.host_ports"
	GrantPublish  GrantKey = "net.publish"
	// GrantSetEnv has a value of the form NAME=VALUE.
	GrantSetEnv GrantKey = "env.set"
	// GrantHide takes back a part of what another gives.
	GrantHide GrantKey = "fs.hide"
)

// GrantFor returns what would allow a destination.
func GrantFor(to Destination) Grant {
	if slices.Contains(Loopbacks(), to.addr) {
		return Grant{GrantHostPort, strconv.Itoa(int(to.Port))}
	}
	return GrantHost(to)
}

// GrantHost returns the entry of net.allow for a destination.
func GrantHost(to Destination) Grant {
	if to.Port == PortHTTP || to.Port == PortHTTPS {
		to.Port = 0
	}
	return Grant{GrantNet, to.String()}
}

// GrantAmount returns the setting of a limit.
func GrantAmount(resource Resource, amount int64) Grant {
	return Grant{GrantKey(resource.Key()), resource.Format(amount)}
}

// TakesOne reports whether the key has one value, and not a list.
func (k GrantKey) TakesOne() bool { return strings.HasPrefix(string(k), LimitsTable) }

// TakesPath reports whether the key's value is a path.
func (k GrantKey) TakesPath() bool { return strings.HasPrefix(string(k), "fs.") }

// IsNetwork reports whether the key is about the network. Only such a grant reaches a command that is running.
func (k GrantKey) IsNetwork() bool { return k == GrantNet || k == GrantHostPort || k == GrantPublish }

// OverrulesGrants reports whether a stored grant could not change the setting that has this origin.
func (s *Spec) OverrulesGrants(origin Origin) bool {
	isAbove := func(source Source) bool { return source.IsAboveGrants && source.Name == origin.Source }
	return !s.TakesGrants || origin.IsFlag() || slices.ContainsFunc(s.Sources, isAbove)
}
