package restart

import (
	"path"

	"cordon/policies"
)

// isRestartable reports whether the executable file at this path is a program that is known to behave the same when
// its SIGCHLD handler has SA_RESTART.
func isRestartable(executable string) bool {
	name := path.Base(executable)
	for _, pattern := range policies.Signals.SIGCHLD.Restart {
		if matches, err := path.Match(pattern.Value, name); err == nil && matches {
			return true
		}
	}
	return false
}
