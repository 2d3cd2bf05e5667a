package tracker

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/written"
)

const (
	// window is how long after the command's call a change to the file still counts as the command's.
	window = 2 * time.Second
	// maxSettings bounds the settings of one file.
	maxSettings = 2000
	// maxRead bounds the bytes that one run reads from secret files, and maxKept those that it keeps in memory.
	maxRead, maxKept = 256 << 20, 16 << 20
)

// A file is a path with the name of a secret file, on which the command has had a call.
type file struct {
	path   string
	format mask.Format

	// lastCall is when the command has last asked to write it, and descriptors the directory in /proc with the file
	// descriptors of the process that did.
	lastCall    time.Time
	descriptors string
	// isGits is set if that process was git. What git writes comes from its objects, which may be the user's stash.
	isGits bool
	// renamedAt is when a directory was about to be renamed, so that the file would come to be at path.
	renamedAt time.Time
	isPolled  bool
	// version is the one at the last look.
	version hostfs.Version

	// settings are those that commands may have written. They include the user's, if the command has kept those.
	settings []mask.Setting
	// earlier has the fingerprints that other runs have recorded, and hasChanged is set once settings supersede them.
	earlier    []string
	hasChanged bool
}

func (a *Authorship) newFile(path string) *file {
	f := &file{path: path, earlier: written.Find(a.view.StateDir, path).Settings}
	f.format, _ = formatOf(path)
	return f
}

// isCommands reports whether what happened to the file at a time, in nanoseconds since 1970, was the command's doing.
func (f *file) isCommands(at int64) bool {
	// A file system may round its times down, or have the clock of another machine.
	return time.Unix(0, at).Sub(f.lastCall).Abs() <= window
}

// look finds out whose the file's present state is.
func (a *Authorship) look(f *file) {
	info, err := os.Lstat(f.path)
	if err != nil {
		f.version = hostfs.Version{}
		return
	}
	if info.Mode().Type() == fs.ModeSymlink {
		f.version, _ = hostfs.VersionAt(f.path) // One that has just gone has the zero version.
		return
	}
	settings, version, isKnown := a.read(f.path, f.format)
	f.version = version
	if f.isCommands(f.version.Changed) && !f.isGits {
		a.keep(f, settings)
		f.hasChanged = true
		return
	}
	a.users.isIncomplete = a.users.isIncomplete || !isKnown
	var own []string
	for _, setting := range f.settings {
		own = append(own, mask.Fingerprint(setting))
	}
	// Another run may have written to the file meanwhile, and this one's record must not undo that one's.
	for _, fingerprint := range written.Find(a.view.StateDir, f.path).Settings {
		if !slices.Contains(own, fingerprint) && !slices.Contains(f.earlier, fingerprint) {
			f.earlier = append(f.earlier, fingerprint)
		}
	}
	own = append(own, f.earlier...)
	a.users.addUnless(settings, own)
	isUsers := func(s mask.Setting) bool { return !slices.Contains(own, mask.Fingerprint(s)) }
	a.keep(f, slices.DeleteFunc(settings, isUsers))
}

// read returns the settings in a file, and a version that is no older than they are. isKnown is false if the file may
// have others, as it cannot be read or is past a bound.
func (a *Authorship) read(path string, format mask.Format) (_ []mask.Setting, _ hostfs.Version, isKnown bool) {
	file, err := hostfs.Snapshot{}, errors.ErrUnsupported
	if a.bytesRead <= maxRead {
		file, err = hostfs.ReadExactly(path, mask.MaxSize)
	}
	version, _ := hostfs.VersionAt(path) // A missing file has the zero version, which is not the command's.
	if err != nil {
		return nil, version, hostfs.IsMissing(err) || errors.Is(err, hostfs.ErrNotRegular)
	}
	a.bytesRead += len(file.Text)
	settings := mask.Settings(format, file.Text)
	if len(settings) > maxSettings {
		return nil, version, false
	}
	return settings, version, true
}

// keep sets f.settings, or empties them if there is no room.
func (a *Authorship) keep(f *file, settings []mask.Setting) {
	a.bytesKept -= sizeOf(f.settings)
	f.settings = nil
	if a.bytesKept+sizeOf(settings) > maxKept {
		return
	}
	a.bytesKept += sizeOf(settings)
	for _, s := range settings {
		// Each is part of the file's text, which would otherwise stay in memory.
		f.settings = append(f.settings, mask.Setting{Key: strings.Clone(s.Key), Value: strings.Clone(s.Value)})
	}
}

func sizeOf(settings []mask.Setting) (size int) {
	const overhead = 32
	for _, s := range settings {
		size += len(s.Key) + len(s.Value) + overhead
	}
	return size
}

// awaitsContent reports whether the file is still empty, and the process that has opened it still has it open.
// openssl opens its output first, and may then take many seconds to find a key.
func (f *file) awaitsContent(version hostfs.Version) bool {
	const maxDescriptors = 64
	if version.Inode == 0 || version.Size > 0 || f.descriptors == "" {
		return false
	}
	dir, err := os.Open(f.descriptors)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxDescriptors) // A process that has ended has none.
	return slices.ContainsFunc(names, func(name string) bool {
		target, _ := os.Readlink(f.descriptors + "/" + name)
		return target == f.path
	})
}

// store writes the file's record, unless that says the same already.
func (a *Authorship) store(f *file) {
	// Each file may be stored while the command runs, and again at the end.
	const maxStored = 4 * maxFiles
	identity := written.IdentityOf(f.path)
	if identity == "" || !f.hasChanged {
		return
	}
	isUsers := func(s mask.Setting) bool {
		return !slices.Contains(f.earlier, mask.Fingerprint(s)) && a.users.isIn(s.Value)
	}
	fingerprints := mask.Fingerprints(slices.DeleteFunc(slices.Clone(f.settings), isUsers))

	old := written.Find(a.view.StateDir, f.path)
	isSame := slices.Equal(old.Settings, fingerprints)
	isEmpty := len(fingerprints) == 0
	if isSame && (isEmpty || old.Path == f.path && old.Identity == identity) {
		return
	}
	if a.stored < maxStored || len(fingerprints) < len(old.Settings) {
		a.stored++
		_ = written.Store(a.view.StateDir, f.path, fingerprints) // Without a record, the values are hidden.
	}
}
