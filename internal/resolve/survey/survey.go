// Package survey finds the entries of a project that have certain names, at any depth. It remembers what each
// directory held, so that a later survey costs one stat for each directory and lists only those that have changed.
//
// Confined commands write the project, so the survey follows no symlink, and relies on no time that they can set.
// It is not a snapshot: what is moved while it runs may be seen twice or not at all, and is right in the next survey.
//
//   - survey.go has the request, the result and the walk.
//   - stamp.go decides whether a directory is unchanged.
//   - cursor.go makes the system calls.
//   - names.go matches names against many patterns at once.
//   - cache.go names, reads, writes and sweeps the cache files, and format.go has their content.
//   - limits.go has the limits, and finds the directory to blame.
//   - links.go finds the other hard links of files.
package survey

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// A Request says where to look and for what. Patterns for names are those of path.Match, and case matters.
type Request struct {
	// Root is an absolute, clean path without symlinks. No pattern applies to its own name.
	Root string
	// Names are the patterns for the names of the entries to report.
	Names []string
	// Skip are patterns for the names of directories that are not entered. They are reported if they match Names.
	Skip []string
	// Shallow are patterns for the names of directories whose entries count, but whose subdirectories are not entered.
	Shallow []string
	// SkipPaths are like Skip, but are patterns of glob.MatchPath for paths relative to Root.
	SkipPaths []string
	// Outside are the exact names of directories outside Root into which no symlink may lead unreported.
	Outside []string
	// CacheDir holds the cache file, and need not exist. No command may be able to write there. "" means no cache.
	CacheDir string
}

// An Entry is a file of any type whose name matches, or a symlink that may lead into a directory that is not entered.
type Entry struct {
	// Path is absolute. Its directory's path is shorter than PATH_MAX, but it may not be.
	Path string
	// Type has only the bits of fs.ModeType.
	Type fs.FileMode
}

// A Result is what a survey has found. Its paths are absolute, and sorted by [hostfs.ComparePaths].
type Result struct {
	Entries []Entry
	// Unlistable are the directories that exist but could not be listed.
	Unlistable []string
	// TooDeep are the directories that were not entered because their paths do not fit in PATH_MAX.
	TooDeep []string
	// Dirs counts the directories that the survey came to, and Listed those for which the cache had no answer.
	Dirs, Listed int

	entries int
	cache   cacheFile
	tree    *dir
}

// A dir is what is known of one directory.
type dir struct {
	name string
	// stamp is the state in which the directory was listed. It is zero if the listing must not be used again.
	stamp stamp
	// isUnchanged is set if this survey has found the directory with that stamp.
	isUnchanged bool
	// entries counts all that the directory holds.
	entries int
	matches []match
	// subdirs are those that are entered, sorted by name.
	subdirs []dir
}

type match struct {
	name     string
	fileType fs.FileMode
}

// Run surveys a project. It writes nothing. It fails if the root is gone, if a pattern is malformed, or with a
// [TooLargeError].
func Run(request Request) (*Result, error) {
	return run(request, fileClock(), size{dirs: MaxDirs, entries: MaxEntries, matches: MaxMatches})
}

// run takes the time, in nanoseconds since 1970, from before the first directory is examined.
func run(request Request, now int64, limit size) (*Result, error) {
	result := &Result{cache: cacheFor(request)}
	result.tree = result.cache.load()
	w := walk{cursor: newCursor(request.Root), request: request, result: result, now: now, limit: limit}
	defer w.close()
	if _, err := w.open(); isGone(err) {
		return nil, fmt.Errorf("cannot survey %s: %w", request.Root, err)
	}
	checkStamps(request.Root, result.tree, now)
	w.seen.dirs = 1
	if err := w.visit(result.tree); err != nil {
		return nil, err
	}
	result.Dirs, result.entries = w.seen.dirs, w.seen.entries
	slices.SortFunc(result.Entries, func(a, b Entry) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return result, nil
}

// A walk brings the tree of an earlier survey up to date, and fills in a Result as it goes.
type walk struct {
	*cursor
	request Request
	result  *Result
	now     int64
	// patterns is nil until a directory has to be listed.
	patterns    *patterns
	seen, limit size
}

// visit surveys d, the directory at the cursor, and all beneath it.
func (w *walk) visit(d *dir) error {
	if !d.isUnchanged {
		if err := w.refresh(d); err != nil {
			return err
		}
	}
	w.seen = w.seen.plus(d.size())
	if w.seen.exceeds(w.limit) {
		return w.tooLarge()
	}
	for _, m := range d.matches {
		w.result.Entries = append(w.result.Entries, Entry{Path: w.pathOf(m.name), Type: m.fileType})
	}
	for i := range d.subdirs {
		subdir := &d.subdirs[i]
		if !w.enter(subdir.name) {
			w.result.TooDeep = append(w.result.TooDeep, w.pathOf(subdir.name))
			continue
		}
		if err := w.visit(subdir); err != nil {
			return err
		}
		w.leave()
	}
	return nil
}

// refresh replaces d with a new listing. It keeps what is known of the subdirectories, which have their own stamps.
func (w *walk) refresh(d *dir) error {
	if w.patterns == nil {
		var err error
		if w.patterns, err = compile(w.request); err != nil {
			return err
		}
	}
	w.result.Listed++
	known := d.subdirs
	*d = dir{name: d.name}
	if err := w.list(d); err != nil {
		*d = dir{name: d.name}
		if !isGone(err) {
			w.result.Unlistable = append(w.result.Unlistable, w.dirPath())
		}
		return nil
	}
	byName := func(a, b dir) int { return strings.Compare(a.name, b.name) }
	slices.SortFunc(d.subdirs, byName)
	// A listing can have a name twice if the directory changes meanwhile.
	d.subdirs = slices.CompactFunc(d.subdirs, func(a, b dir) bool { return a.name == b.name })
	for i := range d.subdirs {
		if at, isKnown := slices.BinarySearchFunc(known, d.subdirs[i], byName); isKnown {
			d.subdirs[i] = known[at]
		}
	}
	return nil
}

// list fills in d from the disk. It stops early once a limit is passed.
func (w *walk) list(d *dir) error {
	// The stamp is taken first, and from the descriptor that is listed, so that any later change makes it stale.
	var stat unix.Stat_t
	if _, err := w.openAndStat(&stat); err != nil {
		return err
	}
	d.stamp = w.stampOf(&stat)
	isShallow := d.name != "" && w.patterns.rolesOf(d.name)&roleShallow != 0
	return w.readEntries(func(e dirent) bool {
		d.entries++
		roles := w.patterns.rolesOf(e.name)
		if roles&roleReport != 0 || (e.fileType == fs.ModeSymlink && roles&roleSkip == 0 && w.mayLeadOutOfSight(e.name)) {
			d.matches = append(d.matches, match{name: strings.Clone(e.name), fileType: e.fileType})
		}
		if e.fileType.IsDir() && !isShallow && roles&roleSkip == 0 && !w.isPruned(e.name) {
			d.subdirs = append(d.subdirs, dir{name: strings.Clone(e.name)})
		}
		return !w.seen.plus(d.size()).exceeds(w.limit)
	})
}

// mayLeadOutOfSight reports whether a symlink may lead into a directory that is not entered. What the user puts behind
// it would be missed there. Only the link's text counts, as that cannot change while its directory stays the same.
// Where links lead on to others, the last one in sight has such a text.
func (w *walk) mayLeadOutOfSight(link string) bool {
	target, err := os.Readlink(w.pathOf(link))
	if err != nil {
		return false
	}
	for name := range strings.SplitSeq(target, "/") {
		isLeftOut := name != "" && w.patterns.rolesOf(name)&(roleSkip|roleShallow) != 0
		if isLeftOut || slices.Contains(w.request.Outside, name) {
			return true
		}
	}
	return len(w.request.SkipPaths) > 0
}

func (w *walk) isPruned(name string) bool {
	return len(w.request.SkipPaths) > 0 && w.patterns.skipsPath(w.relativePathOf(name))
}
