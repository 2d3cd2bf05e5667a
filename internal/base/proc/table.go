// Package proc reads what the system says of other processes.
package proc

import "time"

// An Identity tells a process from a later one of its number.
type Identity struct {
	PID int
	// Started is in a unit of the system's.
	Started int64
}

// A Process is a row of [Table].
type Process struct {
	Identity
	Parent, Group int
	IsStopped     bool
	Name          string
}

// A Usage is what one process has.
type Usage struct {
	Memory, Threads int64
	CPU             time.Duration
}
