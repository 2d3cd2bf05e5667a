// Package sockaddr reads the addresses of sockets. Its input may be hostile.
package sockaddr

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// An Address is one of IP, Path and Abstract, or none if it is too short or of another family.
type Address struct {
	Family int
	// IP is never IPv4 mapped into IPv6.
	IP   netip.AddrPort
	Path string
	// Abstract begins with its NUL.
	Abstract string
}

// Parse reads a struct sockaddr, and keeps none of raw.
func Parse(raw []byte) (a Address) {
	const portAt, ipv4At, ipv6At, pathAt = 2, 4, 8, 2 // in the kinds of struct sockaddr
	if len(raw) <= pathAt {
		return a
	}
	switch a.Family = int(binary.NativeEndian.Uint16(raw)); {
	case a.Family == unix.AF_INET && len(raw) >= ipv4At+4:
		a.IP = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[ipv4At:])), binary.BigEndian.Uint16(raw[portAt:]))
	case a.Family == unix.AF_INET6 && len(raw) >= ipv6At+16:
		a.IP = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[ipv6At:])).Unmap(), binary.BigEndian.Uint16(raw[portAt:]))
	case a.Family == unix.AF_UNIX && raw[pathAt] == 0:
		a.Abstract = string(raw[pathAt:])
	case a.Family == unix.AF_UNIX:
		a.Path = unix.ByteSliceToString(raw[pathAt:])
	}
	return a
}

// Local returns the IP address that a socket is bound to, or the zero one.
func Local(fd int) netip.AddrPort {
	switch own, _ := unix.Getsockname(fd); own := own.(type) { // one that cannot be told is none
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(own.Addr), uint16(own.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(own.Addr).Unmap(), uint16(own.Port))
	}
	return netip.AddrPort{}
}
