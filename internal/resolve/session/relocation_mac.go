//go:build darwin || macsim

package session

import (
	"crypto/rand"
	"errors"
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
	err = exchange(int(parent.Fd()), temporary, filepath.Base(entry.Path))
	// After the exchange, the temporary name has the old symlink.
	return errors.Join(err, mirror.Remove(temporaryPath))
}

func hidesAnythingIn(view *policy.View, dir string) bool {
	return slices.ContainsFunc(view.Rules, func(rule policy.Rule) bool {
		return rule.Access == policy.Hidden && hostfs.Within(rule.Path, dir)
	})
}
