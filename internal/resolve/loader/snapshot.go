package loader

import (
	"io/fs"

	"cordon/internal/base/hostfs"
)

// A Snapshot holds the policy files of one [Load], so that later ones get the same
// whatever has become of the files. The paths that they name are still resolved anew.
type Snapshot struct {
	// Taken is set once the first has filled it.
	Taken bool
	// Files are by the names under which they were read, and Trusted by project.
	Files   map[string]string
	Trusted map[string]bool
}

// NewSnapshot returns an empty one.
func NewSnapshot() *Snapshot {
	return &Snapshot{Files: map[string]string{}, Trusted: map[string]bool{}}
}

func (s *Snapshot) isTaken() bool { return s != nil && s.Taken }

// has reports whether there is a policy file of this name. onDisk is the answer without a snapshot.
func (s *Snapshot) has(name string, onDisk bool) bool {
	if !s.isTaken() {
		return onDisk
	}
	_, has := s.Files[name]
	return has
}

func (s *Snapshot) read(name string, at hostfs.Location) (text string, err error) {
	switch {
	case s.isTaken() && s.has(name, false):
		return s.Files[name], nil
	case s.isTaken():
		return "", fs.ErrNotExist
	case at.Err != nil:
		return "", at.Err
	}
	if text, err = hostfs.Read(at.Path, maxFileSize); err == nil && s != nil {
		s.Files[name] = text
	}
	return text, err
}

func (s *Snapshot) trusts(project string, ask func() (bool, error)) (bool, error) {
	if s.isTaken() {
		return s.Trusted[project], nil
	}
	trusted, err := ask()
	if s != nil {
		s.Trusted[project] = trusted
	}
	return trusted, err
}
