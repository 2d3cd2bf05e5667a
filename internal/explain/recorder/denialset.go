package recorder

import "cordon/internal/base/event"

// kindsByImportance is the order of the denials in a summary.
var kindsByImportance = []event.Kind{
	event.KindProtect, event.KindTimeout, event.KindLimit, event.KindCommand, event.KindWrite,
	event.KindRead, event.KindConnect, event.KindEnv, event.KindSyscall, event.KindBackground,
}

// A denialSet holds at most one denial for each kind and target.
type denialSet struct {
	// targets gives the denials their order and their bounds. Each kind has a list of its own, so that a flood of
	// one kind hides no other.
	targets map[event.Kind]*event.List[string]
	kept    map[denialKey]keptDenial
	// untilCreated maps a missing path to the denials that are withdrawn if the command creates it.
	untilCreated map[string][]denialKey
	// onWithdrawal is told of each denial that is withdrawn.
	onWithdrawal func(denialKey)
}

type denialKey struct {
	kind   event.Kind
	target string
}

func keyOf(d event.Denial) denialKey { return denialKey{d.Kind, d.Target} }

type keptDenial struct {
	event.Denial
	// isIncidental is set if the denial is worth a note only when the command fails.
	isIncidental bool
}

func newDenialSet() denialSet {
	return denialSet{
		targets:      map[event.Kind]*event.List[string]{},
		kept:         map[denialKey]keptDenial{},
		untilCreated: map[string][]denialKey{},
	}
}

func (s *denialSet) targetsOf(kind event.Kind) *event.List[string] {
	if s.targets[kind] == nil {
		s.targets[kind] = new(event.List[string])
	}
	return s.targets[kind]
}

// wants reports whether the target is new, or has only an incidental denial so far.
func (s *denialSet) wants(key denialKey) bool {
	return s.kept[key].isIncidental || !s.targetsOf(key.kind).Has(key.target)
}

func (s *denialSet) has(key denialKey) bool {
	_, isKept := s.kept[key]
	return isKept
}

// add keeps a denial if its target is new and there is room. It reports whether it did.
func (s *denialSet) add(d event.Denial, isIncidental bool) bool {
	if !s.targetsOf(d.Kind).Add(d.Target, len(d.Target)) {
		return false
	}
	s.kept[keyOf(d)] = keptDenial{d, isIncidental}
	return true
}

// put is like add, but also takes the place of an incidental denial: one program may do without a host that the next
// one needs.
func (s *denialSet) put(d event.Denial, isIncidental bool) bool {
	if !s.kept[keyOf(d)].isIncidental {
		return s.add(d, isIncidental)
	}
	s.kept[keyOf(d)] = keptDenial{d, isIncidental}
	return true
}

// replace keeps a denial instead of any other for its target.
func (s *denialSet) replace(d event.Denial) {
	s.withdraw(d.Kind, d.Target)
	s.add(d, false)
}

// withdraw removes the denial of a target, if there is one.
func (s *denialSet) withdraw(kind event.Kind, target string) {
	key := denialKey{kind, target}
	if s.has(key) {
		delete(s.kept, key)
		s.targetsOf(kind).Remove(target, len(target))
		s.onWithdrawal(key)
	}
}

// withdrawOnCreation has [denialSet.created] withdraw a denial. If too many are waiting already, the denial stays.
func (s *denialSet) withdrawOnCreation(missing string, key denialKey) {
	const maxWaiting = 2 * event.MaxItems
	if len(s.untilCreated)+len(s.untilCreated[missing]) < maxWaiting {
		s.untilCreated[missing] = append(s.untilCreated[missing], key)
	}
}

// created withdraws the denials that were waiting for the command to create path.
func (s *denialSet) created(path string) {
	for _, key := range s.untilCreated[path] {
		s.withdraw(key.kind, key.target)
	}
	delete(s.untilCreated, path)
}

// all returns the denials, the most important kind first. The result is never nil.
func (s *denialSet) all(withIncidental bool) []event.Denial {
	all := []event.Denial{}
	for _, kind := range kindsByImportance {
		for _, target := range s.targetsOf(kind).Items {
			// The flag that allows writing a path allows reading it too.
			if _, hasWrite := s.kept[denialKey{event.KindWrite, target}]; hasWrite && kind == event.KindRead {
				continue
			}
			if d := s.kept[denialKey{kind, target}]; withIncidental || !d.isIncidental {
				all = append(all, d.Denial)
			}
		}
	}
	return all
}

// leftOut counts the denials for which there was no room.
func (s *denialSet) leftOut() int {
	count := 0
	for _, targets := range s.targets {
		count += targets.LeftOut
	}
	return count
}
