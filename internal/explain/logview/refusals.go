package logview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/base/shell"
	"cordon/internal/base/store"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
)

// maxDenials is how many denials a table shows for one run.
const maxDenials = 10

// refusalLines says what a run was refused, for a reader who is at here.
func refusalLines(r *audit.Run, here *policy.Spec, stored storedGrants) (lines []string) {
	denials := r.Refused()
	for _, d := range denials[:min(len(denials), maxDenials)] {
		lines = append(lines, describeDenial(d, &r.Start, here, stored))
	}
	if more := deniedCount(r) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; see cordon log show %s", more, shortID(&r.Start)))
	}
	if r.Ended && r.Error != "" && len(denials) == 0 {
		lines = append(lines, "error: "+r.Error)
	}
	return lines
}

func deniedCount(r *audit.Run) int {
	if !r.Ended {
		return len(r.DenialsSoFar)
	}
	return len(r.Denials) + r.LeftOut["denials"]
}

// describeDenial returns one line, which is not escaped yet.
func describeDenial(d event.Denial, run *audit.Start, here *policy.Spec, stored storedGrants) string {
	// The command has chosen both names. Quoted, they cannot pass for the advice that follows.
	text := fmt.Sprintf("%s: %s %s (%s)", shell.Quote(d.Program), d.Kind, quotePath(d.Target, here.Home), d.Reason)
	first := ""
	if d.FixOnceCreated != "" {
		d.Fix = d.FixOnceCreated
		if !hostfs.Exists(d.Target) {
			first = "create it outside cordon, then "
		}
	}
	command := allowCommand(d, run, here)
	switch {
	case command == "":
		return text
	case d.Reason == event.ReasonHeld && !isStillHeld(d.Target, here):
		return text + "; it has been applied or dropped by now"
	case run.TakesNoGrants && d.Kind != event.KindCommand:
		return text + "; its policy takes no grants, so " + first + "run it with " + d.Fix
	case d.OverrulesGrants:
		return text + "; a flag or --policy overrules grants, so run it with " + d.Fix
	case stored.allow(d, run, here):
		return text + "; a grant allows it by now"
	case first != "":
		return text + "; " + first + "allow it with: " + command
	}
	return text + "; to allow it: " + command
}

// allowCommand returns the command that allows a denial, for a shell at here. It is "" if there is none.
func allowCommand(d event.Denial, run *audit.Start, here *policy.Spec) string {
	if d.Fix == "" || strings.Contains(d.Fix, secret.Redacted) {
		return ""
	}
	if d.Kind == event.KindCommand {
		return d.Fix // This fix is a whole command, which works anywhere.
	}
	command := "cordon allow " + d.Fix
	if run.IsRootNamed {
		command = "cordon allow --root " + quotePath(run.Workspace, here.Home) + " " + d.Fix
	}
	// A fix spells a path beneath the run's working directory as a relative one.
	dependsOnDir := run.Workspace != here.Workspace || here.Workspace == "" || hostfs.Within(d.Target, run.Dir)
	if dependsOnDir && run.Dir != here.Dir {
		return "(cd " + quotePath(run.Dir, here.Home) + " && " + command + ")"
	}
	return command
}

// quotePath returns a path as one word for a shell, with ~ for the home.
func quotePath(path, home string) string {
	if rest, isInHome := strings.CutPrefix(path, home+"/"); isInHome {
		return "~/" + shell.Quote(rest)
	}
	return shell.Quote(path)
}

// A Feed writes denials one by one, as "cordon log --follow" shows them.
type Feed struct {
	// Here is where the reader is.
	Here *policy.Spec
	// WithProject names each denial's project. JSON writes an object for each denial, in the place of a line of text.
	WithProject, JSON bool
}

// A refusalObject is a denial as a Feed writes it in JSON. docs/record.md describes it.
type refusalObject struct {
	store.Header
	// ID is the run's.
	ID        string            `json:"id"`
	Time      time.Time         `json:"time"`
	Dir       string            `json:"dir"`
	Workspace string            `json:"workspace"`
	Labels    map[string]string `json:"labels"`
	event.Denial
}

// Print writes some denials.
func (f Feed) Print(w io.Writer, refusals []audit.Refusal) error {
	if f.JSON {
		var objects []*refusalObject
		for _, r := range refusals {
			objects = append(objects, &refusalObject{
				Header: store.NewHeader(), ID: r.Run.ID, Time: r.Time,
				Dir: r.Run.Dir, Workspace: r.Run.Workspace, Labels: r.Run.Labels, Denial: r.Denial,
			})
		}
		return display.JSONLines(w, objects...)
	}
	var out display.Table
	stored := storedGrants{}
	for _, r := range refusals {
		cells := []string{r.Time.Local().Format(time.DateTime), shortID(r.Run)}
		if f.WithProject {
			cells = append(cells, hostfs.Shorten(cmp.Or(r.Run.Workspace, r.Run.Dir), f.Here.Home))
		}
		out.Row(append(cells, describeDenial(r.Denial, r.Run, f.Here, stored))...)
	}
	return out.Print(w)
}

// Backlog chooses the earlier denials with which a feed starts: those since a time, and of them the last few.
// If neither is given, they are those of the runs that are still going on.
func Backlog(refusals []audit.Refusal, since time.Time, last *int) []audit.Refusal {
	if since.IsZero() && last == nil {
		return slices.DeleteFunc(refusals, func(r audit.Refusal) bool { return !r.IsRunning })
	}
	refusals = slices.DeleteFunc(refusals, func(r audit.Refusal) bool { return r.Time.Before(since) })
	if last != nil && *last > 0 {
		return refusals[max(len(refusals)-*last, 0):]
	}
	return refusals
}
