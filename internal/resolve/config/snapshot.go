package config

import (
	"io/fs"

	"cordon/internal/base/hostfs"
)

// A Snapshot records the policy files of one load, so that later loads get the same policy whatever has become of the
// files. The paths that the files name are still resolved anew. A nil Snapshot records nothing, and reads the disk.
type Snapshot struct {
	// Taken is set once the first load has succeeded. From then on the disk is not asked.
	Taken bool
	// Files holds the content of each file, by the path under which it was read.
	Files map[string]string
	// Trusted says for each project's directory whether its policy was trusted.
	Trusted map[string]bool
}

// NewSnapshot returns a snapshot that is yet to be taken.
func NewSnapshot() *Snapshot {
	return &Snapshot{Files: map[string]string{}, Trusted: map[string]bool{}}
}

func (s *Snapshot) isTaken() bool { return s != nil && s.Taken }

// has reports whether there is a policy file at path. Until the snapshot is taken, the answer is isOnDisk.
func (s *Snapshot) has(path string, isOnDisk bool) bool {
	if !s.isTaken() {
		return isOnDisk
	}
	_, has := s.Files[path]
	return has
}

// read returns the content of the policy file at path, which resolves to at.
func (s *Snapshot) read(path string, at hostfs.Location) (string, error) {
	if s.isTaken() {
		text, has := s.Files[path]
		if !has {
			return "", fs.ErrNotExist
		}
		return text, nil
	}
	if at.Err != nil {
		return "", at.Err
	}
	text, err := hostfs.Read(at.Path, MaxFileSize)
	if err == nil && s != nil {
		s.Files[path] = text
	}
	return text, err
}

// isTrusted reports whether a project's policy is trusted. Until the snapshot is taken, askDisk gives the answer.
func (s *Snapshot) isTrusted(project string, askDisk func() (bool, error)) (bool, error) {
	if s.isTaken() {
		return s.Trusted[project], nil
	}
	isTrusted, err := askDisk()
	if s != nil {
		s.Trusted[project] = isTrusted
	}
	return isTrusted, err
}
