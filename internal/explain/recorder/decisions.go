package recorder

import (
	"os"
	"slices"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// HasRulesOnCommands reports whether any program could be refused.
func (r *Recorder) HasRulesOnCommands() bool { return !r.view.Commands.IsEmpty() }

// MayRun judges the program at path, which a process is about to become, by the rules on commands.
func (r *Recorder) MayRun(by event.Process, path string) bool {
	if r.view.Commands.IsEmpty() {
		return true
	}
	// The file counts, not what it is told that its name is.
	words := slices.Concat([]string{path}, by.Argv()[min(len(by.Argv()), 1):])
	verdict := r.view.Commands.Decide(words, false)
	if !verdict.Allowed() {
		words[0] = event.ProgramOf(words)
		r.deny(by, event.RefusedCommand(words, verdict))
	}
	return verdict.Allowed()
}

// Needless reports whether setting a file's times would only cost a copy of it in a cache's layer.
func (r *Recorder) Needless(by event.Process, at event.Place) bool {
	const fresh = 3 * 24 * time.Hour // Go trims after five days
	if !at.Exists || r.view.Decide(at.Path).Access != policy.Cached {
		return false
	}
	info, err := os.Lstat(at.Path)
	return err == nil && time.Since(info.ModTime()) < fresh && r.hints.matchesAttempt(policies.Notes.Marks.Use, at.Path, by)
}

// Alert passes each refusal from now on to alarm.
func (r *Recorder) Alert(alarm event.Alarm) { r.alarm = alarm }
