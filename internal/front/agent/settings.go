package agent

import (
	"fmt"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/receipt"
	"cordon/policies"
)

// A settingsFile is a file of an agent's settings that has been parsed.
type settingsFile struct {
	*jsonfile.File
	path string
}

// settingsPath returns the file that "agent add" edits: a project's or, if project is "", the user's.
func (a *Agent) settingsPath(project string) string {
	if project == "" {
		return a.userSettingsPath()
	}
	return a.choosePath(project, a.Data.Config.Project)
}

func (a *Agent) userSettingsPath() string { return a.choosePath("", a.Data.Config.User) }

// choosePath returns the first of the candidates that exists, or else the last. A relative one is taken from dir.
func (a *Agent) choosePath(dir string, candidates policies.List) (path string) {
	for _, candidate := range a.Expand(candidates) {
		path = hostfs.Absolute(dir, candidate)
		if hostfs.Exists(path) {
			break
		}
	}
	return path
}

// readText reads a file. One that does not exist is empty.
func readText(path string) (string, error) { return store.Read(path, maxFileSize) }

// readJSON reads a JSON file, which may have comments. One that does not exist is an empty object.
func readJSON(path string) (*jsonfile.File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return jsonfile.Parse(text)
}

// readSettings is like [readJSON], but also takes a TOML file, which it converts to JSON.
func readSettings(path string) (*jsonfile.File, error) {
	if filepath.Ext(path) != ".toml" {
		return readJSON(path)
	}
	config, err := readCodexConfig(path)
	if err != nil {
		return nil, err
	}
	return config.Values(), nil
}

// readReceipt returns the receipt for a file of settings, or an empty one if there is none.
func (a *Agent) readReceipt(settingsPath string) (*receipt.Receipt, error) {
	path := receipt.Path(a.stateDir, a.Name, settingsPath)
	stored, err := receipt.Read(path)
	if err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot read %s: %v", a.short(path), err), Hint: "remove it"}
	}
	return stored, nil
}
