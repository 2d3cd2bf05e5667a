package protect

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

	"cordon/internal/gitfile"
	"cordon/internal/hostfile"
	"cordon/internal/policy"
)

// A version is a file as git would find it.
type version struct {
	// text is its content, or a symlink's.
	text       string
	kind       uint32
	executable bool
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
		v.text, err = hostfile.Read(path, maxConfig)
	}
	v.executable = stat.Mode&0o111 != 0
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
	if note("."); len(found) > 0 {
		return found
	}
	for _, name := range []string{"config", "config.worktree", commonName, hooksName} {
		note(name)
	}
	if hooks := dir + "/" + hooksName; g.guards(hooks, dir) && kindOf(hooks) == unix.S_IFDIR {
		names, err := listFolder(hooks, mostHooks)
		if err != nil || len(names) == mostHooks {
			found[hooksName], names = version{kind: unix.S_IFDIR, obscure: true}, nil
		}
		for _, name := range names {
			if isHookName(name) {
				note(hooksName + "/" + name)
			}
		}
	}
	return found
}

// checkRepositories judges what has changed in those that were touched of late, or in all.
func (g *Guard) checkRepositories(all bool) {
	for _, dir := range slices.Sorted(maps.Keys(g.known)) {
		repo := g.known[dir]
		if !all && !repo.own && time.Since(repo.touched) > time.Second {
			continue
		}
		if repo.created && errors.Is(unix.Access(dir+"/HEAD", unix.F_OK), unix.EACCES) {
			reopen(dir, g.spec.Decide(dir).Path)
		}
		// git may be halfway through writing a file, but not for long.
		if !all && time.Since(repo.touched) < 10*time.Millisecond || occupant(dir) != dir {
			continue
		}
		now := g.survey(dir)
		if _, isPointer := now["."]; len(now) == 0 || !isPointer && !isRepository(dir) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(now)) {
			path := filepath.Join(dir, name)
			if now[name] != repo.before[name] && !g.tolerable(dir, name, repo.before[name], now[name]) &&
				g.condemn(path, repositoryRule, repo.created || g.ties(path)) && isConfigName(name) {
				g.restoreConfig(dir, name, repo.before[name], now[name])
			}
		}
	}
}

func (g *Guard) tolerable(dir, name string, before, now version) bool {
	switch {
	case now.obscure:
		return false
	case name == ".":
		// A session's folders are the command's to fill, unwatched.
		target := pointee(dir)
		return target == "" || !g.spec.IsReserved(target) && (exists(target) || g.spec.Decide(target).Access == policy.Writable)
	case strings.HasPrefix(name, hooksName+"/"):
		return slices.ContainsFunc(g.spec.GitHooks, func(own string) bool { return versionOf(own+"/"+filepath.Base(name)) == now })
	case now.kind != unix.S_IFREG || name == hooksName:
		return false
	case name == commonName:
		common := resolve(dir, strings.TrimRight(now.text, "\r\n"))
		return now.text == "" || policy.RealPath(common)+"/worktrees" == filepath.Dir(dir) && isRepository(common)
	}
	_, ok := g.acceptable(dir, before.text, now.text)
	return ok
}

// restoreConfig gives a repository its earlier config back, or else the harmless part of the later.
func (g *Guard) restoreConfig(dir, name string, before, now version) {
	if before.kind != unix.S_IFREG {
		entries, _ := gitfile.ParseConfig(now.text)
		before.text = gitfile.FormatConfig(slices.DeleteFunc(entries, func(e gitfile.Entry) bool { return !g.harmless(dir, e) }))
		if !addsPlainLines("", before.text) {
			return
		}
	}
	_ = create(unix.AT_FDCWD, dir+"/"+name, before.text) // git works without one
}

// pointee returns the real path of the git folder that a .git file or symlink names, or "".
func pointee(path string) string {
	v := versionOf(path)
	target, isFile := strings.CutPrefix(strings.TrimRight(v.text, "\r\n"), "gitdir: ")
	if v.kind == unix.S_IFLNK {
		target = v.text
	} else if !isFile {
		return ""
	}
	return policy.RealPath(resolve(filepath.Dir(path), target))
}

// resolve joins without cleaning, since "link/.." is not ".".
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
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
