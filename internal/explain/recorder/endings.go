package recorder

import (
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// TimedOut records that the command was ended because its time ran out. The fix doubles the timeout.
func (r *Recorder) TimedOut(argv []string) {
	longer := max(2*r.view.Timeout, time.Minute).Round(time.Second)
	r.ended(argv, event.Denial{
		Kind:   event.KindTimeout,
		Target: r.view.Timeout.String(),
		Rule:   r.view.TimeoutOrigin.String(),
		Grant:  policy.Grant{Key: policy.GrantTimeout, Value: longer.String()},
	})
}

// Outlived records a process that was ended because it was still running when the command exited.
func (r *Recorder) Outlived(argv []string) {
	r.ended(argv, event.Denial{Kind: event.KindBackground, Target: event.ProgramOf(argv), Rule: defaultRule})
}

// Exceeded records that the command was ended for passing the fixed amount of a limit. The fix doubles that.
func (r *Recorder) Exceeded(argv []string, resource policy.Resource) {
	limit := r.view.Limits[resource]
	r.ended(argv, event.Denial{
		Kind:     event.KindLimit,
		Target:   string(resource),
		Resource: resource,
		Detail:   resource.Format(limit.Amount),
		Rule:     limit.Origin.String(),
		Grant:    policy.GrantAmount(resource, 2*limit.Amount),
	})
}

// Exhausted records that the command was ended for leaving the machine too little of a resource. There is no fix,
// as a higher limit would not help.
func (r *Recorder) Exhausted(argv []string, resource policy.Resource, used int64) {
	r.ended(argv, event.Denial{
		Kind:     event.KindLimit,
		Target:   string(resource),
		Resource: resource,
		Detail:   resource.Format(used),
		Rule:     r.view.Limits[resource].AutoOrigin.String(),
	})
}

// Tripped records that a tripwire ended the command. cause says what the command did, in words for the user.
func (r *Recorder) Tripped(argv []string, cause string) {
	r.ended(argv, event.Denial{Kind: event.KindLimit, Target: event.Tripwire, Detail: cause, Rule: "the policy strict"})
}

func (r *Recorder) ended(argv []string, d event.Denial) {
	d.Reason = event.ReasonEnded
	r.deny(r.assume(argv), d)
}
