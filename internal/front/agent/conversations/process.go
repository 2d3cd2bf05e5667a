package conversations

import (
	"os"
	"slices"

	"cordon/internal/base/proc"
)

// A Process identifies the agent's own process.
type Process struct {
	PID int `json:"pid"`
	// Birth is the process's start time, which tells it from a later process with the same pid.
	Birth string `json:"birth"`
	// Numbering names the pid namespace in which PID is valid.
	Numbering string `json:"numbering"`
}

// FindAgent returns this process's nearest ancestor that is not a shell.
func FindAgent() Process {
	pid := os.Getppid()
	for slices.Contains([]string{"sh", "bash", "dash", "zsh"}, proc.Name(pid)) && proc.Parent(pid) > 1 {
		pid = proc.Parent(pid)
	}
	return ProcessOf(pid)
}

// ProcessOf identifies the process that has this pid at the moment.
func ProcessOf(pid int) Process {
	return Process{PID: pid, Birth: proc.Birth(pid), Numbering: proc.Numbering()}
}
