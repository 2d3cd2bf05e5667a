package recorder

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// Dialled takes an attempt to connect to an address. hostOnly says that the host
// listens there, and nothing in the sandbox does.
func (l *Recorder) Dialled(by event.Process, protocol string, to netip.AddrPort, hostOnly bool) {
	local := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	if to.Port() == 0 {
		return // the C library asks for a route this way, to sort addresses
	}
	if local && !hostOnly {
		if l.alarm != nil && protocol == "tcp" {
			l.alarm.DialledLoopback(to)
		}
		l.connected(event.Connection{Protocol: protocol, Target: to.String(), Allowed: true})
		l.withdraw(denialKey{event.KindConnect, to.String()}) // the command waited for a server of its own
		return
	}
	at := policy.Destination{Host: policy.HostAt(to.Addr()), Port: to.Port()}
	if l.alarm != nil {
		l.alarm.RefusedConnection(protocol, at)
	}
	l.connected(event.ConnectionTo(protocol, at, false))
	verdict := l.spec.Network.Decide(at)
	r := event.Objected(nil, at, verdict)
	switch {
	case local && to.Port() != policy.PortDNS:
		r = event.Refusal{To: at, Reason: event.ReasonHost, Rule: event.ByDefault}
		if protocol == "tcp" && verdict.Objection != policy.Denied {
			r.Needs = at
		}
	case protocol != "tcp":
		r = event.Datagram(nil, at)
	case verdict.Allowed():
		r = event.Refusal{To: at, Reason: event.ReasonLimit, Rule: verdict.Origin, Detail: "on this system only the proxy leads to an address"}
	}
	l.refusedConnection(by, r)
}

// DialledAbstract is Dialled for an abstract Unix socket.
func (l *Recorder) DialledAbstract(by event.Process, name string, hostOnly bool) {
	l.connected(event.Connection{Protocol: "unix", Target: name, Allowed: !hostOnly})
	if hostOnly {
		l.deny(by, event.Denial{Kind: event.KindConnect, Target: name, Reason: event.ReasonHost, Rule: "default"})
	}
}

// DialledPath is Dialled for a Unix socket's path. hostOnly is set only if the kernel refuses such a one.
func (l *Recorder) DialledPath(by event.Process, at event.Place, hostOnly bool) {
	rule := l.spec.Decide(at.Path)
	if rule.Access == policy.Socket || at.Exists && !hostOnly && (rule.Access != policy.Hidden || l.isPrivate(at.Path)) {
		l.connected(event.Connection{Protocol: "unix", Target: at.Path, Allowed: true})
		l.withdraw(denialKey{event.KindConnect, at.Path})
		return
	}
	if info, err := os.Stat(at.Path); err != nil || info.Mode()&os.ModeSocket == 0 || unix.Access(at.Path, unix.W_OK) != nil {
		return
	}
	l.connected(event.Connection{Protocol: "unix", Target: at.Path})
	d := l.refusedPath(event.KindConnect, at.Path, rule)
	if rule.Access.ShowsHost() {
		d.Rule = "default"
	}
	if d.Reason != event.ReasonSecret {
		d.Reason = event.ReasonHost
	}
	d.Grant = l.grantFor(policy.GrantSocket, at.Path)
	if l.deny(by, d) {
		l.withdraw(denialKey{event.KindRead, at.Path})
	}
}

func (l *Recorder) connected(c event.Connection) { l.connections.Add(c, len(c.Target)) }
