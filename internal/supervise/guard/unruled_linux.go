package guard

import (
	"cordon/internal/base/event"
	"cordon/internal/supervise/hold"
)

// unitWithoutRule returns the unit for a writable path that [policy.Spec.Protection] does not know.
func (g *Guard) unitWithoutRule(event.Change, event.Place) (unit hold.Unit, ok bool) {
	return hold.Unit{}, false
}

// isHarmless reports whether a held file may reach the host with nobody's consent, by what is in it.
func (g *Guard) isHarmless(path, content string) bool { return g.isHarmlessGitFile(path, content) }
