package recorder

import (
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// kinds are in the order of their importance.
var kinds = []event.Kind{event.KindProtect, event.KindTimeout, event.KindLimit, event.KindCommand, event.KindWrite, event.KindRead, event.KindConnect, event.KindEnv, event.KindSyscall, event.KindBackground}

// denials has a list for each kind, so that a flood of one hides no other.
type denials struct {
	targets map[event.Kind]*event.List[string]
	kept    map[denialKey]keptDenial
	// waitingFor maps a missing path to the denials that its making would withdraw.
	waitingFor map[string][]denialKey
}

type keptDenial struct {
	event.Denial
	incidental bool
}

type denialKey struct {
	kind   event.Kind
	target string
}

func (d *denials) of(kind event.Kind) *event.List[string] {
	if d.targets == nil {
		d.targets, d.kept, d.waitingFor = map[event.Kind]*event.List[string]{}, map[denialKey]keptDenial{}, map[string][]denialKey{}
	}
	if d.targets[kind] == nil {
		d.targets[kind] = new(event.List[string])
	}
	return d.targets[kind]
}

func (d *denials) all(failed bool) (all []event.Denial, leftOut int) {
	all = []event.Denial{}
	for _, kind := range kinds {
		targets := d.targets[kind]
		if targets == nil {
			continue
		}
		leftOut += targets.LeftOut
		for _, target := range targets.Items {
			_, alsoWritten := d.kept[denialKey{event.KindWrite, target}]
			if denial, ok := d.kept[denialKey{kind, target}]; ok && (kind != event.KindRead || !alsoWritten) && (failed || !denial.incidental) {
				all = append(all, denial.Denial)
			}
		}
	}
	return all, leftOut
}

// deny records d, unless it is known or harmless. It reports whether it did.
func (l *Recorder) deny(by event.Process, d event.Denial) bool {
	targets := l.denials.of(d.Kind)
	key := denialKey{d.Kind, d.Target}
	replaces := l.denials.kept[key].incidental
	knownAs := d.Target
	if d.Reason == event.ReasonClosed && d.Destination.Name() != "" {
		knownAs = d.Destination.Name() + ":53"
	}
	if targets.Has(d.Target) && !replaces || l.hints().Harmless(string(d.Kind), knownAs, by.Argv) {
		return false
	}
	if !replaces && !targets.Add(d.Target, len(d.Target)) {
		return false
	}
	incidental := l.hints().Incidental(string(d.Kind), knownAs, by.Argv)
	if d.Program = event.ProgramOf(by.Argv()); d.Reason != event.ReasonSecret {
		d.Fix = config.FlagFor(d.Grant, l.spec)
	}
	d.Checkout = d.Reason == event.ReasonProtected && l.spec.Decide(l.spec.Workspace).Access == policy.Writable &&
		!strings.Contains(d.Target+"/", ".git/") && l.hints().ChecksOut(by.Argv())
	l.denials.kept[key] = keptDenial{d, incidental}
	// What is merely hidden may turn out not to have been wanted.
	if teller, ok := by.(interface{ Tell(line string) }); ok && l.Explain != nil && !incidental && d.Reason != event.ReasonHidden {
		teller.Tell(l.Explain(d))
	}
	return true
}

// denyUnlessMade is deny for a path in a private folder. If the command goes on
// to make missing there, it wanted one of its own and not the host's.
func (l *Recorder) denyUnlessMade(by event.Process, d event.Denial, missing string) {
	key, waiting := denialKey{d.Kind, d.Target}, l.denials.waitingFor[missing]
	if l.deny(by, d) && d.Reason != event.ReasonSecret && len(l.denials.waitingFor)+len(waiting) < 2*event.MaxItems {
		l.denials.waitingFor[missing] = append(waiting, key)
	}
}

func (l *Recorder) made(path string) {
	for _, key := range l.denials.waitingFor[path] {
		l.withdraw(key)
	}
	delete(l.denials.waitingFor, path)
}

func (l *Recorder) withdraw(key denialKey) {
	if _, kept := l.denials.kept[key]; kept {
		delete(l.denials.kept, key)
		l.denials.of(key.kind).Remove(key.target, len(key.target))
	}
}

// Guarded takes a call that the guard refused.
func (l *Recorder) Guarded(by event.Process, d event.Denial) { l.deny(by, d) }

// Found takes what was found among the files. No list of harmless refusals applies to that.
func (l *Recorder) Found(d event.Denial) {
	if l.denials.of(d.Kind).Add(d.Target, len(d.Target)) {
		l.denials.kept[denialKey{d.Kind, d.Target}] = keptDenial{Denial: d}
	}
}

// TimedOut takes the end of a command that ran out of time.
func (l *Recorder) TimedOut(argv []string) {
	longer := max(2*l.spec.Timeout, time.Minute).Round(time.Second)
	l.deny(planned{l.spec, argv}, event.Denial{
		Kind: event.KindTimeout, Target: l.spec.Timeout.String(), Reason: event.ReasonEnded, Rule: l.spec.TimeoutOrigin.String(),
		Grant: policy.Grant{Key: policy.GrantTimeout, Value: longer.String()},
	})
}

// Outlived takes a process that was ended because the command had.
func (l *Recorder) Outlived(argv []string) {
	l.deny(planned{l.spec, argv}, event.Denial{Kind: event.KindBackground, Target: event.ProgramOf(argv), Reason: event.ReasonEnded, Rule: "default"})
}
