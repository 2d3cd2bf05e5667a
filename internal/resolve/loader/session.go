package loader

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// setSession chooses the session from what the layers say under [session].
func (r *resolver) setSession(merged *config.Merged) {
	name, isEphemeral := merged.SessionName, merged.Ephemeral
	if agent := r.request.Agent; agent != nil && merged.PerConversation {
		name = ConversationSession(agent.Name, agent.Conversation)
		// If cordon cannot tell the conversations apart, each run counts as one.
		isEphemeral = isEphemeral || agent.Conversation == ""
	}
	r.Spec.Session = policy.Session{Project: r.Base(), Ephemeral: isEphemeral}
	if !isEphemeral {
		r.Spec.Session.Name = name
	}
}

// ConversationSession names the session that session.per_conversation gives a conversation.
func ConversationSession(agent, conversation string) string { return agent + ":" + conversation }

// prepareReview refuses session.review where it cannot work. origin is the setting that asks for the review.
// The session must have been chosen.
func (r *resolver) prepareReview(origin policy.Origin) error {
	spec, agent := &r.Spec, r.request.Agent
	switch {
	case !spec.Review:
		return nil
	case spec.Workspace == "":
		return policy.Mistake(origin, "there is no workspace to review", "change to a project's folder")
	case spec.Granted != nil:
		return policy.Mistake(origin, "a command that needs approval cannot run under review",
			"apply the pending changes, and run it without review")
	case spec.Session.Ephemeral:
		return policy.Mistake(origin, "an ephemeral session cannot keep changes for review", "ask for one or the other")
	case agent != nil && !spec.IsWholeAgent:
		return policy.Mistake(origin, "an agent's file tools would change the real files",
			"confine the whole agent: cordon agent run --review "+agent.Name)
	case hostfs.Within(spec.StateDir, spec.Workspace):
		return policy.Mistake(origin, "cordon's state lies in the workspace that is to be reviewed",
			"move it with XDG_STATE_HOME")
	}

	// A linked worktree's git directory is not part of the copy, so a commit there would be real.
	for i := range r.Candidates.All {
		c := &r.Candidates.All[i]
		if isWorkspacePart(*c) && !hostfs.Within(c.Path, spec.Workspace) {
			c.Access = policy.ReadOnly
			c.Origin = policy.Origin{Source: "outside the workspace under review"}
		}
	}
	return nil
}
