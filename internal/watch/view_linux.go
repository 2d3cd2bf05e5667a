package watch

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
)

// A view is the command's files, seen from outside. It opens nothing but O_PATH
// descriptors and never lets the kernel follow a symlink, so the command cannot
// lead it out to the host's files, nor make it wait on a FIFO.
type view struct {
	root int
	// steps counts the names looked up one by one for this call, while others wait.
	steps int
}

const maxSteps = 2000

// locate opens a path that has no symlink, unless follow is off and that is its last name.
func (v *view) locate(path string, follow bool) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(v.root, path, &how)
}

// find resolves an absolute path as the kernel is about to.
func (v *view) find(path string, follow bool) ledger.Place {
	// Nearly every path is what it seems, and one call shows that.
	if !strings.Contains(path, "/..") {
		fd, err := v.locate(path, follow)
		if err == nil {
			_ = unix.Close(fd)
		}
		if !errors.Is(err, unix.ELOOP) {
			return ledger.Place{Path: filepath.Clean(path), Exists: !isMissing(err)}
		}
	}
	return v.walk(path, follow)
}

func isMissing(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// walk is find, a name at a time.
func (v *view) walk(rest string, follow bool) ledger.Place {
	const maxLinks = 40
	at, links := "/", 0
	for rest != "" && !policy.Within(at, "/proc") { // whose links mean nothing out here
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." || name == ".." {
			at = filepath.Join(at, name)
			continue
		}
		if v.steps++; v.steps > maxSteps {
			return unfollowed
		}
		next := filepath.Join(at, name)
		target, err := v.readlink(next)
		switch {
		case err != nil || links == maxLinks:
			return ledger.Place{Path: filepath.Join(next, rest), Exists: !isMissing(err)}
		case target == "" || rest == "" && !follow:
			at = next
		default:
			if links++; filepath.IsAbs(target) {
				at = "/"
			}
			rest = strings.TrimSuffix(target+"/"+rest, "/")
		}
	}
	if rest != "" {
		at += "/" + rest
	}
	return ledger.Place{Path: at, Exists: true}
}

// readlink returns a symlink's content, or "" for anything else that exists.
func (v *view) readlink(path string) (string, error) {
	fd, err := v.locate(path, false)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var buffer [unix.PathMax]byte
	if n, err := unix.Readlinkat(fd, "", buffer[:]); err == nil {
		return string(buffer[:n]), nil
	}
	return "", nil
}
