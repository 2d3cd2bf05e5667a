package held

import (
	"errors"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
)

// Settle ends the uses, and applies the changes that need nobody's consent: the versions that the user has had, and the
// regular files of which isHarmless says so. isHarmless may be nil. Settle returns the other changes that the user has
// not been told of yet. It also settles what a killed run has left.
func (s Store) Settle(uses []*Use, isHarmless func(path, content string) bool) (news []Change, err error) {
	endUses := func() {
		for _, use := range uses {
			use.End()
		}
	}
	defer endUses()
	if !hostfs.Exists(s.dir + unitsDir) {
		return nil, nil
	}
	err = s.locked(func() (err error) {
		// They end under the lock, so that no other run settles these units first, and prints this run's note.
		endUses()
		for _, u := range s.liveUnits() {
			isOwn := slices.ContainsFunc(uses, func(use *Use) bool { return use.dir == u.dir })
			isInUse := u.isInUse()
			if !isOwn && (isInUse || u.phase != open || !s.isInView(u)) {
				continue
			}
			more, settleErr := s.settle(u, isInUse, isHarmless)
			news = append(news, more...)
			err = errors.Join(err, settleErr)
		}
		for _, u := range s.configUnits() {
			if s.isInView(u) {
				more, settleErr := s.settleSettings(u)
				news = append(news, more...)
				err = errors.Join(err, settleErr)
			}
		}
		return err
	})
	return news, err
}

func (s Store) settle(u *unit, isInUse bool, isHarmless func(path, content string) bool) (news []Change, err error) {
	c, err := u.compare()
	defer c.close()
	if !isInUse {
		u.phase = settled
	}
	if err != nil {
		return u.changes(), u.save() // That one change says what is wrong.
	}
	names := slices.DeleteFunc(c.names(), func(name string) bool { return !c.isChanged(name) })
	// Removals go first, since a directory may take a file's place or the reverse.
	slices.SortStableFunc(names, func(a, b string) int {
		return int(min(c.inStore[a].leaf().mode, 1)) - int(min(c.inStore[b].leaf().mode, 1))
	})
	hasApplied := false
	for _, name := range names {
		change := c.change(name)
		// A change that cannot be installed stays held, and the user learns why when allowing it.
		if change.CanApply() && s.needsNoConsent(c, name, isHarmless) && s.install(c, name, keptMode) == nil {
			hasApplied = true
			continue
		}
		if e := c.entries[name]; e.noted != change.Digest {
			e.noted = change.Digest
			c.entries[name] = e
			news = append(news, change)
		}
	}
	err = s.finish(c, isInUse)
	if hasApplied {
		err = errors.Join(err, s.Touch())
	}
	if len(news) > 0 {
		err = errors.Join(err, c.sync(news))
	}
	return news, err
}

func (s Store) needsNoConsent(c *comparison, name string, isHarmless func(path, content string) bool) bool {
	path, inStore := c.pathOf(name), c.inStore[name]
	if !hasUsualMode(inStore, c.onHost[name]) {
		return false
	}
	if inStore.version() == c.entries[name].shown.version() {
		return true
	}
	before, _, hostErr := c.host.read(name)
	after, read, storedErr := c.stored.read(name)
	if hostErr != nil || storedErr != nil || read != inStore {
		return false
	}
	if s.isKnown(path, inStore) || !c.onHost[name].exists() && s.isAsInWorkspace(path, inStore) {
		return !s.armsUnprotected(path, before, after)
	}
	return isHarmless != nil && inStore.node().IsRegular() && isHarmless(path, after.Text)
}

// hasUsualMode is false after a chmod that takes rights away, since settings that cannot be read are switched off.
// It is true of the modes that a checkout gives under the usual umasks.
func hasUsualMode(inStore, onHost state) bool {
	needed := uint32(0o400)
	if onHost.node().IsRegular() {
		needed = onHost.mode & 0o644
	}
	return !inStore.node().IsRegular() || inStore.mode&needed == needed
}

// keptMode returns the mode of a file that is applied with nobody's consent: the host's, but for the right to execute.
func keptMode(before, after File) uint32 {
	switch {
	case !before.Content().Node.IsRegular() || !after.Content().Node.IsRegular():
		return modeFor(before, after)
	case before.Mode&0o100 == after.Mode&0o100:
		return before.Mode
	case after.Mode&0o100 == 0:
		return before.Mode &^ 0o111
	}
	return before.Mode | before.Mode&0o444>>2
}

// sync flushes the changes that stay held, so that they outlast a crash as the index that matches them does.
func (c *comparison) sync(changes []Change) (err error) {
	for _, change := range changes {
		content, openErr := c.stored.open(c.nameOf(change.Path))
		if openErr == nil {
			err = errors.Join(err, content.Sync())
			content.Close()
		}
	}
	return errors.Join(err, c.syncRecord())
}

func (u *unit) syncRecord() error {
	units := filepath.Dir(u.dir)
	folder := filepath.Dir(units)
	// A run that finds no stamp takes it that nothing is held.
	return errors.Join(syncFile(u.dir+recordFile), syncFile(u.dir), syncFile(units),
		syncFile(folder+stampFile), syncFile(folder))
}
