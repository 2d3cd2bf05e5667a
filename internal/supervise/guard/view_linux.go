package guard

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// IsOnPrivateMount reports whether an open file lies in a private folder that is a mount of its own.
// It serves where the file's path is too long for the kernel to tell.
func (g *Guard) IsOnPrivateMount(fd int) bool {
	mount, err := mountOf(fd)
	if err != nil || !g.spec.HasMounts {
		return false
	}
	return slices.ContainsFunc(g.spec.Rules, func(rule policy.Rule) bool {
		if rule.Access != policy.Private {
			return false
		}
		folder, err := locate(g.covers.view, "."+rule.Path)
		if err != nil {
			return false
		}
		defer unix.Close(folder)
		private, err := mountOf(folder)
		return err == nil && private == mount
	})
}

func mountOf(fd int) (uint64, error) {
	var stat unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id, err
}

// kindInView returns the S_IFMT bits of what the command has at a path with no symlink in it, or 0.
func (g *Guard) kindInView(path string) uint32 {
	if !g.spec.HasMounts {
		return kindOf(path)
	}
	fd, err := locate(g.covers.view, "."+path)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// isMissingInView reports whether the command's lstat finds nothing at a path that the host has.
func (g *Guard) isMissingInView(path string) bool {
	if !g.spec.HasMounts {
		return false // Landlock does not govern lstat.
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(g.covers.view, path, &how)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err != nil
}
