package policy

import (
	"net/netip"
	"sync"
)

// A scope says how near to this machine an address is.
type scope uint8

const (
	public    scope = iota
	private         // the local network
	loopback        // this machine
	linkLocal       // also clouds' metadata services, and what is no host's address
)

type scopedRange struct {
	netip.Prefix
	scope scope
}

// The first range that holds an address gives its scope.
var scopedRanges = sync.OnceValue(func() (all []scopedRange) {
	add := func(s scope, ranges ...string) {
		for _, text := range ranges {
			all = append(all, scopedRange{netip.MustParsePrefix(text), s})
		}
	}
	add(loopback, "127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128")
	add(linkLocal, "169.254.0.0/16", "fe80::/10", "224.0.0.0/3", "ff00::/8",
		"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")
	add(private, "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24",
		"fc00::/7", "fec0::/10", "64:ff9b:1::/48", "2001::/32")
	return all
})

func scopeOf(addr netip.Addr) scopedRange {
	if addr.IsValid() {
		addr = unwrap(addr)
	}
	for _, r := range scopedRanges() {
		if r.Contains(addr) {
			return r
		}
	}
	return scopedRange{}
}

// unwrap returns the IPv4 address that an IPv6 one leads to, if it does.
func unwrap(addr netip.Addr) netip.Addr {
	b := addr.As16()
	switch front := [12]byte(b[:12]); {
	case addr.Is4() || addr.IsLoopback() || addr.IsUnspecified():
	case front == [12]byte{} || front == [12]byte{1: 0x64, 2: 0xff, 3: 0x9b}: // the old compatible form, and NAT64
		return netip.AddrFrom4([4]byte(b[12:]))
	case b[0] == 0x20 && b[1] == 0x02: // 6to4
		return netip.AddrFrom4([4]byte(b[2:]))
	}
	return addr
}

// IsLinkLocal reports whether addr is link-local, a cloud's metadata service, or no host's address at all.
func IsLinkLocal(addr netip.Addr) bool { return scopeOf(addr).scope == linkLocal }
