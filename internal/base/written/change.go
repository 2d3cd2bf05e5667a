package written

import (
	"slices"
	"strings"

	"cordon/internal/base/mask"
)

// A Change is a write to a secret file that is about to be made from outside the sandbox, for a model or a command.
type Change struct {
	Path   string
	Format mask.Format
	// Before is the file's text, or "" if there is no file. After is the text that it is to have.
	Before, After string
	// Given is the part of After that the model or the command has supplied.
	Given string
}

// StoreChange records the settings that a change adds. It leaves out those that may come from the file's other
// values, which are the user's: env.pass may show them to this writer, and yet not to a later one.
//
// The write may still fail, so the recorded settings that the file has now stay recorded.
func StoreChange(stateDir string, c Change) error {
	record := Find(stateDir, c.Path)
	var kept, usersValues []string
	for _, s := range mask.Settings(c.Format, c.Before) {
		if fingerprint := mask.Fingerprint(s); slices.Contains(record.Settings, fingerprint) {
			kept = append(kept, fingerprint)
		} else {
			usersValues = append(usersValues, s.Value)
		}
	}
	mayBeUsers := func(s mask.Setting) bool {
		isInValue := func(value string) bool { return strings.Contains(s.Value, value) }
		return len(usersValues) > 0 && !strings.Contains(c.Given, s.Value) || slices.ContainsFunc(usersValues, isInValue)
	}
	added := mask.Fingerprints(slices.DeleteFunc(mask.Settings(c.Format, c.After), mayBeUsers))
	if len(added) == 0 {
		return nil
	}
	Sweep(stateDir)
	settings := slices.Concat(kept, added)
	slices.Sort(settings)
	return Store(stateDir, c.Path, slices.Compact(settings))
}
