package recorder

import (
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// AddTraffic records the gateway's connections and refusals.
func (l *Recorder) AddTraffic(report event.TrafficReport) {
	l.crossings = append(l.crossings, report.Connections...)
	l.connections.LeftOut += report.ConnectionsLeftOut
	for _, r := range report.Refusals {
		l.refusedConnection(planned{l.spec, r.Argv}, r)
	}
	if report.RefusalsLeftOut > 0 {
		l.denials.of(event.KindConnect).LeftOut += report.RefusalsLeftOut
	}
}

func (l *Recorder) refusedConnection(by event.Process, r event.Refusal) {
	d := event.Denial{Kind: event.KindConnect, Target: r.To.String(), Reason: r.Reason, Rule: r.Rule.String(), Detail: r.Detail}
	d.Destination = r.To
	if r.Needs != (policy.Destination{}) {
		if r.Needs.Port == 0 {
			r.Needs.Port = l.likelyPort(by.Argv(), r.Needs.Host)
		}
		// A name that leads to loopback needs the address, and not the port inside.
		if d.Grant = policy.GrantFor(r.Needs); r.To.Name() != "" {
			d.Grant = policy.GrantHost(r.Needs)
		}
	}
	l.deny(by, d)
}

// likelyPort guesses from a command line what a name was looked up for. It is 0 if nothing says.
func (l *Recorder) likelyPort(argv []string, host policy.Host) uint16 {
	usual, option := l.hints().PortOf(event.ProgramOf(argv))
	for i, arg := range argv {
		_, after, named := strings.Cut(strings.ToLower(arg), host.String()+":")
		if i > 0 && option != "" && argv[i-1] == option {
			after, named = arg, true
		}
		digits := after[:len(after)-len(strings.TrimLeft(after, "0123456789"))]
		if to, err := policy.ParseDestination("any:"+digits, 0); named && err == nil {
			return to.Port
		}
	}
	return usual
}
