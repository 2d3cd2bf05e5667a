package session

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// MakeRelocatedDirs creates the private directories of a tier without mounts, with the entries that
// view.Relocation lists.
func (s *Session) MakeRelocatedDirs(view *policy.View) error {
	if err := s.createRelocation(view); err != nil {
		return fmt.Errorf("cannot make the command's own folders: %w", err)
	}
	return nil
}

func (s *Session) createRelocation(view *policy.View) error {
	relocation := view.Relocation
	for _, dir := range []string{relocation.Mirror, relocation.Temporary, relocation.Memory} {
		if err := s.MakeFolder(dir, 0o700); err != nil {
			return err
		}
	}
	mirror, err := s.mountPoints.root(relocation.Mirror)
	if err != nil {
		return err
	}
	for _, entry := range relocation.Entries {
		if err := s.createRelocatedEntry(mirror, view, entry); err != nil {
			return err
		}
	}
	s.refreshMergedDirs(mirror, view)
	return nil
}

func (s *Session) createRelocatedEntry(mirror *os.Root, view *policy.View, entry policy.RelocatedEntry) error {
	path := inMirror(entry.Path)
	if entry.Replaceable {
		// If the session has a directory of its own for these downloads, that stays in place of the symlink.
		if info, err := os.Lstat(view.RelocatedPath(entry.Path)); err == nil && info.IsDir() {
			entry.Kind = fs.ModeDir
		}
	}
	if err := s.mountPoints.require(view.Relocation.Mirror, path, entry.Kind, entry.Text); err != nil {
		return err
	}
	switch {
	case entry.Kind.IsRegular():
		return writeIfChanged(mirror, path, entry.Text)
	case entry.Replaceable:
		return s.prepareDownloads(mirror, view, entry)
	}
	return nil
}

// inMirror turns a path of the host's into the relative path that stands for it in the mirror directory.
func inMirror(path string) string { return strings.TrimPrefix(path, "/") }

// writeIfChanged gives a file this content. It replaces the file whole, because another run may be reading it.
func writeIfChanged(root *os.Root, path, text string) error {
	if hasContent(root, path, text) {
		return nil
	}
	temporary := path + "." + rand.Text()
	if err := root.WriteFile(temporary, []byte(text), 0o400); err != nil {
		return err
	}
	return root.Rename(temporary, path)
}

// hasContent reports whether the file holds exactly text, and has a mode that lets a command read it.
func hasContent(root *os.Root, path, text string) bool {
	file, err := root.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	content := make([]byte, len(text)+1)
	n, _ := file.ReadAt(content, 0) // What cannot be read counts as different.
	info, err := file.Stat()
	return err == nil && info.Mode()&0o400 != 0 && string(content[:n]) == text
}
