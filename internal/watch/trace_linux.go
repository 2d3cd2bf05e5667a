package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
	"cordon/internal/proc"
)

// In the reduced tier no mount stands behind the guard, so it must not be misled by
// how a path is spelled. What is not plain is followed by descriptors, and what
// cannot be followed is refused.

// unfollowed is a place of which nothing is told.
var unfollowed = ledger.Place{Path: "/proc", Exists: true}

// findOnHost takes the result of the last call of absolute.
func (p *process) findOnHost(path string, follow bool) ledger.Place {
	if !strings.Contains(path, "/..") {
		fd, err := p.view.locate(path, follow)
		if err == nil {
			_ = unix.Close(fd)
		}
		if err == nil || isMissing(err) {
			return ledger.Place{Path: filepath.Clean(path), Exists: err == nil}
		}
	}
	start := p.proc("fd/" + strconv.Itoa(int(p.last.dir)) + "/")
	if p.last.dir == unix.AT_FDCWD {
		start = p.proc("cwd/")
	}
	if filepath.IsAbs(p.last.path) {
		start = ""
	}
	at, isReopened, err := p.trace(start+p.last.path, follow)
	if err != nil {
		p.err = err
		return unfollowed
	}
	// A descriptor that the caller gave, such as stdout, is the command's to use.
	if isReopened && !p.guard.IsInWritable(at.Path) {
		return unfollowed
	}
	return at
}

// trace resolves an absolute path a name at a time. isReopened says that it ends in a descriptor's link.
func (p *process) trace(rest string, follow bool) (at ledger.Place, isReopened bool, err error) {
	const maxLinks = 42 // the kernel's, and two to reach the start
	here := spot{fd: -1}
	defer func() { _ = unix.Close(here.fd) }()
	err = here.enter("/", 0)
	for links := 0; rest != "" && err == nil; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		if p.view.steps++; p.view.steps > maxSteps || links > maxLinks {
			return at, false, unix.ELOOP
		}
		if here.path == "/proc" && (name == "self" || name == "thread-self") {
			name, rest = p.ownFolder(name, rest)
		}
		target, linkErr := here.readlink(name)
		switch isReopened = false; {
		case isMissing(linkErr):
			return ledger.Place{Path: filepath.Join(here.path, name, rest)}, false, nil
		case linkErr != nil || rest == "" && !follow:
			err = here.enter(name, unix.O_NOFOLLOW)
		case policy.Within(filepath.Dir(here.path), "/proc"): // only the kernel can follow those of a process
			err, isReopened, links = here.enter(name, 0), true, links+1
		default:
			if rest, links = strings.TrimSuffix(target+"/"+rest, "/"), links+1; filepath.IsAbs(target) {
				err = here.enter("/", 0)
			}
		}
	}
	return ledger.Place{Path: here.path, Exists: true}, isReopened, err
}

func (p *process) ownFolder(name, rest string) (string, string) {
	if name == "thread-self" {
		rest = "task/" + strconv.Itoa(p.Thread) + "/" + rest
	}
	return proc.Field(p.Thread, "Tgid"), rest
}

// A spot is a file that is held, and where the kernel says that it is.
type spot struct {
	fd   int
	path string
}

func (s *spot) enter(name string, flags int) error {
	fd, err := unix.Openat(s.fd, name, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return err
	}
	_ = unix.Close(s.fd)
	s.fd = fd
	s.path, err = os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return err
}

func (s *spot) readlink(name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(s.fd, name, buffer[:])
	return string(buffer[:max(n, 0)]), err
}

// refuseUnfollowed fails a change that the guard has not judged, with the error that the kernel would most likely give.
func (p *process) refuseUnfollowed() {
	errno, isErrno := errors.AsType[unix.Errno](p.err)
	switch {
	case p.err == nil && !p.lost:
	case isErrno:
		p.Skip(errno)
	default:
		p.Skip(unix.ENOENT)
	}
}
