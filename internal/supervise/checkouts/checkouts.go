// Package checkouts follows git while it updates a work tree, so that a refusal in the middle of that can be undone.
//
// git updates the files one by one while it has the lock on the index, and goes on after a failure. Some of its
// commands then even record the new commit and exit with 0, and the next git commit -a reverts the file that was left
// behind. So after one refusal git gets no further change, nor a new index. HEAD and the index then stay as they
// were, and the files that git had changed by then can be restored from the index.
package checkouts

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/shell"
)

// IndexLock is the name of the file by which git locks an index.
const IndexLock = "index" + gitrepo.LockSuffix

// Updates has the updates that are under way. The zero value has none.
type Updates struct{ byThread map[int]*Update }

// An Update is what one git does while it has the lock on an index.
type Update struct {
	lock string
	// existed says of each file that git has changed whether it was there before.
	existed   map[string]bool
	isStopped bool
	// isHeld is set if some of those changes are held.
	isHeld bool
}

// Begin is for a thread of git's that is about to create lock.
func (u *Updates) Begin(thread int, lock string) {
	u.End(lock)
	if u.byThread == nil {
		u.byThread = map[int]*Update{}
	}
	u.byThread[thread] = &Update{lock: lock, existed: map[string]bool{}}
}

// AppliesSeries reports whether git, with this command line, may apply several commits in one process. It errs on the
// side of yes.
func AppliesSeries(argv []string) bool {
	return slices.ContainsFunc(argv, func(arg string) bool {
		return arg == "rebase" || arg == "cherry-pick" || arg == "revert" || arg == "am"
	})
}

// Of returns the update that a thread is making, or nil.
func (u *Updates) Of(thread int) *Update { return u.byThread[thread] }

// End is for the removal or the renaming of a file, which may be a lock. It reports whether that was the lock of an
// update that has been stopped.
func (u *Updates) End(path string) (wasStopped bool) {
	maps.DeleteFunc(u.byThread, func(_ int, update *Update) bool {
		wasStopped = wasStopped || update.lock == path && update.isStopped
		return update.lock == path
	})
	return wasStopped
}

// IsFirst reports whether there is no index yet, as in git clone. There is then no earlier state to go back to.
func (u *Update) IsFirst() bool {
	return !hostfs.Exists(strings.TrimSuffix(u.lock, gitrepo.LockSuffix))
}

// IsStopped reports whether git must not change any more files of the work tree.
func (u *Update) IsStopped() bool { return u.isStopped }

// IsInWorkTree is false of git's own files.
func (u *Update) IsInWorkTree(path string) bool {
	gitDir := gitrepo.CommonDirOf(filepath.Dir(u.lock))
	return !hostfs.Within(path, gitDir) && !strings.Contains(path+"/", "/"+gitrepo.DotGit+"/")
}

// Add records that git is about to remove or create a file.
func (u *Update) Add(path string, exists bool) {
	const maxFiles = 1_000_000
	if _, isKnown := u.existed[path]; !isKnown && len(u.existed) < maxFiles {
		u.existed[path] = exists
	}
}

// AddHeld is [Update.Add] for a file whose changes are held. Only a confined git can undo those.
func (u *Update) AddHeld(path string, exists bool) {
	u.Add(path, exists)
	u.isHeld = true
}

// Stop ends the update, and returns the shell command that undoes it in the work tree at top. That is empty if git has
// changed nothing yet. dir is the directory in which the user will run it.
func (u *Update) Stop(top, dir string) string {
	u.isStopped = true
	var created, changed []string
	for _, path := range slices.Sorted(maps.Keys(u.existed)) {
		name, isInside := strings.CutPrefix(path, top+"/")
		switch {
		case !isInside:
		case u.existed[path]:
			changed = append(changed, name)
		default:
			created = append(created, name)
		}
	}
	steps := matchIndex(gitIn(top, dir), created, changed)
	if u.isHeld && steps != "" {
		return "cordon -c " + shell.Quote(steps)
	}
	return steps
}

// matchIndex returns the shell command that removes the untracked files, and gives the tracked ones what the index has.
//
// A command chooses the names. So none is taken for a pattern, and git does the removing, as rm would follow a symlink
// that has been put in the way since.
func matchIndex(git string, untracked, tracked []string) string {
	var steps []string
	add := func(command string, names []string) {
		if len(names) == 0 {
			return
		}
		words := []string{git + command + " --"}
		for _, name := range names {
			words = append(words, shell.Quote(name))
		}
		steps = append(steps, strings.Join(words, " "))
	}
	add("--literal-pathspecs clean -fqx", untracked)
	add("checkout-index -fqu", tracked)
	return strings.Join(steps, "; ")
}

// Finishing returns the shell command that fills in what git has left out of the new work tree at top. It overwrites
// no file. dir is as for [Update.Stop].
func Finishing(top, dir string) string {
	git := gitIn(top, dir)
	return git + "reset -q; " + git + "checkout-index -aqu"
}

func gitIn(top, dir string) string {
	if top == dir {
		return "git "
	}
	return "git -C " + shell.Quote(top) + " "
}
