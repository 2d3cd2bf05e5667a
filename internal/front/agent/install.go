package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
)

// An installation holds the state of one "agent add" or "agent remove".
// Every change is worked out before the first is written, so that a file that cannot be edited leaves all untouched.
type installation struct {
	*Agent
	isAdding bool
	// project is empty if the user's own settings are changed.
	project string
	// path is the file of settings. before is its content as it was read, and after as it is to be written.
	path          string
	before, after *jsonfile.File
	receipt       *receipt
}

// A fileChange is the new content of a file. Empty text removes the file, so use that only for one that cordon created.
type fileChange struct{ path, text string }

// A Report says what [Agent.Add] or [Agent.Remove] has done.
type Report struct {
	// Changed lists the files that were written or removed, as they are to be printed.
	Changed []string
	Notes   []string
}

// Add puts cordon into the agent's settings: a project's or, if project is "", the user's.
func (a *Agent) Add(project string) (Report, error) {
	in := &installation{Agent: a, isAdding: true, project: project}
	if err := in.read(); err != nil {
		return Report{}, err
	}
	notes, err := in.addEntries()
	if err != nil {
		return Report{}, a.leftAloneError(in.path, err)
	}
	changes, err := in.changes()
	if err != nil {
		return Report{}, err
	}
	in.receipt.Settings = in.path
	in.receipt.recordMissing(changes)
	// The symlink and the receipt come first, so that settings never name what is missing, and can always be undone.
	if a.adapter.usesCordonShell != nil {
		if err := a.link(ShellName, a.binary); err != nil {
			return Report{}, fmt.Errorf("cannot make %s: %w", a.short(a.shellLink()), err)
		}
	}
	if err := in.receipt.save(); err != nil {
		return Report{}, err
	}
	changed, err := in.writeAll(changes)
	return Report{Changed: changed, Notes: append(notes, a.adapter.addNotes...)}, err
}

// Remove undoes [Agent.Add]. It leaves cordon-shell, which a running agent or a copy of its settings may still name.
func (a *Agent) Remove(project string) (Report, error) {
	in := &installation{Agent: a, project: project}
	if err := in.read(); err != nil {
		return Report{}, err
	}
	if err := in.removeEntries(); err != nil {
		return Report{}, a.leftAloneError(in.path, err)
	}
	changes, err := in.changes()
	if err != nil {
		return Report{}, err
	}
	changed, err := in.writeAll(changes)
	if err != nil {
		return Report{Changed: changed}, err
	}
	for _, path := range slices.Backward(in.receipt.Made) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // This fails if the agent has since put something in the directory.
		}
	}
	return Report{Changed: changed}, in.receipt.remove()
}

// leftAloneError says why cordon has not changed a file.
func (a *Agent) leftAloneError(path string, cause error) error {
	if pathErr, isPathErr := errors.AsType[*fs.PathError](cause); isPathErr {
		cause = pathErr.Err
	}
	return &policy.Error{
		Cause: fmt.Sprintf("%s is left alone: %v", a.short(path), cause),
		Hint:  "mend that, and try again",
	}
}

// read loads the receipt and the settings.
func (in *installation) read() (err error) {
	in.path = in.settingsPath(in.project)
	in.receipt, err = in.readReceipt(in.path)
	if err != nil {
		return err
	}
	if !in.isAdding {
		// Where the agent reads one of several files, another may have appeared since "agent add".
		in.path = cmp.Or(in.receipt.Settings, in.path)
	}
	in.before, err = readJSON(in.path)
	if err == nil {
		in.after, err = jsonfile.Parse(in.before.String())
	}
	if err != nil {
		return in.leftAloneError(in.path, err)
	}
	return nil
}

// changes returns what must be written, once the settings have been edited in memory.
func (in *installation) changes() (changes []fileChange, err error) {
	if text := in.after.String(); text != in.before.String() {
		if text == "{}\n" && slices.Contains(in.receipt.Made, hostfs.RealPath(in.path)) {
			text = ""
		}
		changes = append(changes, fileChange{in.path, text})
	}
	if in.adapter.otherChanges != nil {
		others, err := in.adapter.otherChanges(in)
		if err != nil {
			return nil, err
		}
		changes = append(changes, others...)
	}
	// A killed "agent add" may have left a temporary file beside one that this run has no need to write.
	hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(in.path)))
	for _, change := range changes {
		hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(change.path)))
	}
	changes = slices.DeleteFunc(changes, func(change fileChange) bool {
		present, err := readText(change.path)
		return err == nil && present == change.text
	})
	return changes, in.checkStaysInProject(changes)
}

// checkStaysInProject refuses to write through a symlink that leads out of the project. A repository can contain one.
func (in *installation) checkStaysInProject(changes []fileChange) error {
	for _, change := range changes {
		target := hostfs.RealPath(change.path)
		if hostfs.Within(change.path, in.project) && !hostfs.Within(target, in.project) {
			return in.leftAloneError(change.path, errors.New("it leads out of the project, to "+in.short(target)))
		}
	}
	return nil
}

// writeAll makes the changes, and lists the files that it has changed, also after an error.
func (in *installation) writeAll(changes []fileChange) (changed []string, err error) {
	for _, change := range changes {
		if err := in.write(change); err != nil {
			return changed, in.leftAloneError(change.path, err)
		}
		changed = append(changed, in.short(change.path))
	}
	return changed, nil
}

// write changes the file that a path leads to, so that a symlink of the user's stays a symlink.
func (in *installation) write(change fileChange) error {
	target := hostfs.RealPath(change.path)
	// opencode's plugin is entirely cordon's, even if the receipt has been lost.
	isCordons := slices.Contains(in.receipt.Made, target) || filepath.Ext(target) == ".js"
	if change.text == "" && isCordons {
		return os.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	return hostfs.Rewrite(target, []byte(change.text))
}
