package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Glob returns the paths beneath dir that match one of the patterns. No character in dir's own name is special.
func Glob(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // A malformed pattern matches nothing.
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
