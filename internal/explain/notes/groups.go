package notes

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A group is the denials that share a note. It is never empty, and its first denial chooses the sentence.
type group []event.Denial

// A topic is what denials must have in common for one sentence to fit them all.
type topic struct {
	kind     event.Kind
	reason   event.Reason
	grantKey policy.GrantKey
	isLookup bool
	isLogin  bool
	// hasHostPath is set for a write to a private directory if the note can say where the file really is.
	hasHostPath bool
	// detail and rule are printed as they are, so denials that differ in them are kept apart.
	detail, rule string
}

func topicOf(d event.Denial) topic {
	t := topic{
		kind:        d.Kind,
		reason:      d.Reason,
		grantKey:    d.Grant.Key,
		isLookup:    isLookup(d),
		isLogin:     d.IsLogin,
		hasHostPath: d.Reason == event.ReasonPrivate && d.Detail != "",
	}
	if d.Kind == event.KindConnect || d.Reason == event.ReasonCheckout || d.Reason == event.ReasonClone {
		t.detail = d.Detail
	}
	if d.Reason == event.ReasonMasked {
		t.grantKey = ""
	}
	return t
}

func topicAndRuleOf(d event.Denial) topic {
	t := topicOf(d)
	// One note serves for all masked files, whatever their formats, and one for all held changes.
	switch d.Reason {
	case event.ReasonMasked, event.ReasonPlaceholders, event.ReasonHeld:
	case event.ReasonBehind, event.ReasonClone: // One command repairs them all.
	default:
		t.rule = d.Rule
	}
	return t
}

// isLookup reports whether a program has tried to reach a DNS server of its own choice.
func isLookup(d event.Denial) bool {
	return d.Destination.Addr().IsValid() && d.Destination.Port == policy.PortDNS
}

// groupBy groups denials by topic, in the order in which the topics first appear.
func groupBy(denials []event.Denial, topicOf func(event.Denial) topic) []group {
	var groups []group
	indexOf := map[topic]int{}
	for _, d := range denials {
		t := topicOf(d)
		if i, found := indexOf[t]; found {
			groups[i] = append(groups[i], d)
			continue
		}
		indexOf[t] = len(groups)
		groups = append(groups, group{d})
	}
	return groups
}

// rank orders the notes, lowest first, so that the urgent ones are never among those left out.
func (g group) rank() int {
	switch d := g[0]; {
	case d.Kind == event.KindProtect, d.Reason == event.ReasonMoved, d.Reason == event.ReasonLost:
		return 0 // something has happened to the user's files
	case d.Reason == event.ReasonPlaceholders, d.Reason == event.ReasonHeld:
		return 0 // a file is not what the user takes it for
	case d.Reason == event.ReasonCheckout, d.Reason == event.ReasonBehind, d.Reason == event.ReasonNoHook:
		return 0 // git has done half of its work
	case d.Reason == event.ReasonSecret, d.Kind == event.KindTimeout, d.Kind == event.KindLimit:
		return 1
	default:
		return 2
	}
}

// list joins the first few distinct values of a field, as in "a, b and 3 more".
func (g group) list(field func(event.Denial) string) string {
	var values []string
	for _, d := range g {
		if value := field(d); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) <= maxListed {
		return strings.Join(values, ", ")
	}
	const shown = maxListed - 1
	return fmt.Sprintf("%s and %d more", strings.Join(values[:shown], ", "), len(values)-shown)
}
