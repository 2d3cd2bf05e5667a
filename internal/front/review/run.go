package review

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/resolve/session"
)

// A Run is one command's use of a review, from [Enter] to [Run.Leave].
type Run struct {
	*Review
	// workspace is the directory that the run began on.
	workspace identity
}

// Enter locks the review of spec's session for a run, and prepares its layer to be mounted. The caller must keep
// other runs from joining the session meanwhile.
func Enter(spec *policy.Spec) (*Run, error) {
	r := Of(spec)
	if err := r.openLock(); err != nil {
		return nil, err
	}
	endTurn := r.takeTurn()
	defer endTurn()
	if err := r.lockAndPrepare(); err != nil {
		r.unlock()
		return nil, err
	}
	return &Run{Review: r, workspace: identify(spec.Workspace)}, nil
}

func (r *Review) lockAndPrepare() error {
	if err := r.checkNotBusyElsewhere(); err != nil {
		return err
	}
	if err := r.lockShared(); err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return fmt.Errorf("cannot make room for the changes under review: %w", err)
	}
	return nil
}

// lockShared waits a few seconds for an apply or a discard that is in progress.
func (r *Review) lockShared() error {
	deadline := time.Now().Add(8 * time.Second)
	for {
		// If no other run uses the layer, the session's mount namespace may still hold an outdated overlay of it.
		// Removing a mount point from outside that namespace detaches the mount.
		if r.tryLock(store.Exclusive) {
			_ = unix.Rmdir(r.Layer() + "/mount") // There may be none.
		}
		if r.tryLock(store.Shared) {
			return nil
		}
		if time.Now().After(deadline) {
			return &policy.Error{
				Cause: "the changes under review are being settled",
				Hint:  "try again once that is done",
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// takeTurn waits for the runs that are entering or leaving. The lock on aboutFile is what keeps the changes whole,
// so a run goes on if it cannot get this one.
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
	if err != nil || entry.Project == r.spec.Workspace {
		return nil
	}
	if r.tryLock(store.Exclusive) {
		return nil
	}
	oldPath := hostfs.Shorten(entry.Project, r.spec.Home)
	return &policy.Error{
		Cause: "a command that began in " + oldPath + " is still at work on these changes",
		Hint:  "wait for its end, or end it",
	}
}

// describe records which session and project the changes belong to.
func (r *Review) describe() error {
	about, _ := hostfs.Read(r.dir+aboutFile, longestLine) // openLock has just opened it.
	if about == "" {
		about = fmt.Sprintf("%s %q %q\n", formatVersion, r.spec.Session.Name, r.spec.Session.Project)
		if _, err := unix.Pwrite(r.lock, []byte(about), 0); err != nil {
			return os.NewSyscallError("write", err)
		}
	}
	return writeProject(r.dir, r.spec.Workspace)
}

// prepare creates what is missing of the layer, and records when the run began.
func (r *Review) prepare() error {
	if err := r.describe(); err != nil {
		return err
	}
	session.ForgetVolatile(r.Layer())
	workspace, err := os.Stat(r.spec.Workspace)
	workErr := os.MkdirAll(r.Layer()+"/work", 0o700)
	mountErr := os.MkdirAll(r.Layer()+"/mount", 0o700)
	if err := errors.Join(err, workErr, mountErr); err != nil {
		return err
	}
	// The root of an overlay takes its mode from the upper directory.
	err = os.Mkdir(r.upperDir(), 0o700)
	if err == nil {
		err = os.Chmod(r.upperDir(), workspace.Mode())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// If an earlier run's changes still have no bases, its start is the one that counts.
	since, err := r.readSince()
	if since != 0 || err != nil {
		return err
	}
	return hostfs.Replace(r.dir+sinceFile, strconv.AppendInt(nil, time.Now().UnixNano(), 10))
}

// readSince returns the time in sinceFile, or 0 if every change has its base.
func (r *Review) readSince() (int64, error) {
	text, err := hostfs.Read(r.dir+sinceFile, 64)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	// A damaged file gives the earliest time, so that any file of the host's counts as changed during the run.
	since, _ := strconv.ParseInt(text, 10, 64)
	return max(since, 1), err
}

// Leave must be called once the run's processes are gone. The last run to leave takes the bases. The note tells the
// user what is pending, and is empty if nothing is.
func (r *Run) Leave() (note string, err error) {
	endTurn := r.takeTurn()
	defer endTurn()
	defer r.unlock()
	if identify(r.spec.Workspace) != r.workspace {
		// What is at that path now would give wrong bases. They are taken later, as after a run that was killed.
		return "the workspace was moved or deleted meanwhile, and its changes are pending; see: cordon review list", nil
	}
	if !r.tryLock(store.Exclusive) {
		return "its changes to the workspace are pending; see them with: " + r.command, nil
	}
	p, err := r.Pending(nil)
	if err == nil {
		err = p.saveBases()
	}
	if err != nil || len(p.Changes) == 0 {
		return "", err
	}
	count := Count(len(p.Changes), "change")
	return "the workspace is unchanged, and " + count + " pending; see: " + r.command, nil
}
