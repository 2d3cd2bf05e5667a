package recorder

import (
	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// Alert has alarm told of what the ledger takes from now on.
func (l *Recorder) Alert(alarm event.Alarm) { l.alarm = alarm }

// Exceeded takes the end of a command that passed the fixed amount of a limit.
func (l *Recorder) Exceeded(argv []string, resource policy.Resource) {
	limit := l.spec.Limits[resource]
	l.ended(argv, event.Denial{
		Target: string(resource), Detail: resource.Format(limit.Amount), Rule: limit.Origin.String(),
		Grant: policy.GrantAmount(resource, 2*limit.Amount),
	})
}

// Exhausted takes the end of a command that left the machine too little. A higher limit is no fix for that.
func (l *Recorder) Exhausted(argv []string, resource policy.Resource, used int64) {
	l.ended(argv, event.Denial{Target: string(resource), Detail: resource.Format(used), Rule: l.spec.Limits[resource].AutoOrigin.String()})
}

// Tripped takes the end of a command that did what a tripwire is there for.
func (l *Recorder) Tripped(argv []string, deed string) {
	l.ended(argv, event.Denial{Target: event.Tripwire, Detail: deed, Rule: "the policy strict"})
}

func (l *Recorder) ended(argv []string, d event.Denial) {
	d.Kind, d.Reason = event.KindLimit, event.ReasonEnded
	l.deny(planned{l.spec, argv}, d)
}
