// Package sockaddr converts the kernel's socket addresses to Go values. Its input may be hostile. Start at [Parse].
package sockaddr

import (
	"encoding/binary"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"
)

// An Address is a parsed struct sockaddr. At most one of IP, Path and Abstract is set. None is if the struct is too
// short for its family, or of any other family.
type Address struct {
	// Family is an AF_ constant.
	Family int
	// IP is never an IPv4 address that is mapped into IPv6: such a one is given as IPv4.
	IP netip.AddrPort
	// Path is the file of a Unix socket.
	Path string
	// Abstract is a Unix socket's name in the abstract namespace, with the NUL that it begins with.
	Abstract string
}

// These are the offsets of the fields in struct sockaddr_in, sockaddr_in6 and sockaddr_un. Each starts with its family.
const (
	familySize = 2
	portOffset = 2
	ipv4Offset = 4
	ipv6Offset = 8
	pathOffset = 2
)

// Parse reads a struct sockaddr. The result shares no memory with raw. It is the zero value if raw holds no more than
// a family.
func Parse(raw []byte) Address {
	if len(raw) <= familySize {
		return Address{}
	}
	address := Address{Family: int(binary.NativeEndian.Uint16(raw))}
	switch {
	case address.Family == unix.AF_INET && len(raw) >= ipv4Offset+4:
		ip := netip.AddrFrom4([4]byte(raw[ipv4Offset:]))
		address.IP = netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[portOffset:]))
	case address.Family == unix.AF_INET6 && len(raw) >= ipv6Offset+16:
		ip := netip.AddrFrom16([16]byte(raw[ipv6Offset:])).Unmap()
		address.IP = netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[portOffset:]))
	case address.Family == unix.AF_UNIX && raw[pathOffset] == 0:
		address.Abstract = string(raw[pathOffset:])
	case address.Family == unix.AF_UNIX:
		address.Path = unix.ByteSliceToString(raw[pathOffset:])
	}
	return address
}

// ShowAbstract spells an abstract name as /proc/net/unix does, with "@" for each NUL.
func ShowAbstract(name string) string { return strings.ReplaceAll(name, "\x00", "@") }

// Local returns the IP address and the port that a socket is bound to. It returns the zero value for a socket of
// another family, and if the kernel does not tell.
func Local(fd int) netip.AddrPort {
	local, err := unix.Getsockname(fd)
	if err != nil {
		return netip.AddrPort{}
	}
	switch local := local.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(local.Addr), uint16(local.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(local.Addr).Unmap(), uint16(local.Port))
	default:
		return netip.AddrPort{}
	}
}
