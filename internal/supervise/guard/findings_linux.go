package guard

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
)

// This file has what the guard does about a file that a check has found: it tells the user, and it renames the file
// if that is the run's work. It never deletes one.

// setAsideOrReport deals with a file that the host would execute or obey, and reports whether it has renamed it.
// It leaves a file in place unless isRunsWork is set, because the file may be the user's.
func (g *Guard) setAsideOrReport(path, rule string, isRunsWork bool) (isSetAside bool) {
	if isRunsWork {
		newName, err := g.setAside(path)
		if err == nil {
			g.report(path, event.ReasonSetAside, rule, newName)
			return true
		}
	}
	g.report(path, event.ReasonAppeared, rule, "")
	return false
}

// report adds to what [Guard.Finish] returns. It keeps one finding for each path.
func (g *Guard) report(path string, reason event.Reason, rule, detail string) {
	const maxFindings = 1000
	finding := event.Denial{Kind: event.KindProtect, Target: path, Reason: reason, Rule: rule, Detail: detail}
	i := slices.IndexFunc(g.findings, func(earlier event.Denial) bool { return earlier.Target == path })
	if i < 0 {
		if len(g.findings) < maxFindings {
			g.findings = append(g.findings, finding)
		}
		return
	}
	// A harmful file that is still in place matters most, and a mount that was restored matters least.
	if reason == event.ReasonAppeared || g.findings[i].Reason == event.ReasonReplaced {
		g.findings[i] = finding
	}
}

// setAside gives the file at path a name that no program looks for, in the same directory.
func (g *Guard) setAside(path string) (newName string, err error) {
	if !g.IsInWritable(path) {
		return "", unix.EPERM
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	newName = name + gitrepo.SetAsideMark + strings.ToLower(rand.Text()[:6])
	err = renameInDir(dir, name, newName)
	if errors.Is(err, unix.EACCES) {
		g.restoreOwnersRights(dir)
		err = renameInDir(dir, name, newName)
	}
	return newName, err
}

// restoreOwnersRights does chmod u+rwx on dir and on the writable directories above it. A command may have taken
// those rights away to keep the guard from what it has made.
func (g *Guard) restoreOwnersRights(dir string) {
	if !g.isWritable(dir) {
		return
	}
	g.restoreOwnersRights(filepath.Dir(dir))
	fd, err := openNoSymlinks(unix.AT_FDCWD, dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&0o700 != 0o700 {
		// fchmod does not take an O_PATH file descriptor. If this fails, so does the caller's next step.
		_ = unix.Chmod(procPath(fd), stat.Mode&0o7777|0o700)
	}
}
