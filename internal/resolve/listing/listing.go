// Package listing finds the entries of a directory that match wildcard patterns, such as .env.* in the workspace.
//
// Every start of cordon does so, and a directory may be huge. Giving up on a large one would let a command uncover a
// secret by burying it among new files. So the matches in a large directory are cached on disk, for as long as its
// change time stays the same. Looking writes nothing: [Lister.Save] stores what is worth caching.
package listing

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// Wildcard matches any text in a pattern. It is a NUL, which no file name holds, so a * can be a plain character.
const Wildcard = "\x00"

const (
	// A directory with more entries than largeDirectory has its matches cached.
	largeDirectory = 500
	maxCacheFile   = 1 << 20
)

// A Lister lists directories through the cache.
type Lister struct {
	cacheDir string
	// unsaved maps the path of each cache file that Save is to write to its content.
	unsaved map[string]string
	now     func() time.Time
}

// New returns a Lister that keeps its files in cordon's cache directory, cacheDir.
func New(cacheDir string) *Lister {
	return &Lister{cacheDir: cacheDir, unsaved: map[string]string{}, now: time.Now}
}

// Matching returns the sorted names of the entries of dir that match one of the patterns.
func (l *Lister) Matching(dir string, patterns []string) ([]string, error) {
	directory, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(directory.Fd()), &stat); err != nil {
		return nil, err
	}
	started := l.now()

	cacheFile := hostfs.Join(l.cacheDir, "listings/"+store.LongName(dir+"/"+strings.Join(patterns, "/")))
	stamp := fmt.Sprintf("%s %d %d %d", store.VersionText, stat.Dev, stat.Ino, stat.Ctim.Nano())
	cached, _ := hostfs.Read(cacheFile, maxCacheFile) // Usually there is none.
	if names, isCurrent := decode(cached, stamp); isCurrent {
		return names, nil
	}

	names, total, err := readMatching(directory, patterns)
	if err != nil {
		return nil, err
	}
	if total > largeDirectory && isOlderThanTick(stat.Ctim, started) {
		l.unsaved[cacheFile] = encode(stamp, names)
	}
	return names, nil
}

// HasUnsaved reports whether [Lister.Save] would write anything.
func (l *Lister) HasUnsaved() bool { return len(l.unsaved) > 0 }

// Save caches the matches in the large directories that were listed. It ignores errors, since without the cache the
// next run is only slower.
func (l *Lister) Save() {
	for path, content := range l.unsaved {
		_ = hostfs.Replace(path, []byte(content))
	}
	clear(l.unsaved)
}

// readMatching returns the sorted names that match, and the number of all entries. It holds only a batch of the others
// in memory at a time.
func readMatching(directory *os.File, patterns []string) (names []string, total int, err error) {
	for {
		batch, err := directory.Readdirnames(largeDirectory)
		if errors.Is(err, io.EOF) {
			slices.Sort(names)
			return names, total, nil
		}
		if err != nil {
			return nil, 0, err
		}
		total += len(batch)
		for _, name := range batch {
			if slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, Wildcard, name) }) {
				names = append(names, name)
			}
		}
	}
}

// encode returns the content of a cache file: the stamp, which identifies the directory and its change time, and then
// the names. A slash ends each of them.
func encode(stamp string, names []string) string {
	return strings.Join(append([]string{stamp}, names...), "/") + "/"
}

// decode is the inverse of encode. It reports false for a file that is incomplete or has another stamp.
func decode(content, stamp string) (names []string, isCurrent bool) {
	fields := strings.Split(content, "/")
	last := len(fields) - 1
	if fields[0] != stamp || fields[last] != "" {
		return nil, false
	}
	return fields[1:last], true
}

// isOlderThanTick reports whether any change to a directory after now must give it a new change time. The clocks of
// file systems tick coarsely, and some only in whole seconds.
func isOlderThanTick(changed unix.Timespec, now time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nsec == 0 {
		tick = 3 * time.Second
	}
	return now.Sub(time.Unix(changed.Unix())) > tick
}
