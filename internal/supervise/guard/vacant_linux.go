package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// changeVacant refuses to make a protected path, or a symlink on the way to one.
func (g *Guard) changeVacant(change event.Change, at event.Place) Verdict {
	for i, rule := range g.protected {
		makesWay, wasVacant := change == event.Make && hostfs.Within(rule.Path, at.Path), i < len(g.spec.Vacant)
		if (makesWay || wasVacant && hostfs.Within(at.Path, rule.Path)) && (g.spec.Review || mayExist(filepath.Dir(at.Path))) {
			if at.Exists {
				g.checkVacant() // first, so that this attempt is not taken for its cause
			}
			return refusal(unix.EACCES, at.Path, event.ReasonProtected, rule.Origin.String())
		}
	}
	return Verdict{}
}

// moveOntoProtected refuses to move a folder into place that has a protected path in it.
func (g *Guard) moveOntoProtected(from, to event.Place) Verdict {
	for _, rule := range g.protected {
		if !hostfs.Within(rule.Path, to.Path) || g.spec.Decide(to.Path).Access != policy.Writable {
			continue
		}
		// What cannot be examined, as in a closed folder, may be there.
		if found, err := occupant(from.Path + strings.TrimPrefix(rule.Path, to.Path)); found != "" || err != nil {
			return refusal(unix.EACCES, rule.Path, event.ReasonProtected, rule.Origin.String())
		}
	}
	return Verdict{}
}

func (g *Guard) checkVacant() {
	g.vacant = slices.DeleteFunc(g.vacant, func(rule policy.Rule) bool {
		path := g.occupantOrFail(rule.Path)
		if path == "" || g.condemn(path, rule.Origin.String(), g.ties(path)) {
			return false
		}
		// From here on it is like any protected file.
		if path == rule.Path && kindOf(path) != unix.S_IFLNK {
			g.covers.rules = append(g.covers.rules, rule)
		}
		return true
	})
}

// occupant returns path if it exists, or else a symlink on the way to it, or "".
func occupant(path string) (string, error) {
	fd, err := locate(unix.AT_FDCWD, path)
	switch {
	case err == nil:
		_ = unix.Close(fd)
		return path, nil
	case errors.Is(err, unix.ELOOP):
		return occupant(filepath.Dir(path))
	case hostfs.IsMissing(err):
		return "", nil
	}
	return "", err
}

// occupantOrFail is for the checks of the files, and ends the run if it cannot tell. The host cannot use what
// lies in a closed folder or past the longest path either, and the next run keeps such a folder closed.
func (g *Guard) occupantOrFail(path string) string {
	found, err := occupant(path)
	if err != nil && !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ENAMETOOLONG) {
		g.fail("check", path, err)
	}
	return found
}
