package hold

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/held"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/nofollow"
)

// A directory lists the host's entries, whatever is mounted on them. So it has the name of a removed file, and gives an
// added one the type of its placeholder. The supervisor can correct that, but only if the filter sends it each
// getdents64, which slows every search down. So it does that only in a run that starts with such a change.

// NeedsListings reports whether a run that starts now would find a wrong entry in some directory.
func NeedsListings(spec *policy.Spec) bool {
	units, _ := held.Of(spec).Units() // The run's Holder meets the same error, and reports it.
	return slices.ContainsFunc(units, func(unit held.Unit) bool {
		onHost := nofollow.KindOf(unit.Path)
		return nofollow.KindOf(unit.Stored) != onHost || onHost == unix.S_IFLNK
	})
}

// A Listing has the corrections for one directory: the d_type of some of its names, or DT_UNKNOWN for one to leave out.
type Listing map[string]uint8

// ListingOf returns the corrections for a directory. Most have none.
func (h *Holder) ListingOf(dir string) (listing Listing) {
	for path, l := range h.view.byPath {
		if filepath.Dir(path) != dir || l.cover.HasText {
			continue
		}
		var stat unix.Stat_t
		_ = unix.Fstat(l.fd, &stat) // It fails for what looks missing, and leaves the type DT_UNKNOWN.
		if stat.Mode&unix.S_IFMT == nofollow.KindOf(path) {
			continue
		}
		if listing == nil {
			listing = Listing{}
		}
		listing[filepath.Base(path)] = uint8(stat.Mode >> 12) // This is IFTODT.
	}
	return listing
}

// Correct takes what the kernel's getdents64 has returned, and returns what the command gets. It reuses the memory.
func (l Listing) Correct(entries []byte) []byte {
	// These are offsets in a struct linux_dirent64.
	const lengthAt, typeAt, nameAt = 16, 18, 19
	kept := entries[:0]
	for len(entries) > nameAt {
		length := int(binary.NativeEndian.Uint16(entries[lengthAt:]))
		entry := entries[:length]
		entries = entries[length:]
		name, _, _ := bytes.Cut(entry[nameAt:], []byte{0})
		if kind, isCorrected := l[string(name)]; isCorrected {
			if kind == unix.DT_UNKNOWN {
				continue
			}
			entry[typeAt] = kind
		}
		kept = append(kept, entry...)
	}
	return kept
}
