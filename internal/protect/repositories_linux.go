package protect

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/ledger"
	"cordon/internal/policy"
)

// git takes a folder for a repository by its content, whatever its name, and the
// host's git enters one unasked: for a prompt, an editor, or a submodule's status.
const (
	dotGit, hooksName, commonName = ".git", "hooks", "commondir"

	repositoryRule = "a repository's hooks and config"
	settingsRule   = "built-in data/gitkeys.toml"
	maxKnown       = 10_000
)

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// isHookName tells a hook from a sample, and from one that was set aside.
func isHookName(name string) bool { return !strings.Contains(name, ".") }

// isMark reports whether name is among those that make a folder a repository.
func isMark(name string) bool {
	return name == "HEAD" || name == "objects" || name == "refs" || name == "worktrees" || name == commonName
}

func isGitName(name string) bool {
	return isMark(name) || isConfigName(name) || name == hooksName || name == dotGit
}

func isRepository(dir string) bool { return becomesRepository(dir, "") }

// becomesRepository reports whether git would obey dir once it holds coming. A closed folder may be one.
func becomesRepository(dir, coming string) bool {
	has := func(name string) bool {
		var stat unix.Stat_t
		err := unix.Lstat(dir+"/"+name, &stat)
		return name == coming || err == nil || errors.Is(err, unix.EACCES)
	}
	head := has("HEAD")
	return (head || has("worktrees")) && has("objects") && has("refs") || head && has(commonName)
}

// A repository is a git folder, or a .git file, that the run has had to do with.
type repository struct {
	// before is what could be obeyed in it when the run first came to it.
	before map[string]version
	// created is set if the run made it one, and own if it is the project's.
	created, own bool
	touched      time.Time
}

type repositories struct{ known map[string]*repository }

func (r *repositories) created(dir string) bool { return r.known[dir] != nil && r.known[dir].created }

func (g *Guard) track(dir string) *repository {
	repo := g.known[dir]
	if repo == nil {
		repo = &repository{before: g.survey(dir)}
		g.known[dir] = repo
	}
	repo.touched = time.Now()
	return repo
}

// guards reports whether path, in the git folder dir, is neither mounted over nor granted by name.
func (g *Guard) guards(path, dir string) bool {
	rule := g.spec.Decide(path)
	return rule.Access == policy.Writable && policy.Within(dir, rule.Path)
}

// changeRepository keeps a command from the hooks and the config of a repository that
// was there before. One that it makes may be a copy, written in any order, and is checked later.
func (g *Guard) changeRepository(change ledger.Change, at ledger.Place) Verdict {
	dir, name := filepath.Dir(at.Path), filepath.Base(at.Path)
	isHook := filepath.Base(dir) == hooksName && isHookName(name)
	switch {
	case change == ledger.Remove || !isHook && !isGitName(name):
		return Verdict{}
	case len(g.known) >= maxKnown:
		return refusal(unix.EACCES, at.Path, ledger.ReasonProtected, "too many repositories to check")
	case name == dotGit && change != ledger.MakeFolder && kindOf(at.Path) != unix.S_IFDIR:
		g.track(at.Path).created = true
		return Verdict{}
	case isMark(name) && !isRepository(dir) && becomesRepository(dir, name):
		if g.known[dir] == nil {
			g.known[dir] = new(repository) // nothing in it was to be obeyed
		}
		g.track(dir).created = true
		return Verdict{}
	case isHook && isRepository(filepath.Dir(dir)):
		dir = filepath.Dir(dir)
	case name != hooksName && name != commonName && !isConfigName(name) || !isRepository(dir):
		return Verdict{}
	}

	innocent := change == ledger.MakeFolder && name == hooksName || change == ledger.Adjust
	if !g.guards(at.Path, dir) || g.track(dir).created || innocent {
		return Verdict{}
	}
	v := refusal(unix.EACCES, at.Path, ledger.ReasonProtected, repositoryRule)
	if isHook {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: filepath.Dir(at.Path)}
	} else if at.Exists {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: at.Path}
	}
	return v
}

// follow keeps track of the repositories in a folder that is about to be renamed. The old
// names stay too, since that may fail.
func (g *Guard) follow(from, to string) Verdict {
	moved := map[string]*repository{}
	for dir, repo := range g.known {
		if policy.Within(dir, from) {
			moved[to+strings.TrimPrefix(dir, from)] = &repository{before: repo.before, created: repo.created, touched: time.Now()}
		}
	}
	if len(moved) > 0 && len(g.known)+len(moved) > maxKnown {
		return refusal(unix.EACCES, from, ledger.ReasonProtected, "too many repositories to check")
	}
	for dir, repo := range moved {
		if g.known[dir] == nil || repo.created {
			g.known[dir] = repo
		}
	}
	return Verdict{}
}
