package guard

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// The guard never searches a tree for repositories. It learns of one when a call touches it, and this file keeps
// track of those, so that checkRepositories knows where to look.

// maxTracked bounds the number of tracked repositories, and that of tracked paths.
const maxTracked = 200_000

// A repository is a git directory that the run has touched.
type repository struct {
	// before has the files that git obeyed in it when the run first touched it, by their relative paths.
	before map[string]fileState
	// isNew is set if the run has made the directory a repository.
	isNew bool
	// wasComplete is set once git may have recognised it. All that git obeys in it has been guarded since.
	wasComplete bool
}

// A trackedPath is a path at which a git directory or a .git file may be. A rename adds the new path and keeps the
// old one, because the guard never learns whether a call has succeeded.
type trackedPath struct {
	// usersFiles has the states that a .git file may have here without being the run's work: the one that was
	// found here, and those of the files that were renamed to here.
	usersFiles []fileState
}

type repositories struct {
	// byID has the repositories by the identity of their directories. So what a run does to one repository never
	// counts against another that takes its path.
	byID  map[fileID]*repository
	paths map[string]*trackedPath
}

func newRepositories() repositories {
	return repositories{byID: map[fileID]*repository{}, paths: map[string]*trackedPath{}}
}

// at returns the tracked repository that is now at dir, or nil.
func (r *repositories) at(dir string) *repository { return r.byID[identify(dir)] }

// isNew reports whether the run has made the repository that is now at dir.
func (r *repositories) isNew(dir string) bool {
	repo := r.at(dir)
	return repo != nil && repo.isNew
}

// touch starts to track path if necessary.
func (r *repositories) touch(path string) *trackedPath {
	tracked := r.paths[path]
	if tracked == nil {
		tracked = &trackedPath{usersFiles: []fileState{stateOf(path)}}
		r.paths[path] = tracked
	}
	return tracked
}

// add starts to track the directory that is now at dir as repo, and returns that.
func (r *repositories) add(dir string, repo *repository) *repository {
	r.touch(dir)
	if id := identify(dir); id != unknownFile {
		r.byID[id] = repo
	}
	return repo
}

func (r *repositories) forget(dir string) { delete(r.byID, identify(dir)) }

// makeRoom reports whether count more paths can be tracked. At the limit, it forgets what no longer exists.
func (r *repositories) makeRoom(count int) bool {
	if len(r.paths)+count <= maxTracked && len(r.byID) < maxTracked {
		return true
	}
	remaining := map[fileID]*repository{}
	for path := range r.paths {
		if id := identify(path); r.byID[id] != nil {
			remaining[id] = r.byID[id]
		} else if errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) {
			delete(r.paths, path)
		}
	}
	r.byID = remaining
	// A tenth must be free, or every further call would have to go through all the paths again.
	return len(r.paths)+count <= maxTracked*9/10
}

func tooManyRepositories(path string) Verdict {
	return verdict.Refusal(unix.EACCES, path, event.ReasonProtected, "too many repositories to check")
}

// isGitDir reports whether git would obey dir. A directory that cannot be examined may be such a one.
func isGitDir(dir string) bool { return isGitDirWith(dir, "") }

// isGitDirWith is isGitDir for the directory as it will be once it also has an entry named newEntry.
func isGitDirWith(dir, newEntry string) bool {
	return gitrepo.IsGitDir(func(name string) bool { return name == newEntry || mayExist(dir+"/"+name) })
}

// trackOwnRepositories starts to track the git directories of the project and its submodules.
func (g *Guard) trackOwnRepositories() {
	for _, dir := range g.spec.GitDirs {
		g.repositories.add(dir, &repository{before: g.obeyedFiles(dir), wasComplete: true})
	}
}

// track returns the repository at dir, and starts to track it if necessary. It returns nil if dir is no repository.
//
// A tracked repository stays tracked when it loses one of its markers. Otherwise a command could take HEAD away, change
// the hooks, and put it back.
func (g *Guard) track(dir string) *repository {
	switch repo := g.repositories.at(dir); {
	case repo != nil:
		g.repositories.touch(dir)
		return repo
	case isGitDir(dir):
		// A directory that cannot be examined is guarded, but has yet to be checked.
		isComplete := gitrepo.IsGitDir(func(name string) bool { return nofollow.KindOf(dir+"/"+name) != 0 })
		return g.repositories.add(dir, &repository{before: g.obeyedFiles(dir), wasComplete: isComplete})
	case g.isNamedLikeGitDir(dir) && nofollow.KindOf(dir) == unix.S_IFDIR:
		return g.repositories.add(dir, &repository{isNew: true})
	}
	return nil
}

// trackMove starts to track the paths that the tracked paths at or below from will have after a rename.
func (g *Guard) trackMove(from, to string) Verdict {
	moved := map[string]*trackedPath{}
	for path, old := range g.repositories.paths {
		if hostfs.Within(path, from) {
			moved[to+strings.TrimPrefix(path, from)] = old
		}
	}
	if len(moved) == 0 {
		return Verdict{}
	}
	if hasRoom := g.repositories.makeRoom(len(moved)); !hasRoom {
		return tooManyRepositories(from)
	}
	for path, old := range moved {
		// A relative path in a .git file names another directory after the move. git mv mends that afterwards, so a
		// directory that is only missing has to pass.
		state := stateOf(from + strings.TrimPrefix(path, to))
		if target := pointsAt(path, state); target != "" && g.spec.IsReserved(target) {
			return refusalOfPointer(path)
		}
		tracked := g.repositories.touch(path)
		if original := old.usersFiles[0]; !slices.Contains(tracked.usersFiles, original) {
			tracked.usersFiles = append(tracked.usersFiles, original)
		}
	}
	return Verdict{}
}
