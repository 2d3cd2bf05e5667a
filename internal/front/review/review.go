// Package review keeps the changes that commands make to the workspace out of it, until the user applies or discards
// them.
//
// Under --review the workspace is the lower directory of an overlayfs mount, and commands write to its upper
// directory. Everything in there is untrusted: names, modes, symlinks and contents. Beside it lie the bases, which
// record how the host had each path when it was first changed. docs/stored-files.md describes the layout.
//
// The files, in the order in which a change passes through them:
//
//   - run.go prepares the layer for a run, and takes the bases when the last run ends.
//   - scan.go walks the upper directory, and compare.go decides for each path whether it is a change or a conflict.
//   - vet.go refuses the changes that the policy forbids, and secrets.go adds what holds for secret files.
//   - apply.go chooses what can be applied, and install.go writes it to the workspace.
//
// All access to the two directories goes through package filetree, which never follows a symlink.
package review

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

const (
	formatVersion = "1"
	// aboutFile names the session and the project. It is also the lock: runs hold it shared, and whoever takes bases,
	// applies or discards holds it exclusively.
	aboutFile = "/review"
	// layerDir holds the overlay's directories. It exists only while something may be pending.
	layerDir = "/layer"
	// sinceFile has the start of the first run whose changes have no bases yet.
	sinceFile = layerDir + "/since"
	basesFile = layerDir + "/bases"
	// turnFile is locked by a run during Enter and Leave. If a run is stopped there, the next one can find it by
	// that lock and have it finish.
	turnFile = "/turn"
	// longestLine holds a quoted path and a session's name.
	longestLine = unix.PathMax * 8

	notOpen = -1
)

// A Review holds the pending changes of one session in one project.
type Review struct {
	spec *policy.Spec
	dir  string
	// command is the command line that lists its changes.
	command string
	// isForeign is set if the workspace is not the directory on which the changes were made.
	isForeign bool
	// lock is a descriptor of aboutFile, or notOpen.
	lock int
}

// Command returns the command line that lists the changes.
func (r *Review) Command() string { return r.command }

// Exists reports whether anything is pending.
func (r *Review) Exists() bool { return hostfs.Exists(r.Layer()) }

// Layer returns the directory that holds the overlay's upper and work directories, and its mount point.
func (r *Review) Layer() string { return r.dir + layerDir }

func (r *Review) upperDir() string { return r.Layer() + "/upper" }

// openLock opens the lock file without locking it. The caller must unlock, which closes it.
func (r *Review) openLock() (err error) {
	err = os.MkdirAll(r.dir, 0o700)
	if err == nil {
		r.lock, err = unix.Open(r.dir+aboutFile, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	}
	if err == nil {
		err = r.checkFormat()
	}
	if err != nil {
		r.unlock()
		return fmt.Errorf("cannot open the changes under review: %w", err)
	}
	return nil
}

func (r *Review) checkFormat() error {
	about, _ := hostfs.Read(r.dir+aboutFile, longestLine) // A new review has none.
	if about != "" && !strings.HasPrefix(about, formatVersion+" ") {
		return fmt.Errorf("%s is damaged, or from a later release", r.dir)
	}
	return nil
}

// tryLock takes the lock, or converts the one that is held, without waiting.
func (r *Review) tryLock(mode store.FlockMode) bool { return store.TryFlock(r.lock, mode) == nil }

// lockExclusive fails if any run is using the layer. After success the caller must unlock.
func (r *Review) lockExclusive() error {
	if err := r.openLock(); err != nil {
		return err
	}
	if r.tryLock(store.Exclusive) {
		return nil
	}
	r.unlock()
	return &policy.Error{Cause: "a command is still at work on these changes", Hint: "wait for its end, or end it"}
}

func (r *Review) unlock() {
	_ = unix.Close(r.lock)
	r.lock = notOpen
}

// Discard drops the changes, all at once.
func (r *Review) Discard() error {
	if err := r.lockExclusive(); err != nil {
		return err
	}
	defer r.unlock()
	return r.discardLayer()
}

func (r *Review) discardLayer() error { return store.Discard(r.spec.StateDir, r.Layer()) }

// Count words a number of things as a sentence's subject, with its verb.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing + " is"
	}
	return strconv.Itoa(n) + " " + thing + "s are"
}
