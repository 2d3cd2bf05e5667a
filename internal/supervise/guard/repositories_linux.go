package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const (
	repositoryRule = "a repository's hooks and config"
	settingsRule   = "built-in data/gitkeys.toml"
	// maxKnown bounds the repositories and .git files that are tracked, and the places of each.
	maxKnown = 10_000
)

func isRepository(dir string) bool { return becomesRepository(dir, "") }

// becomesRepository reports whether git would obey dir once it holds coming. A closed folder may be one.
func becomesRepository(dir, coming string) bool {
	return gitrepo.IsGitDir(func(name string) bool { return name == coming || mayExist(dir+"/"+name) })
}

// A repository is a git folder that the run has had to do with.
type repository struct {
	// before is what could be obeyed in it when the run first came to it.
	before map[string]version
	// created is set if the run made it one.
	created bool
}

// A place is a path at which a repository or a .git file may be. A rename adds the
// new one and keeps the old, since the watch never learns whether it worked.
type place struct {
	touched time.Time
	// made is set if what may be here is of the run's making.
	made bool
	// pointers are the user's own .git files that were seen here, or on their way here.
	pointers []version
}

// repositories are known by their folders' identity. What a run does to one
// then never counts against another that takes its name.
type repositories struct {
	known  map[identity]*repository
	places map[string]*place
}

func (r *repositories) at(dir string) *repository { return r.known[identify(dir)] }

func (r *repositories) created(dir string) bool {
	repo := r.at(dir)
	return repo != nil && repo.created
}

func (r *repositories) touch(path string) *place {
	if r.places[path] == nil {
		r.places[path] = &place{pointers: []version{versionOf(path)}}
	}
	r.places[path].touched = time.Now()
	return r.places[path]
}

// track returns the repository at dir, or nil if there is none and the making
// of coming makes none. One that loses a mark stays the repository that it was.
func (g *Guard) track(dir, coming string) *repository {
	id := identify(dir)
	repo := g.known[id]
	switch {
	case repo != nil:
	case isRepository(dir):
		repo = &repository{before: g.survey(dir)}
	case coming != "" && becomesRepository(dir, coming):
		repo = &repository{created: true}
	default:
		return nil
	}
	p := g.touch(dir)
	if p.made = p.made || repo.created; id != (identity{}) {
		g.known[id] = repo
	}
	return repo
}

// guards reports whether path, in the git folder dir, is neither mounted over nor granted by name.
func (g *Guard) guards(path, dir string) bool {
	rule := g.spec.Decide(path)
	return rule.Access == policy.Writable && hostfs.Within(dir, rule.Path)
}

// obeyedIn returns the repository that would execute or obey path, or nil.
func (g *Guard) obeyedIn(path string) *repository {
	for _, dir := range gitrepo.ObeyingDirs(path) {
		if !g.guards(path, dir) {
			continue
		}
		if repo := g.track(dir, ""); repo != nil {
			return repo
		}
	}
	return nil
}

// noticeRepository takes stock before a change that may make or unmake a repository.
func (g *Guard) noticeRepository(change event.Change, path string) {
	switch name := filepath.Base(path); {
	case gitrepo.IsMarker(name) && change == event.Remove:
		g.track(filepath.Dir(path), "")
	case gitrepo.IsMarker(name):
		g.track(filepath.Dir(path), name)
	case name == gitrepo.DotGit && change != event.MakeFolder && change != event.Remove:
		g.touch(path).made = true
	}
}

// changeRepository keeps a command from the hooks and the config of a repository that
// was there before. One that it makes may be a copy, written in any order, and is checked later.
func (g *Guard) changeRepository(change event.Change, at event.Place) Verdict {
	name := filepath.Base(at.Path)
	if !gitrepo.IsSignificantName(name) && filepath.Base(filepath.Dir(at.Path)) != gitrepo.HooksDir {
		return Verdict{}
	}
	if v := g.makeRoom(at.Path, 1); v.Errno != 0 {
		return v
	}
	g.noticeRepository(change, at.Path)
	if change == event.Remove || change == event.MakeFolder && name == gitrepo.HooksDir {
		return Verdict{}
	}
	if repo := g.obeyedIn(at.Path); repo == nil || repo.created || change == event.Adjust {
		return Verdict{}
	}
	return refuseInRepository(at)
}

func refuseInRepository(at event.Place) Verdict {
	v := refusal(unix.EACCES, at.Path, event.ReasonProtected, repositoryRule)
	if dir := filepath.Dir(at.Path); filepath.Base(dir) == gitrepo.HooksDir {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: dir}
	} else if at.Exists {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: at.Path}
	}
	return v
}

// makeRoom forgets what is gone, if that is what it takes to track more.
func (g *Guard) makeRoom(path string, more int) Verdict {
	if len(g.places)+more <= maxKnown && len(g.known) < maxKnown {
		return Verdict{}
	}
	left := map[identity]*repository{}
	for path := range g.places {
		if id := identify(path); g.known[id] != nil {
			left[id] = g.known[id]
		} else if errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) {
			delete(g.places, path)
		}
	}
	if g.known = left; len(g.places)+more > maxKnown*9/10 {
		return refusal(unix.EACCES, path, event.ReasonProtected, "too many repositories to check")
	}
	return Verdict{}
}

// follow keeps track of what lies in a folder that is about to be renamed.
func (g *Guard) follow(from, to string) Verdict {
	if g.spec.Decide(to).Access != policy.Writable {
		return Verdict{}
	}
	moved := map[string]*place{}
	for path, old := range g.places {
		if hostfs.Within(path, from) {
			moved[to+strings.TrimPrefix(path, from)] = old
		}
	}
	if len(moved) == 0 {
		return Verdict{}
	}
	if v := g.makeRoom(from, len(moved)); v.Errno != 0 {
		return v
	}
	for path, old := range moved {
		p := g.touch(path)
		if p.made = p.made || old.made; !slices.Contains(p.pointers, old.pointers[0]) {
			p.pointers = append(p.pointers, old.pointers[0])
		}
	}
	return Verdict{}
}
