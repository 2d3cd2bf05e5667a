//go:build !darwin && !macsim

package session

import (
	"os"

	"cordon/internal/base/policy"
)

// prepareDownloads is called for the entry that stands for a cache of the host's downloads. On Linux a symlink stays
// until a command adds to the cache: see downloads.go.
func (s *Session) prepareDownloads(mirror *os.Root, _ *policy.View, entry policy.RelocatedEntry) error {
	s.mergeIfSeparate(mirror, entry.Path)
	return nil
}

// AllowDownloads is called when a run that began without a network is granted one. On Linux that needs nothing.
func (*Session) AllowDownloads(*policy.View) error { return nil }
