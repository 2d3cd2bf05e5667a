// Package recorder works out, from what a command was seen to attempt, what it did
// and what it was refused. It enforces nothing, and its memory is bounded.
//
// A refusal counts only if the policy caused it and the host would have allowed
// the same, so that nobody goes looking for a wall that is not there.
package recorder

import (
	"sync"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A Recorder keeps the account of one run. One goroutine at a time may use it.
type Recorder struct {
	// Explain, if set, words a denial for the process that meets it, which is told at once.
	Explain func(event.Denial) string
	spec    *policy.View
	hints   func() *Hints
	// realDir is the working directory, which a tier without mounts may name through a symlink.
	realDir func() string
	alarm   event.Alarm // may be nil
	// store is nil except in a run on Linux.
	store event.Store

	programs, written, removed event.List[string]
	renamed                    event.List[event.Rename]
	connections                event.List[event.Connection]
	crossings                  []event.Connection
	denials                    denials
	unobserved                 int
	moves                      []move
	leftovers                  []leftover
	// named holds the paths that the caller's own command line spells out.
	named map[string]bool
	// redirects judge a script's outputs, should the watch not see them.
	redirects []func()
	// effort is what reading the command line has cost.
	effort int
}

// New returns an empty ledger for a run under spec.
func New(spec *policy.View) *Recorder {
	return &Recorder{
		spec: spec, named: map[string]bool{},
		hints:   sync.OnceValue(func() *Hints { return LoadHints(spec) }),
		realDir: sync.OnceValue(func() string { return hostfs.RealPath(spec.Dir) }),
	}
}

// UseStore comes before the first watched call.
func (l *Recorder) UseStore(store event.Store) { l.store = store }

// Ran takes a program that is known to have been executed.
func (l *Recorder) Ran(path string) { l.programs.Add(path, len(path)) }

// Refused takes a system call that the filter refused.
func (l *Recorder) Refused(by event.Process, call event.SystemCall) {
	if l.alarm != nil {
		l.alarm.RefusedCall(call)
	}
	l.deny(by, event.Denial{Kind: event.KindSyscall, Target: call.Text, Reason: event.ReasonClosed, Rule: "default"})
}

// Unobserved counts a call whose arguments could not be read.
func (l *Recorder) Unobserved() { l.unobserved++ }

// Unresolved takes a call that was refused because its path could not be followed.
func (l *Recorder) Unresolved(by event.Process, call string, cause error) {
	l.deny(by, event.Denial{Kind: event.KindSyscall, Target: call, Reason: event.ReasonUnresolved, Rule: "default", Detail: cause.Error()})
}

// Summary closes the account. sawChanges says whether changes to files were
// watched, and failed whether the command did.
func (l *Recorder) Summary(sawChanges, failed bool) event.Summary {
	if !sawChanges {
		l.guessChanges()
	}
	if l.store != nil {
		l.reportPrivateWork()
	}
	denials, deniedLeftOut := l.denials.all(failed)
	s := event.Summary{
		Programs: l.programs.All(), Connections: append(l.connections.All(), l.crossings...), Written: l.written.All(), Renamed: l.renamed.All(),
		Removed: l.removed.All(), Denials: denials, LeftOut: map[string]int{},
	}
	for name, count := range map[string]int{
		"programs": l.programs.LeftOut, "connections": l.connections.LeftOut, "written": l.written.LeftOut,
		"renamed": l.renamed.LeftOut, "removed": l.removed.LeftOut, "denials": deniedLeftOut, "unobserved": l.unobserved,
	} {
		if count > 0 {
			s.LeftOut[name] = count
		}
	}
	return s
}

// Only returns the summary of a run that came to one denial and nothing else.
func Only(d event.Denial) event.Summary {
	s := New(nil).Summary(true, true)
	s.Denials = []event.Denial{d}
	return s
}
