package conversations

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/proc"
	"cordon/internal/base/store"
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

// IsInteractive reports whether the process talks to a person on a terminal. headlessFlags are the agent's flags with
// which it does not, even if it has one.
func (p Process) IsInteractive(headlessFlags ...string) bool {
	isHeadless := func(argument string) bool {
		flag, _, _ := strings.Cut(argument, "=")
		return slices.Contains(headlessFlags, flag)
	}
	return proc.IsOnTerminal(p.PID) && !slices.ContainsFunc(proc.Arguments(p.PID), isHeadless)
}

// A Roster lists the conversations that one process of an agent holds.
type Roster struct {
	StateDir, Agent string
	Process         Process

	held   []*Conversation
	readAt time.Time
}

// Held returns the conversations. It costs one system call while none has begun or been swept.
func (r *Roster) Held() []*Conversation {
	// Some file systems keep times in whole seconds, or in pairs of them.
	const coarseness = 2 * time.Second
	if !store.ModifiedSince(dir(r.StateDir), r.readAt.Add(-coarseness)) {
		return r.held
	}
	r.readAt = time.Now()
	r.held = nil
	entries, _ := os.ReadDir(dir(r.StateDir)) // A conversation that cannot be read runs no commands either.
	for _, entry := range entries {
		c, _ := readFile(r.StateDir, filepath.Join(dir(r.StateDir), entry.Name()))
		if c != nil && c.Agent == r.Agent && c.Process == r.Process {
			r.held = append(r.held, c)
		}
	}
	return r.held
}
