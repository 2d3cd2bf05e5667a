package agent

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
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A receipt records what "agent add" has done, as far as "agent remove" cannot tell that from the settings.
type receipt struct {
	store.Header
	// Settings is the file that was edited.
	Settings string `json:"settings"`
	// Made lists the files and directories that were created, each after its parent.
	Made []string `json:"made"`
	// Added lists the objects, lists and format keys that were created in the settings, each after its parent.
	Added []jsonfile.Path `json:"added"`
	// Displaced maps each setting that was overwritten to the user's own value, as JSON.
	Displaced map[string]string `json:"displaced"`

	file string
}

// readReceipt returns the receipt for a file of settings, or an empty one if there is none.
func (a *Agent) readReceipt(settingsPath string) (*receipt, error) {
	// The name comes from the directory, because an agent may accept several names for the file.
	name := store.Name(filepath.Dir(settingsPath)) + ".json"
	r := &receipt{
		Header:    store.NewHeader(),
		Displaced: map[string]string{},
		file:      filepath.Join(a.stateDir, "agents", a.Name, name),
	}
	if err := r.load(); err != nil {
		return nil, &policy.Error{Cause: fmt.Sprintf("cannot read %s: %v", a.short(r.file), err), Hint: "remove it"}
	}
	return r, nil
}

func (r *receipt) load() error {
	text, err := store.Read(r.file, maxFileSize)
	if err != nil || text == "" {
		return err
	}
	if err := json.Unmarshal([]byte(text), r); err != nil {
		return err
	}
	if r.CheckVersion() != nil || r.Displaced == nil {
		return errors.New("it is damaged, or from a later release")
	}
	return nil
}

// recordMissing adds to Made the files and directories that the changes are about to create.
func (r *receipt) recordMissing(changes []fileChange) {
	for _, change := range changes {
		var missing []string
		for path := hostfs.RealPath(change.path); !hostfs.Exists(path); path = filepath.Dir(path) {
			missing = append(missing, path)
		}
		slices.Reverse(missing)
		r.Made = append(r.Made, missing...)
	}
}

func (r *receipt) save() error {
	if err := hostfs.Replace(r.file, []byte(jsonfile.Encode(r)+"\n")); err != nil {
		return fmt.Errorf("cannot note how to undo this: %w", err)
	}
	return nil
}

func (r *receipt) remove() error {
	if err := os.Remove(r.file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
