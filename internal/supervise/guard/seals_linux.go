package guard

import (
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/policy"
)

// In the reduced tier no mount covers a protected path or holds a pin. The guard
// refuses the calls that the mounts would, and compares the files with what they were.

// maxSealed bounds the files that are compared, as a protected folder may hold any number.
const maxSealed = 256

type seal struct {
	version
	changed time.Time
}

// stillHolds goes by the time for a file that is too large to be read. A new hard link counts as a change.
func (s seal) stillHolds(now version, changed time.Time) bool {
	if now.obscure && now.text == "" {
		return changed.Equal(s.changed)
	}
	now.obscure = now.obscure || s.obscure
	return now.resembles(s.version)
}

// isUncovered reports whether only the guard keeps the command from a path.
func (g *Guard) isUncovered(path string) bool {
	return !g.spec.HasMounts && g.spec.Decide(path).Access == policy.ReadOnly && g.spec.OuterWritable(path) != ""
}

// IsInWritable reports whether path lies in a writable tree of the host's.
func (g *Guard) IsInWritable(path string) bool {
	return g.spec.Decide(path).Access == policy.Writable || g.isUncovered(path)
}

// crossesMounts reports whether the full tier would refuse to move or link a file, on which programs copy it, in the guard's sight.
func (g *Guard) crossesMounts(from, to event.Place) bool {
	return !g.spec.HasMounts && from.Exists && g.IsInWritable(from.Path) != g.IsInWritable(to.Path)
}

// refuseUncovered leaves the note to the ledger, as a mount would.
func (g *Guard) refuseUncovered(change event.Change, at event.Place) Verdict {
	switch {
	case g.spec.HasMounts || change.Fails(at):
	case g.isUncovered(at.Path):
		return Verdict{Errno: unix.EACCES, Denial: event.Denial{Target: at.Path}}
	case (change == event.Remove || change == event.Replace) && slices.Contains(g.spec.Pins, at.Path):
		return Verdict{Errno: unix.EBUSY, Denial: event.Denial{Target: at.Path}}
	}
	return Verdict{}
}

// sealed lists the files that are compared: those that rules name, and then what their folders hold.
func (g *Guard) sealed() (paths []string) {
	for _, rule := range g.protected[len(g.spec.Vacant):] {
		if !rule.Dotenv && !rule.Downloads {
			paths = append(paths, rule.Path)
		}
	}
	// git's hooks come first, or a project with many skills would leave no room for them.
	slices.SortStableFunc(paths, func(a, b string) int { return hooksFirst(a) - hooksFirst(b) })
	for i := 0; i < len(paths) && len(paths) < maxSealed; i++ {
		names, _ := listFolder(paths[i], maxSealed-len(paths)) // most are files
		for _, name := range names {
			if path := paths[i] + "/" + name; gitrepo.IsHookName(name) && g.isUncovered(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func hooksFirst(path string) int {
	if filepath.Base(path) == gitrepo.HooksDir {
		return 0
	}
	return 1
}

func (g *Guard) seal() {
	g.seals = map[string]seal{}
	for _, path := range g.sealed() {
		g.seals[path] = seal{changed: changeTime(path), version: versionOf(path)}
	}
}

func (g *Guard) checkSeals() {
	if g.seals == nil {
		return
	}
	paths := g.sealed()
	isComplete := len(paths) < maxSealed
	for path := range g.seals {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		before, known := g.seals[path]
		changed := changeTime(path)
		// A change within one tick of the clock leaves the time as it was.
		if !known && !isComplete || known && changed.Equal(before.changed) && !g.finishing {
			continue
		}
		now, rule := versionOf(path), g.spec.Decide(path)
		isHarmless := before.stillHolds(now, changed)
		if !isHarmless && rule.GitConfig && now.kind == unix.S_IFREG && !now.obscure {
			_, isHarmless = g.acceptable(filepath.Dir(path), before.text, now.text)
		}
		if !isHarmless && g.condemn(path, rule.Origin.String(), g.ties(path)) && before.kind == unix.S_IFREG && !before.obscure {
			if err := restore(path, before.version); err != nil {
				g.fail("put back", path, err)
			}
		}
		g.seals[path] = seal{changed: changeTime(path), version: versionOf(path)}
	}
}

func restore(path string, v version) error {
	if err := create(unix.AT_FDCWD, path, v.text, v.mode); err != nil {
		return err
	}
	file, _, err := openRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fchmod(int(file.Fd()), v.mode)
}
