package proc

import (
	"os"
	"strings"
)

// IsOnTerminal reports whether a process's stdin and stdout are both terminals.
func IsOnTerminal(pid int) bool {
	for _, entry := range []string{"fd/0", "fd/1"} {
		file, _ := os.Readlink(Path(pid, entry)) // A descriptor that cannot be examined counts as no terminal.
		if !strings.HasPrefix(file, "/dev/pts/") && !strings.HasPrefix(file, "/dev/tty") {
			return false
		}
	}
	return true
}
