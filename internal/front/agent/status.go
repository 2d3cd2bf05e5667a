package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
)

// A Finding is one link of the chain between an agent and cordon.
type Finding struct {
	Subject, Text string
	// Remedy is empty if all is well.
	Remedy string
}

// A Status says whether an agent that is started in a folder has its commands confined.
type Status struct {
	// Added is set if any of its settings mention cordon.
	Added    bool
	Findings []Finding
}

// An inspection is the work on one.
type inspection struct {
	*Agent
	Status
	dir, project string
	// installed are the settings that have all of cordon's entries, and layers all that the agent reads, lowest first.
	installed, layers []settings
}

type settings struct {
	*jsonfile.File
	path string
}

// Inspect checks the whole chain, for an agent that is started in dir, in a project.
func (a *Agent) Inspect(dir, project string) Status {
	in := &inspection{Agent: a, dir: dir, project: project}
	if in.checkEntries(); !in.Added {
		return in.Status
	}
	in.checkProgram()
	in.readLayers()
	in.checkSwitches("config.off", "hooks", "switches the hook off")
	in.checkSwitches("config.sandbox", "sandbox", "turns on "+a.Title()+"'s own sandbox, in which cordon cannot work")
	for _, e := range a.entries(a) {
		if value, from := in.setting(e.at); e.kind != hookEntry && e.kind != formatEntry && value != "" && value != a.shellLink() {
			in.fail("shell", fmt.Sprintf("%s sets %s to %q", from, e.at, value), "remove that setting; until then the hook refuses every command")
		}
	}
	if a.check != nil {
		a.check(in)
	}
	return in.Status
}

func (in *inspection) pass(subject, text string) {
	in.Findings = append(in.Findings, Finding{Subject: subject, Text: text})
}

func (in *inspection) fail(subject, text, remedy string) {
	in.Findings = append(in.Findings, Finding{subject, text, remedy})
}

func (in *inspection) addCommand(path string) string {
	if hostfs.Within(path, in.project) && path != in.settingsFile("", "") {
		return "run: cordon agent add --project " + in.Name
	}
	return "run: cordon agent add " + in.Name
}

func (in *inspection) checkEntries() {
	entries := in.entries(in.Agent)
	for _, path := range slices.Compact([]string{in.settingsFile("", ""), in.settingsFile(in.project, "")}) {
		file, err := readJSON(path)
		if err != nil {
			in.fail("config", fmt.Sprintf("%s cannot be read: %v", in.short(path), err), "mend it")
			continue
		}
		if !slices.ContainsFunc(entries, func(e entry) bool { return OfShell(file.Text(e.at)) != "" || in.ownHandlers(file, e.at) != nil }) {
			continue
		}
		in.Added = true
		if at := slices.IndexFunc(entries, func(e entry) bool { return placeOf(file, e) == nil }); at >= 0 {
			in.fail("config", fmt.Sprintf("in %s, %s is missing, changed, or names another binary than %s", in.short(path), entries[at].at, in.short(in.cordon)), in.addCommand(path))
			continue
		}
		in.installed = append(in.installed, settings{file, path})
		in.pass("config", in.short(path))
	}
	if !in.Added {
		in.fail("config", "cordon is not in "+in.Title()+"'s settings", in.addCommand(""))
	}
}

func (in *inspection) checkProgram() {
	if target, _ := os.Readlink(in.shellLink()); in.ownShell != nil && target != in.cordon {
		in.fail("binary", in.short(in.shellLink())+" does not lead to "+in.short(in.cordon), in.addCommand(""))
	} else if len(in.installed) > 0 {
		in.pass("binary", in.short(in.cordon))
	}
}

// readSettings reads JSON, or TOML as if it were.
func readSettings(path string) (*jsonfile.File, error) {
	if filepath.Ext(path) != ".toml" {
		return readJSON(path)
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return parseTOML(text)
}

func parseTOML(text string) (*jsonfile.File, error) {
	values := map[string]any{}
	if _, err := toml.Decode(text, &values); err != nil {
		return nil, err
	}
	return jsonfile.Of(values)
}

func (in *inspection) readLayers() {
	var paths []string
	for _, name := range in.Paths("config.read") {
		at := len(paths)
		for dir := in.dir; ; dir = filepath.Dir(dir) {
			if path := hostfs.Absolute(dir, name); hostfs.Exists(path) && !slices.Contains(paths, path) {
				paths = slices.Insert(paths, at, path)
			}
			if dir == in.project || dir == "/" {
				break
			}
		}
	}
	for _, path := range paths {
		if file, err := readSettings(path); err != nil {
			in.fail("config", fmt.Sprintf("%s cannot be read: %v", in.short(path), err), "mend it")
		} else {
			in.layers = append(in.layers, settings{file, path})
		}
	}
}

// setting returns the value that has the last word, and its file.
func (in *inspection) setting(at jsonfile.Path) (value, from string) {
	for _, layer := range slices.Backward(in.layers) {
		if layer.Get(at) != "" {
			return layer.Text(at), in.short(layer.path)
		}
	}
	return "", ""
}

func (in *inspection) checkSwitches(key, subject, effect string) {
	for _, text := range in.List(key) {
		name, bad, _ := strings.Cut(text, " ")
		if value, from := in.setting(strings.Split(name, ".")); value == bad {
			in.fail(subject, fmt.Sprintf("%s has %s = %s, which %s", from, name, bad, effect), "remove that setting")
		}
	}
}
