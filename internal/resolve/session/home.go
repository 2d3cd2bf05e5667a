package session

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// EditAtHome replaces the file name in the top directory of a session's private home. edit gets the file's present
// content and returns the new one. Commands may have written the present content, so it is hostile.
func EditAtHome(spec *policy.Spec, name string, edit func(string) (string, error)) error {
	s, err := Open(spec)
	if err != nil {
		return err
	}
	defer s.Close()
	// Tiers with and without mounts keep separate homes, and the next run's tier is not known yet.
	mountedErr := s.editFile(s.dir+"/"+homeDir, name, edit)
	relocatedErr := s.editFile(s.RelocatedDirs().Mirror, "."+spec.Home+"/"+name, edit)
	return errors.Join(mountedErr, relocatedErr)
}

// editFile replaces whatever is at path in the private directory dir. It follows no symlink out of dir.
func (s *Session) editFile(dir, path string, edit func(string) (string, error)) error {
	const maxFileSize = 16 << 20
	if err := s.MakeFolder(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	text, err := edit(hostfs.ReadIn(root, path, maxFileSize))
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary := rand.Text()
	defer func() { _ = root.Remove(temporary) }() // It is still there only after a failure.
	if err := root.WriteFile(temporary, []byte(text), 0o600); err != nil {
		return err
	}
	// A command may have left a directory at path, which rename cannot replace.
	if err := root.RemoveAll(path); err != nil {
		return err
	}
	return root.Rename(temporary, path)
}
