package policy

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A HostRule is one entry in a list of hosts, such as net.allow. It is a name, a wildcard, an address or a range of
// addresses, with or without a port. [ParseHostRule] makes one.
type HostRule struct {
	// name is the host's name or, in a wildcard, what follows "*.". It is empty for "*" and for addresses.
	name       string
	isWildcard bool
	// addresses is valid only in a rule for an address or a range.
	addresses netip.Prefix
	// port is 0 if the rule gives none.
	port   uint16
	Origin Origin
}

// A rule without a port allows these two.
const (
	PortHTTP  = 80
	PortHTTPS = 443
)

// HostRule returns the rule that allows this port on one address.
func (p PortRule) HostRule(addr netip.Addr) HostRule {
	return HostRule{addresses: netip.PrefixFrom(addr, addr.BitLen()), port: p.Port, Origin: p.Origin}
}

// String returns the rule in its canonical spelling, which [ParseHostRule] accepts.
func (r HostRule) String() string {
	text := r.name
	switch {
	case r.IsAny():
		text = "*"
	case r.isWildcard:
		text = "*." + r.name
	case r.addresses.IsSingleIP():
		return Destination{Host: HostAt(r.addresses.Addr()), Port: r.port}.String()
	case r.addresses.IsValid():
		text = r.addresses.String()
	}
	if r.port != 0 {
		text += ":" + strconv.Itoa(int(r.port))
	}
	return text
}

// IsAny reports whether the rule is "*", which matches every host.
func (r HostRule) IsAny() bool { return r.isWildcard && r.name == "" }

// IsRange reports whether the rule is a range of more than one address.
func (r HostRule) IsRange() bool { return r.addresses.IsValid() && !r.addresses.IsSingleIP() }

// matches reports whether the rule is about host, whatever the port. A wildcard does not match its bare domain.
func (r HostRule) matches(host Host) bool {
	switch {
	case r.IsAny():
		return true
	case !host.isName():
		return r.addresses.Contains(host.addr) || r.addresses.Contains(embeddedIPv4(host.addr))
	case r.isWildcard:
		return strings.HasSuffix(host.name, "."+r.name)
	}
	return host.name == r.name
}

// allowedPorts returns the ports that the rule opens in a list that allows.
func (r HostRule) allowedPorts() []uint16 {
	if r.port == 0 {
		return []uint16{PortHTTP, PortHTTPS}
	}
	return []uint16{r.port}
}

// allows reports whether the rule, in a list that allows, applies to a destination.
// A DNS lookup has no port, and is allowed if the host is allowed on any.
func (r HostRule) allows(to Destination) bool {
	isLookup := to.Port == 0
	return r.matches(to.Host) && (isLookup || slices.Contains(r.allowedPorts(), to.Port))
}

func anyAllows(rules []HostRule, to Destination) bool {
	return slices.ContainsFunc(rules, func(rule HostRule) bool { return rule.allows(to) })
}

// denies reports whether the rule, in net.deny, applies to a destination. There, no port means every port.
func (r HostRule) denies(to Destination) bool {
	return r.matches(to.Host) && (r.port == 0 || r.port == to.Port)
}

// namesExactly reports whether a rule that matches host was written for it, rather than catching it among others.
func (r HostRule) namesExactly(host Host) bool {
	if host.isName() {
		return !r.isWildcard
	}
	return r.namesAddress(host.addr)
}

// namesAddress reports whether the rule is an address or a range that was meant to include addr. For a loopback or
// link-local address, the rule must lie inside that special range: 0.0.0.0/0 does not open the host's loopback.
func (r HostRule) namesAddress(addr netip.Addr) bool {
	if !r.addresses.IsValid() || !r.matches(HostAt(addr)) {
		return false
	}
	special := rangeOf(addr)
	if special.scope == public || special.scope == private {
		return true
	}
	startsInside := special.addresses.Contains(embeddedIPv4(r.addresses.Addr()))
	return startsInside && r.addresses.Bits() >= special.addresses.Bits()
}

// IsDeniedBy reports whether deny, a rule of net.deny, refuses all that r allows.
func (r HostRule) IsDeniedBy(deny HostRule) bool {
	switch {
	case deny.port != 0 && deny.port != r.port:
		return false
	case deny.IsAny():
		return true
	case r.addresses.IsValid():
		return deny.addresses.Contains(r.addresses.Addr()) && deny.addresses.Bits() <= r.addresses.Bits()
	case r.isWildcard:
		return deny.isWildcard && strings.HasSuffix("."+r.name, "."+deny.name)
	}
	return deny.matches(Host{name: r.name})
}

// Port returns the rule's port, or 0 if it gives none.
func (r HostRule) Port() uint16 { return r.port }

// IsVast reports whether the rule covers so much that anybody can have a host in it, as "*", "*.com" and 0.0.0.0/0 do.
func (r HostRule) IsVast() bool {
	const shortestOwnedPrefix = 8
	if r.addresses.IsValid() {
		return r.addresses.Bits() < shortestOwnedPrefix && scopeOf(r.addresses.Addr()) != private
	}
	return r.IsAny() || r.isWildcard && slices.Contains([]string{"com", "net", "org", "io", "dev", "app"}, r.name)
}

// IsLinkLocal reports whether the rule is an address or a range that starts at one for which [IsLinkLocal] holds.
func (r HostRule) IsLinkLocal() bool { return r.addresses.IsValid() && IsLinkLocal(r.addresses.Addr()) }

// IsLoopback reports whether the rule is an address or a range that starts at a loopback address.
func (r HostRule) IsLoopback() bool { return r.addresses.Addr().IsLoopback() }
