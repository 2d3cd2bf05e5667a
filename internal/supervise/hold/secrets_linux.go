package hold

import (
	"errors"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/enforce/mountns"
)

// The store has only masked copies of secret files. This file shows a run as much of them as its own policy does.

// errSecret is the cause for refusing a change that would act on the masked copy, or store the real values.
var errSecret = errors.New("other runs must not see the values in a secret file there")

// showOwnVersions lays this run's versions over the masked copies in a directory's unit, and takes off those that are
// out of date.
func (h *Holder) showOwnVersions(unit held.Unit, versions []held.OwnVersion) (err error) {
	covers := map[string]mountns.Cover{}
	for path := range h.ownVersions {
		if isBeneath(path, unit.Path) {
			covers[path] = mountns.Cover{}
			delete(h.ownVersions, path)
		}
	}
	for _, version := range versions {
		if version.Path == unit.Path {
			continue
		}
		h.ownVersions[version.Path] = true
		covers[version.Path] = mountns.Cover{HasText: true, Text: version.Text, Mode: 0o444}
		if version.IsHosts {
			covers[version.Path] = mountns.Cover{Source: version.Path}
		}
	}
	for path, cover := range covers {
		err = errors.Join(err, h.view.set(path, cover))
	}
	return err
}

// refuseUsingMaskedCopy is for a call that changes, moves or copies what is at p. It fails if the command sees the real
// values there, as the call would silently put placeholders in their place.
func (h *Holder) refuseUsingMaskedCopy(p place) error {
	if !p.isHeld() {
		return nil
	}
	for _, version := range h.store.OwnVersions(p.unit) {
		if version.IsHosts && hostfs.Within(version.Path, p.path) {
			return &RefusedError{errSecret}
		}
	}
	return nil
}
