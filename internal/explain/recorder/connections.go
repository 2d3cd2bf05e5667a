package recorder

import (
	"net/netip"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// Dialled records an attempt to connect to an IP address that does not go through the gateway. hostOnly says that
// the host listens at that address, and nothing in the sandbox does.
func (r *Recorder) Dialled(by event.Process, protocol string, to netip.AddrPort, hostOnly bool) {
	if to.Port() == 0 {
		return // getaddrinfo connects a UDP socket this way, only to learn the route
	}
	isLocal := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	if isLocal && !hostOnly {
		r.addConnection(event.Connection{Protocol: protocol, Target: to.String(), Allowed: true})
		// If an earlier attempt was refused, the command was only waiting for a server of its own to start.
		r.denials.withdraw(event.KindConnect, to.String())
		return
	}
	destination := policy.Destination{Host: policy.HostAt(to.Addr()), Port: to.Port()}
	r.addConnection(event.ConnectionTo(protocol, destination, false))
	if !r.view.HasMounts && protocol == "tcp" {
		destination = r.CurrentNetwork().LikelyMeant(destination, by.Argv)
	}
	r.denyConnection(by, r.whyUnreachable(protocol, destination, isLocal))
}

// whyUnreachable explains the failure of a connection that has bypassed the gateway.
func (r *Recorder) whyUnreachable(protocol string, to policy.Destination, isLocal bool) event.Refusal {
	verdict := r.CurrentNetwork().Decide(to)
	switch {
	case isLocal && to.Port != policy.PortDNS:
		refusal := event.Refusal{To: to, Reason: event.ReasonHost, Rule: policy.DefaultRule.Origin}
		if protocol == "tcp" && verdict.Objection != policy.Denied {
			refusal.Needs = to
		}
		return refusal
	case protocol != "tcp":
		return event.Datagram(nil, to)
	case verdict.Allowed():
		const detail = "on this system only the proxy leads to an address"
		return event.Refusal{To: to, Reason: event.ReasonLimit, Rule: verdict.Origin, Detail: detail}
	default:
		return event.Objected(nil, to, verdict)
	}
}

// DialledAbstract is [Recorder.Dialled] for an abstract Unix socket.
func (r *Recorder) DialledAbstract(by event.Process, name string, hostOnly bool) {
	r.addConnection(event.Connection{Protocol: "unix", Target: name, Allowed: !hostOnly})
	if hostOnly {
		r.deny(by, event.Denial{Kind: event.KindConnect, Target: name, Reason: event.ReasonHost, Rule: defaultRule})
	}
}

// DialledPath is [Recorder.Dialled] for the path of a Unix socket. Here hostOnly is set only if the connection fails
// because the listener is the host's.
func (r *Recorder) DialledPath(by event.Process, at event.Place, hostOnly bool) {
	rule := r.view.Decide(at.Path)
	isMasked := rule.Access == policy.Hidden && !r.isPrivate(at.Path)
	isReachable := at.Exists && !hostOnly && !isMasked
	if rule.Access == policy.Socket || isReachable {
		r.addConnection(event.Connection{Protocol: "unix", Target: at.Path, Allowed: true})
		r.denials.withdraw(event.KindConnect, at.Path)
		return
	}
	if !isUsableSocketOnHost(at.Path) {
		return
	}
	r.addConnection(event.Connection{Protocol: "unix", Target: at.Path})
	d := withReason(r.pathDenial(event.KindConnect, at.Path, rule), event.ReasonHost)
	d.Grant = r.grantFor(policy.GrantSocket, at.Path)
	if rule.Access.ShowsHost() {
		d.Rule = defaultRule // the rule that shows the file is not what refuses the connection
	}
	if r.deny(by, d) {
		// If the socket was among the program's arguments, that was taken for a read.
		r.denials.withdraw(event.KindRead, at.Path)
	}
}

// AddTraffic records the gateway's connections and refusals.
func (r *Recorder) AddTraffic(report event.TrafficReport) {
	r.gatewayConnections = append(r.gatewayConnections, report.Connections...)
	r.connections.LeftOut += report.ConnectionsLeftOut
	for _, refusal := range report.Refusals {
		r.denyConnection(r.assume(refusal.Argv), refusal)
	}
	r.denials.targetsOf(event.KindConnect).LeftOut += report.RefusalsLeftOut
}

func (r *Recorder) addConnection(c event.Connection) { r.connections.Add(c, len(c.Target)) }

func (r *Recorder) denyConnection(by event.Process, refusal event.Refusal) {
	r.deny(by, connectionDenial(by, refusal))
}

func connectionDenial(by event.Process, refusal event.Refusal) event.Denial {
	return event.Denial{
		Kind:        event.KindConnect,
		Target:      refusal.To.String(),
		Destination: refusal.To,
		Reason:      refusal.Reason,
		Rule:        refusal.Rule.String(),
		Detail:      refusal.Detail,
		Grant:       grantToConnect(by, refusal),
	}
}

func grantToConnect(by event.Process, refusal event.Refusal) policy.Grant {
	needs := refusal.Needs
	if needs == (policy.Destination{}) {
		return policy.Grant{}
	}
	if needs.Port == 0 {
		needs.Port = likelyPort(by.Argv(), needs.Host)
	}
	// A name that resolves to the host's loopback needs that address under net.allow. GrantFor would give
	// net.host_ports, which only forwards a port of the sandbox's own loopback.
	if refusal.To.Name() != "" {
		return policy.GrantHost(needs)
	}
	return policy.GrantFor(needs)
}

// likelyPort guesses from a command line the port for which a name was looked up. It is 0 if nothing says.
func likelyPort(argv []string, host policy.Host) uint16 {
	usualPort, portOption := portOf(event.ProgramOf(argv))
	for i, arg := range argv {
		// The port is either the value of the program's option for it, or follows "HOST:" as in a URL.
		text := arg
		if isPortValue := i > 0 && portOption != "" && argv[i-1] == portOption; !isPortValue {
			_, text, _ = strings.Cut(strings.ToLower(arg), host.String()+":")
		}
		digits := strings.TrimSuffix(text, strings.TrimLeft(text, "0123456789"))
		if port, err := policy.ParsePort(digits); err == nil {
			return port
		}
	}
	return usualPort
}
