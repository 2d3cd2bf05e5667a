// Package receipt stores what "cordon agent add" has done, as far as "cordon agent remove" cannot tell that from the
// agent's settings, and what the user has chosen. Receipts lie in cordon's state directory, which no command can see.
package receipt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/codexconfig"
)

const maxSize = 16 << 20

// A Receipt belongs to one agent, and to either the user's settings or one project's.
type Receipt struct {
	store.Header
	// Settings is the file that was edited.
	Settings string `json:"settings"`
	// Made lists the files and directories that were created, each after its parent.
	Made []string `json:"made"`
	// Added lists the objects, lists and format keys that were created in the settings, each after its parent.
	Added []jsonfile.Path `json:"added"`
	// Displaced maps each setting that was overwritten to the user's own value, as JSON.
	Displaced map[string]string `json:"displaced"`
	// AddedForServer is like Added, for the file that declares the agent's MCP servers.
	AddedForServer []jsonfile.Path `json:"added_for_server,omitempty"`
	// AutoApprove is set if the hook is to approve the commands that will be confined.
	AutoApprove bool `json:"auto_approve,omitempty"`
	// FormerSandbox is what cordon has overwritten, if it has switched Codex's own sandbox off.
	FormerSandbox *codexconfig.Setting `json:"former_sandbox,omitempty"`

	file string
}

// Path returns where the receipt for a file of an agent's settings is kept.
func Path(stateDir, agent, settingsPath string) string {
	// The name comes from the directory, because an agent may accept several names for the file.
	return filepath.Join(stateDir, "agents", agent, store.Name(filepath.Dir(settingsPath))+".json")
}

// Read returns the receipt at path, or an empty one if there is none.
func Read(path string) (*Receipt, error) {
	r := &Receipt{Header: store.NewHeader(), Displaced: map[string]string{}, file: path}
	text, err := store.Read(path, maxSize)
	if err != nil || text == "" {
		return r, err
	}
	if err := json.Unmarshal([]byte(text), r); err != nil {
		return nil, err
	}
	if r.CheckVersion() != nil || r.Displaced == nil {
		return nil, errors.New("it is damaged, or from a later release")
	}
	return r, nil
}

// RecordMissing adds to Made the file at path and the directories above it, as far as they do not exist yet.
func (r *Receipt) RecordMissing(path string) {
	var missing []string
	for path := hostfs.RealPath(path); !hostfs.Exists(path); path = filepath.Dir(path) {
		missing = append(missing, path)
	}
	slices.Reverse(missing)
	r.Made = append(r.Made, missing...)
}

// HasMade reports whether cordon has created the file that path leads to.
func (r *Receipt) HasMade(path string) bool { return slices.Contains(r.Made, hostfs.RealPath(path)) }

// Save stores the receipt.
func (r *Receipt) Save() error {
	if err := hostfs.Replace(r.file, []byte(jsonfile.Encode(r)+"\n")); err != nil {
		return fmt.Errorf("cannot note how to undo this: %w", err)
	}
	return nil
}

// Remove deletes the receipt, and those of the directories in Made that are empty.
func (r *Receipt) Remove() error {
	for _, path := range slices.Backward(r.Made) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // This fails if the agent has since put something in the directory.
		}
	}
	if err := os.Remove(r.file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
