package session

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// EditAtHome replaces a file directly in a session's home. edit gets what commands have left there, which is hostile.
func EditAtHome(spec *policy.Spec, name string, edit func(string) (string, error)) error {
	s, err := Open(spec)
	if err != nil {
		return err
	}
	defer s.Close()
	// Each tier has its own, and which the run gets is not known yet.
	return errors.Join(s.editIn(s.dir+"/"+homeFolder, name, edit), s.editIn(s.Moved().Mirror, "."+spec.Home+"/"+name, edit))
}

func (s *Session) editIn(folder, path string, edit func(string) (string, error)) error {
	const longest = 16 << 20
	if err := s.MakeFolder(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	text, err := edit(hostfs.ReadIn(root, path, longest))
	if err != nil {
		return err
	}
	fresh := rand.Text()
	return errors.Join(root.MkdirAll(filepath.Dir(path), 0o700), root.WriteFile(fresh, []byte(text), 0o600), root.RemoveAll(path), root.Rename(fresh, path))
}
