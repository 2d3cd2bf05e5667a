package secretrules

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// A checkout is a git work tree. Its paths are real ones.
type checkout struct {
	path, gitDir, commonDir string
	// index is the version of the index before it was first read.
	index hostfs.Version
	// entries has what the index holds at or beneath each relative path that has been looked up.
	entries map[string][]gitindex.Entry
}

// relative reports false for a path that is not among the work tree's files.
func (c *checkout) relative(path string) (name string, isInside bool) {
	name, isInside = strings.CutPrefix(path, c.path+"/")
	return name, isInside && !strings.Contains("/"+name+"/", "/"+gitrepo.DotGit+"/") && !hostfs.Within(path, c.gitDir)
}

// relativeNames returns those of paths that are among the work tree's files.
func (c *checkout) relativeNames(paths []string) (names []string) {
	for _, path := range paths {
		if name, isInside := c.relative(path); isInside {
			names = append(names, name)
		}
	}
	return names
}

// findCheckouts lists the work trees among the projects, and among the directories with a .git that were found.
func (r *Rules) findCheckouts() {
	const maxGitFileSize = 4096
	paths := slices.Clone(r.Projects)
	for _, dotGit := range r.nested {
		paths = append(paths, filepath.Dir(dotGit.Path))
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		gitDir := r.Resolve(hostfs.Join(path, gitrepo.DotGit))
		if gitDir.Is(unix.S_IFREG) {
			gitDir = r.Resolve(cmp.Or(gitrepo.DotGitTarget(path, maxGitFileSize), gitDir.Path))
		}
		// A .git that leads to a hidden repository must not have cordon tell what is in there.
		if gitDir.Is(unix.S_IFDIR) && (r.Candidates.MayBeShown(gitDir.Path) || slices.Contains(r.Projects, path)) {
			commonDir := r.Resolve(gitrepo.CommonDirOf(gitDir.Path)).Path
			r.checkouts = append(r.checkouts, &checkout{path: path, gitDir: gitDir.Path, commonDir: commonDir})
		}
	}
}

// lookUpInIndexes has each checkout look up the secret files in it.
func (r *Rules) lookUpInIndexes(readings []reading) {
	var paths []string
	for _, file := range readings {
		paths = append(paths, file.at.Path)
	}
	for _, c := range r.checkouts {
		r.lookUp(c, c.relativeNames(paths))
	}
}

// lookUp adds to c.entries those of names that it lacks.
func (r *Rules) lookUp(c *checkout, names []string) {
	if c.entries == nil {
		c.entries = map[string][]gitindex.Entry{}
	}
	var unknown []string
	for _, name := range names {
		if _, isKnown := c.entries[name]; !isKnown {
			c.entries[name] = nil
			unknown = append(unknown, name)
		}
	}
	if len(unknown) == 0 {
		return
	}
	if c.index == (hostfs.Version{}) {
		c.index, _ = hostfs.VersionAt(c.gitDir + "/index") // A new repository has none.
	}
	slices.Sort(unknown)
	for _, entry := range r.findThroughCache(c, unknown) {
		for name := strings.TrimSuffix(entry.Name, "/"); name != "." && name != "/"; name = filepath.Dir(name) {
			if _, isAsked := slices.BinarySearch(unknown, name); isAsked {
				c.entries[name] = append(c.entries[name], entry)
			}
		}
	}
}

// A cachedLookup is the answer of [gitindex.Find] for one version of an index.
type cachedLookup struct {
	store.Header
	Index   hostfs.Version   `json:"index"`
	Entries []gitindex.Entry `json:"entries"`
}

// findThroughCache keeps a start from taking longer with each file that git tracks. If the index cannot be read, every
// file counts as untracked, and so keeps its secrets.
func (r *Rules) findThroughCache(c *checkout, names []string) []gitindex.Entry {
	const worthCaching, maxCacheSize = 300 * time.Microsecond, 1 << 20
	cacheFile := hostfs.Join(r.indexCacheDir(), store.LongName(c.gitDir+"\x00"+strings.Join(names, "\x00")))
	var cached cachedLookup
	if store.ReadJSON(cacheFile, maxCacheSize, &cached) == nil && cached.Index == c.index {
		return cached.Entries
	}

	began := time.Now()
	entries, err := gitindex.Find(c.gitDir, names)
	if err != nil {
		return nil
	}
	// JSON cannot hold a name that is not UTF-8.
	isText := !slices.ContainsFunc(entries, func(e gitindex.Entry) bool { return !utf8.ValidString(e.Name) })
	if isText && time.Since(began) > worthCaching {
		if text, err := json.Marshal(cachedLookup{store.NewHeader(), c.index, entries}); err == nil {
			r.unsaved[cacheFile] = text
		}
	}
	return entries
}

func (r *Rules) indexCacheDir() string { return hostfs.Join(r.CacheDir, "indexes") }

// HasUnsaved reports whether [Rules.Save] would write anything.
func (r *Rules) HasUnsaved() bool { return len(r.unsaved) > 0 }

// Save caches the slow lookups, and removes old ones. It ignores errors, since without the cache a run is only slower.
func (r *Rules) Save() {
	const lifetime = 30 * 24 * time.Hour
	if len(r.unsaved) == 0 {
		return
	}
	for path, text := range r.unsaved {
		_ = hostfs.Replace(path, text)
	}
	isOld := func(path string) bool { return store.ModifiedBefore(path, time.Now().Add(-lifetime)) }
	store.Sweep(context.Background(), r.indexCacheDir(), isOld, os.Remove)
}
