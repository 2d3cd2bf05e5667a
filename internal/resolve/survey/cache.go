package survey

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

const (
	cacheSuffix = ".survey"
	// maxCacheSize has room for a project at the limits whose names all have 255 bytes.
	maxCacheSize = 64 << 20
	// A cache file's mtime says when it was last used, to within touchInterval.
	touchInterval = 24 * time.Hour
	maxUnused     = 30 * 24 * time.Hour
	// maxPerRoot bounds the files of one project, which has one for each set of patterns.
	maxPerRoot = 6
)

// A cacheFile is the cache of one request. It is zero if the request wants none.
type cacheFile struct {
	path string
	// prefix starts the names of all files for the same root.
	prefix string
	// key stands for everything in the request that a listing depends on.
	key string
	// text is the content of the file, if that is valid.
	text string
}

func cacheFor(request Request) cacheFile {
	if request.CacheDir == "" {
		return cacheFile{}
	}
	e := encoder{out: make([]byte, 0, 2<<10)}
	e.name(formatVersion)
	e.name(request.Root)
	e.numbers(uint64(os.Geteuid()))
	for _, list := range [][]string{request.Names, request.Skip, request.Shallow, request.SkipPaths, request.Outside} {
		e.numbers(uint64(len(list)))
		for _, pattern := range list {
			e.name(pattern)
		}
	}
	key, prefix := store.LongName(string(e.out)), store.Name(request.Root)+"-"
	return cacheFile{path: hostfs.Join(request.CacheDir, prefix+key+cacheSuffix), prefix: prefix, key: key}
}

// load returns the tree in the file, or an empty one if the file is of no use for any reason.
func (c *cacheFile) load() *dir {
	if c.path == "" {
		return &dir{}
	}
	text, err := hostfs.Read(c.path, maxCacheSize)
	if err != nil {
		return &dir{}
	}
	tree := decode(c.key, text)
	if tree == nil {
		return &dir{}
	}
	c.text = text
	return tree
}

// IsWorthCaching is false for a tree so small that listing it again costs about as much as reading a cache.
func (r *Result) IsWorthCaching() bool {
	const fewDirs, fewEntries = 8, 200
	return r.Dirs > fewDirs || r.entries > fewEntries
}

// Save writes the cache if it has changed, and now and then removes old ones. Runs that overlap need no lock: the
// file is replaced atomically, and even an outdated one is safe, as each directory is checked against its stamp.
func (r *Result) Save() error {
	c := &r.cache
	if c.path == "" {
		return nil
	}
	text := c.text
	if r.Listed > 0 && r.tree.hasStamp() {
		text = encode(c.key, r.tree)
	}
	now := time.Now()
	if text != c.text {
		if err := hostfs.Replace(c.path, []byte(text)); err != nil {
			return err
		}
		// Only a new file makes the directory grow.
		if c.text == "" {
			c.sweep(now)
		}
		c.text = text
		return nil
	}
	if store.ModifiedBefore(c.path, now.Add(-touchInterval)) {
		_ = os.Chtimes(c.path, now, now) // At worst the file is swept, and the project is listed once more.
		c.sweep(now)
	}
	return nil
}

// hasStamp reports whether a later survey could use anything in the tree.
func (d *dir) hasStamp() bool {
	return d.stamp != stamp{} || slices.ContainsFunc(d.subdirs, func(subdir dir) bool { return subdir.hasStamp() })
}

// sweep removes the cache files that have not been used for long, and all but the latest of this root.
func (c *cacheFile) sweep(now time.Time) {
	type usedFile struct {
		path string
		used time.Time
	}
	var sameRoot []usedFile
	isStale := func(path string) bool {
		if !strings.HasSuffix(path, cacheSuffix) || filepath.Base(path) == filepath.Base(c.path) {
			return false
		}
		info, err := os.Lstat(path)
		if err != nil {
			return false
		}
		if strings.HasPrefix(info.Name(), c.prefix) {
			sameRoot = append(sameRoot, usedFile{path, info.ModTime()})
		}
		return now.Sub(info.ModTime()) > maxUnused
	}
	store.Sweep(context.Background(), filepath.Dir(c.path), isStale, os.Remove)
	slices.SortFunc(sameRoot, func(a, b usedFile) int { return b.used.Compare(a.used) })
	for _, file := range sameRoot[min(len(sameRoot), maxPerRoot-1):] {
		_ = os.Remove(file.path) // What is left is found again by the next sweep.
	}
}
