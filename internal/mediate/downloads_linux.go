package mediate

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/policy"
)

// The host's downloads are read-only, behind a symlink in the session. Before a
// command adds to them, each symlink on its way becomes a folder of symlinks, and
// one to a file a copy. This is no wall: if it fails, so does the command's change.

// MakeWay takes an absolute path, as it is spelled, that is about to be changed.
func (m *Mediator) MakeWay(spelled string) {
	spelled = filepath.Clean(spelled)
	path := m.Spec.Moved.Origin(spelled)
	if path == spelled {
		return
	}
	// A folder that has been made shows nothing that the host adds later. So a failed download must not make one.
	rule := m.Spec.Decide(path)
	if !rule.Downloads || rule.Origin.IsBuiltin() && !m.Spec.Network.IsOpen() {
		return
	}
	root, err := os.OpenRoot(m.Spec.Moved.Mirror)
	if err != nil {
		return
	}
	defer root.Close()
	var way []string
	for step := path; policy.Within(step, rule.Path); step = filepath.Dir(step) {
		way = append(way, step)
	}
	for _, step := range slices.Backward(way) {
		if target, _ := root.Readlink(step[1:]); target == step && policy.RealPath(step) == step {
			if unprivileged(func() error { return replaceLink(root, step) }) != nil {
				return
			}
		}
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
	return unix.Renameat2(int(folder.Fd()), fresh, int(folder.Fd()), filepath.Base(path), unix.RENAME_EXCHANGE)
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
