package policy

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

// A Network says what a command may reach beyond its own loopback interface.
type Network struct {
	// Allow has the rules of net.allow. For each of HostPorts, it also has a rule for 127.0.0.1 and one for ::1.
	Allow []HostRule
	// Deny has the rules of net.deny, which prevail over all others.
	Deny []HostRule
	// HostPorts are the ports on the host's loopback interface that the command may connect to.
	HostPorts []PortRule
	// Publish are the ports of the command's own servers that the host may connect to.
	Publish []PortRule
	// Credentials also allow connections to their hosts.
	Credentials []Credential

	// Gateway is the address on the command's loopback interface at which this run's supervisor answers, as a DNS
	// server and as a proxy. Each run has its own, because runs can share the interface.
	Gateway netip.Addr
	// Upstream is the proxy that the user's own programs use.
	Upstream Upstream
	// HostsFile has the entries of the host's /etc/hosts that lead to other machines.
	Listed []ListedName
}

// A PortRule is an entry of net.host_ports or net.publish.
type PortRule struct {
	Port   uint16
	Origin Origin
}

// An Upstream holds the values of the caller's http_proxy, https_proxy and no_proxy variables.
type Upstream struct{ HTTP, HTTPS, Except string }

// A ListedName is a name in /etc/hosts, with its address.
type ListedName struct {
	Host Host
	Addr netip.Addr
}

// The gateway listens on these ports. A command cannot bind a port below 1024, so its servers never clash with them.
const (
	PortDNS   = 53
	PortProxy = 1023
)

// An Objection is the reason for which a destination is refused.
type Objection uint8

// The objections. The last three stop a wildcard or a DNS answer from leading the command to a nearby machine.
const (
	NoObjection      Objection = iota
	Unlisted                   // No rule allows the destination.
	Denied                     // A rule of net.deny matches it.
	PrivateAddress             // It is on the local network, and only a wildcard allows it.
	LoopbackAddress            // It is the host itself, and no rule names that address.
	LinkLocalAddress           // It is as [IsLinkLocal] describes, and no rule names that address.
)

// A Verdict is the policy's decision on a destination.
type Verdict struct {
	Objection Objection
	// Origin is the origin of the rule that decided.
	Origin Origin
	// Exact is set if a rule names the host itself, rather than matching it with a wildcard.
	Exact bool
}

// Allowed reports whether the command may reach the destination.
func (v Verdict) Allowed() bool { return v.Objection == NoObjection }

// Decide judges a destination as the command has named it. If it allows a name, each address that the name resolves
// to must still pass [Network.DecideAddress]. The gateway, `cordon explain` and the notes all follow these two.
func (n *Network) Decide(to Destination) Verdict {
	for _, rule := range n.Deny {
		if rule.denies(to) {
			return Verdict{Objection: Denied, Origin: rule.Origin}
		}
	}

	verdict := Verdict{Objection: Unlisted, Origin: defaultOrigin}
	for _, rule := range n.Allowing(to) {
		if rule.namesExactly(to.Host) {
			return Verdict{Origin: rule.Origin, Exact: true}
		}
		verdict = Verdict{Origin: rule.Origin}
	}
	if to.isName() {
		return verdict
	}

	// No rule names this address, and a wildcard allows only public ones. A link-local address is reported as such
	// even if it is unlisted, so that the user is not advised to allow a cloud's metadata service.
	scope := scopeOf(to.addr)
	if verdict.Allowed() || scope == linkLocal {
		verdict.Objection = scope.objection()
	}
	return verdict
}

// DecideAddress judges addr, which is one of the addresses that the name in to resolves to. Whoever controls a name
// can point it at any address, so allowing a name does not allow the host itself or a metadata service.
func (n *Network) DecideAddress(to Destination, addr netip.Addr) Verdict {
	byName := n.Decide(to)
	if !byName.Allowed() {
		return byName
	}
	resolved := Destination{Host: HostAt(addr), Port: to.Port}
	if byAddress := n.Decide(resolved); byAddress.Objection == Denied {
		return byAddress
	}

	scope := scopeOf(resolved.addr)
	if scope == public {
		return byName
	}
	if scope == private && byName.Exact {
		return byName // The user has named a machine on the local network.
	}
	for _, rule := range n.Allow {
		// A rule that gives the address without a port leaves the port to the rule that names the host.
		allowsPort := rule.allows(resolved) || (byName.Exact && rule.port == 0)
		if rule.namesAddress(resolved.addr) && allowsPort {
			return byName
		}
	}
	byName.Objection = scope.objection()
	return byName
}

// Allowing returns the rules of net.allow and of the credentials that allow a destination. It ignores net.deny.
func (n *Network) Allowing(to Destination) []HostRule {
	rules := slices.Clone(n.Allow)
	for _, c := range n.Credentials {
		rules = append(rules, c.Hosts...)
	}
	return slices.DeleteFunc(rules, func(rule HostRule) bool { return !rule.allows(to) })
}

// Mentions reports whether a rule other than the catch-all "*" allows host, on any port. It ignores net.deny.
func (n *Network) Mentions(host Host) bool {
	return slices.ContainsFunc(n.Allowing(Destination{Host: host}), func(rule HostRule) bool { return !rule.IsAny() })
}

// Ports returns the ports on which host is allowed, in ascending order.
func (n *Network) Ports(host Host) []uint16 {
	var ports []uint16
	for _, rule := range n.Allowing(Destination{Host: host}) {
		for _, port := range rule.allowedPorts() {
			if n.Decide(Destination{Host: host, Port: port}).Allowed() {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// WithoutGrants returns a copy of the network that lacks the rules of stored grants.
func (n *Network) WithoutGrants() *Network {
	isGrantedHost := func(rule HostRule) bool { return rule.Origin.IsGrant() }
	isGrantedPort := func(rule PortRule) bool { return rule.Origin.IsGrant() }
	rest := *n
	rest.Allow = slices.DeleteFunc(slices.Clone(n.Allow), isGrantedHost)
	rest.HostPorts = slices.DeleteFunc(slices.Clone(n.HostPorts), isGrantedPort)
	rest.Publish = slices.DeleteFunc(slices.Clone(n.Publish), isGrantedPort)
	return &rest
}

// IsOpen reports whether there is any destination that the command may connect to.
func (n *Network) IsOpen() bool { return len(n.Allow) > 0 || len(n.Credentials) > 0 }

// NeedsProxy reports whether the command is told of the gateway's proxy. On macOS that is the only way out, so there
// it must be known from the start if a grant may come later.
func (s *Spec) NeedsProxy() bool { return s.Network.IsOpen() || (s.TakesGrants && ThisSystem == MacOS) }

// HasConnections reports whether any connection may leave or enter the sandbox.
func (n *Network) HasConnections() bool { return n.IsOpen() || len(n.Publish) > 0 }

// IsHostPort reports whether to is localhost, with one of the ports in net.host_ports.
func (n *Network) IsHostPort(to Destination) bool {
	if !slices.Contains(Loopbacks(), to.addr) {
		return false
	}
	return slices.ContainsFunc(n.HostPorts, func(rule PortRule) bool { return rule.Port == to.Port })
}

// Loopbacks returns the two addresses of localhost.
func Loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Meant replaces the address in to with the first allowed name that the host's /etc/hosts gives for it.
// If there is none, it returns to unchanged. In a tier without mounts the command reads that file itself, so the
// gateway sees no DNS query from which it could learn the name.
func (n *Network) Meant(to Destination) Destination {
	for _, entry := range n.Listed {
		named := Destination{Host: entry.Host, Port: to.Port}
		if entry.Addr == to.addr && n.Decide(named).Allowed() {
			return named
		}
	}
	return to
}

// LikelyMeant is [Network.Meant] for an address that is refused because no rule mentions it. It guesses the name from
// the program's command line. A grant of the address would not do for a program that goes by the name, which it gives
// to the proxy and in a TLS hello.
func (n *Network) LikelyMeant(to Destination, argv func() []string) Destination {
	isElsewhere := func(entry ListedName) bool { return entry.Addr != to.addr }
	entries := slices.DeleteFunc(slices.Clone(n.Listed), isElsewhere)
	if len(entries) == 0 || n.Decide(to).Objection != Unlisted {
		return to
	}
	commandLine := strings.Join(argv(), " ")
	for word := range strings.FieldsFuncSeq(commandLine, endsName) {
		host, err := ParseHost(word)
		if err == nil && slices.Contains(entries, ListedName{Host: host, Addr: to.addr}) {
			return Destination{Host: host, Port: to.Port}
		}
	}
	if strings.Contains(commandLine, to.addr.String()) {
		return to
	}
	return Destination{Host: entries[0].Host, Port: to.Port}
}

// endsName reports whether r cannot be part of a host's name. Any letter can, as [ParseHost] takes IDNA.
func endsName(r rune) bool {
	return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
}
