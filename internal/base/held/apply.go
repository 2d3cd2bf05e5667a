package held

import (
	"errors"
	"path/filepath"
	"slices"

	"cordon/internal/base/mask"
)

// ErrConflict is the error for applying a change to a path that the host has changed too.
var ErrConflict = errors.New("it was changed outside cordon meanwhile, and that version stays")

var errPlaceholders = errors.New("it would put a masked copy's placeholders over real values")

// Apply makes a change on the host, for a user who has consented to it.
func (s Store) Apply(change Change) error {
	if change.Refusal != "" {
		return errors.New(change.Refusal)
	}
	if change.Kind == Settings {
		return s.locked(func() error { return s.applySettings(change) })
	}
	return s.edit(change, func(c *comparison, name string) error {
		if c.change(name).IsConflict {
			return ErrConflict
		}
		if err := s.install(c, name, modeFor); err != nil {
			return err
		}
		return s.addKnown(change.Path, c.onHost[name])
	})
}

// Discard drops a change, so that commands see the host's version again.
func (s Store) Discard(change Change) error {
	if change.isWholeUnit {
		return s.locked(func() error { return s.drop(&unit{dir: change.dir, path: change.Path}) })
	}
	if change.Kind == Settings {
		return s.locked(func() error { return s.discardSettings(change) })
	}
	return s.edit(change, (*comparison).forget)
}

// forget takes a command's version of one path out of the unit.
func (c *comparison) forget(name string) error {
	// Only a run knows what it must mask. Without an entry the host's file looks new, so the next one copies it.
	delete(c.entries, name)
	if !c.inStore[name].leaf().exists() {
		return nil
	}
	delete(c.inStore, name)
	if err := c.stored.remove(name); err != nil {
		return err
	}
	return c.pruneAbove(name, c.stored, c.inStore, c.onHost)
}

// edit calls do for a change that is still as it was listed, and then saves its unit, or drops it if nothing is left.
func (s Store) edit(change Change, do func(c *comparison, name string) error) error {
	return s.locked(func() error {
		u, err := readUnitOf(change)
		if err != nil {
			return err
		}
		c, err := u.compare()
		defer c.close()
		if err != nil {
			return err
		}
		name := u.nameOf(change.Path)
		if !c.isChanged(name) || c.change(name).Digest != change.Digest {
			return ErrOutdated
		}
		if err := do(c, name); err != nil {
			return err
		}
		if u.phase == overruled {
			return s.drop(u)
		}
		return errors.Join(s.finish(c, u.isInUse()), s.Touch())
	})
}

// finish saves a unit, or drops it if it holds nothing and no run is changing it.
func (s Store) finish(c *comparison, isInUse bool) error {
	if slices.ContainsFunc(c.names(), c.isChanged) {
		return c.save()
	}
	if isInUse {
		c.phase = open
		return c.save()
	}
	if !c.hasLostItsParent {
		if err := c.mirrorDirs(); err != nil {
			return errors.Join(err, c.save())
		}
	}
	return s.drop(c.unit)
}

// mirrorDirs makes and removes on the host the empty directories that commands have made and removed. Nothing runs one.
func (c *comparison) mirrorDirs() error {
	for _, name := range slices.Backward(c.names()) {
		e := c.entries[name]
		var err error
		switch {
		case c.inStore[name].isDir() && !e.base.isDir() && !c.onHost[name].exists():
			err = c.host.makeDir(name, c.inStore)
		case !c.inStore[name].exists() && e.shown.isDir():
			err = c.host.prune(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pruneAbove removes the empty directories above a path on one side, as far as the other side lacks them.
func (c *comparison) pruneAbove(name string, from side, has, other map[string]state) error {
	for name != "." {
		name = filepath.Dir(name)
		if other[name].isDir() {
			break
		}
		if err := from.prune(name); err != nil {
			return err
		}
		found, err := from.state(name)
		if err != nil || found.exists() {
			return err
		}
		delete(has, name)
		delete(c.entries, name)
	}
	return nil
}

// install is the one place that writes a held file to the host, or removes one there.
func (s Store) install(c *comparison, name string, chooseMode func(before, after File) uint32) error {
	before, onHost, hostErr := c.host.read(name)
	after, inStore, storedErr := c.stored.read(name)
	if err := errors.Join(hostErr, storedErr); err != nil {
		return err
	}
	if onHost != c.onHost[name] || inStore != c.inStore[name] {
		return ErrOutdated
	}
	after.Mode = chooseMode(before, after)
	after, err := unmask(c.pathOf(name), before, after)
	if err != nil {
		return err
	}
	if after != before {
		if err := s.recordInstalling(c.pathOf(name), after); err != nil {
			return err
		}
		if err := c.write(name, after); err != nil {
			return err
		}
	}
	written, err := stateOf(after.Content())
	c.onHost[name] = written
	c.entries[name] = entry{base: written, shown: inStore.leaf()}
	return err
}

func (c *comparison) write(name string, f File) error {
	if f.Mode == 0 {
		if err := c.host.remove(name); err != nil {
			return err
		}
		return c.pruneAbove(name, c.host, c.onHost, c.inStore)
	}
	if err := c.host.prune(name); err != nil {
		return err
	}
	content := f.Content()
	content.MustSync = true
	return c.host.put(name, content, c.inStore, func() error {
		now, err := c.host.state(name)
		if err == nil && now.leaf() != c.onHost[name].leaf() {
			return ErrConflict
		}
		return err
	})
}

// modeFor returns the mode of a file that the user allows. A command can take permissions away, and can make a file
// executable. It cannot let more people read or write one, nor make it setuid.
func modeFor(before, after File) uint32 {
	if !after.Content().Node.IsRegular() {
		return after.Mode
	}
	allowed := uint32(0o775)
	if before.Content().Node.IsRegular() {
		readers := before.Mode & 0o444
		allowed = 0o700 | before.Mode&0o777 | readers>>2
	}
	return regularFile | after.Mode&allowed
}

// unmask gives a text that comes from a masked copy the values that the host's file has.
func unmask(path string, before, after File) (File, error) {
	hasNewPlaceholders := func() bool { return mask.CountPlaceholders(after.Text) > mask.CountPlaceholders(before.Text) }
	kind, isSecret := mask.Recognize(filepath.Base(path))
	if !isSecret || before.Mode == 0 || !hasNewPlaceholders() {
		return after, nil
	}
	after.Text, _ = mask.Restore(kind.Format, before.Text, after.Text) // The user has seen which keys are removed.
	if hasNewPlaceholders() {
		return File{}, errPlaceholders
	}
	return after, nil
}
