package guard

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/staged"
)

// This file says which changes are held in a repository that has no rules: a nested one, or one that the run has made.
// What git init, git clone and rm -rf do in an ordinary repository is harmless, and goes straight to the host.

// unitWithoutRule returns the unit for a writable path that [policy.Spec.Protection] does not know.
func (g *Guard) unitWithoutRule(change event.Change, at event.Place) (unit hold.Unit, ok bool) {
	entry := g.obeyedEntry(at.Path)
	if entry == "" && g.isStored(at.Path) && gitrepo.IsObeyedName(filepath.Base(at.Path)) {
		entry = at.Path // An earlier run has held it, and has since taken the repository apart.
	}
	if entry == "" {
		return hold.Unit{}, false
	}
	unit = hold.Unit{Path: entry, Governs: filepath.Dir(entry)}
	switch name := filepath.Base(entry); {
	case g.isStored(entry):
		return unit, true
	case name == gitrepo.HooksDir:
		return unit, g.holdsInHooks(change, at.Path, entry)
	case gitrepo.IsConfigName(name):
		return unit, at.Path == entry && g.holdsWholeConfig(change, at)
	}
	return unit, false
}

func (g *Guard) holdsInHooks(change event.Change, path, hooksDir string) bool {
	if !isInertInHooks(change, path, hooksDir) {
		return true
	}
	// The mount on a nested repository's hooks would refuse it, and removeUnderMount sees only to removals.
	return change != event.Remove && g.view.IsMountPoint(hooksDir)
}

// holdsWholeConfig is true of the changes that cannot be held by setting.
func (g *Guard) holdsWholeConfig(change event.Change, at event.Place) bool {
	switch change {
	case event.Make:
		return true
	case event.Remove:
		if g.view.IsMountPoint(at.Path) {
			return true
		}
		state := stateOf(at.Path)
		return at.Exists && (state.kind != unix.S_IFREG || !g.isHarmlessConfig(at.Path, state.text, ""))
	default:
		return false
	}
}

// isHarmless reports whether a held file may reach the host with nobody's consent, by what is in it.
func (g *Guard) isHarmless(path, content string) bool {
	if g.isHarmlessGitFile(path, content) {
		return true
	}
	entry := g.obeyedEntry(path)
	if !gitrepo.IsInHooksDir(path) || filepath.Dir(path) != entry {
		return false
	}
	if !gitrepo.IsHookName(filepath.Base(path)) {
		return true
	}
	// The held file's mode is not known, so it is taken for an executable one.
	hook := fileState{kind: unix.S_IFREG, mode: unix.S_IXUSR, text: content}
	gitDir := filepath.Dir(entry)
	return g.repositories.isNew(gitDir) && g.isCopyOfUsersHook(gitDir, filepath.Base(path), hook)
}

// holdEarlierFiles is for a directory that a call is about to make a repository, as in the middle of cp -r. It holds the
// hooks and the settings that are there already, just as if they had been written after that call. The command was free
// to remove them until this moment.
func (g *Guard) holdEarlierFiles(gitDir string, names []string) error {
	isHook := func(name string) bool { return name == gitrepo.HooksDir || gitrepo.IsInHooksDir(name) }
	for _, name := range names {
		path := gitDir + "/" + name
		isPlainConfig := gitrepo.IsConfigName(name) && stateOf(path).isPlainFile() && !staged.IsOpenForWriting(path)
		if !isHook(name) && !isPlainConfig {
			return errors.ErrUnsupported
		}
	}
	if slices.ContainsFunc(names, isHook) {
		if err := g.holdEarlierHooks(gitDir + "/" + gitrepo.HooksDir); err != nil {
			return err
		}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(names), isHook) {
		if err := g.keeper.Adopt(gitDir + "/" + name); err != nil {
			return err
		}
	}
	return nil
}

// holdEarlierHooks takes the directory out of the way first, since a unit starts as a copy of what the host has.
func (g *Guard) holdEarlierHooks(hooksDir string) error {
	if g.isStored(hooksDir) || !g.units.CanCopyFor(hooksDir) || g.units.HasProtectionBeneath(hooksDir) ||
		!g.holder.CanHold(hooksDir) {
		return errors.ErrUnsupported
	}
	plain, aside := hold.Target{Path: hooksDir}, hold.Target{Path: hooksDir + "-" + rand.Text()}
	dir, err := nofollow.OpenPath(unix.AT_FDCWD, filepath.Dir(hooksDir))
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	rename := func(from, to hold.Target) error {
		return unix.Renameat(dir, filepath.Base(from.Path), dir, filepath.Base(to.Path))
	}
	if err := rename(plain, aside); err != nil {
		return err
	}
	anyName := func(string) bool { return true }
	if err := g.holder.Rename(aside, hold.Target{Path: hooksDir, Unit: hooksDir}, 0, anyName); err != nil {
		return errors.Join(err, rename(aside, plain))
	}
	return nil
}
