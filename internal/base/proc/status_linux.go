package proc

import (
	"os"
	"strconv"
	"strings"
)

// Field returns the first value of a field of /proc/PID/status, for a process or a thread. It returns "" if there is
// no such field, or if the process is gone.
func Field(pid int, name string) string {
	status, _ := os.ReadFile(Path(pid, "status"))
	return fieldIn(string(status), name)
}

// IntField is [Field] for a decimal number. It returns 0 where Field returns "".
func IntField(pid int, name string) int { return int(parseNumber(Field(pid, name))) }

func fieldIn(status, name string) string {
	// A process cannot forge a line through its own name, since the kernel escapes a newline there.
	_, rest, _ := strings.Cut("\n"+status, "\n"+name+":\t")
	end := strings.IndexAny(rest, "\t\n")
	if end < 0 {
		return ""
	}
	return rest[:end]
}

// Descends reports whether a process or a thread is a descendant of ancestor.
func Descends(pid, ancestor int) bool {
	retries := 3
	current := pid
	for current > 1 {
		parent, err := strconv.Atoi(Field(current, "PPid"))
		switch {
		case parent == ancestor:
			return true
		case err != nil && current != pid && retries > 0:
			// A process on the way up has ended. Its children have a new parent, so the climb starts again.
			retries--
			current = pid
		default:
			current = parent
		}
	}
	return false
}

// InnermostIDs returns the ids of a thread's process and of the thread, as their own pid namespace has them.
func InnermostIDs(tid int) (process, thread string, err error) {
	status, err := os.ReadFile(Path(tid, "status"))
	if err != nil {
		return "", "", err
	}
	process, thread = innermostIDsIn(string(status))
	return process, thread, nil
}

// innermostIDsIn reads NStgid and NSpid, which list an id for each namespace, outermost first. They come after Tgid
// and Pid, which are all that a kernel without pid namespaces shows.
func innermostIDsIn(status string) (process, thread string) {
	for line := range strings.Lines(status) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "Tgid:", "NStgid:":
			process = words[len(words)-1]
		case "Pid:", "NSpid:":
			thread = words[len(words)-1]
		}
	}
	return process, thread
}
