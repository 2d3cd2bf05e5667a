package held

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/filetree"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// This file holds one of git's config files by setting, so that the user's own "git branch" meanwhile is no conflict.

// A Setting is an edit of one key in a config file.
type Setting struct {
	// Key is as git config --list prints it.
	Key string
	// Was has the host's values when the edit was first held, and Now those that commands see. None means unset.
	Was, Now []string
}

func (s Setting) equals(other Setting) bool {
	return s.Key == other.Key && slices.Equal(s.Was, other.Was) && slices.Equal(s.Now, other.Now)
}

// The first fields of the lines in which settings are stored.
const (
	writerField = "writer"
	keyField    = "key"
	wasField    = "was"
	nowField    = "now"
)

// A config is a unit of settings, compared with the host's file.
type config struct {
	*unit
	// writer is the pid of the run that has last changed the settings, and so is to print their note.
	writer int
	onHost File
	// lost has the edits of keys that the host has changed too. An edit that the host has already is in neither list.
	live, lost []Setting
}

func (u *unit) readConfig() (*config, error) {
	text, err := store.Read(u.public().Stored, MaxBytes)
	if err != nil {
		return nil, err
	}
	c := &config{unit: u}
	var all []Setting
	for line := range strings.Lines(text) {
		var field, value string
		err := store.ParseLine(line, &field, &value)
		last := len(all) - 1
		switch {
		case err != nil:
			return nil, err
		case field == writerField:
			c.writer, _ = strconv.Atoi(value) // Without a writer any run prints the note.
		case field == keyField:
			all = append(all, Setting{Key: value})
		case field == wasField && last >= 0:
			all[last].Was = append(all[last].Was, value)
		case field == nowField && last >= 0:
			all[last].Now = append(all[last].Now, value)
		default:
			return nil, store.ErrLineFormat
		}
	}
	return c, c.compareWithHost(all)
}

func (c *config) compareWithHost(all []Setting) (err error) {
	host := hostSide(c.path)
	defer host.close()
	hasParent, parentErr := host.hasParent()
	var found state
	c.onHost, found, err = host.read(".")
	isUsable := hasParent && (!found.exists() || c.onHost.Content().Node.IsRegular())
	onHost := gitrepo.ConfigValues(c.onHost.Text)
	for _, setting := range all {
		values := onHost[setting.Key]
		switch {
		case isUsable && slices.Equal(values, setting.Now):
		case isUsable && slices.Equal(values, setting.Was):
			c.live = append(c.live, setting)
		default:
			c.lost = append(c.lost, setting)
		}
	}
	return errors.Join(parentErr, err)
}

func linesOf(settings []Setting) string {
	var text strings.Builder
	for _, setting := range settings {
		text.WriteString(store.Line(keyField, setting.Key))
		for _, value := range setting.Was {
			text.WriteString(store.Line(wasField, value))
		}
		for _, value := range setting.Now {
			text.WriteString(store.Line(nowField, value))
		}
	}
	return text.String()
}

// saveConfig stores the settings, or drops their unit if none is left.
func (s Store) saveConfig(c *config) error {
	if len(c.live)+len(c.lost) == 0 {
		return s.drop(c.unit)
	}
	text := store.Line(writerField, strconv.Itoa(c.writer)) + linesOf(c.live) + linesOf(c.lost)
	if err := hostfs.Replace(c.public().Stored, []byte(text)); err != nil {
		return err
	}
	return errors.Join(c.save(), s.Touch())
}

// configUnits returns the units of settings. As with files, one that cannot be read is left out.
func (s Store) configUnits() []*unit {
	units, _ := s.readUnitsIf(settingsPrefix, anyPath)
	return slices.DeleteFunc(units, func(u *unit) bool { return u.phase != bySetting })
}

// configAt returns nil if no setting is held for the file.
func (s Store) configAt(path string) (*config, error) {
	for _, u := range s.configUnits() {
		if u.path == path {
			return u.readConfig()
		}
	}
	return nil, nil //nolint:nilnil // That is the usual case, and no error.
}

// SettingsFiles returns the config files that may have held settings.
func (s Store) SettingsFiles() (paths []string, err error) {
	for _, u := range s.configUnits() {
		paths = append(paths, u.path)
	}
	return paths, nil
}

// Settings returns the edits of a config file that commands see: those of which the host still has the old values.
func (s Store) Settings(path string) ([]Setting, error) {
	c, err := s.configAt(path)
	if c == nil || err != nil {
		return nil, err
	}
	return c.live, nil
}

// UpdateSettings replaces what [Store.Settings] returns by what update makes of it. update runs under the store's lock,
// and must not call the store.
func (s Store) UpdateSettings(path string, update func([]Setting) ([]Setting, error)) error {
	return s.locked(func() error {
		c, err := s.configAt(path)
		if err != nil {
			return err
		}
		if c == nil {
			c = &config{}
		}
		live, err := update(slices.Clone(c.live))
		live = slices.DeleteFunc(live, func(setting Setting) bool { return slices.Equal(setting.Was, setting.Now) })
		if err != nil || slices.EqualFunc(live, c.live, Setting.equals) {
			return err
		}
		if len(linesOf(live)) > gitrepo.MaxConfigSize {
			return ErrTooLarge
		}
		if c.unit == nil {
			if c.unit, err = s.newUnit(path, bySetting); err != nil {
				return err
			}
		}
		c.lost = slices.DeleteFunc(c.lost, func(old Setting) bool {
			return slices.ContainsFunc(live, func(setting Setting) bool { return setting.Key == old.Key })
		})
		c.live, c.writer = live, os.Getpid()
		return s.saveConfig(c)
	})
}

// changes returns one change for the live settings and one for the lost ones, as far as there are any.
func (c *config) changes() (changes []Change) {
	for _, isConflict := range []bool{false, true} {
		if settings := c.settingsOf(isConflict); len(settings) > 0 {
			digest := store.LongName(store.Line(c.path, strconv.FormatBool(isConflict)) + linesOf(settings))
			changes = append(changes, Change{
				Path: c.path, Kind: Settings, IsConflict: isConflict, Digest: digest,
				Stored: c.public().Stored, dir: c.dir,
			})
		}
	}
	return changes
}

func (c *config) settingsOf(isConflict bool) []Setting {
	if isConflict {
		return c.lost
	}
	return c.live
}

// configOf returns the config of a change that is still as it was listed.
func configOf(change Change) (*config, error) {
	u, err := readUnitOf(change)
	if err != nil {
		return nil, err
	}
	c, err := u.readConfig()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.changes(), func(now Change) bool { return now.Digest == change.Digest }) {
		return nil, ErrOutdated
	}
	return c, nil
}

// diffSettings returns the host's values and the held ones, with a line "key = value" for each.
func diffSettings(change Change) (before, after File, err error) {
	c, err := configOf(change)
	if err != nil {
		return File{}, File{}, err
	}
	masked := maskedEntries(c.onHost.Text)
	lines := func(key string, values []string) (text string) {
		for _, value := range values {
			e := gitrepo.EntryOf(key)
			e.Value = value
			if shown, isHosts := masked[e]; isHosts {
				e = shown
			}
			text += e.Key() + " = " + strings.ReplaceAll(e.Value, "\n", `\n`) + "\n"
		}
		return text
	}
	before.Mode, after.Mode = regularFile, regularFile
	onHost := gitrepo.ConfigValues(c.onHost.Text)
	for _, setting := range c.settingsOf(change.IsConflict) {
		before.Text += lines(setting.Key, onHost[setting.Key])
		after.Text += lines(setting.Key, setting.Now)
	}
	return before, after, nil
}

// maskedEntries returns how each entry of a config looks when it is masked. A difference may be shown in an agent's
// question, so it has none of the user's credentials. What a command has written is shown in full.
func maskedEntries(text string) map[gitrepo.Entry]gitrepo.Entry {
	maskedText, _ := gitrepo.MaskConfig(text)
	entries, _ := gitrepo.ParseConfig(text)
	shown, _ := gitrepo.ParseConfig(maskedText)
	masked := map[gitrepo.Entry]gitrepo.Entry{}
	for i, e := range entries[:min(len(entries), len(shown))] {
		masked[e] = shown[i]
	}
	return masked
}

// edited returns the host's text with the live settings.
func (c *config) edited() (text string, err error) {
	edits := gitrepo.Values{}
	for _, setting := range c.live {
		edits[setting.Key] = setting.Now
	}
	if text, err = gitrepo.EditConfig(c.onHost.Text, edits); err != nil {
		return "", err
	}
	if strings.Count(text, gitrepo.Placeholder) > strings.Count(c.onHost.Text, gitrepo.Placeholder) {
		return "", errPlaceholders
	}
	return text, nil
}

// applySettings writes the config as git does, under its lock file, so that neither loses the other's change.
func (s Store) applySettings(change Change) (err error) {
	if change.IsConflict {
		return ErrConflict
	}
	host := hostSide(change.Path)
	defer host.close()
	lock := filepath.Base(change.Path) + ".lock"
	err = host.tree.At(lock, func(dir int, name string) error {
		fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	})
	if err != nil {
		return fmt.Errorf("cannot take git's lock: %w", err)
	}
	defer func() { err = errors.Join(err, unlessMissing(host.tree.Unlink(lock, 0))) }()
	c, err := configOf(change)
	if err != nil {
		return err
	}
	text, err := c.edited()
	if err != nil {
		return err
	}
	content := filetree.NewContent(regularFile|0o644, text)
	if c.onHost.Mode != 0 {
		content.Node.Mode = c.onHost.Mode
	}
	content.MustSync = true
	if err := s.recordInstalling(change.Path, File{Mode: content.Node.Mode, Text: text}); err != nil {
		return err
	}
	if err := host.tree.Put(host.top, content, nil); err != nil {
		return err
	}
	c.live = nil
	return s.saveConfig(c)
}

func (s Store) discardSettings(change Change) error {
	c, err := configOf(change)
	if err != nil {
		return err
	}
	if change.IsConflict {
		c.lost = nil
	} else {
		c.live = nil
	}
	delete(c.entries, ".")
	return s.saveConfig(c)
}

// settleSettings returns the change of a config's settings if this run is to tell of it.
func (s Store) settleSettings(u *unit) ([]Change, error) {
	c, err := u.readConfig()
	if err != nil {
		return nil, nil //nolint:nilerr // Changes reports it, and no run should fail for it.
	}
	changes := c.changes()
	if len(changes) == 0 {
		return nil, s.drop(u)
	}
	change := changes[0]
	isAnothers := c.writer > 0 && c.writer != os.Getpid() && unix.Kill(c.writer, 0) == nil
	if change.IsConflict || isAnothers || u.entries["."].noted == change.Digest {
		return nil, nil
	}
	u.entries["."] = entry{noted: change.Digest}
	return []Change{change}, errors.Join(u.save(), syncFile(change.Stored), u.syncRecord())
}
