package notes

import (
	"fmt"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// usersRemedy is remedy for a grant that shows a secret, which no agent is to take as advice.
func (n note) usersRemedy() string {
	remedy := n.remedy()
	if n.view.Agent != "" || n.first.Grant.Key == "" {
		return remedy
	}
	return "the user can " + remedy
}

func (n note) aboutMaskedFile() string {
	if n.first.Kind == event.KindRead {
		return n.aboutMaskedRead()
	}
	text := fmt.Sprintf("%s: it holds secrets, so commands get a masked copy (%s); %s",
		n.mayNot(), n.rules, n.usersRemedy())
	if n.first.Grant.Key != "" {
		text += ", which also shows its values; make the whole change then, from the real file"
	}
	return text
}

// aboutMaskedRead is for a command that has failed after it read masked copies.
func (n note) aboutMaskedRead() string {
	files := n.group.list(func(d event.Denial) string { return n.target(d) + " (" + d.Detail + ")" })
	text := fmt.Sprintf("%s read placeholders in %s, which may or may not be why it failed", n.programs, files)
	if closed := n.closedSecretFile(); closed != "" && !n.first.IsLogin {
		text += "; a secret file such as " + Path(closed, n.view) + " cannot be opened at all"
	}
	text += "; if it needs the values behind the placeholders, "
	if n.first.IsLogin {
		text += "a [[credential]] in the user's policy logs in without showing them; or else "
	}
	if n.view.Agent != "" {
		return text + n.remedyForOneKind()
	}
	text += n.usersRemedy()
	masking := n.view.Decide(n.first.Target).Masking
	if n.first.Grant.Key == policy.GrantRead && masking != nil && masking.Format == mask.Dotenv {
		text += ", or one key with --env NAME"
	}
	return text
}

// closedSecretFile returns the path of one of the project's secret files that have no masked copy, or "".
func (w writer) closedSecretFile() string {
	for _, rule := range w.view.Rules {
		if rule.Found && rule.Secret && rule.Access == policy.Hidden && !rule.IsDir {
			return rule.Path
		}
	}
	return ""
}

// remedyForOneKind is remedy for a group whose grants may have different keys, which one line of a policy cannot hold.
func (n note) remedyForOneKind() string {
	if slices.ContainsFunc(n.group, func(d event.Denial) bool { return d.Grant.Key != n.first.Grant.Key }) {
		n.group = slices.Clone(n.group)
		for i, d := range n.group {
			n.group[i].Grant = policy.Grant{Key: policy.GrantRead, Value: d.Target}
		}
	}
	return n.remedy()
}

// aboutPlaceholders is for the host's files into which a command has copied lines of a masked copy.
func (n note) aboutPlaceholders() string {
	sources := n.group.list(func(d event.Denial) string { return Path(d.Detail, n.view) })
	return fmt.Sprintf("%s got the placeholders of %s, not the real values; such a copy is no backup, and cannot "+
		"stand in for the original, so remove it, or make it again with the real values", n.targets, sources)
}

// aboutOverwritten is for secret files that got placeholders, and whose real values could not all be put back.
func (n note) aboutOverwritten() string {
	text := Warning + "the command wrote placeholders over " + n.targets + ", and cordon could not put everything back; "
	if n.details == "" {
		return text + "nor could it save the earlier text"
	}
	return text + "the earlier text is in " + n.details
}

// aboutSurveysRule is for the rules that are there for the sake of secret files, and that a grant is the wrong way
// around. It returns "" for any other.
func (n note) aboutSurveysRule() string {
	rule := n.view.Decide(n.first.Target)
	if slices.ContainsFunc(n.group, func(d event.Denial) bool { return d.Rule != rule.Origin.String() }) {
		return ""
	}
	switch {
	case rule.Optional:
		return n.mayNot() + ": commands get a copy, in which git is told to ignore the secret files; " +
			"add the pattern to .gitignore instead"
	case isUnsearched(rule):
		dir := Path(rule.Path, n.view)
		return fmt.Sprintf("%s: cordon cannot list %s to look for secrets; outside cordon, run: chmod u+rx %s",
			n.mayNot(), dir, shell.Quote(rule.Path))
	default:
		return ""
	}
}

// isUnsearched reports whether a rule is for a directory that the survey could not list.
func isUnsearched(rule policy.Rule) bool { return rule.Found && rule.IsDir && !rule.Secret }

// secretFileIn returns the path of a secret file if that is the first thing beneath dir to have a rule, or else "".
func (w writer) secretFileIn(dir string) string {
	at := slices.IndexFunc(w.view.Rules, func(rule policy.Rule) bool {
		return rule.Access != policy.Writable && hostfs.Within(rule.Path, dir)
	})
	if at < 0 || !w.view.Rules[at].Found || !w.view.Rules[at].Secret {
		return ""
	}
	return w.view.Rules[at].Path
}
