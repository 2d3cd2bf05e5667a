// Package recorder works out, from what a command was seen to attempt, what it did and what it was refused.
// It enforces nothing: a mistake here costs a note or a line of the log, and never confinement. Its input is hostile,
// so its memory is bounded.
//
// A refusal becomes a denial only if the policy caused it and the host would have allowed the same, so that nobody
// goes looking for a wall that is not there. Refusals that programs expect are left out too; see [Hints].
//
// Start at [Recorder], which is the [event.Sink] of a run, and at deny in denials.go, through which the denials pass.
// Reads are not watched, for speed, so commandline.go and arguments.go guess them from the paths that a command names.
// live.go passes denials on while the run lasts.
// What depends on whether the command has a mount namespace is in mounted.go and relocated.go.
package recorder
