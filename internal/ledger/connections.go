package ledger

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
)

// A Connection is an attempt to connect.
type Connection struct {
	// Protocol is tcp, udp or unix.
	Protocol string `json:"protocol"`
	// Target is an address and a port, a path, or @ and an abstract name.
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
}

// PortDNS is where names are looked up.
const PortDNS = 53

// Dialled takes an attempt to connect to an address. hostOnly says that the host
// listens there, and nothing in the sandbox does.
func (l *Ledger) Dialled(by Process, protocol string, to netip.AddrPort, hostOnly bool) {
	local := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	if to.Port() == 0 {
		return // the C library asks for a route this way, to sort addresses
	}
	l.connected(Connection{protocol, to.String(), local && !hostOnly})
	d := Denial{Kind: KindConnect, Target: to.String(), Reason: ReasonClosed, Rule: "default"}
	switch {
	case local && !hostOnly:
		l.withdraw(denialKey{KindConnect, d.Target}) // the command waited for a server of its own
		return
	case local && to.Port() != PortDNS:
		d.Reason = ReasonHost
	}
	l.deny(by, d)
}

// DialledAbstract is Dialled for an abstract Unix socket.
func (l *Ledger) DialledAbstract(by Process, name string, hostOnly bool) {
	l.connected(Connection{"unix", name, !hostOnly})
	if hostOnly {
		l.deny(by, Denial{Kind: KindConnect, Target: name, Reason: ReasonHost, Rule: "default"})
	}
}

// DialledPath is Dialled for a Unix socket's path. hostOnly is set only if the kernel refuses such a one.
func (l *Ledger) DialledPath(by Process, at Place, hostOnly bool) {
	rule := l.spec.Decide(at.Path)
	if rule.Access == policy.Socket || at.Exists && !hostOnly && (rule.Access != policy.Hidden || l.liesInPrivate(rule)) {
		l.connected(Connection{"unix", at.Path, true})
		l.withdraw(denialKey{KindConnect, at.Path})
		return
	}
	if info, err := os.Stat(at.Path); err != nil || info.Mode()&os.ModeSocket == 0 || unix.Access(at.Path, unix.W_OK) != nil {
		return
	}
	l.connected(Connection{"unix", at.Path, false})
	d := l.refusedPath(KindConnect, at.Path, rule)
	if rule.Access.ShowsHost() {
		d.Rule = "default"
	}
	if d.Reason != ReasonSecret {
		d.Reason = ReasonHost
	}
	d.Grant = l.grantFor(policy.GrantSocket, at.Path)
	if l.deny(by, d) {
		l.withdraw(denialKey{KindRead, at.Path})
	}
}

func (l *Ledger) connected(c Connection) { l.connections.add(c, len(c.Target)) }
