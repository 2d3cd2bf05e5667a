package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A command cannot write a repository's config, yet git must be able to change harmless settings. git writes the new
// text to config.lock, and renames that over config. The guard takes the rename as a request, and makes the change.

// settingsRule names the rule in the note about a refused setting.
const settingsRule = "built-in data/gitkeys.toml"

// isGuardedConfig reports whether path is a repository's config that the guard writes on the command's behalf.
func (g *Guard) isGuardedConfig(path string) bool {
	if g.spec.Review || !g.isWritable(path+gitrepo.LockSuffix) {
		return false
	}
	if rule := g.spec.Decide(path); rule.Access != policy.Writable {
		return rule.GitConfig && rule.Path == path
	}
	return gitrepo.IsConfigName(filepath.Base(path)) && g.repositoryObeying(path) != nil
}

// commitConfig has the effect of renaming the lock file over the config at path, if only harmless settings change.
//
// It reads the lock file once, and writes the very text that it has judged, so the command cannot swap the content in
// between. It writes into the existing file, because a rename would drop the mount on it.
func (g *Guard) commitConfig(path string) Verdict {
	gitDir, name := filepath.Dir(path), filepath.Base(path)
	dir, err := openPath(unix.AT_FDCWD, gitDir)
	if err != nil {
		return failure(err)
	}
	defer unix.Close(dir)

	lock, wanted, err := openRegular(dir, name+gitrepo.LockSuffix, unix.O_RDONLY)
	if err != nil {
		return g.refusalOfSetting(path, "")
	}
	defer lock.Close()
	config, current, err := openRegular(dir, name, unix.O_RDWR)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return failure(err)
	}
	if config != nil {
		defer config.Close()
	}

	wanted, key, reason := g.judgeNewConfig(path, current, wanted)
	if reason != "" {
		v := g.refusalOfSetting(path, key)
		v.Denial.Reason = reason
		return v
	}
	if config == nil {
		err = createFile(dir, name, wanted, 0o666)
	} else {
		err = replaceText(config, current, wanted)
	}
	if err != nil {
		return failure(err)
	}
	if g.isMasked(path) {
		g.view.restoreMounts([]policy.Rule{g.spec.Decide(path)})
		g.refreshCopy(path)
	}
	if err := unix.Unlinkat(dir, name+gitrepo.LockSuffix, 0); err != nil {
		return failure(err)
	}
	return Verdict{Done: true}
}

// judgeNewConfig is judgeConfigChange for the text that a command has written. It returns the text for the host, in
// which the credentials of a masked config are put back. reason is empty if the change is allowed.
func (g *Guard) judgeNewConfig(path, current, written string) (text, key string, reason event.Reason) {
	gitDir := filepath.Dir(path)
	if !g.isMasked(path) {
		if key, isAllowed := g.judgeConfigChange(gitDir, current, written); !isAllowed {
			return "", key, event.ReasonSetting
		}
		return written, "", ""
	}
	// The masked texts are judged first. A key can hold a credential, and so only one of theirs may get into a note.
	// Nor must the verdict tell a command whether it has guessed a credential.
	shown, _ := gitrepo.MaskConfig(current)
	if key, isAllowed := g.judgeConfigChange(gitDir, shown, written); !isAllowed {
		return "", key, event.ReasonSetting
	}
	text, err := gitrepo.UnmaskConfig(current, written)
	if placeholder, ok := errors.AsType[*gitrepo.PlaceholderError](err); ok {
		return "", placeholder.Key, event.ReasonMaskSetting
	}
	if err != nil {
		return "", "", event.ReasonSetting
	}
	if _, isAllowed := g.judgeConfigChange(gitDir, current, text); !isAllowed {
		return "", "", event.ReasonSetting
	}
	return text, "", ""
}

// replaceText changes the content of an open file. If that fails, it tries to put the current text back.
func replaceText(file *os.File, current, wanted string) error {
	if err := overwrite(file, wanted, len(current)); err != nil {
		return errors.Join(err, overwrite(file, current, len(wanted)))
	}
	return nil
}

// overwrite pads text with newlines to the old length before it truncates the file. So a reader never finds the new
// text followed by a piece of the old one.
func overwrite(file *os.File, text string, oldLength int) error {
	padding := strings.Repeat("\n", max(oldLength-len(text), 0))
	if _, err := file.WriteAt([]byte(text+padding), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

// refusalOfSetting refuses a change to the config at path. key is the setting at fault, or "" if there is none.
func (g *Guard) refusalOfSetting(path, key string) Verdict {
	v := refusal(unix.EPERM, path, event.ReasonSetting, settingsRule)
	v.Denial.Detail = key
	// A grant needs a path that exists before the command starts. One of a masked config would reveal its credentials.
	if hostfs.Exists(path) && !g.isMasked(path) && !g.repositories.isNew(filepath.Dir(path)) {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: path}
	}
	return v
}

// chmodConfig sets the mode of a protected config if at most the owner's execute bit changes, and reports whether it
// has. git init toggles that bit as a test, and after a failure would conclude that the file system keeps no modes.
func chmodConfig(path string, mode uint32) bool {
	file, _, err := openRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	fd := int(file.Fd())
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return false
	}
	if changedBits := (stat.Mode ^ mode) & 0o7777; changedBits&^unix.S_IXUSR != 0 {
		return false
	}
	return unix.Fchmod(fd, mode&0o7777) == nil
}

// chmodMaskedConfig is chmodConfig for a masked config, where git must find the new mode on the copy. That takes a
// copy with a writable mount. The host's file keeps its mode.
func (g *Guard) chmodMaskedConfig(path string, mode uint32) bool {
	const modeOfCopy = 0o444
	shown, _ := g.copies.Shown(path)
	if shown.Masking == nil || mode&0o7777&^(unix.S_IWUSR|unix.S_IXUSR) != modeOfCopy {
		return false
	}
	return g.view.Mount(withRecordsReads(shown, true)) == nil && g.view.chmodMounted(path, mode) == nil
}
