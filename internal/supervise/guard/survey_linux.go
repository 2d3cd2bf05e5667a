package guard

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A version is a file as git would find it.
type version struct {
	// text is its content, or a symlink's.
	text string
	kind uint32
	mode uint32
	// obscure is set if it cannot be read, or can be written under another name.
	obscure bool
}

// versionOf returns the zero version for what is missing, and for a folder.
func versionOf(path string) (v version) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	if v.kind = stat.Mode & unix.S_IFMT; err != nil || v.kind == unix.S_IFDIR {
		return version{}
	}
	if v.kind == unix.S_IFLNK {
		v.text, err = os.Readlink(path)
	} else {
		v.text, err = hostfs.Read(path, gitrepo.MaxConfigSize)
	}
	v.mode = stat.Mode & 0o777
	v.obscure = err != nil && !errors.Is(err, unix.ENOENT) || stat.Nlink > 1
	return v
}

// survey returns what git would obey at dir and no mount protects, by its path from there.
func (g *Guard) survey(dir string) map[string]version {
	const mostHooks = 1000
	found := map[string]version{}
	note := func(name string) {
		if path := filepath.Join(dir, name); g.guards(path, dir) {
			if v := versionOf(path); v.kind != 0 {
				found[name] = v
			}
		}
	}
	for _, name := range gitrepo.ObeyedNames() {
		note(name)
	}
	if hooks := dir + "/" + gitrepo.HooksDir; g.guards(hooks, dir) && kindOf(hooks) == unix.S_IFDIR {
		names, err := listFolder(hooks, mostHooks)
		if err != nil || len(names) == mostHooks {
			found[gitrepo.HooksDir], names = version{kind: unix.S_IFDIR, obscure: true}, nil
		}
		for _, name := range names {
			// git runs no file with a dot in its name, but a hook of the user's may.
			if gitrepo.IsHookName(name) && (!strings.Contains(name, ".") || unix.Access(hooks+"/"+name, unix.X_OK) == nil) {
				note(gitrepo.HooksDir + "/" + name)
			}
		}
	}
	return found
}

// checkRepositories judges what has changed in those that were touched of late, and at the end in all.
func (g *Guard) checkRepositories() {
	for _, path := range slices.Sorted(maps.Keys(g.places)) {
		p := g.places[path]
		// git may be halfway through writing a file, but not for long.
		if rest := time.Since(p.touched); !g.finishing && (rest < 10*time.Millisecond || rest > time.Second && !slices.Contains(g.spec.GitFolders, path)) {
			continue
		}
		if p.made && errors.Is(unix.Access(path+"/HEAD", unix.F_OK), unix.EACCES) {
			g.reopen(path)
		}
		if g.occupantOrFail(path) != path || g.spec.Decide(path).Access != policy.Writable {
			continue
		}
		if repo := g.at(path); repo != nil {
			g.checkRepository(path, repo)
		} else if now := versionOf(path); filepath.Base(path) == gitrepo.DotGit && !slices.Contains(p.pointers, now) && !g.pointsSafely(path, now) {
			g.condemn(path, repositoryRule, true)
		}
	}
}

func (g *Guard) checkRepository(dir string, repo *repository) {
	now := g.survey(dir)
	if len(now) == 0 || repo.created && !isRepository(dir) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if g.tolerable(dir, name, repo.before[name], now[name]) {
			continue
		}
		path := dir + "/" + name
		if gone := g.condemn(path, repositoryRule, repo.created || g.ties(path)); gone && gitrepo.IsConfigName(name) {
			g.restoreConfig(dir, name, repo.before[name], now[name])
		}
	}
}

// pointsSafely keeps a .git file from a session's folders, which are the command's to fill, unwatched.
func (g *Guard) pointsSafely(path string, now version) bool {
	target := pointee(path)
	return !now.obscure && (target == "" || !g.spec.IsReserved(target) && (hostfs.Exists(target) || g.spec.Decide(target).Access == policy.Writable))
}

// resembles reports whether two versions are alike to git, whatever else their modes say.
func (v version) resembles(other version) bool {
	v.mode, other.mode = v.mode&0o100, other.mode&0o100
	return v == other
}

func (g *Guard) tolerable(dir, name string, before, now version) bool {
	switch {
	case now.resembles(before):
		return true
	case now.obscure:
		return false
	case strings.HasPrefix(name, gitrepo.HooksDir+"/"):
		return slices.ContainsFunc(g.spec.GitHooks, func(own string) bool { return now.resembles(versionOf(own + "/" + filepath.Base(name))) })
	case now.kind != unix.S_IFREG || name == gitrepo.HooksDir:
		return false
	case name == gitrepo.CommonDirFile:
		common := hostfs.Absolute(dir, strings.TrimRight(now.text, "\r\n"))
		return now.text == "" || hostfs.RealPath(common)+"/worktrees" == filepath.Dir(dir) && isRepository(common)
	}
	_, ok := g.acceptable(dir, before.text, now.text)
	return ok
}

// restoreConfig gives a repository its earlier config back, or else the harmless part of the later.
func (g *Guard) restoreConfig(dir, name string, before, now version) {
	// git works without a config, so only the loss of one that was there before is a failure.
	wasUsers := before.kind == unix.S_IFREG
	if !wasUsers {
		entries, _ := gitrepo.ParseConfig(now.text)
		harmless := g.harmlessAmong(dir, entries)
		entries = slices.DeleteFunc(entries, func(e gitrepo.Entry) bool { return !harmless(e) })
		before = version{text: gitrepo.FormatConfig(entries), mode: now.mode}
		if !gitrepo.AddsOnlyPlainLines("", before.text) {
			return
		}
	}
	if err := create(unix.AT_FDCWD, dir+"/"+name, before.text, before.mode|0o600); err != nil && wasUsers {
		g.fail("put back", dir+"/"+name, err)
	}
}

// pointee returns the real path of the git folder that a .git file or symlink names, or "".
func pointee(path string) string {
	target := gitrepo.DotGitTarget(filepath.Dir(path), gitrepo.MaxConfigSize)
	if target == "" {
		return ""
	}
	return hostfs.RealPath(target)
}

func listFolder(dir string, most int) ([]string, error) {
	fd, err := open(unix.AT_FDCWD, dir, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	folder := os.NewFile(uintptr(fd), dir)
	defer folder.Close()
	var names []string
	for len(names) < most && err == nil {
		var more []string
		more, err = folder.Readdirnames(most - len(names))
		names = append(names, more...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}
