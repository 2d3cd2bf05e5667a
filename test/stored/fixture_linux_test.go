package stored

import (
	"encoding/hex"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"

	"cordon/test/rootfs"
	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(rootfs.Main(m)) }

// stateDir is where scripts find cordon's state.
const stateDir = "~/.local/state/cordon"

// A fixture is a made-up root into which one archive of testdata is restored.
type fixture struct {
	*rootfs.Root
	w       *world.World
	archive *txtar.Archive
	// values fill the archive's placeholders. A test may change them before it calls restoreState.
	values values
}

// restored returns a fixture with all of an archive in place.
func restored(t *testing.T, name string) *fixture {
	t.Helper()
	f := withoutState(t, name)
	f.restoreState()
	return f
}

// withoutState restores the user's files, but not what cordon has stored. Tests use it as a control, to show that an
// effect comes from the stored files.
func withoutState(t *testing.T, name string) *fixture {
	t.Helper()
	w := world.Own(t)
	return newFixture(w, w.Command("cordon").Path, name)
}

// newFixture is withoutState for a given build of cordon.
func newFixture(w *world.World, binary, name string) *fixture {
	w.T.Helper()
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	w.Check(err)
	f := &fixture{Root: rootfs.New(w, binary), w: w, archive: archive, values: currentValues(w)}
	f.ShareTools()
	f.restore(slices.DeleteFunc(slices.Clone(archive.Files), isState))
	return f
}

// restoreState adds what cordon has stored. It comes second, because it refers to the inodes and times of user's files.
func (f *fixture) restoreState() {
	f.w.T.Helper()
	f.restore(slices.DeleteFunc(slices.Clone(f.archive.Files), func(file txtar.File) bool { return !isState(file) }))
}

func isState(file txtar.File) bool {
	path := strings.Fields(file.Name)[2]
	return strings.HasPrefix(path, ".local") || strings.HasPrefix(path, ".cache/cordon")
}

// inHome returns where the host has a path of the made-up home.
func (f *fixture) inHome(path string) string { return f.Path(rootfs.Home + "/" + path) }

func (f *fixture) restore(files []txtar.File) {
	f.w.T.Helper()
	var setModes []func() error
	for _, file := range files {
		fields := strings.Fields(f.fill(file.Name))
		kind, path := fields[0], f.inHome(fields[2])
		mode, err := strconv.ParseUint(fields[1], 8, 32)
		f.w.Check(err)
		f.create(kind, path, f.fill(string(file.Data)))
		for _, xattr := range fields[3:] {
			name, encoded, _ := strings.Cut(xattr, "=")
			value, err := hex.DecodeString(encoded)
			f.w.Check(err)
			f.w.Check(unix.Setxattr(path, name, value, 0))
		}
		if kind != "symlink" {
			setModes = append(setModes, func() error { return unix.Chmod(path, uint32(mode)) })
		}
	}
	// Some directories have mode 0, so modes are set last, and on children before their parents.
	for _, setMode := range slices.Backward(setModes) {
		f.w.Check(setMode())
	}
}

func (f *fixture) create(kind, path, content string) {
	f.w.T.Helper()
	switch kind {
	case "dir":
		f.w.Mkdir(path)
	case "file":
		f.w.Write(path, content)
	case "unterminated":
		f.w.Write(path, strings.TrimSuffix(content, "\n"))
	case "symlink":
		f.w.Link(path, strings.TrimSuffix(content, "\n"))
	case "whiteout":
		f.w.Check(unix.Mknod(path, unix.S_IFCHR, 0))
	default:
		f.w.T.Fatalf("%s is of the unknown kind %q", path, kind)
	}
}
