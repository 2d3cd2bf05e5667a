//go:build darwin || macsim

package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// prepareDownloads is called for the entry that stands for a cache of the host's downloads.
//
// On macOS nothing tells cordon when a command is about to add to the cache. So for a run that has the network, and
// may download, the symlink to the host's cache is replaced beforehand with a directory of the session's own.
// That starts as a clone of the host's cache if possible, and otherwise empty.
func (s *Session) prepareDownloads(mirror *os.Root, view *policy.View, entry policy.RelocatedEntry) error {
	if entry.Kind != fs.ModeSymlink || !view.Network.IsOpen() {
		return nil
	}
	return replaceDownloads(mirror, view, entry)
}

// AllowDownloads replaces those symlinks for a run that began without a network, and is granted one.
func (s *Session) AllowDownloads(view *policy.View) error {
	mirror, err := os.OpenRoot(view.Relocation.Mirror)
	if err != nil {
		return err
	}
	defer mirror.Close()
	for _, entry := range view.Relocation.Entries {
		if !entry.Replaceable {
			continue
		}
		// Another run may have replaced the symlink since this one began.
		if info, err := mirror.Lstat(inMirror(entry.Path)); err != nil || info.Mode().Type() != fs.ModeSymlink {
			continue
		}
		if err := replaceDownloads(mirror, view, entry); err != nil {
			return fmt.Errorf("cannot give the session a cache of its own: %w", err)
		}
	}
	return nil
}

func replaceDownloads(mirror *os.Root, view *policy.View, entry policy.RelocatedEntry) error {
	parentPath := filepath.Dir(inMirror(entry.Path))
	parent, err := mirror.Open(parentPath)
	if err != nil {
		return err
	}
	defer parent.Close()

	temporary := ".cordon-" + rand.Text()
	temporaryPath := filepath.Join(parentPath, temporary)
	// A clone would expose the files that are hidden in the cache, and is not worth its time for a single run.
	mayClone := !hidesAnythingIn(view, entry.Path) && !view.Session.Ephemeral
	if !mayClone || cloneTree(entry.Path, int(parent.Fd()), temporary) != nil {
		if err := mirror.MkdirAll(temporaryPath, 0o700); err != nil {
			return err
		}
	}
	name := filepath.Base(entry.Path)
	if err := exchange(int(parent.Fd()), temporary, name); err != nil {
		return errors.Join(err, mirror.RemoveAll(temporaryPath))
	}
	// The temporary name has the old symlink, unless another run was quicker. Its command may be writing to the
	// directory that it has put there, so that goes back.
	if info, err := mirror.Lstat(temporaryPath); err == nil && info.IsDir() {
		if err := exchange(int(parent.Fd()), temporary, name); err != nil {
			return err
		}
	}
	return mirror.RemoveAll(temporaryPath)
}

func hidesAnythingIn(view *policy.View, dir string) bool {
	return slices.ContainsFunc(view.Rules, func(rule policy.Rule) bool {
		return rule.Access == policy.Hidden && hostfs.Within(rule.Path, dir)
	})
}
