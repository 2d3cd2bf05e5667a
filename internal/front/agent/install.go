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

// An installation is one agent's settings, the user's or a project's, as add or remove changes them.
type installation struct {
	*Agent
	// project is empty for the user's.
	project string
	path    string
	// before and after are the settings.
	before, after *jsonfile.File
	adding        bool
	receipt       *receipt
}

// A change is a file's next content. An empty one removes the file, if add has made it.
type change struct{ path, text string }

// A Report says what add or remove has done.
type Report struct {
	// Changed lists the files.
	Changed []string
	Notes   []string
}

// Add puts the agent behind cordon, in a project's settings or, if that is "", in the user's.
func (a *Agent) Add(project string) (Report, error) { return a.install(project, true) }

// Remove undoes Add.
func (a *Agent) Remove(project string) (Report, error) { return a.install(project, false) }

// settingsFile returns the first of a key's files that exists, or else the last.
func (a *Agent) settingsFile(project, suffix string) string {
	key := "config.user"
	if project != "" {
		key = "config.project"
	}
	path := ""
	for _, name := range a.Paths(key + suffix) {
		if path = hostfs.Absolute(project, name); hostfs.Exists(path) {
			break
		}
	}
	return path
}

func (a *Agent) unusable(path string, cause error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return &policy.Error{Cause: fmt.Sprintf("%s is left alone: %v", a.short(path), cause), Hint: "mend that, and try again"}
}

// readText returns "" for a file that does not exist.
func readText(path string) (string, error) {
	text, err := hostfs.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return text, err
}

func readJSON(path string) (*jsonfile.File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return jsonfile.Parse(text)
}

// install works out every change before it makes the first.
func (a *Agent) install(project string, adding bool) (report Report, err error) {
	in := &installation{Agent: a, project: project, path: a.settingsFile(project, ""), adding: adding}
	if in.receipt, err = a.readReceipt(project); err != nil {
		return report, err
	}
	if !adding {
		in.path = cmp.Or(in.receipt.Settings, in.path)
	}
	if in.before, err = readJSON(in.path); err == nil {
		in.after, err = jsonfile.Parse(in.before.String())
	}
	if err == nil {
		report.Notes, err = in.edit()
	}
	if err != nil {
		return report, a.unusable(in.path, err)
	}
	var changes []change
	if text := in.after.String(); text != in.before.String() {
		if text == "{}\n" && slices.Contains(in.receipt.Made, hostfs.RealPath(in.path)) {
			text = ""
		}
		changes = append(changes, change{in.path, text})
	}
	if a.beside != nil {
		more, err := a.beside(in)
		if err != nil {
			return report, err
		}
		changes = append(changes, more...)
	}
	if adding {
		report.Notes = append(report.Notes, a.effects...)
	}
	report.Changed, err = in.apply(changes)
	return report, err
}

func (in *installation) apply(changes []change) (changed []string, err error) {
	// A killed add may have left a temporary file beside one that this run has no need to write.
	hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(in.path)))
	for _, c := range changes {
		hostfs.RemoveLeftovers(filepath.Dir(hostfs.RealPath(c.path)))
	}
	changes = slices.DeleteFunc(changes, func(c change) bool {
		have, err := readText(c.path)
		return err == nil && have == c.text
	})
	for _, c := range changes {
		// A repository can bring a symlink along.
		if end := hostfs.RealPath(c.path); hostfs.Within(c.path, in.project) && !hostfs.Within(end, in.project) {
			return nil, in.unusable(c.path, errors.New("it leads out of the project, to "+in.short(end)))
		}
	}
	if in.adding {
		if err := in.prepareFor(changes); err != nil {
			return nil, err
		}
	}
	for _, c := range changes {
		if err := in.write(c); err != nil {
			return changed, in.unusable(c.path, err)
		}
		changed = append(changed, in.short(c.path))
	}
	if in.adding {
		return changed, nil
	}
	for _, path := range slices.Backward(in.receipt.Made) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // unless the agent has since put something there
		}
	}
	return changed, in.forget(in.receipt)
}

// prepareFor comes first, so that whatever is then written works, and can be undone.
func (in *installation) prepareFor(changes []change) error {
	for _, c := range changes {
		var missing []string
		for path := hostfs.RealPath(c.path); !hostfs.Exists(path); path = filepath.Dir(path) {
			missing = append([]string{path}, missing...)
		}
		in.receipt.Made = append(in.receipt.Made, missing...)
	}
	if in.receipt.Settings = in.path; in.ownShell != nil {
		if err := in.link(ShellName, in.cordon); err != nil {
			return fmt.Errorf("cannot make %s: %w", in.short(in.shellLink()), err)
		}
	}
	return in.receipt.store()
}

func (in *installation) write(c change) error {
	end := hostfs.RealPath(c.path)
	if c.text == "" && (slices.Contains(in.receipt.Made, end) || filepath.Ext(end) == ".js") {
		return os.Remove(end)
	}
	if err := os.MkdirAll(filepath.Dir(end), 0o750); err != nil {
		return err
	}
	return hostfs.Rewrite(end, []byte(c.text))
}
