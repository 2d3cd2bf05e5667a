// Package written remembers what confined commands have themselves written to a project's secret files. What a command
// wrote is no secret from the next one.
//
// A record is found by the file's path, or else by its inode, so it outlasts both an editor's save and a rename.
package written

import (
	"encoding/json"
	"errors"
	"fmt"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// maxSize bounds a stored record.
const maxSize = 1 << 20

// A Record says what commands have done to one file.
type Record struct {
	store.Header
	Path string `json:"path"`
	// Identity tells the file from every other that has had its path or its inode number.
	Identity string `json:"identity"`
	// Settings holds the mask.Fingerprint of each setting that commands have written there.
	Settings []string `json:"settings"`
}

// IdentityOf returns the [Record.Identity] of the file at path, or "" if nothing is there.
func IdentityOf(path string) string {
	version, err := hostfs.VersionAt(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(version.Device, ":", version.Inode, ":", hostfs.Birth(path))
}

func dirIn(stateDir string) string { return hostfs.Join(stateDir, "written") }

// fileFor returns where the record for a path or for an identity is stored. The records are spread over directories,
// because [hostfs.Replace] lists the one in which it writes.
func fileFor(stateDir, key string) string {
	name := store.LongName(key)
	return dirIn(stateDir) + "/" + name[:2] + "/" + name[2:]
}

// Find returns the record of the file that is now at path. It is empty if there is none, or if it cannot be read.
func Find(stateDir, path string) Record {
	identity := IdentityOf(path)
	for _, key := range []string{identity, path} {
		var record Record
		if key != "" && store.ReadJSON(fileFor(stateDir, key), maxSize, &record) == nil {
			return record
		}
	}
	return Record{}
}

// Store records what commands have done to the file that is now at path, in place of any earlier record.
func Store(stateDir, path string, settings []string) error {
	record := Record{Header: store.NewHeader(), Path: path, Identity: IdentityOf(path), Settings: settings}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	err = hostfs.Replace(fileFor(stateDir, path), text)
	if record.Identity == "" {
		return err
	}
	return errors.Join(err, hostfs.Replace(fileFor(stateDir, record.Identity), text))
}
