package guard

import (
	"slices"

	"cordon/internal/base/event"
)

// This file has what the guard does about a file that a check has found: it tells the user. It never changes that
// file, since it cannot tell a racing command's work from the user's own.

// report adds a finding about a protected file to what [Guard.Finish] returns.
func (g *Guard) report(path string, reason event.Reason, rule string) {
	g.addFinding(event.Denial{Kind: event.KindProtect, Target: path, Reason: reason, Rule: rule})
}

// addFinding keeps one finding for each path.
func (g *Guard) addFinding(finding event.Denial) {
	const maxFindings = 1000
	i := slices.IndexFunc(g.findings, func(earlier event.Denial) bool { return earlier.Target == finding.Target })
	if i < 0 {
		// Refusals must not crowd out a warning.
		if len(g.findings) < maxFindings/2 || finding.Kind == event.KindProtect && len(g.findings) < maxFindings {
			g.findings = append(g.findings, finding)
		}
		return
	}
	// A harmful file that is in place matters most, and a mount that was restored matters least.
	if finding.Reason == event.ReasonAppeared || g.findings[i].Reason == event.ReasonReplaced {
		g.findings[i] = finding
	}
}
