package hold

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/enforce/mountns"
)

// layers are the mounts that a Holder has laid over the view. Each lies on whatever protects the host's file, and
// only these are ever taken off.
type layers struct {
	// root is a file descriptor of the command's root directory.
	root   int
	lay    LayFunc
	byPath map[string]layer
	// changes counts the mounts that have been made or taken off.
	changes int
}

type layer struct {
	cover mountns.Cover
	// fd is the mount's root. While it is open, no other mount can have the same id.
	fd int
	id uint64
}

// open returns an O_PATH file descriptor of what the command has at path. It follows no symlink.
func (v *layers) open(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(v.root, "."+path, &how)
}

func mountID(fd int) (uint64, error) {
	var stat unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat) == nil {
		return stat.Mnt_id, nil
	}
	// statx fails on a mount that looks missing.
	info, err := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(fd))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "mnt_id:\t")
	number, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseUint(number, 10, 64)
}

// isOnTop reports whether the command finds a layer at path. It does not once the host has replaced the file.
func (v *layers) isOnTop(path string, l layer) (bool, error) {
	fd, err := v.open(path)
	if hostfs.IsMissing(err) || errors.Is(err, unix.ELOOP) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	id, err := mountID(fd)
	return id == l.id, err
}

// shows reports whether a layer has the cover, and the very file that is at the cover's source.
func (l layer) shows(cover mountns.Cover) bool {
	if l.cover != cover || cover.Source == "" {
		return l.cover == cover
	}
	var mounted, source unix.Stat_t
	if unix.Fstat(l.fd, &mounted) != nil || unix.Lstat(cover.Source, &source) != nil {
		return false
	}
	return mounted.Dev == source.Dev && mounted.Ino == source.Ino
}

// set makes cover the one layer at path. The zero cover takes the layer off.
func (v *layers) set(path string, cover mountns.Cover) (err error) {
	old, replaces := v.byPath[path]
	if replaces {
		if replaces, err = v.isOnTop(path, old); err != nil {
			return err
		}
	}
	if replaces && old.shows(cover) {
		return nil
	}
	isNone := cover == mountns.Cover{}
	if isNone && !replaces {
		v.forget(path)
		return nil
	}
	dir, err := v.open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	v.changes++
	if err := v.lay(cover, dir, filepath.Base(path), replaces); err != nil {
		return err
	}
	v.forget(path)
	if isNone {
		return nil
	}
	return v.record(path, cover, dir)
}

// record notes the mount that has just been made at path, which lies in dir.
func (v *layers) record(path string, cover mountns.Cover, dir int) error {
	fd, err := v.open(path)
	if err != nil {
		return err
	}
	id, err := mountID(fd)
	idOfDir, dirErr := mountID(dir)
	if err == nil && id == idOfDir {
		err = errors.New("the host has replaced it")
	}
	if err := errors.Join(err, dirErr); err != nil {
		_ = unix.Close(fd)
		return err
	}
	if v.byPath == nil {
		v.byPath = map[string]layer{}
	}
	v.byPath[path] = layer{cover: cover, fd: fd, id: id}
	return nil
}

func (v *layers) forget(path string) {
	if l, ok := v.byPath[path]; ok {
		_ = unix.Close(l.fd)
		delete(v.byPath, path)
	}
}

// paths returns where the layers are, each directory before what is in it.
func (v *layers) paths() []string { return slices.SortedFunc(maps.Keys(v.byPath), hostfs.ComparePaths) }

// followMoves finds the layers that have moved along with a directory, which any run or the host may rename.
func (v *layers) followMoves() {
	moved := map[string]layer{}
	for path, l := range v.byPath {
		now, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(l.fd)) // A path that cannot be read is taken to be the same.
		now = strings.TrimSuffix(now, " (deleted)")
		if now == path || filepath.Base(now) != filepath.Base(path) {
			continue
		}
		moved[now] = l
		delete(v.byPath, path)
	}
	for path, l := range moved {
		v.forget(path)
		v.byPath[path] = l
	}
}

func (v *layers) close() {
	for path := range v.byPath {
		v.forget(path)
	}
}

// HasRemovals reports whether [Holder.LooksRemoved] holds for any path.
func (h *Holder) HasRemovals() bool {
	for _, l := range h.view.byPath {
		if l.cover.IsMissing {
			return true
		}
	}
	return false
}

// LooksRemoved reports whether path has a mount that makes it look missing.
func (h *Holder) LooksRemoved(path string) bool { return h.view.byPath[path].cover.IsMissing }

// Cover shows text, read-only, in place of the file at path. It does nothing if that text is shown already, or if the
// path is in a unit.
func (h *Holder) Cover(path, text string) error { return h.CoverAs(path, text, 0o444) }

// CoverAs is [Holder.Cover] for a file that has to show a mode.
func (h *Holder) CoverAs(path, text string, mode uint32) error {
	return h.cover(path, mountns.Cover{HasText: true, Text: text, Mode: mode})
}

// CoverWith is [Holder.Cover] for the host's file at source.
func (h *Holder) CoverWith(path, source string) error {
	return h.cover(path, mountns.Cover{Source: source, IsDraft: true})
}

func (h *Holder) cover(path string, cover mountns.Cover) error {
	if _, isHeld := h.find(path); isHeld {
		return nil
	}
	return h.view.set(path, cover)
}

// isCover reports whether a layer is there by [Holder.Cover] or its kin, and not for a unit.
func (l layer) isCover() bool { return l.cover.HasText || l.cover.IsDraft }

// Uncover undoes [Holder.Cover].
func (h *Holder) Uncover(path string) error {
	if !h.view.byPath[path].isCover() {
		return nil
	}
	return h.view.set(path, mountns.Cover{})
}
