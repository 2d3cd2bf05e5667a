package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A Network says what a command may reach beyond its own loopback.
type Network struct {
	// Allow also has a rule for each of HostPorts, on either loopback address.
	Allow, Deny        []HostRule
	HostPorts, Publish []PortRule
	Credentials        []Credential

	// Gateway is the run's own address on the loopback, where the supervisor answers.
	Gateway netip.Addr
	// Upstream is the user's own proxy.
	Upstream Upstream
	// Listed are the names that the host's hosts file leads out of the machine.
	Listed []ListedName
}

// A PortRule is an entry of net.host_ports or net.publish.
type PortRule struct {
	Port   uint16
	Origin Origin
}

// An Upstream holds the values of the caller's proxy variables.
type Upstream struct{ HTTP, HTTPS, Except string }

// The ports at the gateway. A command cannot bind such low ones, so its servers never meet them.
const (
	PortDNS   = 53
	PortProxy = 1023
)

// An Objection is why a destination is refused.
type Objection uint8

// The objections.
const (
	NoObjection Objection = iota
	Unlisted
	Denied
	PrivateAddress // and only a wildcard allows the host
	LoopbackAddress
	LinkLocalAddress
)

// A Verdict is the policy's word on a destination.
type Verdict struct {
	Objection Objection
	// Origin is that of the rule that decides.
	Origin Origin
	// Exact is set if a rule names the host itself.
	Exact bool
}

// Allowed reports whether nothing stands in the way.
func (v Verdict) Allowed() bool { return v.Objection == NoObjection }

// IsOpen reports whether anything can be reached.
func (n *Network) IsOpen() bool { return len(n.Allow) > 0 || len(n.Credentials) > 0 }

// HasConnections reports whether any can cross the sandbox's edge, in either direction.
func (n *Network) HasConnections() bool { return n.IsOpen() || len(n.Publish) > 0 }

// Allowing returns the rules that speak for a destination.
func (n *Network) Allowing(to Destination) []HostRule {
	rules := slices.Clone(n.Allow)
	for _, c := range n.Credentials {
		rules = append(rules, c.Hosts...)
	}
	return slices.DeleteFunc(rules, func(r HostRule) bool { return !r.allows(to) })
}

// Decide judges a destination. A name that it allows must be resolved, and
// its addresses pass [Network.DecideAddress]. The gateway, explain and the notes all follow these two.
func (n *Network) Decide(to Destination) Verdict {
	if i := slices.IndexFunc(n.Deny, func(r HostRule) bool { return r.denies(to) }); i >= 0 {
		return Verdict{Objection: Denied, Origin: n.Deny[i].Origin}
	}
	verdict := Verdict{Objection: Unlisted, Origin: EverythingElse.Origin}
	for _, rule := range n.Allowing(to) {
		if to.name != "" && !rule.wild || to.name == "" && rule.lists(to.addr) {
			return Verdict{Origin: rule.Origin, Exact: true}
		}
		verdict = Verdict{Origin: rule.Origin}
	}
	if to.name == "" && (verdict.Allowed() || scopeOf(to.addr).scope == linkLocal) {
		verdict.Objection = objectionTo[scopeOf(to.addr).scope]
	}
	return verdict
}

var objectionTo = [...]Objection{private: PrivateAddress, loopback: LoopbackAddress, linkLocal: LinkLocalAddress}

// DecideAddress judges one of the addresses that a name leads to.
func (n *Network) DecideAddress(to Destination, addr netip.Addr) Verdict {
	at := Destination{HostAt(addr), to.Port}
	byName, byAddress, near := n.Decide(to), n.Decide(at), scopeOf(at.addr).scope
	switch {
	case !byName.Allowed():
	case byAddress.Objection == Denied:
		return byAddress
	case near == public, near == private && byName.Exact:
	case slices.ContainsFunc(n.Allow, func(r HostRule) bool { return r.lists(at.addr) && (r.allows(at) || byName.Exact && r.port == 0) }):
	default:
		byName.Objection = objectionTo[near]
	}
	return byName
}

// Ports lists those on which host is allowed.
func (n *Network) Ports(host Host) (ports []uint16) {
	for _, rule := range n.Allowing(Destination{Host: host}) {
		for _, port := range rule.ports() {
			if !slices.Contains(ports, port) && n.Decide(Destination{host, port}).Allowed() {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return ports
}

// IsHostPort reports whether to is one of HostPorts.
func (n *Network) IsHostPort(to Destination) bool {
	return slices.Contains(Loopbacks(), to.addr) && slices.ContainsFunc(n.HostPorts, func(p PortRule) bool { return p.Port == to.Port })
}

// Loopbacks returns the two addresses of localhost.
func Loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Key is the same for networks whose rules are equal. It is empty for a closed one.
func (n *Network) Key() string {
	if !n.HasConnections() {
		return ""
	}
	var lines []string
	for _, rule := range n.Allow {
		lines = append(lines, "allow "+rule.String())
	}
	for _, rule := range n.Deny {
		lines = append(lines, "deny "+rule.String())
	}
	for _, rule := range n.Publish {
		lines = append(lines, fmt.Sprint("publish ", rule.Port))
	}
	for _, c := range n.Credentials {
		lines = append(lines, fmt.Sprintf("credential %q %q %q %q %q %q %q", c.Env, c.From.Variable, c.From.File, c.From.Command.Argv, c.Hosts, c.Methods, c.Paths))
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(lines), "\n")))
	return hex.EncodeToString(sum[:])
}

// How programs are led to the gateway, and come to trust the broker.

const (
	NetworkFile = "data/network"
	// BundlePath lies in the one folder that is always cordon's to fill.
	BundlePath    = "/dev/cordon/certificates.pem"
	MaxBundleSize = 4 << 20
)

type ListedName struct {
	Host Host
	Addr netip.Addr
}

// Meant returns the first allowed name that the host's hosts file leads to an address, or
// else the address. In the reduced tier the command reads that file, and asks no resolver.
func (n *Network) Meant(to Destination) Destination {
	for _, l := range n.Listed {
		if named := (Destination{l.Host, to.Port}); l.Addr == to.addr && n.Decide(named).Allowed() {
			return named
		}
	}
	return to
}
