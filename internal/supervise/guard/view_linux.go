package guard

import (
	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/indexes"
)

// A view is the file tree as the command sees it, and the means by which its protected files stay read-only.
// [New] picks one of two. In a [mountView] mounts protect the files, and the guard keeps those mounts in place.
// In a [hostView] the command uses the host's own paths, and only the guard protects the files.
type view interface {
	indexes.View

	// attach is [Guard.KeepCovered].
	attach(root int, mount mountFunc)

	// kindOf returns the S_IFMT bits of what the command has at a path with no symlink in it, or 0.
	kindOf(path string) uint32
	// looksMissing reports whether the command's lstat fails on a path, although the host may have a file there.
	looksMissing(path string) bool
	// isOnPrivateMount is [Guard.IsOnPrivateMount].
	isOnPrivateMount(fd int) bool
	// chmodMounted sets the mode of the file that is mounted on path.
	chmodMounted(path string, mode uint32) error

	// isOnlyGuarded reports whether path is read-only by the policy, while the kernel would let it be written.
	isOnlyGuarded(path string) bool
	// refuseAsMountWould refuses a change that a mount would refuse, if that mount does not exist.
	refuseAsMountWould(change event.Change, at event.Place) Verdict
	// needsEXDEV reports whether a rename or link would cross from one mount to another, if those do not exist.
	needsEXDEV(from, to event.Place) bool

	// recordProtected remembers the state of the protected files that no mount keeps from changing.
	recordProtected()
	// checkProtected reports those of the recorded files that have changed.
	checkProtected()
	// restoreMounts mounts again each of the rules whose mount the kernel has dropped.
	restoreMounts(rules []policy.Rule)
}

// A mountFunc mounts a rule in the command's mount namespace. parent is a file descriptor of the directory that
// holds the rule's path there.
type mountFunc = func(rule policy.Rule, parent int) error

// KeepCovered gives the guard a file descriptor of the command's root directory, and a function that mounts a rule
// again. If the command has a mount namespace, call it before any call is judged and before [Guard.Check].
func (g *Guard) KeepCovered(root int, mount mountFunc) { g.view.attach(root, mount) }

// IsOnPrivateMount reports whether an open file lies in a private directory that is a mount of its own. That can be
// answered even if the file's path is too long for the kernel to tell.
func (g *Guard) IsOnPrivateMount(fd int) bool { return g.view.isOnPrivateMount(fd) }
