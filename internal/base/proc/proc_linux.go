package proc

import (
	"os"
	"strconv"
	"strings"
)

// Field returns the first value under a name in a process's or a thread's status, or "".
func Field(pid int, name string) string {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status") // one that is gone has none
	// The kernel escapes a newline in the process's own name.
	_, rest, _ := strings.Cut("\n"+string(status), "\n"+name+":\t")
	return rest[:max(strings.IndexAny(rest, "\t\n"), 0)]
}

// Descends reports whether a process or a thread lies beneath ancestor.
func Descends(pid, ancestor int) bool {
	for start, tries := pid, 3; pid > 1; {
		parent, err := strconv.Atoi(Field(pid, "PPid"))
		if parent == ancestor {
			return true
		}
		if err != nil && pid != start && tries > 0 { // one on the way has ended, and handed its children on
			parent, tries = start, tries-1
		}
		pid = parent
	}
	return false
}

// InnermostIDs returns the ids of a thread's process and of the thread, as their own pid namespace has them.
func InnermostIDs(tid int) (process, thread string, err error) {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(string(status)) {
		words := strings.Fields(line)
		switch {
		case len(words) < 2:
		case words[0] == "Tgid:" || words[0] == "NStgid:":
			process = words[len(words)-1]
		case words[0] == "Pid:" || words[0] == "NSpid:":
			thread = words[len(words)-1]
		}
	}
	return process, thread, nil
}
