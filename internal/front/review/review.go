// Package review keeps what commands have changed in a copy of the workspace, until the user applies or discards that.
//
// The changes are an overlay's upper folder, and hostile. Beside it lie the bases: how the host had each path when
// it was first changed. docs/stored-files.md describes the layout.
package review

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/resolve/session"
)

const (
	formatVersion = "1"
	// aboutFile is also the lock, which runs share, and which whoever settles the changes has alone.
	aboutFile   = "/review"
	layerFolder = "/layer"
	// sinceFile has the start of the first run whose changes have no bases yet.
	sinceFile = layerFolder + "/since"
	basesFile = layerFolder + "/bases"
	// turnFile is locked by a run while it enters or leaves, so that one which is stopped there can be made to finish.
	turnFile = "/turn"
	// longestLine holds a quoted path and a session's name.
	longestLine = unix.PathMax * 8
)

// A Review is one session's.
type Review struct {
	spec *policy.Spec
	dir  string
	// command is the one that lists its changes.
	command string
	// isForeign is set if the workspace is not the folder on which the changes were made.
	isForeign bool
	// lock is -1 unless it is held.
	lock int
}

// Command returns the one that lists the changes.
func (r *Review) Command() string { return r.command }

// Exists reports whether anything is pending.
func (r *Review) Exists() bool { return hostfs.Exists(r.Layer()) }

// Layer returns the folder with the overlay's.
func (r *Review) Layer() string { return r.dir + layerFolder }

func (r *Review) upper() string { return r.Layer() + "/upper" }

func (r *Review) openLock() (err error) {
	if err = os.MkdirAll(r.dir, 0o700); err == nil {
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
	if about, _ := hostfs.Read(r.dir+aboutFile, longestLine); about != "" && !strings.HasPrefix(about, formatVersion+" ") {
		return fmt.Errorf("%s is damaged, or from a later release", r.dir)
	}
	return nil
}

func (r *Review) tryLock(how int) bool { return unix.Flock(r.lock, how|unix.LOCK_NB) == nil }

// lockAlone is for whoever settles the changes, who must unlock.
func (r *Review) lockAlone() error {
	if err := r.openLock(); err != nil || r.tryLock(unix.LOCK_EX) {
		return err
	}
	r.unlock()
	return &policy.Error{Cause: "a command is still at work on these changes", Hint: "wait for its end, or end it"}
}

func (r *Review) unlock() {
	_ = unix.Close(r.lock)
	r.lock = -1
}

// Discard drops the changes, all at once.
func (r *Review) Discard() error {
	if err := r.lockAlone(); err != nil {
		return err
	}
	defer r.unlock()
	return r.drop()
}

func (r *Review) drop() error { return store.Discard(r.spec.StateDir, r.Layer()) }

// A Run is a command's hold on a review.
type Run struct {
	*Review
	// workspace is the folder that the run began on.
	workspace identity
}

// Enter readies the layer to be mounted. It comes while no other run can join the session.
func Enter(spec *policy.Spec) (*Run, error) {
	const patience = 8 * time.Second
	r := Of(spec)
	if err := r.openLock(); err != nil {
		return nil, err
	}
	defer r.takeTurn()()
	if err := r.checkNotBusyElsewhere(); err != nil {
		r.unlock()
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		// The session's other commands may have kept an overlay that is out of date. This takes it off.
		if r.tryLock(unix.LOCK_EX) {
			_ = unix.Rmdir(r.Layer() + "/mount") // there may be none
		}
		if r.tryLock(unix.LOCK_SH) {
			break
		}
		if time.Now().After(deadline) {
			r.unlock()
			return nil, &policy.Error{Cause: "the changes under review are being settled", Hint: "try again once that is done"}
		}
	}
	if err := r.prepare(); err != nil {
		r.unlock()
		return nil, fmt.Errorf("cannot make room for the changes under review: %w", err)
	}
	return &Run{r, identify(spec.Workspace)}, nil
}

// takeTurn waits for the runs that are entering or leaving. The lock on aboutFile is what keeps the changes whole,
// so a run can do without its turn.
func (r *Review) takeTurn() (endTurn func()) {
	endTurn, err := store.Lock(r.dir + turnFile)
	if err != nil {
		return func() {}
	}
	return endTurn
}

// checkNotBusyElsewhere fails if a command that began before the project was moved still has the layer mounted.
// That command is in another session, so this run could not share its mount, and a second one would corrupt the layer.
func (r *Review) checkNotBusyElsewhere() error {
	entry, err := readEntry(r.spec.StateDir, filepath.Base(r.dir))
	if err != nil || entry.Project == r.spec.Workspace || r.tryLock(unix.LOCK_EX) {
		return nil
	}
	return &policy.Error{
		Cause: "a command that began in " + hostfs.Shorten(entry.Project, r.spec.Home) + " is still at work on these changes",
		Hint:  "wait for its end, or end it",
	}
}

// describe records whose the changes are.
func (r *Review) describe() error {
	if about, _ := hostfs.Read(r.dir+aboutFile, longestLine); about == "" {
		about = fmt.Sprintf("%s %q %q\n", formatVersion, r.spec.Session.Name, r.spec.Session.Project)
		if _, err := unix.Pwrite(r.lock, []byte(about), 0); err != nil {
			return os.NewSyscallError("write", err)
		}
	}
	return writeProject(r.dir, r.spec.Workspace)
}

func (r *Review) prepare() error {
	if err := r.describe(); err != nil {
		return err
	}
	session.ForgetVolatile(r.Layer())
	workspace, err := os.Stat(r.spec.Workspace)
	if err := errors.Join(err, os.MkdirAll(r.Layer()+"/work", 0o700), os.MkdirAll(r.Layer()+"/mount", 0o700)); err != nil {
		return err
	}
	// The copy's root has the mode of this folder.
	if err = os.Mkdir(r.upper(), 0o700); err == nil {
		err = os.Chmod(r.upper(), workspace.Mode())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if since, err := r.readSince(); since != 0 || err != nil {
		return err
	}
	return hostfs.Replace(r.dir+sinceFile, strconv.AppendInt(nil, time.Now().UnixNano(), 10))
}

// readSince returns 0 if every change has its base.
func (r *Review) readSince() (int64, error) {
	text, err := hostfs.Read(r.dir+sinceFile, 64)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	since, _ := strconv.ParseInt(text, 10, 64) // after a crash, whatever the host has may be newer
	return max(since, 1), err
}

// Leave comes once the run's processes are gone. The last to leave takes the bases. It returns a note on what is pending.
func (r *Run) Leave() (note string, err error) {
	defer r.takeTurn()()
	defer r.unlock()
	if identify(r.spec.Workspace) != r.workspace {
		// What is at that path now would give wrong bases. They are taken later, as after a run that was killed.
		return "the workspace was moved or deleted meanwhile, and its changes are pending; see: cordon review list", nil
	}
	if !r.tryLock(unix.LOCK_EX) {
		return "its changes to the workspace are pending; see them with: " + r.command, nil
	}
	p, err := r.Pending(nil)
	if err == nil {
		err = p.keep()
	}
	if err != nil || len(p.Changes) == 0 {
		return "", err
	}
	return "the workspace is unchanged, and " + Count(len(p.Changes), "change") + " pending; see: " + r.command, nil
}

// Count words a number of things as a sentence's subject, with its verb.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing + " is"
	}
	return strconv.Itoa(n) + " " + thing + "s are"
}
