package setup

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
	"cordon/policies"
)

// A Finding is the result of one check of "agent status".
type Finding struct {
	// Subject is one word for what was checked, such as "config" or "trust". Text says what was found.
	Subject, Text string
	// Remedy tells the user how to fix it. It is empty if the check has passed.
	Remedy   string
	Severity Severity
}

// A Severity says how much a [Finding] matters.
type Severity uint8

const (
	// Passed is for a check that has found nothing wrong.
	Passed Severity = iota
	// Advice is for a convenience that is missing.
	Advice
	// Warning is for something that may be right, but that the user should look at.
	Warning
	// Failed means that commands would run unconfined, or not at all.
	Failed
)

// A Status says whether an agent that is started in some directory will have its commands confined.
type Status struct {
	// Added is set if the user's or the project's settings mention cordon.
	Added    bool
	Findings []Finding
}

// An inspection holds the state of one [Agent.Inspect].
type inspection struct {
	*Agent
	Status
	dir, project string
	// isProjects is set if only the project's settings mention cordon.
	isProjects bool
	// installed are the files of settings that have all of cordon's entries.
	installed []settingsFile
	// layers are all the files of settings that the agent reads. A later one overrides an earlier one.
	layers []settingsFile
}

// Inspect checks everything that must hold for the agent to call cordon, if it is started in dir, within project.
func (a *Agent) Inspect(dir, project string) Status {
	in := &inspection{Agent: a, dir: dir, project: project}
	in.checkEntries()
	if !in.Added {
		in.checkSandboxNotLeftOff()
		return in.Status
	}
	in.checkBinary()
	in.readLayers()
	in.checkHooksOn()
	in.checkNotSet(a.Data.Config.Sandbox, "sandbox", "turns on "+a.Title()+"'s own sandbox, in which cordon cannot work")
	in.checkShellNotOverridden()
	if a.adapter.inspect != nil {
		a.adapter.inspect(in)
	}
	in.checkServer()
	in.checkAnsweringHooks()
	if a.HasAutoApprove(project) {
		in.pass("prompts", "the hook approves confined commands")
	}
	return in.Status
}

// inspectSettings runs one check on the settings that hold in a project or, if project is "", in all.
func (a *Agent) inspectSettings(project string, check func(*inspection)) Status {
	dir := cmp.Or(project, "/")
	in := &inspection{Agent: a, dir: dir, project: dir}
	in.readLayers()
	check(in)
	return in.Status
}

func (in *inspection) pass(subject, text string) {
	in.Findings = append(in.Findings, Finding{Subject: subject, Text: text})
}

func (in *inspection) fail(subject, text, remedy string) {
	in.Findings = append(in.Findings, Finding{Subject: subject, Text: text, Remedy: remedy, Severity: Failed})
}

func (in *inspection) warn(subject, text, remedy string) {
	in.Findings = append(in.Findings, Finding{Subject: subject, Text: text, Remedy: remedy, Severity: Warning})
}

func (in *inspection) advise(subject, text, remedy string) {
	in.Findings = append(in.Findings, Finding{Subject: subject, Text: text, Remedy: remedy, Severity: Advice})
}

func (in *inspection) failToRead(path string, err error) {
	in.fail("config", fmt.Sprintf("%s cannot be read: %v", in.Short(path), err), "mend it")
}

// addRemedy returns the remedy that writes cordon's entries into the project's settings, or else into the user's.
func (a *Agent) addRemedy(isProjects bool) string {
	if isProjects {
		return "run: cordon agent add --project " + a.Name
	}
	return "run: cordon agent add " + a.Name
}

// checkEntries looks for cordon's entries in the user's and the project's settings. It sets Added and installed.
func (in *inspection) checkEntries() {
	entries := in.adapter.entries(in.Agent)
	for _, path := range slices.Compact([]string{in.UserSettingsPath(), in.SettingsPath(in.project)}) {
		file, err := agent.ReadJSON(path)
		if err != nil {
			in.failToRead(path, err)
			continue
		}
		mentionsCordon := slices.ContainsFunc(entries, func(e entry) bool {
			return agent.OfShell(file.Text(e.path)) != "" || in.ownHandlers(file, e.path) != nil
		})
		if !mentionsCordon {
			continue
		}
		isProjects := path != in.UserSettingsPath()
		in.isProjects = isProjects && !in.Added
		in.Added = true
		if missing := slices.IndexFunc(entries, func(e entry) bool { return !e.isOptional && !e.isIn(file) }); missing >= 0 {
			text := fmt.Sprintf("in %s, %s is missing, changed, or names another binary than %s",
				in.Short(path), entries[missing].path, in.Short(in.Binary))
			in.fail("config", text, in.addRemedy(isProjects))
			continue
		}
		in.installed = append(in.installed, settingsFile{file, path})
		in.pass("config", in.Short(path))
		if slices.ContainsFunc(entries, func(e entry) bool { return !e.isIn(file) }) {
			in.advise("config", in.Short(path)+" lacks the hooks by which you see what is refused, and say yes",
				in.addRemedy(isProjects))
		}
	}
	if !in.Added {
		in.fail("config", "cordon is not in "+in.Title()+"'s settings", in.addRemedy(false))
	}
}

// checkBinary checks that cordon-shell leads to this binary, for an agent that uses it.
func (in *inspection) checkBinary() {
	target, _ := os.Readlink(in.ShellLink()) // A missing symlink fails the check too.
	if in.UsesShell() && target != in.Binary {
		in.fail("binary", in.Short(in.ShellLink())+" does not lead to "+in.Short(in.Binary), in.addRemedy(false))
		return
	}
	if len(in.installed) > 0 {
		in.pass("binary", in.Short(in.Binary))
	}
}

// readLayers reads the agent's settings. It looks for a relative name in each directory from the project down to dir.
func (in *inspection) readLayers() {
	dirs := hostfs.Upward(in.dir)
	if project := slices.Index(dirs, in.project); project >= 0 {
		dirs = dirs[:project+1]
	}
	var paths []string
	for _, name := range in.Expand(in.Data.Config.Read) {
		for _, dir := range slices.Backward(dirs) {
			if path := hostfs.Absolute(dir, name); hostfs.Exists(path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		file, err := agent.ReadSettings(path)
		if err != nil {
			in.failToRead(path, err)
			continue
		}
		in.layers = append(in.layers, settingsFile{file, path})
	}
}

// setting returns the value that is in effect for a key, and the file that sets it, as that is to be printed.
func (in *inspection) setting(key jsonfile.Path) (value, file string) {
	for _, layer := range slices.Backward(in.layers) {
		if layer.Get(key) != "" {
			return layer.Text(key), in.Short(layer.path)
		}
	}
	return "", ""
}

func (in *inspection) checkHooksOn() {
	in.checkNotSet(in.Data.Config.Off, "hooks", "switches the hook off")
}

// checkNotSet fails for each of the harmful settings that is in effect. Each is written as "KEY VALUE".
func (in *inspection) checkNotSet(harmful policies.List, subject, effect string) {
	for _, text := range harmful.Values() {
		key, harmfulValue, _ := strings.Cut(text, " ")
		if value, file := in.setting(strings.Split(key, ".")); value == harmfulValue {
			in.fail(subject, fmt.Sprintf("%s has %s = %s, which %s", file, key, value, effect), "remove that setting")
		}
	}
}

// checkShellNotOverridden fails if a file with precedence replaces cordon-shell by another shell.
func (in *inspection) checkShellNotOverridden() {
	for _, e := range in.adapter.entries(in.Agent) {
		if e.kind != shellEntry && e.kind != exclusiveShellEntry {
			continue
		}
		if value, file := in.setting(e.path); value != "" && value != in.ShellLink() {
			in.fail("shell", fmt.Sprintf("%s sets %s to %q", file, e.path, value),
				"remove that setting; until then the hook refuses every command")
		}
	}
}
