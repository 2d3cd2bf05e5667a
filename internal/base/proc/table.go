// Package proc reads what the system says about other processes and about the machine: from /proc on Linux, and from
// sysctl and proc_info on macOS. It also has [Lock], a file lock that copes with a holder that has been stopped.
package proc

import "time"

// An Identity tells a process from a later one with the same pid.
type Identity struct {
	PID int
	// Started is when the process began, in a unit that depends on the system. It is only good for comparing.
	Started int64
}

// A Process is a row of [Table].
type Process struct {
	Identity
	// Parent is the parent's pid, and Group the id of the process group.
	Parent, Group int
	IsStopped     bool
	// Name is the name of the program, perhaps cut short.
	Name string
}

// A Usage is what one process uses. Memory is in bytes.
type Usage struct {
	Memory, Threads int64
	CPU             time.Duration
}
