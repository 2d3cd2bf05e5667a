package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReplaceSymlink makes path a symlink to target. If path exists, there is no moment at which it is missing.
//
// A symlink cannot be locked, so the temporary one has a fixed name, and each call removes what a killed one has left.
// Calls that overlap can thereby undo each other's steps, and then try again.
func ReplaceSymlink(path, target string) error {
	const attempts = 100
	temporary := filepath.Join(filepath.Dir(path), temporaryPrefix+filepath.Base(path))
	var err error
	for range attempts {
		_ = os.Remove(temporary)
		if current, _ := os.Readlink(path); current == target {
			return nil
		}
		err = os.Symlink(target, path)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		err = os.Symlink(target, temporary)
		if err == nil {
			err = os.Rename(temporary, path)
		}
	}
	_ = os.Remove(temporary)
	return errors.Join(errors.New("cannot replace "+path), err)
}
