package notes

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/config"
)

const (
	maxNotes = 5
	// maxListed is how many targets, programs or flags one note names.
	maxListed = 3
)

// Warning starts a note that the user must see even if they asked for none.
const Warning = "WARNING: "

// A group is the denials that share a note.
type group []event.Denial

// Notes explains denials in a few lines. more says where to find what they leave out.
func Notes(denials []event.Denial, spec *policy.View, more string) []string {
	if len(denials) == 0 {
		return nil
	}
	groups := merge(denials, func(a, b event.Denial) bool { return sameStory(a, b) && a.Rule == b.Rule })
	if len(groups) > maxNotes {
		groups = merge(denials, sameStory)
	}
	// A secret comes first: it is what the user most needs to hear of.
	slices.SortStableFunc(groups, func(a, b group) int { return a.rank() - b.rank() })

	w := wording{spec, recorder.LoadHints(spec)}
	var notes []string
	for i, g := range groups {
		if i == maxNotes-1 && len(groups) > maxNotes {
			return append(notes, fmt.Sprintf("%d more were refused; %s", len(slices.Concat(groups[i:]...)), more))
		}
		notes = append(notes, w.note(g))
	}
	return notes
}

func (g group) rank() int {
	if g[0].Kind == event.KindProtect || g[0].Reason == event.ReasonMoved || g[0].Reason == event.ReasonLost {
		return -1
	}
	if g[0].Reason == event.ReasonSecret || g[0].Kind == event.KindTimeout || g[0].Kind == event.KindLimit {
		return 0
	}
	return 1
}

func sameStory(a, b event.Denial) bool {
	return a.Kind == b.Kind && a.Reason == b.Reason && a.Grant.Key == b.Grant.Key && isLookup(a) == isLookup(b) && a.Checkout == b.Checkout &&
		(a.Reason != event.ReasonPrivate || (a.Detail == "") == (b.Detail == "")) &&
		(a.Kind != event.KindConnect || a.Detail == b.Detail)
}

func isLookup(d event.Denial) bool {
	to, err := netip.ParseAddrPort(d.Target)
	return d.Kind == event.KindConnect && err == nil && to.Port() == policy.PortDNS
}

func merge(denials []event.Denial, together func(a, b event.Denial) bool) []group {
	var groups []group
	for _, d := range denials {
		if i := slices.IndexFunc(groups, func(g group) bool { return together(g[0], d) }); i >= 0 {
			groups[i] = append(groups[i], d)
		} else {
			groups = append(groups, group{d})
		}
	}
	return groups
}

// list names the first few distinct values of a field.
func (g group) list(field func(event.Denial) string) string {
	var values []string
	for _, d := range g {
		if value := field(d); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(values[:maxListed-1], ", "), len(values)-maxListed+1)
	}
	return strings.Join(values, ", ")
}

type wording struct {
	spec  *policy.View
	hints *recorder.Hints
}

// Path writes a path for the user: from the working directory if it lies in the workspace.
func Path(path string, spec *policy.View) string {
	if relative, err := filepath.Rel(spec.UsualPath(spec.Dir), path); err == nil && hostfs.Within(path, spec.Workspace) && path != spec.Workspace {
		return relative
	}
	if !spec.HasMounts && hostfs.Within(path, spec.Relocation.Temporary) {
		return "$TMPDIR" + strings.TrimPrefix(path, spec.Relocation.Temporary)
	}
	return hostfs.Shorten(path, spec.Home)
}

func (w wording) target(d event.Denial) string {
	const longest = 200
	text := Path(d.Target, w.spec)
	if len(text) > longest {
		text = text[:longest/2] + "…" + text[len(text)-longest/2:]
	}
	return text
}

var verbs = map[event.Kind]string{
	event.KindWrite: "change", event.KindRead: "read", event.KindConnect: "connect to", event.KindEnv: "see the variable",
	event.KindSyscall: "make the system call",
}

func (w wording) note(g group) string {
	d := g[0]
	who, what := g.list(func(d event.Denial) string { return d.Program }), g.list(w.target)
	rule := g.list(func(d event.Denial) string { return d.Rule })
	refusal := who + " may not " + verbs[d.Kind] + " " + what
	detail := g.list(func(d event.Denial) string { return d.Detail })
	switch {
	case d.Reason == event.ReasonSetAside:
		return fmt.Sprintf("%sthe command made %s, which the host would execute or obey (%s); it is set aside as %s", Warning, what, rule, detail)
	case d.Reason == event.ReasonAppeared:
		return fmt.Sprintf("%s%s appeared or changed during the run, and the host would execute or obey it (%s); unless that was you, read it now",
			Warning, what, rule)
	case d.Reason == event.ReasonReplaced:
		return fmt.Sprintf("%s was replaced from outside during the run, and covered again after a moment (%s)", what, rule)
	case d.Reason == event.ReasonSetting:
		return fmt.Sprintf("%s may not change %s in %s: the host's git would obey it (%s); git -c sets it for one command; %s",
			who, cmp.Or(detail, "the text that way"), what, rule, w.remedy(g))
	case d.Checkout:
		var words []string
		for _, each := range g[:min(len(g), maxListed)] {
			words = append(words, shell.Quote(Path(each.Target, w.spec)))
		}
		return fmt.Sprintf("git could not update %s: protected (%s); read the change, then outside cordon remove it if the commit has none, or repair it with: git restore -- %s",
			what, rule, strings.Join(words, " "))
	case d.Kind == event.KindCommand && d.Reason == event.ReasonApproval:
		return Command(what, d.Reason, detail, rule) + "; run it as a command by itself, to ask for that"
	case d.Kind == event.KindCommand:
		return Command(what, d.Reason, detail, rule)
	case d.Kind == event.KindTimeout:
		return fmt.Sprintf("%s timed out after %s (%s); allow more with %s", who, what, rule, d.Fix)
	case d.Kind == event.KindLimit:
		return limitNote(d)
	case d.Kind == event.KindBackground && w.spec.Agent != "":
		return "ended " + what + ", which the command left running; use it within the same command, or start it with the tool's own option for the background"
	case d.Kind == event.KindBackground:
		return "ended " + what + ", which the command left running; wait for it, or start it in a cordon of its own"
	case d.Reason == event.ReasonSecret:
		return fmt.Sprintf("%s: a secret (%s); whether to allow that is the user's decision", refusal, rule)
	case d.Reason == event.ReasonPrivate:
		return w.wrotePrivately(g, who, what, rule)
	case d.Reason == event.ReasonMoved:
		return fmt.Sprintf("%s moved work into a private folder, which does not last%s", who, w.whereOnHost(g))
	case d.Reason == event.ReasonUnsaved:
		return fmt.Sprintf("%s: it is outside the workspace, and would not be saved (%s); %s", refusal, rule, w.remedy(g))
	case d.Reason == event.ReasonTemporary:
		return fmt.Sprintf("%s may not move %s to %s: that folder ends with the run (%s); choose one that lasts", who, what, w.details(g), rule)
	case d.Reason == event.ReasonLost:
		return fmt.Sprintf("%s%s removed %s after copying it to %s, which ended with the run", Warning, who, what, w.details(g))
	case d.Reason == event.ReasonMisleading && d.Grant.Key == "":
		return fmt.Sprintf("%s was refused a change, because %s is hidden: %s", who, what, rule)
	case d.Reason == event.ReasonMisleading:
		return fmt.Sprintf("%s was refused a change, because %s is hidden: %s; %s", who, what, rule, w.remedy(g))
	case d.Reason == event.ReasonPinned && !w.spec.Decide(d.Target).IsDir:
		return fmt.Sprintf("%s may not replace or remove %s: only the file is granted (%s); %s", who, what, rule, w.remedy(g))
	case d.Reason == event.ReasonPinned:
		return fmt.Sprintf("%s may not rename or remove %s: a rule relies on its place (%s); that has to be done outside cordon", who, what, rule)
	case isLookup(d) && d.Grant.Key == "":
		return fmt.Sprintf("%s may not look up host names at %s: only the resolver in /etc/resolv.conf answers (%s); no flag allows it", who, what, rule)
	case d.Reason == event.ReasonCredential:
		return fmt.Sprintf("%s may not send a request to %s: %s (%s)", who, what, detail, rule)
	case d.Kind == event.KindConnect && d.Detail != "":
		return fmt.Sprintf("%s: %s (%s); %s", refusal, detail, rule, w.remedy(g))
	case d.Reason == event.ReasonClosed && d.Kind == event.KindConnect && w.spec.Network.IsOpen():
		return fmt.Sprintf("%s: no rule allows it (%s); %s", refusal, rule, w.remedy(g))
	case d.Reason == event.ReasonUnresolved:
		return fmt.Sprintf("%s: cordon cannot tell which file it is for (%s); that has to be done outside cordon", refusal, detail)
	case d.Kind == event.KindSyscall && d.Target == "sched_setaffinity":
		return fmt.Sprintf("%s may not choose its CPUs (%v); allow it with --cpus none", who, w.spec.Limits[policy.CPUs].Origin)
	case d.Kind == event.KindSyscall:
		return fmt.Sprintf("%s (%s); no flag allows it", refusal, rule)
	case d.Reason == event.ReasonClosed:
		return fmt.Sprintf("%s: the network is closed (%s); %s", refusal, rule, w.remedy(g))
	case d.Reason == event.ReasonHost:
		return fmt.Sprintf("%s: the listener is outside the sandbox (%s); %s", refusal, rule, w.remedy(g))
	}
	return fmt.Sprintf("%s: %s (%s); %s", refusal, d.Reason, rule, w.remedy(g))
}

// Command says why a rule on commands refuses one.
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

func (w wording) remedy(g group) string {
	var grants []policy.Grant
	for _, d := range g {
		grants = append(grants, d.Grant)
	}
	grants = cover(grants, w.spec, w.hints)
	if keys := w.asPolicy(grants); w.spec.Agent != "" && keys != "" { // whose commands take no flags
		return "the user can allow it in a policy with " + keys
	}
	var flags []string
	for _, grant := range grants {
		text, exact := config.TOMLFor(grant, w.spec)
		switch flag := config.FlagFor(grant, w.spec); {
		case flag != "":
			flags = append(flags, flag)
		case exact:
			return fmt.Sprintf("allow it in a policy with %s = [%s]", grant.Key, text)
		}
	}
	switch d := g[0]; {
	case len(flags) > maxListed:
		return fmt.Sprintf("allow it with %s and %d more, which cordon learn lists", strings.Join(flags[:maxListed], " "), len(flags)-maxListed)
	case len(flags) > 0:
		return "allow it with " + strings.Join(flags, " ")
	case d.Kind == event.KindConnect || w.spec.IsReserved(d.Target):
		return "no flag allows it"
	case !w.spec.HasMounts && d.Kind == event.KindWrite && isFixedTemporary(d.Target) && !hostfs.Within(d.Target, w.spec.Home):
		return "use $TMPDIR, as this tier has no such folder of the command's own"
	case w.spec.HiddenByFlag(d.Target):
		return "leave that flag out to allow it"
	case w.spec.Agent != "":
		return "only the user can do that, outside cordon"
	case d.Replaces:
		return "no narrow flag allows it; choose a folder other than the home itself, and grant that with --write"
	case d.Kind == event.KindWrite && !hostfs.Exists(d.Target):
		if flag := config.FlagFor(policy.Grant{Key: policy.GrantWrite, Value: d.Target}, w.spec); flag != "" {
			return "create it outside cordon, then allow it with " + flag
		}
	}
	return "no narrow flag allows it, so it has to be done outside cordon"
}

// asPolicy writes the first few grants, which share a key, as a line of a policy. It returns "" if there is none.
func (w wording) asPolicy(grants []policy.Grant) string {
	var values []string
	for _, grant := range grants[:min(len(grants), maxListed)] {
		if text, exact := config.TOMLFor(grant, w.spec); exact && grant.Key != policy.GrantHide {
			values = append(values, text)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%s = [%s]", grants[0].Key, strings.Join(values, ", "))
}

func isFixedTemporary(path string) bool {
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev/shm"}, func(dir string) bool { return hostfs.Within(path, dir) })
}
