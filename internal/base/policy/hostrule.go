package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// A HostRule is one entry of a list of hosts.
type HostRule struct {
	// name is exact or, for a wildcard, what follows "*.". Of "*" it is empty.
	name      string
	wild      bool
	addresses netip.Prefix
	// port is 0 if the rule names none.
	port   uint16
	Origin Origin
}

// The ports that a rule allows unless it names one.
const (
	PortHTTP  = 80
	PortHTTPS = 443
)

func (r HostRule) String() string {
	text := r.name
	switch {
	case r.wild:
		text = strings.TrimSuffix("*."+r.name, ".")
	case r.addresses.IsSingleIP():
		return Destination{HostAt(r.addresses.Addr()), r.port}.String()
	case r.addresses.IsValid():
		text = r.addresses.String()
	}
	if r.port != 0 {
		text += ":" + strconv.Itoa(int(r.port))
	}
	return text
}

func (r HostRule) IsAny() bool { return r.wild && r.name == "" }

// covers reports whether the rule speaks of host, on whatever port.
func (r HostRule) covers(host Host) bool {
	switch {
	case r.IsAny():
		return true
	case host.name == "":
		return r.addresses.Contains(host.addr) || r.addresses.Contains(unwrap(host.addr))
	case r.wild:
		return strings.HasSuffix(host.name, "."+r.name)
	}
	return host.name == r.name
}

func (r HostRule) ports() []uint16 {
	if r.port == 0 {
		return []uint16{PortHTTP, PortHTTPS}
	}
	return []uint16{r.port}
}

// allows reports whether the rule, in a list that allows, speaks of this destination.
func (r HostRule) allows(to Destination) bool {
	return r.covers(to.Host) && (to.Port == 0 || to.Port == r.port || r.port == 0 && (to.Port == PortHTTP || to.Port == PortHTTPS))
}

// denies is allows for net.deny, where no port means all.
func (r HostRule) denies(to Destination) bool {
	return r.covers(to.Host) && (r.port == 0 || r.port == to.Port)
}

// lists reports whether the rule names addr itself. A range that merely takes in
// all of loopback or link-local, such as 0.0.0.0/0, does not.
func (r HostRule) lists(addr netip.Addr) bool {
	near := scopeOf(addr)
	return r.addresses.IsValid() && r.covers(HostAt(addr)) && (near.scope <= private || near.Contains(unwrap(r.addresses.Addr())) && r.addresses.Bits() >= near.Bits())
}

const hostHint = `write a name, a wildcard, an address or a range, with a port if it is not 80 or 443: "api.example.com", "*.example.org", "10.1.0.0/16:5432"`

func ParseHostRule(entry string, origin Origin) (HostRule, error) {
	refuse := func(cause, hint string) (HostRule, error) {
		return HostRule{}, Mistake(origin, fmt.Sprintf("%q: %s", WithoutLogin(entry), cause), hint)
	}
	if _, rest, isURL := strings.Cut(WithoutLogin(entry), "://"); isURL {
		host, _, _ := strings.Cut(rest, "/")
		return refuse("a rule names a host, not a URL", fmt.Sprintf("write %q", host))
	}
	if strings.ContainsAny(entry, ", ") {
		return refuse("a rule names one host", "give each host on its own")
	}
	text, port, err := cutPort(entry)
	if err != nil {
		return refuse(err.Error(), hostHint)
	}
	rule := HostRule{port: port, Origin: origin}
	if strings.Contains(text, "/") {
		addresses, err := netip.ParsePrefix(strings.NewReplacer("[", "", "]", "").Replace(text))
		if err != nil || addresses.Addr().Is4In6() {
			return refuse("it is not a range of addresses, and a rule has no path", hostHint)
		}
		rule.addresses = addresses.Masked()
		return rule, nil
	}
	if rule.wild = text == "*"; rule.wild {
		return rule, nil
	}
	text, rule.wild = strings.CutPrefix(text, "*.")
	host, err := ParseHost(text)
	switch {
	case strings.Contains(text, "*") || rule.wild && host.addr.IsValid():
		return refuse("a * stands alone, or for the labels before a name", hostHint)
	case strings.HasPrefix(text, "."):
		return refuse("a name does not begin with a dot", fmt.Sprintf("for the hosts under it, write %q", "*"+entry))
	case err != nil:
		return refuse(err.Error(), hostHint)
	case host.name == "localhost" || text != "" && strings.Trim(text, "0123456789") == "":
		number := entry[len(strings.TrimRight(entry, "0123456789")):]
		return refuse("the command has a loopback of its own", "for a port on the host's, use --host-port "+cmp.Or(number, "PORT")+", or net.host_ports")
	case host.addr.Is4() && host.addr.String() != text && !strings.Contains(text, ":"):
		return refuse("programs do not agree on which address that is", fmt.Sprintf("write four decimal numbers, as in %q", host))
	case host.addr.IsValid():
		rule.addresses = netip.PrefixFrom(host.addr, host.addr.BitLen())
	}
	rule.name = host.name
	return rule, nil
}

// WithoutLogin takes the user and the password out of a URL.
func WithoutLogin(url string) string {
	at := strings.LastIndexByte(url, '@')
	if at < 0 {
		return url
	}
	if scheme, _, ok := strings.Cut(url[:at], "://"); ok {
		return scheme + "://" + url[at+1:]
	}
	return "…" + url[at:]
}

// IsRange reports whether the rule covers a range of more than one address.
func (r HostRule) IsRange() bool { return r.addresses.IsValid() && !r.addresses.IsSingleIP() }

// HostRule returns the rule that allows the port on one address.
func (p PortRule) HostRule(addr netip.Addr) HostRule {
	return HostRule{addresses: netip.PrefixFrom(addr, addr.BitLen()), port: p.Port, Origin: p.Origin}
}
