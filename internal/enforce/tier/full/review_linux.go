package full

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// forgetRemoved takes out of the view the host's paths that earlier commands have removed from the copy under review.
// Nothing can be mounted there, and nothing has to be, as the overlay does not show the host's file. The policy
// still applies when the changes are applied. The run must hold the review's lock, so that they are not discarded.
func forgetRemoved(view *policy.View, upper string) {
	isGone := func(path string, wantsDir bool) bool {
		name, isInside := strings.CutPrefix(path, view.Workspace+"/")
		return isInside && hidesLower(upper, name, wantsDir)
	}
	view.Rules = slices.DeleteFunc(view.Rules, func(rule policy.Rule) bool { return isGone(rule.Path, rule.IsDir) })
	isGoneAsItWas := func(path string) bool {
		var host unix.Stat_t
		return unix.Lstat(path, &host) == nil && isGone(path, host.Mode&unix.S_IFMT == unix.S_IFDIR)
	}
	isShown := func(path string) bool { return view.Decide(path).Access != policy.Hidden }
	// These lists are still the Spec's own.
	view.Unmovable = slices.DeleteFunc(slices.Clone(view.Unmovable), isGoneAsItWas)
	view.NestedGitFiles = slices.DeleteFunc(slices.Clone(view.NestedGitFiles), isGoneAsItWas)
	view.HiddenTracked = slices.DeleteFunc(slices.Clone(view.HiddenTracked), isShown)
}

// hidesLower reports whether an overlay's upper directory has removed the relative path name, or has put there
// something other than a directory if wantsDir is set, or a regular file if it is not. It is false in doubt.
func hidesLower(upper, name string, wantsDir bool) bool {
	path, isUnderOpaque := upper, false
	var stat unix.Stat_t
	for part := range strings.SplitSeq(name, "/") {
		if path != upper && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			return true
		}
		isUnderOpaque = isUnderOpaque || path != upper && isOpaque(path)
		path = hostfs.Join(path, part)
		if err := unix.Lstat(path, &stat); err != nil {
			return isUnderOpaque && errors.Is(err, unix.ENOENT)
		}
	}
	kind := stat.Mode & unix.S_IFMT
	return wantsDir && kind != unix.S_IFDIR || !wantsDir && kind != unix.S_IFREG
}

// isOpaque reports whether a directory was removed and made again, so that the lower one does not show through.
func isOpaque(dir string) bool {
	var value [1]byte
	size, err := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
	return err == nil && size == 1 && value[0] == 'y'
}
