package loader

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// sessionSetting returns the one spelling of a value under [session].
func sessionSetting(key, text string, origin policy.Origin) (string, error) {
	const longest = 128
	if key != keySession {
		if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
			return word, nil
		}
		return "", policy.Mistake(origin, fmt.Sprintf("%q is neither true nor false", text), "write "+strings.TrimPrefix(key, "session.")+" = true")
	}
	if text == "" || text != strings.TrimSpace(text) || len(text) > longest || !utf8.ValidString(text) ||
		strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "", policy.Mistake(origin, fmt.Sprintf("%q cannot name a session", text[:min(len(text), longest)]),
			fmt.Sprintf("use printable text of at most %d bytes, with no space at either end", longest))
	}
	return text, nil
}

// setSession applies [session]. A file that only narrows can make it shorter-lived, and no more.
func (r *resolver) setSession(layers []*layer) error {
	name, ephemeral, perConversation := policy.DefaultSession, false, false
	for _, l := range layers {
		for _, e := range l.entries[keyPerConversation] {
			if wanted := e.value == "true"; wanted || !l.narrowsOnly {
				perConversation = wanted
			} else if perConversation {
				l.ignore(e)
			}
		}
		for _, e := range l.entries[keySession] {
			if !l.narrowsOnly {
				name, ephemeral = e.value, false
				perConversation = perConversation && l.syntax != flagSyntax
			} else if e.value != name {
				l.ignore(e)
			}
		}
		for _, e := range l.entries[keyEphemeral] {
			switch wanted := e.value == "true"; {
			case wanted && len(l.entries[keySession]) > 0:
				return policy.Mistake(e.origin, "an ephemeral session has no name", "ask for one or the other")
			case wanted || !l.narrowsOnly:
				ephemeral = wanted
			case ephemeral:
				l.ignore(e)
			}
		}
	}
	if a := r.agent; perConversation && a != nil {
		// Where cordon cannot tell the conversations apart, a run is one.
		name, ephemeral = ConversationSession(a.Name, a.Conversation), ephemeral || a.Conversation == ""
	}
	r.spec.Session = policy.Session{Project: r.base(), Ephemeral: ephemeral}
	if !ephemeral {
		r.spec.Session.Name = name
	}
	return nil
}

// setReview applies session.review, which a file that only narrows can switch on. It comes once the session is known.
func (r *resolver) setReview(layers []*layer) error {
	var origin policy.Origin
	for _, l := range layers {
		for _, e := range l.entries[keyReview] {
			if wanted := e.value == "true"; wanted || !l.narrowsOnly {
				r.spec.Review, origin = wanted, e.origin
			} else if r.spec.Review {
				l.ignore(e)
			}
		}
	}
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
