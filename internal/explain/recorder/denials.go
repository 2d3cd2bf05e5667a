package recorder

import (
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/resolve/config"
)

// defaultRule is the Rule of a denial that no flag or line of a policy has caused.
const defaultRule = "default"

// deny completes a denial and records it, unless its target has one already or the refusal is harmless.
// It reports whether it did.
func (r *Recorder) deny(by event.Process, d event.Denial) bool {
	isWanted := r.denials.wants(keyOf(d))
	// A model that meets the same refusal in a later command needs the note again.
	isToldAgain := r.Explain != nil && r.denials.has(keyOf(d))
	if !isWanted && !isToldAgain || r.hints.isHarmless(d, by) {
		return false
	}
	r.complete(by, &d)
	isIncidental := r.hints.isIncidental(d, by)
	if isWanted && !r.denials.put(d, isIncidental) {
		return false
	}
	if r.mattersAtOnce(d, isIncidental) {
		r.announceWhenSure(d)
		r.tell(by, d)
	}
	return isWanted
}

// complete fills in what depends on the process that was refused, and the fix.
func (r *Recorder) complete(by event.Process, d *event.Denial) {
	d.Program = event.ProgramOf(by.Argv())
	d.Fix = r.fixFor(*d)
	if d.Grant.Key == "" {
		r.adviseOnNewFile(by, d)
	} else if d.Fix != "" {
		d.OverrulesGrants = r.view.TakesGrants && r.hints.IsOverruled(d.Grant)
	}
}

// denyUnlessCreated is deny for a path that is missing from a private directory. If the command goes on to create
// missing there, it wanted one of its own and not the host's, and the denial is withdrawn. That of a secret stays.
func (r *Recorder) denyUnlessCreated(by event.Process, d event.Denial, missing string) {
	isRecorded := r.deny(by, d)
	if isRecorded && d.Reason != event.ReasonSecret {
		r.denials.withdrawOnCreation(missing, keyOf(d))
	}
}

// fixFor returns the flag that would allow a denial. A secret gets none, so that no agent is invited to retry.
func (r *Recorder) fixFor(d event.Denial) string {
	if d.Reason == event.ReasonSecret {
		return ""
	}
	return config.FlagFor(d.Grant, r.view)
}

// Guarded records an attempt that the guard refused.
func (r *Recorder) Guarded(by event.Process, d event.Denial) {
	// The steps that repair a work tree must not be lost because that file has been refused before.
	if earlier := r.denials.kept[keyOf(d)]; d.Reason == event.ReasonCheckout {
		if earlier.Reason == d.Reason && earlier.Detail != "" && earlier.Detail != d.Detail {
			d.Detail = strings.TrimSuffix(earlier.Detail+"; "+d.Detail, "; ")
		}
		r.denials.withdraw(d.Kind, d.Target)
	}
	r.deny(by, d)
}

// Found records a denial that was found by looking at the files, and not by watching a process. No list of harmless
// refusals applies to it.
func (r *Recorder) Found(d event.Denial) {
	if d.Reason == event.ReasonHeld {
		r.foundHeld(d)
		return
	}
	if d.Reason == event.ReasonMasked {
		if r.endsInSearch || d.IsLogin && !r.hasConnected() {
			return
		}
		d.Fix = r.fixFor(d)
	}
	r.denials.add(d, false)
}

// foundHeld records a held change. It takes the place of any refusal at its path, since the command has had its way.
// A git that was stopped there has not, and the user needs the steps that undo its work.
func (r *Recorder) foundHeld(d event.Denial) {
	if r.denials.kept[keyOf(d)].Reason == event.ReasonCheckout {
		return
	}
	d.Program = event.ProgramOf(nil)
	d.Fix = config.ChangeFlag(d.Target, r.view.UsualPath(r.view.Dir), r.view.Home)
	d.Rule = defaultRule
	if rule, isProtected := r.view.Protection(d.Target); isProtected {
		d.Rule = rule.Origin.String()
	}
	r.denials.replace(d)
	if r.view.IsWholeAgent {
		r.announce(d) // Such a run lasts as long as the conversation.
	}
}

// hasConnected reports whether the gateway has carried a connection for the command.
func (r *Recorder) hasConnected() bool {
	return slices.ContainsFunc(r.gatewayConnections, func(c event.Connection) bool {
		return c.Allowed && c.Protocol != event.ProtocolLookup && c.Protocol != event.ProtocolPublished
	})
}
