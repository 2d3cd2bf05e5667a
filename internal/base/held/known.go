package held

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// This file keeps the versions that the user has had at a path. They are only those that cordon has seen on the host
// or has applied, since a command can forge commits and the reflog.

const knownDir = "/known/"

// HasPolicyName reports whether path is named as a project's policy is.
func HasPolicyName(path string) bool { return strings.EqualFold(filepath.Base(path), ".cordon.toml") }

func knownFile(stateDir, path string) string { return stateDir + knownDir + store.LongName(path) }

// isKnown is never true of a policy, because an earlier version of one may be a wider one.
func (s Store) isKnown(path string, v state) bool {
	const maxFileSize = 1 << 24
	isPolicy := func(source policy.Source) bool { return source.Name == path }
	if HasPolicyName(path) || slices.ContainsFunc(s.spec.Sources, isPolicy) {
		return false
	}
	text, _ := store.Read(knownFile(s.spec.StateDir, path), maxFileSize) // What cannot be read is not known.
	return !v.isTooLarge() && strings.Contains("\n"+text, "\n"+store.Line(v.version().String()))
}

// remember records a file that the host has.
func (s Store) remember(path string, v state) error {
	if !v.leaf().exists() {
		return nil
	}
	return s.addKnown(path, v)
}

// addKnown records any state, which may be that there is no file.
func (s Store) addKnown(path string, v state) error {
	if v.isTooLarge() || HasPolicyName(path) || s.isKnown(path, v) {
		return nil
	}
	return store.Append(knownFile(s.spec.StateDir, path), store.Line(v.version().String()))
}

// Remember records the host's versions of the single files whose changes this Spec holds.
func (s Store) Remember() (err error) {
	s.sweep()
	for _, rule := range s.spec.Rules {
		if !rule.Holds || rule.IsDir || rule.GitConfig {
			continue
		}
		host := hostSide(rule.Path)
		found, readErr := host.state(".")
		host.close()
		if readErr == nil {
			err = errors.Join(err, s.remember(rule.Path, found))
		}
	}
	return err
}

// Forget makes every earlier version of a file need the user's consent again.
func Forget(stateDir, path string) error { return unlessMissing(os.Remove(knownFile(stateDir, path))) }
