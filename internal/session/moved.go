package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
)

// What a session holds for the reduced tier.

// Moved returns its folders, which [Session.Furnish] makes.
func (s Layout) Moved() *policy.Moved {
	tmp := cmp.Or(s.shortTemporary, s.boot+"/moved-tmp")
	return &policy.Moved{Mirror: s.dir + "/folders/moved", Temporary: tmp, TemporaryName: tmp, Memory: s.boot + "/moved-shm"}
}

// Servers is the folder in which the runs with equal network rules list their listening sockets.
func (s Layout) Servers() string { return s.boot + "/servers-" + s.spec.Network.Key() }

// Furnish makes what the reduced tier has moved.
func (s *Session) Furnish(spec *policy.Spec) error {
	moved := spec.Moved
	err := errors.Join(s.MakeFolder(moved.Mirror, 0o700), s.MakeFolder(moved.Temporary, 0o700), s.MakeFolder(moved.Memory, 0o700))
	for _, e := range moved.Entries {
		if err != nil {
			break
		}
		path := e.Path[1:]
		if info, err := os.Lstat(moved.Mirror + e.Path); e.Yields && err == nil && info.IsDir() {
			e.Kind = fs.ModeDir
		}
		if err = s.standIns.need(moved.Mirror, path, e.Kind, e.Text); err == nil && e.Kind.IsRegular() {
			err = fill(s.standIns.roots[moved.Mirror], path, e.Text)
		} else if err == nil && e.Yields && !policy.OnMac() {
			s.adopt(s.standIns.roots[moved.Mirror], e.Path)
		} else if err == nil && e.Yields && e.Kind == fs.ModeSymlink && spec.Network.IsOpen() {
			err = ownDownloads(s.standIns.roots[moved.Mirror], spec, e.Path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot make the command's own folders: %w", err)
	}
	s.catchUp(s.standIns.roots[moved.Mirror], spec)
	return nil
}

// fill replaces a file whole, as another run may be reading it.
func fill(root *os.Root, path, text string) error {
	if file, err := root.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
		have := make([]byte, len(text)+1)
		n, _ := file.ReadAt(have, 0) // what cannot be read differs
		info, err := file.Stat()
		if _ = file.Close(); err == nil && info.Mode()&0o400 != 0 && string(have[:n]) == text {
			return nil
		}
	}
	fresh := path + "." + rand.Text()
	if err := root.WriteFile(fresh, []byte(text), 0o400); err != nil {
		return err
	}
	return root.Rename(fresh, path)
}

// inShortFolder calls use with a folder of the user's alone that has a short path, until that succeeds.
func inShortFolder(spec *policy.Spec, use func(dir string) error) error {
	err := errors.New("no temporary folder is out of the command's reach")
	name, parents := "/cordon-"+strconv.Itoa(os.Geteuid()), []string{"/tmp", os.TempDir()}
	if strings.Contains(os.TempDir(), name+"/") { // inside cordon
		parents = parents[1:]
	}
	for _, parent := range parents {
		dir := policy.RealPath(policy.Absolute(spec.Dir, parent)) + name
		if spec.Decide(dir).Access.ShowsHost() {
			continue
		}
		_ = os.Mkdir(dir, 0o700) // what matters is what is there
		var stat unix.Stat_t
		if unix.Lstat(dir, &stat) != nil || stat.Mode != unix.S_IFDIR|0o700 || int(stat.Uid) != os.Geteuid() {
			err = fmt.Errorf("%s is not a folder of yours alone", dir)
		} else if err = use(dir); err == nil {
			break
		}
	}
	return err
}

// Shorten gives the temporary folder a short name, if it can.
func (s *Session) Shorten(moved *policy.Moved) {
	if s.shortTemporary != "" {
		return
	}
	_ = inShortFolder(s.spec, func(dir string) error { // the long name serves nearly as well
		link := dir + "/" + digest(moved.Temporary)
		if target, _ := os.Readlink(link); target != moved.Temporary {
			sweepShortFolder(dir)
			if err := os.Symlink(moved.Temporary, link); err != nil {
				return err
			}
		}
		moved.TemporaryName = link
		return nil
	})
}

const ephemeralPrefix = "run-"

// sweepShortFolder removes the names of sessions that are gone, and what killed runs have left.
func sweepShortFolder(dir string) {
	const setUpTime = time.Minute
	entries, _ := os.ReadDir(dir) // all of this can wait for a later run
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if target, err := os.Readlink(path); err == nil && errors.Is(unix.Access(filepath.Dir(target), unix.F_OK), unix.ENOENT) {
			_ = os.Remove(path)
		} else if strings.HasPrefix(entry.Name(), ephemeralPrefix) && entry.IsDir() && !changedSince(path, time.Now().Add(-setUpTime)) {
			if lock, err := lockFolder(path); err == nil {
				_, _ = destroy(context.Background(), path), unix.Close(lock)
			}
		}
	}
}

func lockFolder(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		if err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = unix.Close(fd)
		}
	}
	return fd, err
}

// OpenEphemeral opens a session in a temporary folder. discard deletes that, once the session is closed.
func OpenEphemeral(spec *policy.Spec) (s *Session, discard func() error, err error) {
	own := *spec
	if err := inShortFolder(spec, func(dir string) (err error) {
		sweepShortFolder(dir)
		own.StateDir, err = os.MkdirTemp(dir, ephemeralPrefix)
		return err
	}); err != nil {
		return nil, nil, fmt.Errorf("cannot make a folder for the run: %w", err)
	}
	lock, err := lockFolder(own.StateDir)
	discard = func() error {
		defer unix.Close(lock)
		return destroy(context.Background(), own.StateDir)
	}
	if err == nil {
		s, err = Open(&own)
	}
	if err != nil {
		return nil, nil, errors.Join(err, discard())
	}
	s.shortTemporary = own.StateDir + "/tmp"
	return s, discard, nil
}
