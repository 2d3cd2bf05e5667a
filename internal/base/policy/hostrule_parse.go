package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
)

const hostHint = `write a name, a wildcard, an address or a range, with a port if it is not 80 or 443: ` +
	`"api.example.com", "*.example.org", "10.1.0.0/16:5432"`

// ParseHostRule parses one entry of a list of hosts. It refuses an entry that would not do what its writer expects,
// with an [*Error] that says what to write instead.
func ParseHostRule(entry string, origin Origin) (HostRule, error) {
	rule, problem := parseHostRule(entry)
	if problem != nil {
		return HostRule{}, Mistake(origin, fmt.Sprintf("%q: %s", WithoutLogin(entry), problem.cause), problem.hint)
	}
	rule.Origin = origin
	return rule, nil
}

// A ruleProblem says what is wrong with an entry, and what to write instead.
type ruleProblem struct{ cause, hint string }

func parseHostRule(entry string) (HostRule, *ruleProblem) {
	if _, afterScheme, isURL := strings.Cut(WithoutLogin(entry), "://"); isURL {
		host, _, _ := strings.Cut(afterScheme, "/")
		return HostRule{}, &ruleProblem{"a rule names a host, not a URL", fmt.Sprintf("write %q", host)}
	}
	if strings.ContainsAny(entry, ", ") {
		return HostRule{}, &ruleProblem{"a rule names one host", "give each host on its own"}
	}
	text, port, err := cutPort(entry)
	switch {
	case err != nil:
		return HostRule{}, &ruleProblem{err.Error(), hostHint}
	case text == "*":
		return HostRule{isWildcard: true, port: port}, nil
	case strings.Contains(text, "/"):
		return parseRangeRule(text, port)
	}
	return parseNameOrAddressRule(entry, text, port)
}

func parseRangeRule(text string, port uint16) (HostRule, *ruleProblem) {
	withoutBrackets := strings.NewReplacer("[", "", "]", "").Replace(text)
	addresses, err := netip.ParsePrefix(withoutBrackets)
	// A range of IPv4-mapped addresses would match nothing, because [HostAt] turns those into plain IPv4.
	if err != nil || addresses.Addr().Is4In6() {
		return HostRule{}, &ruleProblem{"it is not a range of addresses, and a rule has no path", hostHint}
	}
	return HostRule{addresses: addresses.Masked(), port: port}, nil
}

// parseNameOrAddressRule parses text, which is entry without its port.
func parseNameOrAddressRule(entry, text string, port uint16) (HostRule, *ruleProblem) {
	text, isWildcard := strings.CutPrefix(text, "*.")
	host, err := ParseHost(text)
	isBarePort := text != "" && consistsOf(text, decimalDigits)
	// Some programs read 010.1 as 8.0.0.1, and others as something else or not at all.
	isOddIPv4 := host.addr.Is4() && !strings.Contains(text, ":") && text != host.addr.String()

	var problem ruleProblem
	switch {
	case strings.Contains(text, "*"), isWildcard && host.addr.IsValid():
		problem = ruleProblem{"a * stands alone, or for the labels before a name", hostHint}
	case strings.HasPrefix(text, "."):
		problem.cause = "a name does not begin with a dot"
		problem.hint = fmt.Sprintf("for the hosts under it, write %q", "*"+entry)
	case err != nil:
		problem = ruleProblem{err.Error(), hostHint}
	case host.name == "localhost", isBarePort:
		trailingDigits := entry[len(strings.TrimRight(entry, decimalDigits)):]
		problem.cause = "the command has a loopback of its own"
		problem.hint = "for a port on the host's, use --host-port " + cmp.Or(trailingDigits, "PORT") +
			", or net.host_ports"
	case isOddIPv4:
		problem.cause = "programs do not agree on which address that is"
		problem.hint = fmt.Sprintf("write four decimal numbers, as in %q", host)
	case host.addr.IsValid():
		return HostRule{addresses: netip.PrefixFrom(host.addr, host.addr.BitLen()), port: port}, nil
	default:
		return HostRule{name: host.name, isWildcard: isWildcard, port: port}, nil
	}
	return HostRule{}, &problem
}

// WithoutLogin removes the user name and the password from a URL, so that it can be shown in a message.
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
