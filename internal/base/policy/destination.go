package policy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// A Host is either a DNS name or an IP address. It is always in its canonical spelling, so that no other way of
// writing a host gets around a rule. Only [ParseHost] and [HostAt] make one.
type Host struct {
	name string
	addr netip.Addr
}

// HostAt returns the Host for an address. It drops an IPv6 zone, and turns an IPv4-mapped address into IPv4.
func HostAt(addr netip.Addr) Host { return Host{addr: addr.Unmap().WithZone("")} }

// Name returns the name in lower-case ASCII without a trailing dot, or "" if the host is an address.
func (h Host) Name() string { return h.name }

// Addr returns the address, which is not valid if the host is a name.
func (h Host) Addr() netip.Addr { return h.addr }

func (h Host) isName() bool { return h.name != "" }

// String returns the name or the address.
func (h Host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

// A Destination is what a command asks to reach.
type Destination struct {
	Host
	// Port is 0 for a DNS lookup, which is about no particular port.
	Port uint16
}

// String returns HOST:PORT, or only the host if there is no port.
func (d Destination) String() string {
	if d.Port == 0 {
		return d.Host.String()
	}
	return net.JoinHostPort(d.Host.String(), strconv.Itoa(int(d.Port)))
}

// DNS allows names and labels of at most these lengths.
const (
	longestName  = 253
	longestLabel = 63
)

const (
	decimalDigits = "0123456789"
	hexDigits     = decimalDigits + "abcdef"
	// labelCharacters includes the underscore, which the standard forbids but real names have.
	labelCharacters = decimalDigits + "abcdefghijklmnopqrstuvwxyz" + "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + "-_"
)

// consistsOf reports whether text has no characters but the given ones. That is true of the empty text.
func consistsOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

var errNoHost = errors.New("it is neither a host's name nor an address")

// ParseHost parses a name or an address in any spelling that a client might use. text comes from the command.
func ParseHost(text string) (Host, error) {
	if len(text) > utf8.UTFMax*longestName {
		return Host{}, errNoHost // Converting a huge name to ASCII would be slow.
	}
	if strings.Contains(text, ":") {
		return parseIPv6(text)
	}
	name, err := toLowerASCII(text)
	name = strings.TrimSuffix(name, ".")
	if err != nil || len(name) > longestName {
		return Host{}, errNoHost
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > longestLabel || !consistsOf(label, labelCharacters) {
			return Host{}, errNoHost
		}
	}
	// No top-level domain is a number, and the C library takes text that ends in one for an address.
	if isNumber(labels[len(labels)-1]) {
		return parseIPv4(labels)
	}
	return Host{name: name}, nil
}

// parseIPv6 accepts an address with or without brackets, but not with a zone.
func parseIPv6(text string) (Host, error) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		text = strings.TrimSuffix(inner, "]")
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" {
		return Host{}, errNoHost
	}
	return HostAt(addr), nil
}

// toLowerASCII returns a name as it is sent to DNS, which for an international name is Punycode.
func toLowerASCII(name string) (string, error) {
	isASCII := !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf })
	if isASCII {
		return strings.ToLower(name), nil
	}
	if !utf8.ValidString(name) {
		return "", errNoHost
	}
	// The strict checks are off, because real names have underscores, and hyphens in any position.
	profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	return profile.ToASCII(name)
}

func isNumber(label string) bool {
	if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
		return consistsOf(digits, hexDigits)
	}
	return consistsOf(label, decimalDigits)
}

// parseIPv4 reads an address as inet_aton does. It has one to four numbers, each in base 8, 10 or 16. The last number
// fills all the bytes that remain, so 127.1 and 0x7f000001 both mean 127.0.0.1.
func parseIPv4(parts []string) (Host, error) {
	if len(parts) > 4 {
		return Host{}, errNoHost
	}
	var address uint64
	for i, part := range parts {
		base := 10
		if digits, isHex := strings.CutPrefix(part, "0x"); isHex {
			part, base = digits, 16
		} else if part[0] == '0' {
			base = 8
		}
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		number, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return Host{}, errNoHost
		}
		address = address<<bits | number
	}
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(address))
	return HostAt(netip.AddrFrom4(bytes)), nil
}

// ParseDestination parses HOST:PORT, or HOST alone, which gets defaultPort.
func ParseDestination(text string, defaultPort uint16) (Destination, error) {
	hostText, port, err := cutPort(text)
	if err != nil {
		return Destination{}, err
	}
	if port == 0 {
		port = defaultPort
	}
	host, err := ParseHost(hostText)
	return Destination{Host: host, Port: port}, err
}

// cutPort splits ":PORT" off the end of text. The port is 0 if text has none.
func cutPort(text string) (rest string, port uint16, err error) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return text, 0, nil
	}
	// The last colon of an IPv6 address starts a port only after a closing bracket or the length of a range.
	before := text[:colon]
	if strings.Contains(before, ":") && !strings.ContainsAny(before, "]/") {
		return text, 0, nil
	}
	port, err = ParsePort(text[colon+1:])
	return before, port, err
}

// ParsePort parses a decimal port number other than 0.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}
