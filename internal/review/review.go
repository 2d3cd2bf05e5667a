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
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/hostfile"
	"cordon/internal/policy"
	"cordon/internal/session"
)

const (
	formatVersion = "1"
	// aboutFile is also the lock, which runs share, and which whoever settles the changes has alone.
	aboutFile   = "/review"
	layerFolder = "/layer"
	// sinceFile has the start of the first run whose changes have no bases yet.
	sinceFile = layerFolder + "/since"
	basesFile = layerFolder + "/bases"
)

// A Review is one session's.
type Review struct {
	spec *policy.Spec
	dir  string
	// lock is -1 unless it is held.
	lock int
}

// Of returns that of the session which spec names.
func Of(spec *policy.Spec) *Review {
	return &Review{spec, spec.StateDir + "/reviews/" + session.ID(spec.Session.Project, spec.Session.Name), -1}
}

// Command returns the one that lists a session's changes.
func Command(sessionName string) string {
	if sessionName == policy.DefaultSession {
		return "cordon review"
	}
	return "cordon review --session " + policy.ShellWord(sessionName)
}

// Sessions names the project's that have changes.
func Sessions(spec *policy.Spec) (names []string) {
	folders, _ := os.ReadDir(spec.StateDir + "/reviews") // there may be none
	for _, folder := range folders {
		var name, project string
		dir := spec.StateDir + "/reviews/" + folder.Name()
		about, _ := hostfile.Read(dir+aboutFile, unix.PathMax*8)
		_, err := fmt.Sscanf(about, formatVersion+" %q %q", &name, &project)
		if err == nil && folder.Name() == session.ID(spec.Session.Project, name) && unix.Access(dir+layerFolder, unix.F_OK) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Layer returns the folder with the overlay's.
func (r *Review) Layer() string { return r.dir + layerFolder }

func (r *Review) upper() string { return r.Layer() + "/upper" }

func (r *Review) openLock() (err error) {
	about := fmt.Sprintf("%s %q %q\n", formatVersion, r.spec.Session.Name, r.spec.Session.Project)
	if err = os.MkdirAll(r.dir, 0o700); err == nil {
		r.lock, err = unix.Open(r.dir+aboutFile, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	}
	if err == nil {
		err = r.checkFormat()
	}
	if err == nil {
		_, err = unix.Pwrite(r.lock, []byte(about), 0)
	}
	if err != nil {
		r.unlock()
		return fmt.Errorf("cannot open the changes under review: %w", err)
	}
	return nil
}

func (r *Review) checkFormat() error {
	if about, _ := hostfile.Read(r.dir+aboutFile, unix.PathMax*8); about != "" && !strings.HasPrefix(about, formatVersion+" ") {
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

func (r *Review) drop() error { return session.Discard(r.spec.StateDir, r.Layer()) }

// A Run is a command's hold on a review.
type Run struct{ *Review }

// Enter readies the layer to be mounted. It comes while no other run can join the session.
func Enter(spec *policy.Spec) (*Run, error) {
	const patience = 8 * time.Second
	r := Of(spec)
	if err := r.openLock(); err != nil {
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
	return &Run{r}, nil
}

func (r *Review) prepare() error {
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
	return hostfile.Replace(r.dir+sinceFile, strconv.AppendInt(nil, time.Now().UnixNano(), 10))
}

// readSince returns 0 if every change has its base.
func (r *Review) readSince() (int64, error) {
	text, err := hostfile.Read(r.dir+sinceFile, 64)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	since, _ := strconv.ParseInt(text, 10, 64) // after a crash, whatever the host has may be newer
	return max(since, 1), err
}

// Leave comes once the run's processes are gone. The last to leave takes the bases. It returns a note on what is pending.
func (r *Run) Leave() (note string, err error) {
	defer r.unlock()
	if !r.tryLock(unix.LOCK_EX) {
		return "its changes to the workspace are pending; see them with: " + Command(r.spec.Session.Name), nil
	}
	p, err := r.Pending(nil)
	if err == nil {
		err = p.keep()
	}
	if err != nil || len(p.Changes) == 0 {
		return "", err
	}
	return "the workspace is unchanged, and " + Count(len(p.Changes), "change") + " pending; see: " + Command(r.spec.Session.Name), nil
}

// Count words a number of things as a sentence's subject, with its verb.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing + " is"
	}
	return strconv.Itoa(n) + " " + thing + "s are"
}
