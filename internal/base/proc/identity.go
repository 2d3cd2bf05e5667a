package proc

import "strconv"

// Name returns the name of a process's program, perhaps cut short, or "".
func Name(pid int) string {
	p, _ := Find(pid)
	return p.Name
}

// Parent returns a process's parent, or 0.
func Parent(pid int) int {
	p, _ := Find(pid)
	return p.Parent
}

// Birth tells a process from a later one of its number. It is "" for one that has ended.
func Birth(pid int) string {
	if p, ok := Find(pid); ok {
		return strconv.FormatInt(p.Started, 10)
	}
	return ""
}
