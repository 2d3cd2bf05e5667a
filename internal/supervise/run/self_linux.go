package run

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/spawn"
)

// IsInside reports whether this process is confined by a cordon.
func IsInside() bool { return confine.IsInside() }

// prepareSignals begins the slow part of taking the signals over, and does not wait for it.
func prepareSignals() { go confine.PrepareSignals() }

// Die ends this process by the signal that ended the command, so that the caller sees what it would have seen
// without cordon. It returns only if that fails.
func Die(signal unix.Signal) { _ = spawn.Raise(signal) }

func commandLine(pid int) []string { return proc.LeadingArguments(pid) }
