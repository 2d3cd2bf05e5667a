package held

import (
	"errors"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// installedDir has, for each path, the last two versions that cordon has set out to put on the host. With the earlier
// one, the host's file is still accounted for while the later one is being written.
const installedDir = "/installed/"

func (s Store) installedFile(path string) string { return s.dir + installedDir + store.LongName(path) }

// recordInstalling must be called before a file is written to the host, under the store's lock.
func (s Store) recordInstalling(path string, f File) error {
	v, err := stateOf(f.Content())
	earlier, _ := store.Read(s.installedFile(path), longestLine) // Without it a run may warn of cordon's own write.
	text := store.Line(v.version().String())
	if last, _, hasLine := strings.Cut(earlier, "\n"); hasLine {
		text += last + "\n"
	}
	return errors.Join(err, hostfs.Replace(s.installedFile(path), []byte(text)))
}

// HasInstalled reports whether cordon itself, in any process, has put there every file and symlink that the host has at
// and beneath a path.
func (s Store) HasInstalled(path string) bool {
	host := hostSide(path)
	defer host.close()
	states, err := host.scan()
	for name, v := range states {
		text, _ := store.Read(s.installedFile(filepath.Join(path, name)), longestLine) // Then it has not.
		if !v.isDir() && !strings.Contains(text, store.Line(v.version().String())) {
			return false
		}
	}
	return err == nil
}
