package proc

import "strconv"

// Name returns the name of a process's program, perhaps cut short, or "" if the process has ended.
func Name(pid int) string {
	p, _ := Find(pid)
	return p.Name
}

// Parent returns the pid of a process's parent, or 0 if the process has ended.
func Parent(pid int) int {
	p, _ := Find(pid)
	return p.Parent
}

// Birth returns a process's start time as text, which tells it from a later process with the same pid.
// It returns "" for a process that has ended.
func Birth(pid int) string {
	if p, ok := Find(pid); ok {
		return strconv.FormatInt(p.Started, 10)
	}
	return ""
}
