package loader

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// claimLookups has every name but those of the loopback asked of the gateway. It returns those others.
func (r *resolver) claimLookups() (ownNames []string) {
	if policy.ThisSystem == policy.MacOS { // where only the proxy looks names up
		return nil
	}
	n := &r.spec.Network
	replace := func(at hostfs.Location, text, why string) {
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: text, HostRewrites: true}, effect: replaces, optional: true}, policy.Origin{Source: why})
	}
	if at := r.Resolve("/etc/resolv.conf"); at.Is(unix.S_IFREG) {
		replace(at, "nameserver "+n.Gateway.String()+"\nsearch .\n", "the run's resolver")
	} else if n.IsOpen() {
		r.note("this machine has no /etc/resolv.conf, so only programs that use the proxy variables can reach a host by name")
	}
	if n.IsOpen() {
		at := r.Resolve("/etc/nsswitch.conf")
		if text, err := hostfs.Read(at.Path, config.MaxFileSize); err == nil && askingDNS(text) != text {
			replace(at, askingDNS(text), "the run's resolver")
		}
	}

	at := r.Resolve("/etc/hosts")
	machine, err := os.Hostname()
	// A larger file is a block list, and too slow to copy at every start.
	text, readErr := hostfs.Read(at.Path, 64<<10)
	if errors.Is(readErr, hostfs.ErrTooLarge) && n.IsOpen() {
		text, readErr = "127.0.0.1 localhost\n::1 localhost\n", nil
		replace(at, text, "the names on loopback")
	}
	if err != nil || readErr != nil || machine == "" {
		return nil
	}
	adapted, ownNames := loopbackNames(n, text, machine)
	if adapted != text {
		replace(at, adapted, "the names on loopback")
	}
	return ownNames
}

// askingDNS adapts nsswitch.conf, whose other sources of names are out of the command's reach.
func askingDNS(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if sources, ok := strings.CutPrefix(strings.TrimSpace(line), "hosts:"); ok && !slices.Equal(strings.Fields(sources), []string{"files", "dns"}) {
			line = "hosts: files dns\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// loopbackNames adapts a hosts file. The names that lead out of the sandbox are
// taken from it, and the machine's own leads to loopback.
func loopbackNames(n *policy.Network, hosts, machine string) (adapted string, ownNames []string) {
	const mostOwnNames = 32
	var out strings.Builder
	ownNames = []string{machine}
	found := false
	for line := range strings.Lines(hosts) {
		entry, _, _ := strings.Cut(line, "#")
		fields := strings.Fields(entry)
		if len(fields) < 2 {
			out.WriteString(line)
			continue
		}
		addr, _ := netip.ParseAddr(fields[0]) // the C library skips such a line too
		if slices.Contains(fields[1:], machine) {
			if found = true; !addr.IsLoopback() {
				addr = netip.AddrFrom4([4]byte{127, 0, 1, 1})
				line = addr.String() + " " + strings.Join(fields[1:], " ") + "\n"
			}
		}
		kept := slices.DeleteFunc(slices.Clone(fields[1:]), func(name string) bool {
			host, _ := policy.ParseHost(name)
			if addr.IsGlobalUnicast() && n.IsOpen() && host.Name() != "" {
				n.Listed = append(n.Listed, policy.ListedName{Host: host, Addr: addr.Unmap()})
			}
			return addr.IsGlobalUnicast() || name != machine && slices.ContainsFunc(n.Allowing(policy.Destination{Host: host}), func(r policy.HostRule) bool { return !r.IsAny() })
		})
		for _, name := range kept {
			if addr.IsLoopback() && name != "localhost" && len(ownNames) < mostOwnNames && !slices.Contains(ownNames, name) {
				ownNames = append(ownNames, name)
			}
		}
		if len(kept) == len(fields)-1 {
			out.WriteString(line)
		} else if len(kept) > 0 {
			out.WriteString(addr.String() + " " + strings.Join(kept, " ") + "\n")
		}
	}
	if !found {
		out.WriteString("\n127.0.1.1 " + machine + "\n")
	}
	return out.String(), ownNames
}
