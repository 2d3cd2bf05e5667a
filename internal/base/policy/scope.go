package policy

import (
	"net/netip"
	"sync"
)

// A scope says how near to this machine an address is. The nearer it is, the more exactly a rule has to name it.
type scope uint8

const (
	public    scope = iota // The address is on the internet.
	private                // It is on the local network.
	loopback               // It is this machine's.
	linkLocal              // It is as [IsLinkLocal] describes.
)

// objection returns the reason for refusing an address of this scope that no rule names.
func (s scope) objection() Objection {
	switch s {
	case private:
		return PrivateAddress
	case loopback:
		return LoopbackAddress
	case linkLocal:
		return LinkLocalAddress
	default:
		return NoObjection
	}
}

// A scopedRange is a range of addresses that all have one scope.
type scopedRange struct {
	addresses netip.Prefix
	scope     scope
}

// scopedRanges lists the ranges that are not public. The first one that contains an address gives its scope.
var scopedRanges = sync.OnceValue(func() []scopedRange {
	var all []scopedRange
	add := func(s scope, ranges ...string) {
		for _, text := range ranges {
			all = append(all, scopedRange{netip.MustParsePrefix(text), s})
		}
	}
	add(loopback, "127.0.0.0/8", "::1/128")
	add(loopback, "0.0.0.0/8", "::/128") // A connection to the unspecified address goes to this machine.

	add(linkLocal, "169.254.0.0/16", "fe80::/10")
	add(linkLocal, "224.0.0.0/3", "ff00::/8") // These are multicast, reserved and broadcast addresses.
	// These are the metadata services of clouds that lie outside the link-local ranges.
	add(linkLocal, "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")

	add(private, "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10")
	add(private, "100.64.0.0/10", "192.0.0.0/24") // These are for carrier-grade NAT and for IETF protocols.
	add(private, "64:ff9b:1::/48", "2001::/32")   // Local NAT64 and Teredo can lead to any IPv4 address.
	return all
})

// rangeOf returns the range that gives addr its scope. For a public address it returns the zero value.
func rangeOf(addr netip.Addr) scopedRange {
	if addr.IsValid() {
		addr = embeddedIPv4(addr)
	}
	for _, r := range scopedRanges() {
		if r.addresses.Contains(addr) {
			return r
		}
	}
	return scopedRange{}
}

func scopeOf(addr netip.Addr) scope { return rangeOf(addr).scope }

// embeddedIPv4 returns the IPv4 address to which an IPv6 address is translated or tunneled, so that writing it in
// IPv6 gets around no rule. It returns any other address unchanged.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	if addr.Is4() || addr.IsLoopback() || addr.IsUnspecified() {
		return addr
	}
	bytes := addr.As16()
	prefix := [12]byte(bytes[:12])
	isCompatible := prefix == [12]byte{}                  // ::/96
	isNAT64 := prefix == [12]byte{0x00, 0x64, 0xff, 0x9b} // 64:ff9b::/96
	is6to4 := bytes[0] == 0x20 && bytes[1] == 0x02        // 2002::/16
	switch {
	case isCompatible, isNAT64:
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case is6to4:
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return addr
}

// IsLinkLocal reports whether addr is link-local, belongs to a cloud's metadata service, or is not the address of a
// single host, as a multicast address is not.
func IsLinkLocal(addr netip.Addr) bool { return scopeOf(addr) == linkLocal }
