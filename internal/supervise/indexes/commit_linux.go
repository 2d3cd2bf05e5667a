package indexes

import (
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// A MaskedError refuses an index that stages a masked copy.
type MaskedError struct {
	// Rule is that of the masked file.
	Rule policy.Rule
}

func (e *MaskedError) Error() string { return "it would stage the masked copy of " + e.Rule.Path }

// An UntrackedError refuses an index that begins to track a covered file. The host's git would take the real file for
// a change, and discard it with the next git reset --hard.
type UntrackedError struct {
	// Name is the file's path from the top of the checkout.
	Name string
}

func (e *UntrackedError) Error() string { return "it would begin to track " + e.Name }

// ErrUnchecked refuses an index that cannot be compared with the host's.
var ErrUnchecked = errors.New("the index cannot be checked")

// A Finder returns the rule of the masked copy whose blob has a name, in hex.
type Finder func(name string) (rule policy.Rule, isCopy bool)

// Commit has the effect of renaming the file at source over the index. It reports false if it has left that to the
// kernel, because neither index has anything to do with a covered file.
//
// It reads source once, and writes what it has judged. source goes last, since it is usually git's lock, which keeps
// every other git from changing the index until the new copy is in place.
func (c *Checkout) Commit(source string, findCopy Finder) (isDone bool, err error) {
	dir, err := openDir(c.GitDir)
	if err != nil {
		return false, err
	}
	defer unix.Close(dir)
	sourceDir, err := openDir(filepath.Dir(source))
	if err != nil {
		return false, err
	}
	defer unix.Close(sourceDir)
	sourceName := filepath.Base(source)
	pinnedSource := pathOf(sourceDir) + "/" + sourceName

	if !c.view.IsMountPoint(c.IndexPath()) {
		entries, err := gitindex.FindIn(pinnedSource, pathOf(dir), c.Covered)
		if err != nil || len(entries) == 0 {
			return false, nil //nolint:nilerr // git has read the host's own index, so this one has no bit of cordon's.
		}
	} else if c.failure != nil {
		return false, errors.Join(ErrUnchecked, c.failure) // git has read an outdated copy.
	}

	written, info, err := readIndex(sourceDir, sourceName)
	if err != nil {
		return false, errors.Join(ErrUnchecked, err)
	}
	uncovered, err := gitindex.Uncover(pathOf(dir), written, c.Covered)
	if err != nil {
		return false, errors.Join(ErrUnchecked, err)
	}
	if err := c.judge(uncovered, findCopy); err != nil {
		return false, err
	}
	// A copy of the mounted index is read-only, which the host's is not.
	mode := info.Mode().Perm()&0o666 | 0o600
	if err := hostfs.ReplaceDated(pathOf(dir)+"/"+Name, uncovered.Content, mode, info.ModTime()); err != nil {
		return false, err
	}
	for _, name := range uncovered.Removed {
		c.tracked[name] = true
	}
	c.seen = hostfs.Version{} // Two versions can look alike within one tick of the clock.
	c.Refresh()
	return true, unix.Unlinkat(sourceDir, sourceName, 0)
}

func readIndex(dir int, name string) ([]byte, fs.FileInfo, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, hostfs.ErrNotRegular
	case info.Size() > gitindex.MaxSize:
		return nil, nil, hostfs.ErrTooLarge
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, info, err
}

func (c *Checkout) judge(uncovered gitindex.Uncovered, findCopy Finder) error {
	for _, entry := range slices.Concat(uncovered.Added, uncovered.Changed) {
		if rule, isCopy := findCopy(hex.EncodeToString(entry.Hash)); isCopy {
			return &MaskedError{Rule: rule}
		}
	}
	for _, entry := range uncovered.Added {
		// A rebase, or a look at an older commit, takes a tracked file out of the index and puts it back.
		if !c.tracked[entry.Name] && !c.losesNothing(entry) {
			return &UntrackedError{Name: entry.Name}
		}
	}
	return nil
}

// losesNothing reports whether the host's git could check an entry out without destroying anything.
func (c *Checkout) losesNothing(entry gitindex.Entry) bool {
	const gitlinkMode = 0o160000
	if !filepath.IsLocal(entry.Name) || filepath.Clean(entry.Name) != entry.Name {
		return false
	}
	path := c.Path + "/" + entry.Name
	dir, err := openDir(filepath.Dir(path))
	if err != nil {
		return errors.Is(err, unix.ENOENT)
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, filepath.Base(path), &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return errors.Is(err, unix.ENOENT)
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return entry.Mode == gitlinkMode
	}

	// The answer tells a command whether it has guessed the file's content, so it gets one guess.
	if c.compared[entry.Name] || entry.Stage != 0 || entry.IsIntentToAdd {
		return false
	}
	file, err := hostfs.ReadExactly(path, mask.MaxSize)
	isSame := err == nil && file.IsWhole && entry.Holds(file.Text)
	c.compared[entry.Name] = !isSame
	return isSame
}
