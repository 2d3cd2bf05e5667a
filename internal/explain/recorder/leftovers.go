package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A leftover is work of the user's that the command has created in a private directory. It gets a note if the
// command does not remove it again.
type leftover struct {
	path, program string
	// grant would have put it on the host. It may be empty.
	grant policy.Grant
}

// trackLeftover is called for each write to a private directory. In a run that has no workspace, the working
// directory may be private, and what is written there is the user's work. One leftover stands for each name in it.
func (r *Recorder) trackLeftover(by event.Process, path string) {
	if r.view.Workspace != "" || len(r.leftovers) >= event.MaxItems {
		return
	}
	relative, isInDir := strings.CutPrefix(path, r.realDir()+"/")
	if !isInDir {
		return
	}
	name, _, _ := strings.Cut(relative, "/")
	top := r.realDir() + "/" + name
	if !slices.ContainsFunc(r.leftovers, func(known leftover) bool { return known.path == top }) {
		r.leftovers = append(r.leftovers, leftover{path: top, program: event.ProgramOf(by.Argv())})
	}
}

// privateWorktrees finds the worktrees that the run has added to a repository of the host's, but checked out in a
// private directory. For each new worktree git writes .git/worktrees/NAME/gitdir, which holds its path.
func (r *Recorder) privateWorktrees() []leftover {
	var found []leftover
	for _, path := range r.written.Items {
		adminDir := filepath.Dir(path)
		if filepath.Base(path) != "gitdir" || filepath.Base(filepath.Dir(adminDir)) != "worktrees" {
			continue
		}
		worktree := filepath.Dir(gitrepo.WorktreePointer(adminDir))
		if r.isPrivate(worktree) {
			grant := r.grantFor(policy.GrantWrite, filepath.Dir(r.view.UsualPath(worktree)))
			found = append(found, leftover{path: worktree, program: "git", grant: grant})
		}
	}
	return found
}

// reportLeftovers adds a denial for each leftover.
// It must be called only after the command's last process is gone.
func (r *Recorder) reportLeftovers() {
	for _, left := range slices.Concat(r.leftovers, r.privateWorktrees()) {
		d := event.Denial{
			Kind:    event.KindWrite,
			Target:  r.view.UsualPath(left.path),
			Program: left.program,
			Reason:  event.ReasonPrivate,
			Rule:    defaultRule,
			Grant:   left.grant,
			IsGone:  !r.store.Keeps(left.path),
		}
		d.Fix = r.fixFor(d)
		if !d.IsGone {
			d.Detail = r.store.HostPath(left.path)
			if !hostfs.Exists(d.Detail) {
				continue // the command has removed it
			}
		}
		if !r.hints.isHarmless(d, r.Gone(left.program)) {
			r.Found(d)
		}
	}
}
