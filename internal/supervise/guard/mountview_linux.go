package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
)

// A mountView is the view of a command that has a mount namespace of its own.
//
// When the host replaces a file by a rename, as editors and git do, the kernel drops every mount on that file. The
// command could then write a protected file or read a masked one, so the guard mounts it again.
type mountView struct {
	guard *Guard
	// root is a file descriptor of the command's root directory.
	root  int
	mount mountFunc
}

func (m *mountView) attach(root int, mount mountFunc) { m.root, m.mount = root, mount }

// The kernel refuses changes to what is mounted, so these methods have nothing to do.

func (*mountView) isOnlyGuarded(string) bool                            { return false }
func (*mountView) refuseAsMountWould(event.Change, event.Place) Verdict { return Verdict{} }
func (*mountView) needsEXDEV(_, _ event.Place) bool                     { return false }
func (*mountView) recordProtected()                                     {}
func (*mountView) checkProtected()                                      {}

// openPath returns an O_PATH file descriptor of what the command has at an absolute path with no symlink in it.
func (m *mountView) openPath(path string) (int, error) { return nofollow.OpenPath(m.root, "."+path) }

func (m *mountView) kindOf(path string) uint32 {
	fd, err := m.openPath(path)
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

func (m *mountView) looksMissing(path string) bool {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(m.root, path, &how)
	if err != nil {
		return true
	}
	_ = unix.Close(fd)
	return false
}

func (m *mountView) isOnPrivateMount(fd int) bool {
	wanted, err := mountID(fd)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(m.guard.spec.Rules, func(rule policy.Rule) bool {
		if rule.Access != policy.Private {
			return false
		}
		dir, err := m.openPath(rule.Path)
		if err != nil {
			return false
		}
		defer unix.Close(dir)
		id, err := mountID(dir)
		return err == nil && id == wanted
	})
}

func mountID(fd int) (uint64, error) {
	var stat unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id, err
}

func (m *mountView) restoreMounts(rules []policy.Rule) {
	for _, rule := range rules {
		if m.guard.err != nil {
			return
		}
		m.restoreMount(rule)
	}
}

// restoreMount mounts a rule again if that is needed. It checks the result and tries several times, because the host
// may be replacing the file once more.
func (m *mountView) restoreMount(rule policy.Rule) {
	const maxAttempts = 5
	g := m.guard
	var cause error
	for attempts := 0; ; attempts++ {
		kind, isExposed, err := m.isExposed(rule.Path)
		if err != nil {
			g.fail("check", rule.Path, err)
			return
		}
		if !isExposed || g.isUnderHeld(rule.Path) {
			return
		}
		if attempts == maxAttempts {
			g.err = fmt.Errorf("ended the run: %s was replaced, and cannot be made %v again: %w",
				hostfs.Shorten(rule.Path, g.spec.Home), rule.Access, cause)
			return
		}
		cause = m.mountAgain(rule, kind)
		if cause != nil {
			continue
		}
		cause = errors.New("it keeps changing") // This is the cause if the next look finds the file exposed again.
		isMaskedConfig := rule.GitConfig && g.isMasked(rule.Path)
		if !rule.HostRewrites && !isMaskedConfig && !g.wasHeld(rule.Path) {
			g.report(rule.Path, event.ReasonReplaced, rule.Origin.String())
		}
	}
}

// isExposed reports whether the command finds a file at path that has no mount on it. kind has that file's S_IFMT bits.
func (m *mountView) isExposed(path string) (kind uint32, isExposed bool, err error) {
	fd, err := nofollow.OpenPath(m.root, path[1:])
	switch {
	case errors.Is(err, unix.ELOOP):
		return unix.S_IFLNK, true, nil
	case hostfs.IsMissing(err):
		return 0, false, nil
	case errors.Is(err, unix.EACCES):
		// The command cannot pass a directory without search permission either. The next check looks again.
		return 0, false, nil
	case err != nil:
		return 0, false, err
	}
	defer unix.Close(fd)
	var stat unix.Statx_t
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &stat)
	if errors.Is(err, unix.ENOENT) {
		return 0, false, nil // Its removal is held.
	}
	if err != nil {
		return 0, false, err
	}
	kind, isExposed = uint32(stat.Mode)&unix.S_IFMT, stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0
	if isExposed && kind == unix.S_IFLNK && (hold.IsPlaceholder(path) || nofollow.KindOf(path) != unix.S_IFLNK) {
		return 0, false, nil // It is or was only there for a held file to be mounted on.
	}
	return kind, isExposed, nil
}

// mountAgain mounts a rule on the file that is now at its path. kind has that file's S_IFMT bits.
func (m *mountView) mountAgain(rule policy.Rule, kind uint32) error {
	if kind == unix.S_IFLNK {
		return errors.New("it is now reached through a symlink")
	}
	if rule.Access == policy.Cached {
		return errors.New("it is a cache")
	}
	rule.IsDir = kind == unix.S_IFDIR
	return m.guard.mountCurrent(rule)
}

// IsMountPoint reports whether something is mounted on a path with no symlink in it.
func (m *mountView) IsMountPoint(path string) bool {
	kind, isExposed, err := m.isExposed(path)
	return err == nil && kind != 0 && !isExposed
}

// Mount mounts a rule on top of what is at its path.
func (m *mountView) Mount(rule policy.Rule) error {
	parentPath := filepath.Dir(rule.Path)
	parent, err := m.openPath(parentPath)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	// Under review the command's directory is an overlay's. That matters only where the host's file is the source.
	isOnOverlay := m.guard.spec.Review && rule.Masking != nil
	if !isOnOverlay && !isSameFile(parent, parentPath) {
		return errors.New("its folder has been moved")
	}
	return m.mount(rule, parent)
}

func (m *mountView) chmodMounted(path string, mode uint32) error {
	fd, err := m.openPath(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Statx_t
	if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &stat); err != nil {
		return err
	}
	if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return unix.EBUSY // The host has just replaced the file, and this one is its own.
	}
	return unix.Chmod(nofollow.ProcPath(fd), mode&0o777)
}

// isSameFile reports whether an open file is the one that the host has at path.
func isSameFile(fd int, path string) bool {
	var opened, atPath unix.Stat_t
	if unix.Fstat(fd, &opened) != nil || unix.Lstat(path, &atPath) != nil {
		return false
	}
	return opened.Dev == atPath.Dev && opened.Ino == atPath.Ino
}
