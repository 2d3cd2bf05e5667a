package agent

import (
	"fmt"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/codexconfig"
	"cordon/internal/front/agent/receipt"
	"cordon/policies"
)

// SettingsPath returns the file that "agent add" edits: a project's or, if project is "", the user's.
func (a *Agent) SettingsPath(project string) string {
	if project == "" {
		return a.UserSettingsPath()
	}
	return a.ChoosePath(project, a.Data.Config.Project)
}

// UserSettingsPath returns the user's own file of settings.
func (a *Agent) UserSettingsPath() string { return a.ChoosePath("", a.Data.Config.User) }

// ChoosePath returns the first of the candidates that exists, or else the last. A relative one is taken from dir.
func (a *Agent) ChoosePath(dir string, candidates policies.List) (path string) {
	for _, candidate := range a.Expand(candidates) {
		path = hostfs.Absolute(dir, candidate)
		if hostfs.Exists(path) {
			break
		}
	}
	return path
}

// ReadText reads a file. One that does not exist is empty.
func ReadText(path string) (string, error) { return store.Read(path, maxFileSize) }

// ReadJSON reads a JSON file, which may have comments. One that does not exist is an empty object.
func ReadJSON(path string) (*jsonfile.File, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return jsonfile.Parse(text)
}

// ReadSettings is like [ReadJSON], but also takes a TOML file, which it converts to JSON.
func ReadSettings(path string) (*jsonfile.File, error) {
	if filepath.Ext(path) != ".toml" {
		return ReadJSON(path)
	}
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	config, err := codexconfig.Parse(text)
	if err != nil {
		return nil, err
	}
	return config.Values(), nil
}

// ReadReceipt returns the receipt for a file of settings, or an empty one if there is none.
func (a *Agent) ReadReceipt(settingsPath string) (*receipt.Receipt, error) {
	path := receipt.Path(a.stateDir, a.Name, settingsPath)
	stored, err := receipt.Read(path)
	if err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot read %s: %v", a.Short(path), err), Hint: "remove it"}
	}
	return stored, nil
}
