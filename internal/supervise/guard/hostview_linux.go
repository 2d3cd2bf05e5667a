package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// A hostView is the view of a command that has no mount namespace, and uses the host's own paths.
//
// Landlock cannot make part of a writable directory read-only, nor keep a directory from being renamed. So the guard
// refuses the calls that mounts would refuse, and compares the protected files with snapshots to catch a race.
type hostView struct {
	guard *Guard
	// snapshots has the last known state of each protected file. It is nil if none were recorded.
	snapshots map[string]snapshot
}

// There are no mounts, so these methods have nothing to do.

func (*hostView) attach(int, mountFunc)       {}
func (*hostView) restoreMounts([]policy.Rule) {}
func (*hostView) IsMountPoint(string) bool    { return false }
func (*hostView) Mount(policy.Rule) error     { return errors.ErrUnsupported }
func (*hostView) isOnPrivateMount(int) bool   { return false }

func (*hostView) chmodMounted(string, uint32) error { return errors.ErrUnsupported }

func (*hostView) kindOf(path string) uint32 { return nofollow.KindOf(path) }

// looksMissing is always false, because Landlock does not restrict lstat.
func (*hostView) looksMissing(string) bool { return false }

func (h *hostView) isOnlyGuarded(path string) bool {
	spec := h.guard.spec
	return spec.Decide(path).Access == policy.ReadOnly && spec.OuterWritable(path) != ""
}

func (h *hostView) refuseAsMountWould(change event.Change, at event.Place) Verdict {
	if change.Fails(at) {
		return Verdict{}
	}
	if h.isOnlyGuarded(at.Path) {
		return verdict.ByPolicy(unix.EACCES, at.Path)
	}
	displacesFile := change == event.Remove || change == event.Replace
	if displacesFile && slices.Contains(h.guard.spec.Unmovable, at.Path) {
		return verdict.ByPolicy(unix.EBUSY, at.Path)
	}
	return Verdict{}
}

// needsEXDEV is true at the border of the writable directories. Programs answer EXDEV by copying file by file, so the
// guard gets to judge each file, which it does not when a whole tree is renamed.
func (h *hostView) needsEXDEV(from, to event.Place) bool {
	return from.Exists && h.guard.IsInWritable(from.Path) != h.guard.IsInWritable(to.Path)
}

// maxSnapshots bounds the number of files that are compared, since a protected directory may hold any number.
const maxSnapshots = 256

// A snapshot is the state of a protected file, with its ctime.
type snapshot struct {
	fileState
	changed time.Time
}

func takeSnapshot(path string) snapshot {
	changed := changeTime(path) // The time is read first, so that a write between the two reads shows in the next check.
	return snapshot{fileState: stateOf(path), changed: changed}
}

// matches reports whether the file is as it was. A new hard link counts as a change. For a file that cannot be read,
// as when it is too large, only the ctime is compared.
func (before snapshot) matches(now snapshot) bool {
	if now.isUnverifiable && now.text == "" {
		return now.changed.Equal(before.changed)
	}
	now.isUnverifiable = now.isUnverifiable || before.isUnverifiable // Losing a hard link is no change.
	return now.isSameToGit(before.fileState)
}

// comparedPaths lists the protected files that are compared: those that rules name, and then, breadth first, those
// in the protected directories.
func (h *hostView) comparedPaths() []string {
	// git's hooks come first, so that other large directories cannot use up maxSnapshots before them.
	var hooksDirs, others []string
	for _, rule := range h.guard.readOnly {
		switch {
		case rule.Found || rule.Downloads: // The host changes these in its ordinary work.
		case filepath.Base(rule.Path) == gitrepo.HooksDir:
			hooksDirs = append(hooksDirs, rule.Path)
		default:
			others = append(others, rule.Path)
		}
	}
	paths := slices.Concat(hooksDirs, others)
	for i := 0; i < len(paths) && len(paths) < maxSnapshots; i++ {
		names, _ := nofollow.ListDir(paths[i], maxSnapshots-len(paths)) // Most of the paths are not directories.
		for _, name := range names {
			path := paths[i] + "/" + name
			if gitrepo.IsHookName(name) && h.isOnlyGuarded(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (h *hostView) recordProtected() {
	h.snapshots = map[string]snapshot{}
	for _, path := range h.comparedPaths() {
		h.snapshots[path] = takeSnapshot(path)
	}
}

func (h *hostView) checkProtected() {
	if h.snapshots == nil {
		return
	}
	paths := h.comparedPaths()
	isListComplete := len(paths) < maxSnapshots
	for path := range h.snapshots {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		before, isKnown := h.snapshots[path]
		if !isKnown && !isListComplete {
			continue // The file need not be new: the limit may have left it out of the earlier list.
		}
		// A change within one tick of the clock leaves the ctime as it was, so the last check reads every file.
		if isKnown && !h.guard.isFinishing && changeTime(path).Equal(before.changed) {
			continue
		}
		h.checkFile(path, before)
		h.snapshots[path] = takeSnapshot(path)
	}
}

// checkFile reports a harmful change to a protected file.
func (h *hostView) checkFile(path string, before snapshot) {
	g := h.guard
	now, rule := takeSnapshot(path), g.spec.Decide(path)
	if before.matches(now) || rule.GitConfig && now.isPlainFile() && g.isHarmlessConfig(path, before.text, now.text) {
		return
	}
	// A racing command could put back a policy that the user has allowed earlier, which may be a wider one.
	if g.wasHeld(path) && !held.HasPolicyName(path) {
		return
	}
	g.report(path, event.ReasonAppeared, rule.Origin.String())
}
