package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Expiry is how long a session is kept after its last use.
const Expiry = 14 * 24 * time.Hour

const (
	// What is to be deleted is first moved here, so that deleting can be cut short.
	trashFolder = "trash"
	// sweptFile was last changed when the sessions were last checked for expiry.
	sweptFile     = "sessions-swept"
	sweepInterval = time.Hour
)

var errInUse = errors.New("a command is running in it")

// Remove deletes a session, also on a full disk. This process must not have it open.
func Remove(stateDir, id string) error {
	dir := folderOf(stateDir, id)
	l, err := enterUnused(dir)
	if err != nil {
		return err
	}
	bin, err := discard(stateDir, dir)
	if isNoSpace(err) {
		defer l.close()
		return destroyInPlace(dir)
	}
	l.close()
	if err != nil {
		return err
	}
	return destroy(context.Background(), bin)
}

// destroyInPlace deletes a session for which the trash has no room. The caller holds the door.
// The session's file goes last, so that no run enters meanwhile and an interrupted removal can be repeated.
func destroyInPlace(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if entry.IsDir() {
			// A command can close its home with chmod.
			err = errors.Join(os.Chmod(path, 0o700), destroy(context.Background(), path)) //nolint:gosec // a folder
		} else if entry.Name() != aboutFile {
			err = os.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	if err := os.Remove(dir + "/" + aboutFile); err != nil {
		return err
	}
	_ = unix.Rmdir(dir) // a new run may have begun to use it
	return nil
}

// Discard deletes any tree in the state folder that commands have filled. It is gone from its place at once.
func Discard(stateDir, path string) error {
	bin, err := discard(stateDir, path)
	if isNoSpace(err) {
		// The trash needs an inode and a block, but a new name in the same folder needs neither.
		bin = path + ".discarded"
		err = errors.Join(destroy(context.Background(), bin), os.Rename(path, bin))
	}
	if err != nil {
		return unlessGone(err)
	}
	return destroy(context.Background(), bin)
}

// Retire is Remove for one who cannot wait: later runs delete the files. A session that does not exist is no error.
func Retire(stateDir, id string) error {
	return unlessGone(retire(stateDir, id, time.Time{}))
}

// retire moves a session to the trash, unless it has been used since a time that is given.
func retire(stateDir, id string, unusedSince time.Time) error {
	dir := folderOf(stateDir, id)
	l, err := enterUnused(dir)
	if err != nil {
		return err
	}
	defer l.close()
	if !unusedSince.IsZero() && changedSince(dir+"/"+aboutFile, unusedSince) {
		return errInUse
	}
	_, err = discard(stateDir, dir)
	return err
}

// enterUnused takes the door of a session in which no command is running.
func enterUnused(dir string) (locks, error) {
	l, stuck, err := enter(dir, false)
	if err != nil {
		return locks{}, err
	}
	if stuck != nil || l.heldByOther(inUse) {
		l.close()
		return locks{}, cmp.Or(stuck, errInUse)
	}
	return l, nil
}

func changedSince(path string, since time.Time) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().After(since)
}

func discard(stateDir, path string) (bin string, err error) {
	bin = stateDir + "/" + trashFolder + "/" + rand.Text()
	for {
		if err := os.MkdirAll(stateDir+"/"+trashFolder, 0o700); err != nil {
			return "", err
		}
		// A sweep removes the trash folder once it is empty.
		if err := os.Rename(path, bin); !errors.Is(err, fs.ErrNotExist) || unix.Access(path, unix.F_OK) != nil {
			return bin, err
		}
	}
}

// StartSweep deletes expired sessions and what a reboot has ended, in the background, for as long
// as ctx lasts. What it does not get to, or fails at, is left for a later run.
func (s *Session) StartSweep(ctx context.Context) {
	state := s.spec.StateDir
	isDue := !changedSince(state+"/"+sweptFile, time.Now().Add(-sweepInterval))
	// Most runs have nothing to sweep, and waking a thread would delay them.
	if isDue || unix.Access(state+"/"+trashFolder, unix.F_OK) == nil {
		go s.sweep(ctx, isDue)
	}
}

func (s *Session) sweep(ctx context.Context, withExpired bool) {
	state := s.spec.StateDir
	if withExpired {
		sessions, _ := os.ReadDir(folderOf(state, ""))
		since := time.Now().Add(-Expiry)
		for _, other := range sessions {
			if ctx.Err() != nil {
				return
			}
			if other.Name() != s.id && !changedSince(folderOf(state, other.Name())+"/"+aboutFile, since) {
				_ = retire(state, other.Name(), since)
			}
		}
		sweepEphemeral(ctx, state)
		_ = os.WriteFile(state+"/"+sweptFile, []byte(formatVersion+"\n"), 0o600)
	}
	emptyTrash(ctx, state)
}

// RemoveLeftovers deletes what belongs to no session any more, and would otherwise wait for a later run.
// On a full disk there is no such run.
func RemoveLeftovers(stateDir string) {
	sweepEphemeral(context.Background(), stateDir)
	emptyTrash(context.Background(), stateDir)
}

func emptyTrash(ctx context.Context, state string) {
	bins, err := os.ReadDir(state + "/" + trashFolder)
	for _, bin := range bins {
		_ = destroy(ctx, state+"/"+trashFolder+"/"+bin.Name())
	}
	if err == nil {
		_ = unix.Rmdir(state + "/" + trashFolder)
	}
}

// destroy deletes a tree that no command can reach any more. Each folder is moved
// to the top before it is emptied, so no depth can exhaust descriptors or paths.
// Several processes may do this to one tree at once.
func destroy(ctx context.Context, tree string) error {
	for ctx.Err() == nil {
		if err := unix.Rmdir(tree); !errors.Is(err, unix.ENOTEMPTY) {
			return unlessGone(os.NewSyscallError("rmdir", err))
		}
		err := eachEntry(ctx, unix.AT_FDCWD, tree, func(top int, name string) error {
			if isFolder, err := removeEntry(top, name); !isFolder {
				return err
			}
			return emptyFolder(ctx, top, top, name)
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// emptyFolder removes the files of the folder name in parent, and moves its folders to top.
// Where a full disk has no room for another name in top, it descends instead, and a later pass finds the rest.
func emptyFolder(ctx context.Context, top, parent int, name string) error {
	return eachEntry(ctx, parent, name, func(folder int, name string) error {
		isFolder, err := removeEntry(folder, name)
		if !isFolder {
			return err
		}
		err = unix.Renameat(folder, name, top, rand.Text())
		if isNoSpace(err) {
			return emptyFolder(ctx, top, folder, name)
		}
		return os.NewSyscallError("rename", err)
	})
}

// removeEntry removes anything but a folder that holds something. That it opens up.
func removeEntry(parent int, name string) (isFolder bool, err error) {
	if unix.Unlinkat(parent, name, 0) == nil {
		return false, nil
	}
	// Only a real folder gives this error, so the chmod follows no symlink.
	if err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR); errors.Is(err, unix.ENOTEMPTY) {
		err = unix.Fchmodat(parent, name, 0o700, 0)
		isFolder = err == nil
	}
	if err != nil {
		return false, &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return isFolder, nil
}

func eachEntry(ctx context.Context, parent int, name string, do func(folder int, name string) error) error {
	const batch = 256
	folder, err := openFolder(parent, name)
	if err != nil {
		return unlessGone(err)
	}
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(batch)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, each := range names {
			if err := errors.Join(ctx.Err(), unlessGone(do(int(folder.Fd()), each))); err != nil {
				return err
			}
		}
		if err != nil {
			return unlessGone(err)
		}
	}
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
