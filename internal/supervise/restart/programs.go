package restart

import (
	"path"
	"slices"

	"cordon/policies"
)

const SignalsFile = "data/signals"

// RestartablePrograms knows which programs behave the same when their SIGCHLD handler has SA_RESTART.
type RestartablePrograms struct{ patterns []policies.Entry }

// LoadRestartablePrograms returns the built-in list.
func LoadRestartablePrograms() (RestartablePrograms, error) {
	return RestartablePrograms{policies.Read(SignalsFile)["sigchld.restart"]}, nil
}

// Contains reports whether the executable file at this path is one of the programs.
func (p RestartablePrograms) Contains(executable string) bool {
	name := path.Base(executable)
	return slices.ContainsFunc(p.patterns, func(pattern policies.Entry) bool {
		matches, err := path.Match(pattern.Value, name)
		return err == nil && matches
	})
}
