package notes

import (
	"cmp"
	"fmt"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
)

// A writer words the notes of one run.
type writer struct {
	view  *policy.View
	hints recorder.Hints
}

func newWriter(view *policy.View) writer { return writer{view, recorder.LoadHints(view)} }

// A note is a group with the pieces from which its sentence is put together.
type note struct {
	writer
	group group
	// first is the denial that chooses the sentence.
	first event.Denial
	// These list the values of all the denials, shortened for the user.
	programs, targets, rules, details string
}

// note returns the sentence for a group.
func (w writer) note(g group) string {
	n := note{
		writer:   w,
		group:    g,
		first:    g[0],
		programs: g.list(func(d event.Denial) string { return d.Program }),
		targets:  g.list(w.target),
		rules:    g.list(func(d event.Denial) string { return d.Rule }),
		details:  g.list(func(d event.Denial) string { return d.Detail }),
	}
	if n.first.Reason == event.ReasonSecret {
		return fmt.Sprintf("%s: a secret (%s); whether to allow that is the user's decision", n.mayNot(), n.rules)
	}
	switch n.first.Kind {
	case event.KindProtect:
		return n.aboutProtectedPath()
	case event.KindTimeout:
		return fmt.Sprintf("%s timed out after %s (%s); %s", n.programs, n.targets, n.rules, n.allowMore(n.first))
	case event.KindLimit:
		return n.aboutLimit(n.first)
	case event.KindCommand:
		return n.aboutCommand()
	case event.KindConnect:
		return n.aboutConnection()
	case event.KindSyscall:
		return n.aboutSystemCall()
	case event.KindBackground:
		return n.aboutBackground()
	default:
		return n.aboutFileOrVariable()
	}
}

// target shortens a denial's target. A hostile command can make one as long as it likes.
func (w writer) target(d event.Denial) string {
	const maxLength = 200
	text := Path(d.Target, w.view)
	if len(text) > maxLength {
		return text[:maxLength/2] + "…" + text[len(text)-maxLength/2:]
	}
	return text
}

// mayNot returns the usual start of a note, as in "cat may not read ~/file".
func (n note) mayNot() string {
	var verb string
	switch n.first.Kind {
	case event.KindRead:
		verb = "read"
	case event.KindConnect:
		verb = "connect to"
	case event.KindEnv:
		verb = "see the variable"
	case event.KindSyscall:
		verb = "make the system call"
	default:
		verb = "change"
	}
	return n.programs + " may not " + verb + " " + n.targets
}

// refusedBecause returns the usual form of a note: the attempt, the cause, the rule and the remedy.
func (n note) refusedBecause(cause string) string {
	return fmt.Sprintf("%s: %s (%s); %s", n.mayNot(), cause, n.rules, n.remedy())
}

func (n note) aboutProtectedPath() string {
	switch n.first.Reason {
	case event.ReasonSetAside:
		return Warning + fmt.Sprintf("the command made %s, which the host would execute or obey (%s); "+
			"it is set aside as %s", n.targets, n.rules, n.details)
	case event.ReasonRestored:
		return "the command wrote placeholders over the real values in " + n.targets +
			"; cordon has put those back, and kept the other changes"
	case event.ReasonOverwritten:
		return n.aboutOverwritten()
	case event.ReasonAppeared:
		return Warning + fmt.Sprintf("%s appeared or changed during the run, and the host would execute or obey it "+
			"(%s); unless that was you, read it now", n.targets, n.rules)
	default:
		return fmt.Sprintf("%s was replaced from outside during the run, and covered again after a moment (%s)",
			n.targets, n.rules)
	}
}

func (w writer) aboutLimit(d event.Denial) string {
	switch {
	case d.Resource == "": // a tripwire
		return fmt.Sprintf("%s was ended for %s (%s); only a policy that is not strict allows it to go on",
			d.Program, d.Detail, d.Rule)
	case d.Grant.Key == "": // the machine ran short, so there is no limit to raise
		return fmt.Sprintf("%s was ended for using %s %s, nearly all that the machine had left (%s); "+
			"free some, or set a limit of your own with --%s",
			d.Program, d.Detail, wordsAfterAmount(d.Resource), d.Rule, d.Resource.Flag())
	default:
		return fmt.Sprintf("%s was ended for using more than %s %s (%s); %s",
			d.Program, d.Detail, wordsAfterAmount(d.Resource), d.Rule, w.allowMore(d))
	}
}

func wordsAfterAmount(resource policy.Resource) string {
	switch resource {
	case policy.Memory:
		return "of memory"
	case policy.Pids:
		return "processes and threads"
	case policy.Disk:
		return "of disk"
	case policy.CPUTime:
		return "of CPU time"
	default:
		return "" // no other limit ends a run
	}
}

func (n note) aboutCommand() string {
	text := Command(n.targets, n.first.Reason, n.details, n.rules)
	if n.first.Reason == event.ReasonApproval {
		text += "; run it as a command by itself, to ask for that"
	}
	return text
}

func (n note) aboutConnection() string {
	switch d := n.first; {
	case isLookup(d) && d.Grant.Key == "":
		return fmt.Sprintf("%s may not look up host names at %s: only the resolver in /etc/resolv.conf answers (%s); "+
			"no flag allows it", n.programs, n.targets, n.rules)
	case d.Reason == event.ReasonCredential:
		return fmt.Sprintf("%s may not send a request to %s: %s (%s)", n.programs, n.targets, n.details, n.rules)
	case d.Detail != "":
		return n.refusedBecause(n.details)
	case d.Reason == event.ReasonClosed && n.view.Network.IsOpen():
		return n.refusedBecause("no rule allows it")
	case d.Reason == event.ReasonClosed:
		return n.refusedBecause("the network is closed")
	case d.Reason == event.ReasonHost:
		return n.refusedBecause("the listener is outside the sandbox")
	default:
		return n.refusedBecause(string(d.Reason))
	}
}

func (n note) aboutSystemCall() string {
	switch {
	case n.first.Reason == event.ReasonUnresolved:
		return fmt.Sprintf("%s: cordon cannot tell which file it is for (%s); that has to be done outside cordon",
			n.mayNot(), n.details)
	case n.first.Call == "sched_setaffinity": // the filter refuses it only to hold the limit on CPUs
		noLimit := policy.Grant{Key: policy.GrantKey(policy.CPUs.Key()), Value: "none"}
		remedy := "allow it with --cpus none"
		if command := n.allowCommand([]policy.Grant{noLimit}); command != "" {
			remedy = n.whoCan() + "allow it with: " + command
		}
		return fmt.Sprintf("%s may not choose its CPUs (%v); %s", n.programs, n.view.Limits[policy.CPUs].Origin, remedy)
	default:
		return fmt.Sprintf("%s (%s); no flag allows it", n.mayNot(), n.rules)
	}
}

func (n note) aboutBackground() string {
	advice := "wait for it, or start it in a cordon of its own"
	if n.view.Agent != "" {
		advice = "use it within the same command, or start it with the tool's own option for the background"
	}
	return "ended " + n.targets + ", which the command left running; " + advice
}

func (n note) aboutFileOrVariable() string {
	if text := n.aboutSurveysRule(); text != "" {
		return text
	}
	switch n.first.Reason {
	case event.ReasonSetting:
		return fmt.Sprintf("%s may not change %s in %s: the host's git would obey it (%s); "+
			"git -c sets it for one command; %s",
			n.programs, cmp.Or(n.details, "the text that way"), n.targets, n.rules, n.remedy())
	case event.ReasonRebase:
		return fmt.Sprintf("%s may not write %s that way: git rebase --continue on the host would run a program for it; "+
			"rebase without exec lines and run those commands afterwards, or do that outside cordon", n.programs, n.targets)
	case event.ReasonRebaseBegun:
		return "cordon has disabled the exec lines that were added to " + n.targets + ", which git on the host would run; " +
			"if that has stopped git, undo what it had begun with git rebase --abort, then rebase without exec lines"
	case event.ReasonRebaseHeld:
		return "a rebase is unfinished, and its exec lines run only inside cordon (" + n.targets + "); " +
			"git rebase --continue outside cordon makes the remaining commits, and skips those lines"
	case event.ReasonCheckout:
		return n.aboutCheckout()
	case event.ReasonBehind:
		return Warning + fmt.Sprintf("git could not update %s: protected (%s), so git commit -a would revert that change; "+
			"read it with git diff -R, then apply it outside cordon with: %s", n.targets, n.rules, n.first.Detail)
	case event.ReasonClone:
		return fmt.Sprintf("git could not check out %s: protected (%s); read that in the commit, and if git has kept the "+
			"folder, finish it outside cordon with: %s", n.targets, n.rules, n.first.Detail)
	case event.ReasonNoHook:
		return Warning + fmt.Sprintf("git push has not sent any LFS objects, since this run cannot install %s; "+
			"send them with git lfs push --all REMOTE, and run git lfs update outside cordon", n.targets)
	case event.ReasonPrivate:
		return n.aboutPrivateWrite()
	case event.ReasonMoved:
		return n.programs + " moved work into a private folder, which does not last" + n.whereOnHost()
	case event.ReasonUnsaved:
		return n.refusedBecause("it is outside the workspace, and would not be saved")
	case event.ReasonTemporary:
		return fmt.Sprintf("%s may not move %s to %s: that folder ends with the run (%s); choose one that lasts",
			n.programs, n.targets, n.destinations(), n.rules)
	case event.ReasonLost:
		return Warning + fmt.Sprintf("%s removed %s after copying it to %s, which ended with the run",
			n.programs, n.targets, n.destinations())
	case event.ReasonMisleading:
		return n.aboutMisleadingPath()
	case event.ReasonMaskObject:
		return fmt.Sprintf("%s must not record the masked copy of %s, which has placeholders for the real values (%s); "+
			"leave that file out, or remove the copy that was made of it", n.programs, n.targets, n.rules)
	case event.ReasonIndex:
		return fmt.Sprintf("%s: %s; that has to be done outside cordon, and git status shows what git had changed by then",
			n.mayNot(), n.details)
	case event.ReasonMaskSetting:
		return fmt.Sprintf("%s may not change %s in %s: it would get a placeholder, not the real credential; "+
			"leave the credential out, or do that outside cordon", n.programs, n.details, n.targets)
	case event.ReasonSkipped:
		return "inside cordon, git takes " + n.details + " for unchanged, and cannot write, stage or untrack it; " +
			"if that is what stopped git, run that git command outside cordon"
	case event.ReasonMasked:
		return n.aboutMaskedFile()
	case event.ReasonPlaceholders:
		return n.aboutPlaceholders()
	case event.ReasonHeld:
		return n.aboutHeld()
	case event.ReasonPinned:
		return n.aboutFixedPath()
	default:
		return n.refusedBecause(string(n.first.Reason))
	}
}

// aboutCheckout is for git, which was stopped before it could record a new index or commit. The steps come last, so that
// they can be copied.
func (n note) aboutCheckout() string {
	text := fmt.Sprintf("git was stopped at %s: protected (%s); read that change, and run git outside cordon "+
		"(git rebase --continue, if a rebase is unfinished)", n.targets, n.rules)
	if n.first.Detail == "" {
		return text + "; it has changed no other file"
	}
	return text + "; first undo its other changes there with: " + n.first.Detail
}

func (n note) aboutMisleadingPath() string {
	text := fmt.Sprintf("%s was refused a change, because %s is hidden: %s", n.programs, n.targets, n.rules)
	if n.first.Grant.Key == "" {
		return text
	}
	return text + "; " + n.remedy()
}

// aboutFixedPath is for a path that is writable, but cannot be renamed or removed.
func (n note) aboutFixedPath() string {
	if secret := n.secretFileIn(n.first.Target); secret != "" {
		return fmt.Sprintf("%s may not rename or remove %s: the secret file %s has to stay in its place (%s); "+
			"that has to be done outside cordon", n.programs, n.targets, Path(secret, n.view), n.rules)
	}
	if n.view.Decide(n.first.Target).IsDir {
		return fmt.Sprintf("%s may not rename or remove %s: a rule relies on its place (%s); "+
			"that has to be done outside cordon", n.programs, n.targets, n.rules)
	}
	return fmt.Sprintf("%s may not replace or remove %s: only the file is granted (%s); %s",
		n.programs, n.targets, n.rules, n.remedy())
}
