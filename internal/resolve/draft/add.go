package draft

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/policies"
)

// AddOptional adds a rule that the user did not ask for, at the lowest rank. See [candidate.Candidate.Optional].
func (d *Draft) AddOptional(at hostfs.Location, rule policy.Rule, applies candidate.Condition) {
	d.Candidates.Add(at, candidate.Candidate{Rule: rule, Applies: applies, Optional: true})
}

// Offer makes a path readable, unless some other rule has a say about it.
func (d *Draft) Offer(at hostfs.Location, origin policy.Origin) {
	if d.IsGrantable(at) {
		d.AddOptional(at, policy.Rule{Access: policy.ReadOnly, Origin: origin}, candidate.IfUnspecified)
	}
}

// OfferText gives the command a file with this text, whatever the host has at that path, unless some other rule has a
// say about it.
func (d *Draft) OfferText(at hostfs.Location, text string, origin policy.Origin) {
	at.Node = hostfs.Node{Mode: unix.S_IFREG}
	d.AddOptional(at, policy.Rule{Access: policy.Replaced, Content: text, Origin: origin}, candidate.IfUnspecified)
}

// IsGrantable reports whether cordon may show a path that the user did not name. It never shows the whole home.
func (d *Draft) IsGrantable(at hostfs.Location) bool {
	return (at.Is(unix.S_IFDIR) || at.Is(unix.S_IFREG)) && !hostfs.Within(d.Home, at.Path)
}

// Protect makes a path read-only where it would be writable.
func (d *Draft) Protect(at hostfs.Location, rank candidate.Rank, origin policy.Origin) {
	d.Candidates.Protect(at, candidate.Candidate{Rule: policy.Rule{Origin: origin}, Rank: rank})
}

// Hold is [Draft.Protect] for one of cordon's own protections whose changes can wait for the user's consent.
// governs is as in [policy.Rule.Governs].
func (d *Draft) Hold(at hostfs.Location, governs string, origin policy.Origin) {
	d.Candidates.Protect(at, candidate.Candidate{Rule: policy.Rule{Holds: true, Governs: governs, Origin: origin}})
}

// ProtectBuiltin protects a path that an entry of the built-in files names, even if the workspace lies beneath it.
func (d *Draft) ProtectBuiltin(at hostfs.Location, governs string, e policies.Entry) {
	rule := policy.Rule{Holds: true, Governs: governs, Origin: policy.BuiltinOrigin(e)}
	d.Candidates.Protect(at, candidate.Candidate{Rule: rule, BindsWorkspace: true})
}

// HideSecret hides a path that is known to hold a secret.
func (d *Draft) HideSecret(at hostfs.Location, rank candidate.Rank, origin policy.Origin) {
	d.Candidates.Hide(at, candidate.Candidate{Rule: policy.Rule{Secret: true, Origin: origin}, Rank: rank})
}
