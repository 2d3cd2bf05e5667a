// Package gitfiles writes, on a command's behalf, the files of git's that the host must get only a part of: a
// repository's config, and the list of an unfinished rebase. The command is shown the whole, on a read-only mount.
//
// However a command writes such a file, the result is a text for [Keeper.commit]. git writes a lock file and renames
// it, which is [Keeper.Replace]. A program that opens the file itself gets a draft: see drafts_linux.go. What becomes of
// the text is in config_linux.go and rebase_linux.go.
package gitfiles

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/gitsettings"
	"cordon/internal/supervise/hold"
)

// A Keeper writes those files for one run. One goroutine at a time may use it.
type Keeper struct {
	Judge gitsettings.Judge
	// Holder is nil if the run holds no changes. What would be held is then refused.
	Holder *hold.Holder
	// IsMasked reports whether the command sees a file with placeholders for its credentials.
	IsMasked func(path string) bool
	// Protect brings the mount that protects or masks the host's file up to date.
	Protect func(path string)

	// covers has the files of which the command sees another text than the host has, as of the store's stamp.
	covers map[string]cover
	stamp  hostfs.Version
	drafts map[string]*draft
	// refusals has the reason for each draft that was thrown away, until somebody has been told.
	refusals map[string]*RefusedError
	// newSteps has, for the lists of rebases, the steps that this run has added and the host does not run.
	newSteps map[string]map[string]bool
	// isFinished is set once the command's view has gone.
	isFinished bool
}

type cover struct {
	text string
	mode uint32
	// source is the version of the host's file that the text was made from.
	source hostfs.Version
}

// A RefusedError says that a text is neither for the host nor can be held.
type RefusedError struct {
	Reason event.Reason
	// Key is the setting at fault, if there is one. It holds no credential.
	Key  string
	Rule string
}

func (e *RefusedError) Error() string { return "the change is refused: " + e.Rule }

func (k *Keeper) store() held.Store { return held.Of(k.Judge.Spec) }

// Replace has the effect of renaming the host's file at source over the one at path.
//
// It reads the source once, and writes the very text that it has judged, so the command cannot swap it in between.
func (k *Keeper) Replace(source, path string) error {
	k.commitDraft(path)
	// git rewrites the list after its editor, and must stop there if the editor's lines were refused.
	if refusal := k.refusals[path]; refusal != nil && gitrepo.IsRebaseFile(path) {
		delete(k.refusals, path)
		return refusal
	}
	written, err := hostfs.ReadExactly(source, gitrepo.MaxConfigSize)
	if err != nil || !written.IsWhole {
		return refusalOfText(path)
	}
	if err := k.commit(path, written.Text); err != nil {
		return err
	}
	return inParent(source, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
}

func refusalOfText(path string) *RefusedError {
	if gitrepo.IsRebaseFile(path) {
		return RefusalOfRebase()
	}
	return &RefusedError{Reason: event.ReasonSetting, Rule: settingsRule}
}

// commit gives the host its part of what a command has written, and shows the command the whole.
func (k *Keeper) commit(path, written string) (err error) {
	if gitrepo.IsRebaseFile(path) {
		err = k.commitRebase(path, written)
	} else {
		err = k.commitConfig(path, written)
	}
	if err != nil {
		return err
	}
	return k.show(path)
}

// textToShow returns what a command is to find at path, and whether that takes a cover.
func (k *Keeper) textToShow(path, onHost string) (text string, needsCover bool, err error) {
	if gitrepo.IsRebaseFile(path) {
		text, enabled := gitrepo.EnableSteps(onHost)
		if k.Holder == nil || !gitrepo.IsRebaseList(path) {
			return onHost, false, nil
		}
		return text, len(enabled) > 0, nil
	}
	c, err := k.readConfig(path, onHost)
	return c.shown, c.isEdited, err
}

// show lays, renews or takes off the cover of one file.
func (k *Keeper) show(path string) error {
	if k.isFinished || k.drafts[path] != nil {
		return nil
	}
	if k.IsMasked(path) || k.isCovered(path) {
		k.Protect(path)
	}
	if k.Holder == nil {
		return nil
	}
	file, err := readHost(path)
	if err != nil || !file.exists {
		return errors.Join(err, k.uncover(path))
	}
	text, needsCover, err := k.textToShow(path, file.text)
	if err != nil || !needsCover {
		return errors.Join(err, k.uncover(path))
	}
	k.Protect(path) // Once the cover is there, the guard cannot tell whether a mount is missing beneath it.
	k.setCover(path, cover{text: text, mode: file.mode, source: file.version})
	return k.Holder.CoverAs(path, text, file.mode)
}

func (k *Keeper) setCover(path string, c cover) {
	if k.covers == nil {
		k.covers = map[string]cover{}
	}
	k.covers[path] = c
}

func (k *Keeper) isCovered(path string) bool {
	_, isCovered := k.covers[path]
	return isCovered
}

func (k *Keeper) uncover(path string) error {
	if !k.isCovered(path) {
		return nil
	}
	delete(k.covers, path)
	err := k.Holder.Uncover(path)
	k.Protect(path)
	return err
}

// Follow catches up with the drafts that have been closed, and with what the host and other runs have changed. It
// costs one system call if nothing is held. mayShow says which configs this run's commands may write.
func (k *Keeper) Follow(mayShow func(path string) bool) {
	k.commitClosedDrafts()
	if k.Holder == nil {
		return
	}
	paths := slices.Collect(maps.Keys(k.covers))
	stamp := k.store().Stamp()
	hasNews := stamp != k.stamp
	if hasNews {
		k.stamp = stamp
		edited, err := k.store().SettingsFiles()
		k.Holder.NoteUnshown(k.Judge.Spec.Workspace, err)
		edited = slices.DeleteFunc(edited, func(path string) bool { return k.isCovered(path) || !mayShow(path) })
		paths = append(paths, edited...)
	}
	for _, path := range paths {
		k.refresh(path, hasNews)
	}
}

// refresh shows a file anew if the host's has changed, and otherwise sees that its cover is still on top.
func (k *Keeper) refresh(path string, mustRead bool) {
	c, isCovered := k.covers[path]
	version, _ := hostfs.VersionAt(path) // A file that has gone has none.
	if mustRead || !isCovered || k.drafts[path] != nil || version != c.source {
		k.Holder.NoteUnshown(path, k.show(path))
		return
	}
	k.Holder.NoteUnshown(path, k.Holder.CoverAs(path, c.text, c.mode))
}

// ShowRebase covers the list of a rebase, if one is unfinished and needs that.
func (k *Keeper) ShowRebase(list string) {
	if k.Holder != nil && hostfs.Exists(list) {
		k.refresh(list, false)
	}
}

// HasCoverAt reports whether a cover is mounted at or beneath path.
func (k *Keeper) HasCoverAt(path string) bool {
	for covered := range k.covers {
		if hostfs.Within(covered, path) {
			return true
		}
	}
	return false
}

// Chmod sets the mode of a covered file. git init toggles the owner's execute bit as a test, and a protected file's
// other bits must not change.
func (k *Keeper) Chmod(path string, mode uint32) error {
	if k.drafts[path] != nil {
		return nil // The host's file keeps its mode, as it does when git replaces it.
	}
	if k.Judge.Spec.Decide(path).GitConfig && (mode^k.covers[path].mode)&0o7777&^unix.S_IXUSR != 0 {
		return unix.EROFS
	}
	file, err := hostfs.OpenExactly(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Fchmod(int(file.Fd()), mode&0o777); err != nil {
		return err
	}
	return k.show(path)
}

// Forget is for a file that the command is about to remove. What was held of it goes too.
func (k *Keeper) Forget(path string) error {
	if k.Holder != nil {
		k.closeDraft(path)
	}
	if !k.isCovered(path) {
		return nil
	}
	if gitrepo.IsConfigName(filepath.Base(path)) {
		if err := k.Holder.HoldSettings(path, nil); err != nil {
			return err
		}
	}
	return k.uncover(path)
}

// Finish commits the drafts, and returns what the user must be told. Call it once no process is left.
func (k *Keeper) Finish() (findings []event.Denial) {
	k.isFinished = true
	for path := range k.drafts {
		k.commitDraft(path)
		k.closeDraft(path)
	}
	for _, path := range slices.Sorted(maps.Keys(k.refusals)) {
		findings = append(findings, k.refusals[path].Denial(path))
	}
	return append(findings, k.unfinishedRebases()...)
}

// Denial returns the refusal of a change to the file at path.
func (e *RefusedError) Denial(path string) event.Denial {
	return event.Denial{
		Kind: event.KindWrite, Target: path, Program: event.ProgramOf(nil), Reason: e.Reason, Rule: e.Rule, Detail: e.Key,
	}
}
