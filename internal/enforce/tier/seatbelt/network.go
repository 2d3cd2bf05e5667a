package seatbelt

import (
	"slices"
	"strconv"

	"cordon/darwin"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// macOS has one loopback for the host and all its sandboxes, and is reported to ignore a profile's exceptions to a
// wildcard. So a profile names each port that it opens.

// Each run's proxy listens on one of these ports, which no other run's profile opens.
const firstProxyPort, proxyPorts = 47616, 128

// macOS hands out ephemeral ports in order. A profile opens this many of the next, for servers that bind port 0.
const firstEphemeralPort, comingPorts = 49152, 512

// serverPorts returns the ports that the command's own servers are likely to get.
// latest is the ephemeral port that macOS has handed out last.
func serverPorts(view *policy.View, latest uint16) (ports []uint16) {
	for _, rule := range view.Network.Publish {
		ports = append(ports, rule.Port)
	}
	// The strict policy, which alone has tripwires, is for a stranger's script, and opens no port unasked.
	if !view.Tripwires {
		for _, entry := range policies.MacOSBase.Seatbelt.Ports {
			if port, err := strconv.ParseUint(entry.Value, 10, 16); err == nil {
				ports = append(ports, uint16(port))
			}
		}
		for range comingPorts {
			latest = max(latest+1, firstEphemeralPort) // After 65535 it starts over.
			ports = append(ports, latest)
		}
	}
	return slices.DeleteFunc(ports, func(port uint16) bool {
		return port >= firstProxyPort && port < firstProxyPort+proxyPorts
	})
}

// networkRules opens the proxy's port, the servers' ports, and those of the host's that the policy grants.
func networkRules(view *policy.View, proxy uint16, servers []uint16) darwin.Network {
	n := darwin.Network{Open: slices.Clone(servers), Serves: len(servers) > 0, Verifies: view.Network.IsOpen()}
	if view.NeedsProxy() && proxy != 0 {
		n.Open = append(n.Open, proxy)
	}
	for _, rule := range view.Network.HostPorts {
		to := policy.Destination{Host: policy.HostAt(policy.Loopbacks()[0]), Port: rule.Port}
		if view.Network.Decide(to).Allowed() {
			n.Open = append(n.Open, rule.Port)
		}
	}
	slices.Sort(n.Open)
	n.Open = slices.Compact(n.Open)
	return n
}
