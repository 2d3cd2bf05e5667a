package gitfiles

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
	"cordon/internal/supervise/gitsettings"
)

// These name the rule in the note about a refused setting.
const (
	settingsRule = "built-in data/gitkeys.toml"
	pushRule     = "your next push would go to an address that the command may not reach"
)

// A config is one as a run has it: the host's text with the held settings.
type config struct {
	// whole has the real credentials, and shown is what the command sees.
	whole, shown       string
	isEdited, isMasked bool
}

func (k *Keeper) readConfig(path, onHost string) (config, error) {
	edits := gitrepo.Values{}
	if k.Holder != nil {
		settings, err := k.store().Settings(path)
		if err != nil {
			return config{}, err
		}
		for _, setting := range settings {
			edits[setting.Key] = setting.Now
		}
	}
	whole, err := gitrepo.EditConfig(onHost, edits)
	c := config{whole: whole, shown: whole, isEdited: len(edits) > 0, isMasked: k.IsMasked(path)}
	// The host may have added a credential a moment ago.
	if !c.isMasked && c.isEdited && k.Judge.Spec.Decide(path).GitConfig {
		_, keys := gitrepo.MaskConfig(onHost)
		c.isMasked = len(keys) > 0
	}
	if c.isMasked {
		c.shown, _ = gitrepo.MaskConfig(whole)
	}
	return c, err
}

func (k *Keeper) commitConfig(path, written string) error {
	file, err := readHost(path)
	if err != nil {
		return err
	}
	c, err := k.readConfig(path, file.text)
	if err != nil {
		return err
	}
	wanted := written
	if c.isMasked {
		if wanted, err = k.unmask(path, file.text, c, written); err != nil {
			return err
		}
	}
	split, err := k.Judge.Split(path, file.text, wanted)
	if errors.Is(err, gitrepo.ErrCannotEdit) {
		return refusalOfText(path)
	}
	if err != nil {
		return err
	}
	if len(split.Held) > 0 && k.Holder == nil {
		return refusalOfSetting(split.Key, split.Cause)
	}
	if c.isMasked {
		err := checkCredentialsStay(split.Held, gitrepo.ConfigValues(written), gitrepo.ConfigValues(c.whole))
		if err != nil {
			return err
		}
	}
	// Where nothing is held, the host also gets the command's comments and layout.
	if c.isEdited || len(split.Held) > 0 {
		if wanted, err = gitrepo.EditConfig(file.text, split.ForHost); err != nil {
			return refusalOfText(path)
		}
	}
	if key, isAllowed := k.Judge.Change(filepath.Dir(path), file.text, wanted); !isAllowed {
		return refusalOfSetting(key, gitsettings.Unknown)
	}
	return k.save(path, file, wanted, split, c.isEdited)
}

// save stores the held part of a split, and then writes text to the host's file.
func (k *Keeper) save(path string, file hostFile, text string, split gitsettings.Split, wasEdited bool) error {
	if err := k.store().AddFacts(gitrepo.CommonDirOf(filepath.Dir(path)), split.Facts); err != nil {
		return err
	}
	if wasEdited || len(split.Held) > 0 {
		if err := k.Holder.HoldSettings(path, split.Held); err != nil {
			return &RefusedError{Reason: event.ReasonSetting, Key: maskKey(split.Key), Rule: err.Error()}
		}
	}
	return writeHost(path, file, text)
}

// Adopt is for a config that a command has written before its directory became a repository. The host keeps the
// harmless settings, and the others are held.
func (k *Keeper) Adopt(path string) error {
	file, err := readHost(path)
	if err != nil || !file.exists {
		return err
	}
	if _, isAllowed := k.Judge.Change(filepath.Dir(path), "", file.text); isAllowed {
		return nil
	}
	split, err := k.Judge.Split(path, "", file.text)
	if err != nil {
		return refusalOfText(path)
	}
	if k.Holder == nil {
		return refusalOfSetting(split.Key, split.Cause)
	}
	text, err := gitrepo.EditConfig("", split.ForHost)
	if err != nil {
		return refusalOfText(path)
	}
	if err := k.save(path, file, text, split, false); err != nil {
		return err
	}
	return k.show(path)
}

// IsHarmless reports whether the host's config at path may be replaced by text with nobody's consent.
func (k *Keeper) IsHarmless(path, text string) bool {
	file, err := readHost(path)
	if err != nil || strings.Contains(text, gitrepo.Placeholder) {
		return false
	}
	split, err := k.Judge.Split(path, file.text, text)
	_, isAllowed := k.Judge.Change(filepath.Dir(path), file.text, text)
	return err == nil && isAllowed && len(split.Held) == 0 &&
		k.store().AddFacts(gitrepo.CommonDirOf(filepath.Dir(path)), split.Facts) == nil
}

// unmask puts the credentials back into the text that a command has made of a masked config.
func (k *Keeper) unmask(path, onHost string, c config, written string) (string, error) {
	// Whether a change is held must not tell a command if it has guessed a credential. So a setting in which the host
	// has one takes no new value, unless any value there is harmless.
	maskedOnHost, _ := gitrepo.MaskConfig(onHost)
	ofHost, shown := gitrepo.ConfigValues(maskedOnHost), gitrepo.ConfigValues(c.shown)
	isSecret := map[gitrepo.Entry]bool{}
	for key, values := range ofHost {
		if strings.Contains(key+strings.Join(values, " "), gitrepo.Placeholder) {
			isSecret[kindOfSecret(gitrepo.EntryOf(key))] = true
		}
	}
	entries, _ := gitrepo.ParseConfig(written)
	isHarmless := k.Judge.Harmless(filepath.Dir(path), nil, entries)
	for _, e := range entries {
		if isSecret[kindOfSecret(e)] && !isHarmless(e) && !e.Bare && !slices.Contains(shown[e.Key()], e.Value) {
			if strings.Contains(e.Subsection+e.Value, gitrepo.Placeholder) {
				continue // This is no guess, and the unmasking judges it.
			}
			return "", refusalOfSetting(e.Key(), gitsettings.Unknown)
		}
	}

	text, err := gitrepo.UnmaskConfig(c.whole, written)
	if placeholder, ok := errors.AsType[*gitrepo.PlaceholderError](err); ok {
		return "", &RefusedError{Reason: event.ReasonMaskSetting, Key: placeholder.Key, Rule: settingsRule}
	}
	if err != nil {
		return "", refusalOfText(path)
	}
	return text, nil
}

// kindOfSecret leaves out the subsection, which can hold the credential, as in url.*.insteadOf.
func kindOfSecret(e gitrepo.Entry) gitrepo.Entry {
	return gitrepo.Entry{Section: e.Section, Name: e.Name}
}

// checkCredentialsStay refuses to hold a credential under another key than it has, as after git remote rename. The held
// setting would outlast the host's, and with it the reason to mask the file.
func checkCredentialsStay(settings []held.Setting, written, before gitrepo.Values) error {
	for _, setting := range settings {
		for _, value := range setting.Now {
			if !slices.Contains(written[setting.Key], value) && !slices.Contains(before[setting.Key], value) {
				return &RefusedError{Reason: event.ReasonMaskSetting, Key: maskKey(setting.Key), Rule: settingsRule}
			}
		}
	}
	return nil
}

func refusalOfSetting(key string, cause gitsettings.Cause) *RefusedError {
	refusal := &RefusedError{Reason: event.ReasonSetting, Key: maskKey(key), Rule: settingsRule}
	if cause == gitsettings.Redirects {
		refusal.Rule = pushRule
	}
	return refusal
}

// maskKey returns a key without the credential that its subsection may have.
func maskKey(key string) string {
	masked, _ := gitrepo.MaskConfig(gitrepo.FormatConfig([]gitrepo.Entry{gitrepo.EntryOf(key)}))
	entries, _ := gitrepo.ParseConfig(masked)
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Key()
}
