package loader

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
	"cordon/internal/resolve/config"
)

// A folder with more entries than this has its matches remembered. Giving up on
// it instead would let a command uncover a file by burying it among new ones.
const largeFolder = 500

// matchingNames lists the entries of dir that fit one of the expanded patterns.
func (h *host) matchingNames(dir string, patterns []string) ([]string, error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(folder.Fd()), &stat); err != nil {
		return nil, err
	}
	started := time.Now()

	// The memo is a version and the folder's state, then names, each after a slash.
	memo := hostfs.Join(h.CacheDir, "listings/"+store.LongName(dir+"/"+strings.Join(patterns, "/")))
	state := fmt.Sprintf("1 %d %d %d", stat.Dev, stat.Ino, stat.Ctim.Nano())
	text, _ := hostfs.Read(memo, config.MaxFileSize) // usually there is none
	if parts := strings.Split(text, "/"); parts[0] == state && parts[len(parts)-1] == "" {
		return parts[1 : len(parts)-1], nil
	}
	var names []string
	for batch := 0; ; batch++ {
		entries, err := folder.Readdirnames(largeFolder)
		if errors.Is(err, io.EOF) {
			slices.Sort(names)
			if batch > 1 && settled(stat.Ctim, started) {
				// Without the memo the next run is only slower.
				_ = hostfs.Replace(memo, []byte(strings.Join(append([]string{state}, names...), "/")+"/"))
			}
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		for _, name := range entries {
			if slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, config.Wildcard, name) }) {
				names = append(names, name)
			}
		}
	}
}

// settled reports whether any change to a folder after now must give it a new
// change time. Clocks of file systems tick coarsely, and some only in seconds.
func settled(changed unix.Timespec, now time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nsec == 0 {
		tick = 3 * time.Second
	}
	return now.Sub(time.Unix(changed.Unix())) > tick
}
