package recorder

import (
	"slices"

	"cordon/internal/base/event"
)

// HasRulesOnCommands reports whether any program could be refused.
func (l *Recorder) HasRulesOnCommands() bool { return !l.spec.Commands.IsEmpty() }

// MayRun judges the program at path, which a process is about to become, by the rules on commands.
func (l *Recorder) MayRun(by event.Process, path string) bool {
	if l.spec.Commands.IsEmpty() {
		return true
	}
	// The file counts, not what it is told that its name is.
	words := slices.Concat([]string{path}, by.Argv()[min(len(by.Argv()), 1):])
	verdict := l.spec.Commands.Decide(words, false)
	if !verdict.Allowed() {
		words[0] = event.ProgramOf(words)
		l.deny(by, event.RefusedCommand(words, verdict))
	}
	return verdict.Allowed()
}
