package netfiles

import (
	"net/netip"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// MinimalHosts is a hosts file that knows only localhost.
const MinimalHosts = "127.0.0.1 localhost\n::1 localhost\n"

// mostLoopbackNames bounds [Hosts.LoopbackNames], which go into an environment variable.
const mostLoopbackNames = 32

// Hosts is the result of adapting the host's /etc/hosts.
type Hosts struct {
	// Text is the file for the command.
	Text string
	// LoopbackNames are the names in Text that lead to the command's own loopback interface, other than localhost.
	LoopbackNames []string
	// Remote are the entries that led to other machines.
	Remote []policy.ListedName
}

// AdaptHosts adapts the text of a hosts file for a command with this network. It removes the names that lead out of
// the sandbox, so that the command asks the gateway for them. The machine's own name, hostname, is made to lead to the
// loopback interface, as the command has no other.
func AdaptHosts(text, hostname string, network *policy.Network) Hosts {
	a := hostsAdapter{hostname: hostname, network: network}
	a.result.LoopbackNames = []string{hostname}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(a.adaptLine(line))
	}
	if !a.sawHostname {
		out.WriteString("\n" + formatLine(hostnameAddress(), []string{hostname}))
	}
	a.result.Text = out.String()
	return a.result
}

// hostnameAddress is the loopback address that Debian gives to the machine's own name.
func hostnameAddress() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 1, 1}) }

func formatLine(addr netip.Addr, names []string) string {
	return addr.String() + " " + strings.Join(names, " ") + "\n"
}

// A hostsAdapter holds the state of one call of [AdaptHosts].
type hostsAdapter struct {
	hostname    string
	network     *policy.Network
	sawHostname bool
	result      Hosts
}

// adaptLine returns what takes the place of a line, which may be nothing. A line that needs no change keeps its bytes.
func (a *hostsAdapter) adaptLine(line string) string {
	entry, _, _ := strings.Cut(line, "#")
	fields := strings.Fields(entry)
	if len(fields) < 2 {
		return line
	}
	addr, _ := netip.ParseAddr(fields[0]) // The C library skips a line with an invalid address too.
	names := fields[1:]
	if slices.Contains(names, a.hostname) {
		a.sawHostname = true
		if !addr.IsLoopback() {
			addr = hostnameAddress()
			line = formatLine(addr, names)
		}
	}

	var kept []string
	for _, name := range names {
		if a.adaptName(name, addr) {
			kept = append(kept, name)
		}
	}
	switch len(kept) {
	case len(names):
		return line
	case 0:
		return ""
	}
	return formatLine(addr, kept)
}

// adaptName records one name of a line in the result, and reports whether it stays in the file.
func (a *hostsAdapter) adaptName(name string, addr netip.Addr) (stays bool) {
	host, _ := policy.ParseHost(name) // For an invalid name, host matches no rule but "*".
	if addr.IsGlobalUnicast() {
		if host.Name() != "" {
			a.result.Remote = append(a.result.Remote, policy.ListedName{Host: host, Addr: addr.Unmap()})
		}
		return false
	}
	if name != a.hostname && a.network.Mentions(host) {
		return false // The policy allows this name, so it means the host's address and not the sandbox's.
	}
	listed := a.result.LoopbackNames
	isNew := name != "localhost" && !slices.Contains(listed, name)
	if addr.IsLoopback() && isNew && len(listed) < mostLoopbackNames {
		a.result.LoopbackNames = append(a.result.LoopbackNames, name)
	}
	return true
}
