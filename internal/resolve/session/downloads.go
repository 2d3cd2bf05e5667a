package session

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// In the reduced tier the host's downloads are read-only, behind a symlink in the session.
// Before a command adds to them, each symlink on its way becomes a folder of symlinks, and
// one to a file a copy. This is no wall: if it fails, so does the command's change.

// twinsFolder has a symlink for each folder that both the session and the host have.
// Its text is the format's version, when the host's last changed, and its path.
const twinsFolder = "twins"

// MakeWay takes an absolute path, as it is spelled, that is about to be changed.
func (s *Session) MakeWay(spec *policy.View, spelled string) {
	spelled = filepath.Clean(spelled)
	path := spec.UsualPath(spelled)
	if path == spelled || !spec.Decide(path).Downloads {
		return
	}
	root, err := os.OpenRoot(spec.Relocation.Mirror)
	if err != nil {
		return
	}
	defer root.Close()
	var way []string
	for step := path; spec.Decide(step).Downloads; step = filepath.Dir(step) {
		way = append(way, step)
	}
	for _, step := range slices.Backward(way) {
		if target, _ := root.Readlink(step[1:]); target != step || hostfs.RealPath(step) != step {
			continue
		}
		s.noteTwin(step, changeStamp(step))
		if err := replaceLink(root, step); errors.Is(err, fs.ErrNotExist) {
			_ = root.Remove(step[1:]) // the host has cleaned its cache
		}
	}
}

// changeStamp is "" for anything but a folder.
func changeStamp(path string) string {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return ""
	}
	return strconv.FormatInt(stat.Ctim.Nano(), 10)
}

func (s *Session) twinFile(path string) string { return s.dir + "/" + twinsFolder + "/" + digest(path) }

func (s *Session) noteTwin(path, stamp string) {
	// If this fails, the session does not see what the host adds there.
	if _ = os.Remove(s.twinFile(path)); stamp != "" && os.MkdirAll(s.dir+"/"+twinsFolder, 0o700) == nil {
		_ = os.Symlink(formatVersion+" "+stamp+" "+path, s.twinFile(path))
	}
}

// catchUp links to what the host has added to its twins.
func (s *Session) catchUp(root *os.Root, spec *policy.View) {
	entries, _ := os.ReadDir(s.dir + "/" + twinsFolder) // most sessions have none
	for _, entry := range entries {
		text, _ := os.Readlink(s.dir + "/" + twinsFolder + "/" + entry.Name())
		stamp, path, ok := strings.Cut(strings.TrimPrefix(text, formatVersion+" "), " ")
		if ok && changeStamp(path) != stamp && spec.Decide(path).Downloads {
			s.linkMissing(root, path)
		}
	}
}

func (s *Session) linkMissing(root *os.Root, dir string) {
	s.noteTwin(dir, changeStamp(dir))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := dir + "/" + entry.Name(); root.Symlink(path, path[1:]) != nil && entry.IsDir() {
			s.adopt(root, path)
		}
	}
}

// adopt makes twins of a folder of the host's and one that the session has made itself.
func (s *Session) adopt(root *os.Root, path string) {
	info, err := root.Lstat(path[1:])
	if _, unknown := os.Lstat(s.twinFile(path)); err == nil && info.IsDir() && unknown != nil {
		s.linkMissing(root, path)
	}
}

func replaceLink(root *os.Root, path string) error {
	source, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	parent, err := root.OpenRoot(filepath.Dir(path[1:]))
	if err != nil {
		return err
	}
	defer parent.Close()
	fresh := ".cordon-" + rand.Text()
	defer func() { _ = parent.RemoveAll(fresh) }() // by then it is the link
	if err := imitate(parent, fresh, source); err != nil {
		return err
	}
	folder, err := parent.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	// Another run may have been faster.
	if _, err := parent.Readlink(filepath.Base(path)); err != nil {
		return nil
	}
	return exchange(int(folder.Fd()), fresh, filepath.Base(path))
}

func imitate(parent *os.Root, name string, source *os.File) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		file, err := parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, source, info.Size())
		return errors.Join(err, file.Close())
	}
	entries, err := source.Readdirnames(0)
	if err == nil {
		err = parent.Mkdir(name, 0o700)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = parent.Symlink(source.Name()+"/"+entries[i], name+"/"+entries[i])
	}
	return err
}
