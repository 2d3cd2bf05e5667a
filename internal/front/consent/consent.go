// Package consent is the person's side of held changes: it finds them, shows them, and applies or discards them.
// Every way of saying yes to one goes through [Pending.Apply].
//
//   - consent.go finds the changes that a path names, and applies them.
//   - show.go words a change and its difference. A command has chosen both, and the host's side may hold secrets.
//   - review.go lists and discards, for "cordon review".
package consent

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/display"
	"cordon/internal/resolve/config"
	"cordon/internal/supervise/run"
)

// A Pending is a held change, as a person at some directory sees it.
type Pending struct {
	held.Change
	store held.Store
	here  *policy.Spec
}

// Here returns the held changes of a Spec's repository. A sketch will do. With an error it returns what it could read.
func Here(here *policy.Spec) ([]Pending, error) {
	store := held.Of(here)
	adoptErr := store.Adopt()
	pending, err := pendingIn(store, here)
	return pending, errors.Join(adoptErr, err)
}

func pendingIn(store held.Store, here *policy.Spec) ([]Pending, error) {
	changes, err := store.Changes()
	pending := make([]Pending, len(changes))
	for i, change := range changes {
		pending[i] = Pending{Change: change, store: store, here: here}
	}
	return pending, err
}

// WithDigest returns the change in a Spec's repository that has this digest, if it can still be applied.
func WithDigest(here *policy.Spec, digest string) (Pending, bool) {
	all, _ := pendingIn(held.Of(here), here) // What cannot be read cannot be applied.
	i := slices.IndexFunc(all, func(p Pending) bool { return p.Digest == digest && p.CanApply() })
	if i < 0 {
		return Pending{}, false
	}
	return all[i], true
}

// Find returns the changes at and beneath the paths that a person has typed. It fails if a path matches none.
func Find(here *policy.Spec, paths []string) ([]Pending, error) {
	own, readErr := Here(here)
	var found []Pending
	for _, path := range paths {
		if path == "" {
			return nil, &policy.Error{Cause: "the path is empty", Hint: "cordon review lists the held changes"}
		}
		path = filepath.Clean(hostfs.Absolute(here.Dir, path))
		matches := within(own, path)
		if len(matches) == 0 {
			matches = within(elsewhere(here, path), path)
		}
		if len(matches) == 0 {
			cause := "no change is held at " + hostfs.Shorten(path, here.Home)
			return nil, errors.Join(readErr, &policy.Error{Cause: cause, Hint: "cordon review lists the held changes"})
		}
		for _, p := range matches {
			if !slices.ContainsFunc(found, func(other Pending) bool { return other.Change == p.Change }) {
				found = append(found, p)
			}
		}
	}
	return found, nil
}

// within follows the symlinks in path only if that is the way to a match, because a symlink may be the change.
func within(all []Pending, path string) []Pending {
	inRealDir := filepath.Join(hostfs.RealPath(filepath.Dir(path)), filepath.Base(path))
	for _, spelling := range []string{path, inRealDir, hostfs.RealPath(path)} {
		isOutside := func(p Pending) bool { return !hostfs.Within(p.Path, spelling) }
		if matches := slices.DeleteFunc(slices.Clone(all), isOutside); len(matches) > 0 {
			return matches
		}
	}
	return nil
}

// elsewhere returns the changes of the other projects in which a path lies. A note can name a path that the person
// then pastes into a terminal in another directory.
func elsewhere(here *policy.Spec, path string) (all []Pending) {
	for _, project := range Projects(here) {
		if !project.IsStray && project.ID != here.Repository && hostfs.Within(hostfs.RealPath(path), project.Dir) {
			all = append(all, project.Changes...)
		}
	}
	return all
}

// Name returns the change's path as the person would type it. It is quoted for a shell.
func (p Pending) Name() string { return p.nameOf(p.Path) }

func (p Pending) nameOf(path string) string {
	if hostfs.Within(path, p.here.Dir) && p.here.Dir != "/" {
		return shell.Quote(strings.TrimPrefix(path, p.here.Dir+"/"))
	}
	if rest, isInHome := strings.CutPrefix(path, p.here.Home+"/"); isInHome {
		return "~/" + shell.Quote(rest)
	}
	return shell.Quote(path)
}

// Command returns the command that shows the change and applies it.
func (p Pending) Command() string {
	return config.AllowCommand(p.here) + " " + config.ChangeFlag(p.Path, p.here.Dir, p.here.Home)
}

var errInside = &policy.Error{
	Cause: "nothing can be allowed from inside cordon", Hint: "the user can run cordon allow in a terminal of their own",
}

// Apply makes the change on the host, if it is still the one that [Pending.Difference] has shown.
func (p Pending) Apply() (line string, err error) {
	if run.IsInside() {
		return "", errInside
	}
	if err := p.store.Apply(p.Change); err != nil {
		return "", p.notApplied(err)
	}
	return "applied the change to " + p.Name(), nil
}

func (p Pending) notApplied(err error) error {
	failure := &policy.Error{Cause: "the change to " + p.Name() + " was not applied: " + err.Error()}
	switch {
	case errors.Is(err, held.ErrOutdated):
		failure.Hint = "to see it as it is: cordon review diff " + p.Name()
	case p.CanApply():
		failure.Hint = "it is still held; to drop it: cordon review discard " + p.Name()
	case p.Stored == "":
		failure.Hint = "to forget it: cordon review discard " + p.Name()
	default:
		failure.Hint = fmt.Sprintf("its text is kept in %s until you run: cordon review discard %s",
			shell.Quote(p.Stored), p.Name())
	}
	return failure
}

// Allow is "cordon allow --change". It writes the differences of the changes at and beneath the paths, and then applies
// exactly those. The lines tell what it did, even if the rest has failed.
func Allow(here *policy.Spec, paths []string, screen *display.PatchWriter) (lines []string, err error) {
	if run.IsInside() {
		return nil, errInside
	}
	found, err := Find(here, paths)
	if err != nil {
		return nil, err
	}
	var shown []Pending
	var failures []error
	for _, p := range withoutSuperseded(found) {
		difference, err := p.Difference()
		if err == nil && p.IsConflict {
			err = held.ErrConflict
		}
		if err != nil {
			failures = append(failures, p.notApplied(err))
			continue
		}
		if _, err := io.WriteString(screen, difference); err != nil {
			return nil, fmt.Errorf("nothing was applied, as the difference cannot be shown: %w", err)
		}
		shown = append(shown, p)
	}
	// Removals go first, since a directory may take a file's place or the reverse.
	for _, isRemoval := range []bool{true, false} {
		for _, p := range shown {
			if isRemoval != (p.Kind == held.Removed) {
				continue
			}
			if line, err := p.Apply(); err != nil {
				failures = append(failures, err)
			} else {
				lines = append(lines, line)
			}
		}
	}
	return lines, errors.Join(failures...)
}

// withoutSuperseded leaves out the conflicts at paths that a command has changed again since.
func withoutSuperseded(all []Pending) []Pending {
	return slices.DeleteFunc(slices.Clone(all), func(old Pending) bool {
		isLater := func(p Pending) bool { return p.Path == old.Path && !p.IsConflict }
		return old.IsConflict && slices.ContainsFunc(all, isLater)
	})
}
