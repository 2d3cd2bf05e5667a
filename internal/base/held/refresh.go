package held

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"cordon/internal/base/filetree"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// errRevealing is the error for a unit in which a command has changed a file that it could read, and this run may not.
var errRevealing = errors.New("it has the values of a masked file")

// refresh copies what the host has changed into a unit. That is all of it for a new one. Where a command has changed the
// same path, the host's version wins, and the command's is kept as a unit that nobody sees.
//
// A record is saved after the files that it describes. If that is interrupted, the next refresh finds the two sides equal.
func (s Store) refresh(u *unit) error {
	versions, err := surveyHost(u.path)
	if err != nil {
		return err
	}
	record, _ := hostfs.VersionAt(u.dir + recordFile) // A new unit has none.
	versions = append(versions, record)
	if slices.Equal(versions, s.refreshed[u.dir]) {
		return nil
	}
	if err := s.copyChanges(u); err != nil {
		return err
	}
	s.refreshed[u.dir], s.masked[u.dir] = versions, u.maskedCopies()
	return nil
}

func (s Store) copyChanges(u *unit) error {
	c, err := u.compare()
	defer c.close()
	if err != nil {
		return err
	}
	if c.hasLostItsParent {
		return errors.Join(s.overruleAll(c), errors.New("its directory has gone"))
	}
	before := maps.Clone(u.entries)
	names := c.names()
	// What the host has removed goes first and from the bottom up, to make room for what has taken its place.
	for _, name := range slices.Backward(names) {
		if err := s.clear(c, name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := s.copyIn(c, name); err != nil {
			return err
		}
	}
	if maps.Equal(before, u.entries) {
		return nil
	}
	u.phase = open
	return errors.Join(u.save(), s.Touch())
}

// clear keeps a change that the host has overruled, and removes a path that the host has removed or given another type.
func (s Store) clear(c *comparison, name string) error {
	onHost := c.onHost[name]
	if onHost == c.entries[name].base {
		return nil
	}
	if c.isChanged(name) {
		if !c.hasHostChanged(name) {
			return nil // The host has only made or removed a directory there.
		}
		if err := s.overrule(c, name); err != nil {
			return err
		}
	}
	inStore := c.inStore[name]
	switch {
	case !inStore.exists(), onHost.exists() && onHost.isDir() == inStore.isDir():
		return nil
	case inStore.isDir() && !onHost.exists():
		return c.stored.prune(name)
	case inStore.isDir():
		return s.overruleDir(c, name)
	}
	delete(c.inStore, name)
	return c.stored.remove(name)
}

// overruleDir removes a stored directory in whose place the host has put a file.
func (s Store) overruleDir(c *comparison, dir string) error {
	for _, name := range slices.Backward(c.names()) {
		if name == dir || dir != "." && !isBeneath(name, dir) {
			continue
		}
		if c.isChanged(name) && c.inStore[name].exists() {
			if err := s.overrule(c, name); err != nil {
				return err
			}
		}
		if err := c.stored.remove(name); err != nil {
			return err
		}
		delete(c.inStore, name)
	}
	return c.stored.remove(dir)
}

func isBeneath(name, dir string) bool {
	return len(name) > len(dir) && name[:len(dir)+1] == dir+"/"
}

// copyIn gives one path the host's version, if that is new, or if this run must not see the copy that is there.
func (s Store) copyIn(c *comparison, name string) error {
	e, onHost := c.entries[name], c.onHost[name]
	rule := s.spec.Decide(c.pathOf(name))
	isRevealed := !rule.Access.ShowsHost() && e.base.leaf().exists() && e.shown == e.base
	switch {
	case onHost == e.base && !isRevealed:
		return nil
	case onHost == e.base && c.isChanged(name) && c.inStore[name].exists():
		return errRevealing
	case c.isChanged(name) && !c.hasHostChanged(name):
		e.base = onHost
		c.entries[name] = e
		return nil
	case !onHost.exists():
		delete(c.entries, name)
		return nil
	}
	shown, err := s.show(c, name, rule)
	if err != nil {
		return err
	}
	c.entries[name] = entry{base: c.onHost[name], shown: shown}
	return s.remember(c.pathOf(name), c.onHost[name])
}

// show stores what every command may see of one of the host's paths, and returns the state of that.
func (s Store) show(c *comparison, name string, rule policy.Rule) (state, error) {
	if !rule.Access.ShowsHost() && rule.Path != c.pathOf(name) {
		return state{}, c.stored.remove(name) // It lies in a hidden directory.
	}
	if c.onHost[name].isDir() {
		return c.onHost[name], s.showDir(c, name)
	}
	_, isSecret := s.secretFile(c.pathOf(name), rule)
	needsMask := !rule.Access.ShowsHost() || isSecret && c.onHost[name].node().IsRegular()
	if !needsMask && c.inStore[name] == c.onHost[name] {
		return c.onHost[name], nil
	}
	source, err := c.host.open(name)
	if err != nil {
		return state{}, err
	}
	defer source.Close()
	if needsMask {
		if source, err = s.maskedCopy(c, name, rule); err != nil {
			return state{}, err
		}
	}
	if name != "." {
		if err := s.showDir(c, filepath.Dir(name)); err != nil {
			return state{}, err
		}
	}
	if err := c.stored.tree.Put(c.at(name), source, nil); err != nil {
		return state{}, err
	}
	return c.stored.state(name)
}

// showDir makes a directory of the host's in the store, in place of any file that a command has put on the way to it.
func (s Store) showDir(c *comparison, name string) error {
	if name != "." {
		if err := s.showDir(c, filepath.Dir(name)); err != nil {
			return err
		}
	}
	found, err := c.stored.state(name)
	if err != nil || found.isDir() {
		return err
	}
	if found.exists() {
		if err := s.overrule(c, name); err != nil {
			return err
		}
	}
	if err := c.stored.remove(name); err != nil {
		return err
	}
	return c.stored.tree.MakeDir(c.at(name), c.onHost[name].mode|0o700)
}

// maskedCopy returns what is stored in place of a secret file.
func (s Store) maskedCopy(c *comparison, name string, rule policy.Rule) (filetree.Content, error) {
	f, _, err := c.host.read(name)
	return filetree.NewContent(regularFile|f.Mode&0o777, s.sharedText(c.pathOf(name), f.Text, rule)), err
}

// overrule keeps a command's version of one path as a unit of its own, unless the user has had that version.
func (s Store) overrule(c *comparison, name string) error {
	if s.isKnown(c.pathOf(name), c.inStore[name]) {
		return nil
	}
	source, err := c.stored.open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	kept, err := s.newUnit(c.pathOf(name), overruled)
	if err != nil {
		return err
	}
	kept.entries["."] = c.entries[name]
	if source.Node.HasContent() {
		tree := filetree.New(kept.dir)
		err := tree.Put(storedName, source, nil)
		if err := errors.Join(err, tree.Close()); err != nil {
			return err
		}
	}
	return kept.save()
}

// overruleAll ends a unit whose directory has gone from the host.
func (s Store) overruleAll(c *comparison) error {
	for _, name := range c.names() {
		if !c.isChanged(name) {
			continue
		}
		if err := s.overrule(c, name); err != nil {
			return err
		}
	}
	return s.drop(c.unit)
}
