package notes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const (
	// maxNotes is how many notes the denials of one run get.
	maxNotes = 5
	// maxListed is how many targets, programs or flags one note names.
	maxListed = 3
)

// Warning starts a note that the user must see even with --quiet.
const Warning = "WARNING: "

// Notes explains denials in at most five lines, the most urgent first. If those cannot cover all of them, the last
// line counts the rest and ends with whereToLook.
func Notes(denials []event.Denial, view *policy.View, whereToLook string) []string {
	if len(denials) == 0 {
		return nil
	}
	// A note reads best if it names a single rule. That is given up if it takes too many notes.
	groups := groupBy(denials, topicAndRuleOf)
	if len(groups) > maxNotes {
		groups = groupBy(denials, topicOf)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return a.rank() - b.rank() })

	var rest []event.Denial
	if len(groups) > maxNotes {
		rest = slices.Concat(groups[maxNotes-1:]...)
		groups = groups[:maxNotes-1]
	}
	w := newWriter(view)
	var notes []string
	for _, g := range groups {
		notes = append(notes, w.note(g))
	}
	if len(rest) > 0 {
		notes = append(notes, fmt.Sprintf("%d more were refused; %s", len(rest), whereToLook))
	}
	return notes
}

// Failures explains the first few connections that were allowed and failed all the same. The command itself saw only
// a reset.
func Failures(connections []event.Connection) []string {
	var notes []string
	for _, c := range connections {
		if c.Error != "" && c.Protocol != event.ProtocolLookup && len(notes) < maxListed {
			notes = append(notes, fmt.Sprintf("%s was allowed, but a connection to it failed: %s", c.Target, c.Error))
		}
	}
	return notes
}

// Command says why the [commands] rules refuse a command.
func Command(command string, reason event.Reason, pattern, rule string) string {
	switch reason {
	case event.ReasonApproval:
		return fmt.Sprintf("%s needs approval: it matches %q (%s)", command, pattern, rule)
	case event.ReasonDenied:
		return fmt.Sprintf("%s may not run: it matches %q (%s)", command, pattern, rule)
	default:
		return fmt.Sprintf("%s may not run: it is not on the list (%s)", command, rule)
	}
}

// Path shortens a path for the user. One inside the workspace becomes relative to the working directory, and others
// may start with $TMPDIR or ~.
func Path(path string, view *policy.View) string {
	if hostfs.Within(path, view.Workspace) && path != view.Workspace {
		if relative, err := filepath.Rel(view.UsualPath(view.Dir), path); err == nil {
			return relative
		}
	}
	if temporary := view.Relocation.Temporary; hostfs.Within(path, temporary) {
		return "$TMPDIR" + strings.TrimPrefix(path, temporary)
	}
	return hostfs.Shorten(path, view.Home)
}
