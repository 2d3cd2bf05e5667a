package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"cordon/internal/base/shell"
)

// A Host is either a name or an address, in its one spelling. Only [ParseHost] and [HostAt] make one.
type Host struct {
	name string
	addr netip.Addr
}

// Name is lower-case ASCII with no trailing dot, or empty for an address.
func (h Host) Name() string { return h.name }

// Addr is not valid for a name.
func (h Host) Addr() netip.Addr { return h.addr }

func (h Host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

// HostAt returns the host that an address stands for.
func HostAt(addr netip.Addr) Host { return Host{addr: addr.Unmap().WithZone("")} }

// A Destination is a host and a port. Port 0 is that of a lookup, which has none.
type Destination struct {
	Host
	Port uint16
}

func (d Destination) String() string {
	if d.Port == 0 {
		return d.Host.String()
	}
	return net.JoinHostPort(d.Host.String(), strconv.Itoa(int(d.Port)))
}

// The limits of DNS.
const longestName, longestLabel = 253, 63

var errNoHost = errors.New("it is neither a host's name nor an address")

// ParseHost reads a name or an address as any client might write it.
func ParseHost(text string) (Host, error) {
	if len(text) > 4*longestName {
		return Host{}, errNoHost
	}
	if strings.Contains(text, ":") {
		if inner, ok := strings.CutPrefix(text, "["); ok {
			text = strings.TrimSuffix(inner, "]")
		}
		if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
			return HostAt(addr), nil
		}
		return Host{}, errNoHost
	}
	name, err := inASCII(text)
	if name = strings.TrimSuffix(name, "."); err != nil || len(name) > longestName {
		return Host{}, errNoHost
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > longestLabel || strings.ContainsFunc(label, func(r rune) bool { return !shell.IsNameRune(r) && r != '-' }) {
			return Host{}, errNoHost
		}
	}
	if last := labels[len(labels)-1]; strings.Trim(last, "0123456789") == "" ||
		strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" {
		return numericHost(labels)
	}
	return Host{name: name}, nil
}

func inASCII(text string) (string, error) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text), nil
	}
	if !utf8.ValidString(text) {
		return "", errNoHost
	}
	// Real names have underscores, and hyphens in any place.
	return idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(text)
}

// numericHost reads what inet_aton does: up to four numbers in base 8, 10 or 16, the last filling what is left.
func numericHost(parts []string) (Host, error) {
	var address uint64
	for i, part := range parts {
		base, bits := 10, 8
		if digits, ok := strings.CutPrefix(part, "0x"); ok {
			part, base = digits, 16
		} else if part[0] == '0' {
			base = 8
		}
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil || len(parts) > 4 {
			return Host{}, errNoHost
		}
		address = address<<bits | n
	}
	return HostAt(netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)})), nil
}

// ParseDestination reads HOST or HOST:PORT. The former has usualPort.
func ParseDestination(text string, usualPort uint16) (Destination, error) {
	text, port, err := cutPort(text)
	if err != nil {
		return Destination{}, err
	}
	if port == 0 {
		port = usualPort
	}
	host, err := ParseHost(text)
	return Destination{host, port}, err
}

// cutPort takes a port off the end of text. With none there, it is 0.
func cutPort(text string) (rest string, port uint16, err error) {
	at := strings.LastIndexByte(text, ':')
	// After an IPv6 address a port needs brackets, or the length of a range, before it.
	if at < 0 || strings.Contains(text[:at], ":") && !strings.ContainsAny(text[:at], "]/") {
		return text, 0, nil
	}
	port, err = ParsePort(text[at+1:])
	return text[:at], port, err
}

func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}
