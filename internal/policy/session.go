package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// DefaultSession is the name of the session that each project has unasked.
const DefaultSession = "default"

// A Session names the owner of a run's private folders, cache layers and loopback.
type Session struct {
	// Project is the workspace, or without one the working directory.
	Project, Name string
	// Ephemeral is set for a session of one run, which has no name.
	Ephemeral bool
}

// sessionSetting returns the one spelling of a value under [session].
func sessionSetting(key, text string, origin Origin) (string, error) {
	const longest = 128
	if key != keySession {
		if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
			return word, nil
		}
		return "", mistake(origin, fmt.Sprintf("%q is neither true nor false", text), "write "+strings.TrimPrefix(key, "session.")+" = true")
	}
	if text == "" || text != strings.TrimSpace(text) || len(text) > longest || !utf8.ValidString(text) ||
		strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "", mistake(origin, fmt.Sprintf("%q cannot name a session", text[:min(len(text), longest)]),
			fmt.Sprintf("use printable text of at most %d bytes, with no space at either end", longest))
	}
	return text, nil
}

// setSession applies [session]. A file that only narrows can make it shorter-lived, and no more.
func (r *resolver) setSession(layers []*layer) error {
	name, ephemeral, perConversation := DefaultSession, false, false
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
				return mistake(e.origin, "an ephemeral session has no name", "ask for one or the other")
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
	r.spec.Session = Session{Project: r.base(), Ephemeral: ephemeral}
	if !ephemeral {
		r.spec.Session.Name = name
	}
	return nil
}
