package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent"
	"cordon/internal/front/agent/receipt"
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
	receipt       *receipt.Receipt
	choices       Choices
	// firstChanges are written before the settings are.
	firstChanges []fileChange
	notes        []string
}

// A fileChange is the new content of a file. Empty text removes the file, so use that only for one that cordon created.
type fileChange struct{ path, text string }

// A Report says what [Agent.Add] or [Agent.Remove] has done.
type Report struct {
	// Changed lists the files that were written or removed, as they are to be printed.
	Changed []string
	// HasChosen is set if a choice has changed that only cordon stores.
	HasChosen bool
	Notes     []string
}

// Add puts cordon into the agent's settings: a project's or, if project is "", the user's.
func (a *Agent) Add(project string, choices Choices) (Report, error) {
	if err := a.checkChoices(project, choices); err != nil {
		return Report{}, err
	}
	in := &installation{Agent: a, isAdding: true, project: project, choices: choices}
	if err := in.read(); err != nil {
		return Report{}, err
	}
	wasApproving := in.receipt.AutoApprove
	notes, err := in.addEntries()
	if err != nil {
		return Report{}, a.leftAloneError(in.path, err)
	}
	changes, err := in.changes()
	if err != nil {
		return Report{}, err
	}
	in.receipt.Settings = in.path
	if choices.AutoApprove != Keep {
		in.receipt.AutoApprove = choices.AutoApprove == SwitchOn
	}
	for _, change := range changes {
		in.receipt.RecordMissing(change.path)
	}
	// The symlink and the receipt come first, so that settings never name what is missing, and can always be undone.
	if a.UsesShell() {
		if err := a.Link(agent.ShellName, a.Binary); err != nil {
			return Report{}, fmt.Errorf("cannot make %s: %w", a.Short(a.ShellLink()), err)
		}
	}
	if err := in.receipt.Save(); err != nil {
		return Report{}, err
	}
	changed, err := in.writeAll(changes)
	if err == nil && choices.NoAgentSandbox == SwitchOff {
		in.receipt.FormerSandbox = nil
		err = in.receipt.Save()
	}
	notes = slices.Concat(notes, in.notes, a.adapter.addNotes, in.choiceNotes())
	return Report{Changed: changed, Notes: notes, HasChosen: in.receipt.AutoApprove != wasApproving}, err
}

// choiceNotes says what the user has chosen, and how to take it back.
func (in *installation) choiceNotes() (notes []string) {
	undo := "to undo that, " + in.addRemedy(in.project != "") + " --"
	switch {
	case in.receipt.AutoApprove:
		notes = append(notes, in.Title()+" does not ask about a confined command, unless a rule of yours says so; "+
			undo+AutoApproveFlag+"=false")
	case in.choices.AutoApprove == SwitchOff && in.project != "" && in.HasAutoApprove(in.project):
		notes = append(notes, "confined commands are still approved, as you have chosen that for all projects")
	case in.choices.AutoApprove == SwitchOff && in.Name == claudeName:
		notes = append(notes, in.Title()+" asks about commands as its own settings say")
	}
	if in.choices.NoAgentSandbox != SwitchOn || in.receipt.FormerSandbox == nil {
		return notes
	}
	notes = append(notes, "Codex's own sandbox is off; "+undo+NoAgentSandboxFlag+"=false")
	if in.project != "" {
		notes = append(notes, "do not commit "+in.Short(in.codexConfigFor(in.project))+
			": Codex trusts the hook only at this path, and would have no sandbox at all in another checkout")
	}
	return notes
}

// Remove undoes [Agent.Add]. It leaves cordon-shell, which a running agent or a copy of its settings may still name.
func (a *Agent) Remove(project string) (Report, error) {
	in := &installation{Agent: a, project: project, choices: Choices{NoAgentSandbox: SwitchOff}}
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
	return Report{Changed: changed, Notes: in.notes}, in.receipt.Remove()
}

// leftAloneError says why cordon has not changed a file.
func (a *Agent) leftAloneError(path string, cause error) error {
	if pathErr, isPathErr := errors.AsType[*fs.PathError](cause); isPathErr {
		cause = pathErr.Err
	}
	return &policy.Error{
		Cause: fmt.Sprintf("%s is left alone: %v", a.Short(path), cause),
		Hint:  "mend that, and try again",
	}
}

// read loads the receipt and the settings.
func (in *installation) read() (err error) {
	in.path = in.SettingsPath(in.project)
	in.receipt, err = in.ReadReceipt(in.path)
	if err != nil {
		return err
	}
	if !in.isAdding {
		// Where the agent reads one of several files, another may have appeared since "agent add".
		in.path = cmp.Or(in.receipt.Settings, in.path)
	}
	in.before, err = agent.ReadJSON(in.path)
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
	if in.after.String() != in.before.String() {
		changes = append(changes, in.jsonChange(in.path, in.after))
	}
	if in.adapter.otherChanges != nil {
		others, err := in.adapter.otherChanges(in)
		if err != nil {
			return nil, err
		}
		changes = append(changes, others...)
	}
	changes = slices.Concat(in.firstChanges, changes, in.serverChanges())
	// A killed "agent add" may have left a temporary file beside one that this run has no need to write.
	hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(in.path)))
	for _, change := range changes {
		hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(change.path)))
	}
	// A file can be written twice, and the second time counts against the first.
	planned := map[string]string{}
	changes = slices.DeleteFunc(changes, func(change fileChange) bool {
		present, isPlanned := planned[change.path]
		var err error
		if !isPlanned {
			present, err = agent.ReadText(change.path)
		}
		planned[change.path] = change.text
		return err == nil && present == change.text
	})
	for _, change := range changes {
		if err := in.checkStaysInProject(change.path); err != nil {
			return nil, in.leftAloneError(change.path, err)
		}
	}
	return changes, nil
}

// jsonChange returns the change that writes a JSON file, or that removes it if it is cordon's and has become empty.
func (in *installation) jsonChange(path string, file *jsonfile.File) fileChange {
	if file.String() == "{}\n" && in.receipt.HasMade(path) {
		return fileChange{path, ""}
	}
	return fileChange{path, file.String()}
}

// checkStaysInProject refuses to write through a symlink that leads out of the project. A repository can contain one.
func (in *installation) checkStaysInProject(path string) error {
	target := hostfs.RealPath(path)
	if hostfs.Within(path, in.project) && !hostfs.Within(target, in.project) {
		return errors.New("it leads out of the project, to " + in.Short(target))
	}
	return nil
}

// checkWritable returns an error if cordon will not or cannot write the file at path.
func (in *installation) checkWritable(path string) error {
	if err := unix.Access(path, unix.W_OK); err != nil && !hostfs.IsMissing(err) {
		return err
	}
	return in.checkStaysInProject(path)
}

// writeAll makes the changes, and lists the files that it has changed, also after an error.
func (in *installation) writeAll(changes []fileChange) (changed []string, err error) {
	for _, change := range changes {
		if err := in.write(change); err != nil {
			return changed, in.leftAloneError(change.path, err)
		}
		// Otherwise a command could bring back the settings from before, which lack cordon's hook, with nobody's consent.
		_, _, stateDir := in.Folders()
		if err := held.Forget(stateDir, hostfs.RealPath(change.path)); err != nil {
			return changed, err
		}
		if name := in.Short(change.path); !slices.Contains(changed, name) {
			changed = append(changed, name)
		}
	}
	return changed, nil
}

// write changes the file that a path leads to, so that a symlink of the user's stays a symlink.
func (in *installation) write(change fileChange) error {
	target := hostfs.RealPath(change.path)
	// opencode's plugin is entirely cordon's, even if the receipt has been lost.
	isCordons := in.receipt.HasMade(target) || filepath.Ext(target) == ".js"
	if change.text == "" && isCordons {
		return os.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	if filepath.Base(change.path) == claudeStateFile && !hostfs.Exists(target) {
		return hostfs.ReplaceAs(target, []byte(change.text), 0o600) // Claude Code may come to keep its key there.
	}
	return hostfs.Rewrite(target, []byte(change.text))
}
