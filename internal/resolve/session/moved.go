package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// What a session holds for the reduced tier.

// Moved returns its folders, which [Session.Furnish] makes.
func (s Layout) Moved() *policy.Relocation {
	tmp := s.boot + "/moved-tmp"
	return &policy.Relocation{Mirror: s.dir + "/folders/moved", Temporary: tmp, TemporaryName: tmp, Memory: s.boot + "/moved-shm"}
}

// Servers is the folder in which the runs with equal network rules list their listening sockets.
func (s Layout) Servers() string { return s.boot + "/servers-" + s.spec.Network.Key() }

// Furnish makes what the reduced tier has moved.
func (s *Session) Furnish(spec *policy.View) error {
	moved := spec.Relocation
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
			err = ownDownloads(s.standIns.roots[moved.Mirror], &spec.Spec, e.Path)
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
