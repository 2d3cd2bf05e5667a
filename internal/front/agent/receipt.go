package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
)

const receiptVersion = 1

// A receipt is what remove needs to know of add, and cannot tell from the settings.
type receipt struct {
	Version  int    `json:"version"`
	Settings string `json:"settings"`
	// Made are files and folders, and Added are settings other than cordon's own entries, each after what holds it.
	Made  []string        `json:"made"`
	Added []jsonfile.Path `json:"added"`
	// Displaced has the user's own values, in JSON.
	Displaced map[string]string `json:"displaced"`

	file string
}

func (a *Agent) receipts() string { return filepath.Join(a.state, "agents", a.Name) }

func (a *Agent) readReceipt(project string) (*receipt, error) {
	name := fileNameFor(filepath.Dir(a.settingsFile(project, ""))) + ".json"
	r := &receipt{Version: receiptVersion, Displaced: map[string]string{}, file: filepath.Join(a.receipts(), name)}
	text, err := readText(r.file)
	if text != "" {
		err = json.Unmarshal([]byte(text), r)
	}
	if err == nil && (r.Version != receiptVersion || r.Displaced == nil) {
		err = errors.New("it is damaged, or from a later release")
	}
	if err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot read %s: %v", a.short(r.file), err), Hint: "remove it"}
	}
	return r, nil
}

func (r *receipt) store() error {
	if err := hostfs.Replace(r.file, []byte(jsonfile.Encode(r)+"\n")); err != nil {
		return fmt.Errorf("cannot note how to undo this: %w", err)
	}
	return nil
}

// forget removes a receipt. The links stay: a running agent, or a copy of its settings, still names them.
func (a *Agent) forget(r *receipt) error {
	if err := os.Remove(r.file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
