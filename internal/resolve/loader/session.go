package loader

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// setSession chooses the session from what the layers say under [session].
func (r *resolver) setSession(merged *config.Merged) {
	name, ephemeral := merged.SessionName, merged.Ephemeral
	if a := r.agent; merged.PerConversation && a != nil {
		// Where cordon cannot tell the conversations apart, a run is one.
		name, ephemeral = ConversationSession(a.Name, a.Conversation), ephemeral || a.Conversation == ""
	}
	r.spec.Session = policy.Session{Project: r.base(), Ephemeral: ephemeral}
	if !ephemeral {
		r.spec.Session.Name = name
	}
}

// prepareReview refuses session.review where it cannot work. It comes once the session is known.
// origin is the setting that asked for the review.
func (r *resolver) prepareReview(origin policy.Origin) error {
	switch spec := &r.spec; {
	case !spec.Review:
		return nil
	case spec.Workspace == "":
		return policy.Mistake(origin, "there is no workspace to review", "change to a project's folder")
	case spec.Granted != nil:
		return policy.Mistake(origin, "a command that needs approval cannot run under review", "apply the pending changes, and run it without review")
	case spec.Session.Ephemeral:
		return policy.Mistake(origin, "an ephemeral session cannot keep changes for review", "ask for one or the other")
	case r.agent != nil && !spec.IsWholeAgent:
		return policy.Mistake(origin, "an agent's file tools would change the real files", "confine the whole agent: cordon agent run --review "+r.agent.Name)
	case hostfs.Within(spec.StateDir, spec.Workspace):
		return policy.Mistake(origin, "cordon's state lies in the workspace that is to be reviewed", "move it with XDG_STATE_HOME")
	}
	// A linked worktree's commits would be real.
	for i := range r.claims {
		if c := &r.claims[i]; c.rank == rankWorkspace && c.Access == policy.Writable && !hostfs.Within(c.Path, r.spec.Workspace) {
			c.Access, c.Origin = policy.ReadOnly, policy.Origin{Source: "outside the workspace under review"}
		}
	}
	return nil
}
