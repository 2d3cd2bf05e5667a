package agent

import (
	"path/filepath"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/store"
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
