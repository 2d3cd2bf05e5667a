package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A move is a rename from the host's files into a private folder. The kernel refuses it with EXDEV,
// on which a program such as mv copies the file and removes the source.
type move struct {
	event.Rename
	program       string
	sourceRemoved bool
	// isCopy is set if the command asked for a copy. That counts only if its source is gone at the end.
	isCopy bool
}

// maxMoves leaves room for other denials in their list.
const maxMoves = event.MaxItems / 2

// A leftover is a path in a private folder that gets a note, if it is still there when the run ends.
type leftover struct {
	path, program string
	// grant would have put it on the host. It may be empty.
	grant policy.Grant
}

func (l *Recorder) isPrivate(path string) bool {
	_, isPrivate := l.spec.PrivateFolder(path)
	return isPrivate
}

// Unsaved takes a change that was refused because a private folder would have taken it. path is the host's.
func (l *Recorder) Unsaved(by event.Process, change event.Change, path string) {
	d := l.refusedChange(change, path, l.spec.Decide(path))
	if d.Reason != event.ReasonSecret {
		d.Reason, d.Rule, d.Replaces = event.ReasonUnsaved, "default", change == event.Replace
	}
	l.deny(by, d)
}

// Moving takes an attempt to rename a path, whether or not it is refused.
func (l *Recorder) Moving(by event.Process, from, to event.Place) {
	if !from.Exists || !l.spec.IsOffHost(to.Path) {
		return
	}
	if l.spec.Decide(from.Path).Access == policy.Writable {
		l.addMove(move{Rename: event.Rename{From: from.Path, To: to.Path}, program: event.ProgramOf(by.Argv())})
		return
	}
	// What was moved in may be moved on. Both places are kept, as it is not known whether the call works.
	for _, m := range slices.Clone(l.moves) {
		switch {
		case hostfs.Within(m.To, from.Path):
			m.To = to.Path + strings.TrimPrefix(m.To, from.Path)
		case hostfs.Within(from.Path, m.To):
			m.From, m.To = m.From+strings.TrimPrefix(from.Path, m.To), to.Path
		default:
			continue
		}
		l.addMove(m)
	}
}

// copying takes the command line of a program that starts in dir. A cp whose source is then removed amounts to a move.
func (l *Recorder) copying(by event.Process, dir string) {
	if event.ProgramOf(by.Argv()) != "cp" {
		return
	}
	operands := slices.DeleteFunc(slices.Clone(by.Argv()[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(operands) < 2 {
		return
	}
	sources, target := operands[:len(operands)-1], by.Find(hostfs.Absolute(dir, operands[len(operands)-1]))
	if !l.spec.IsOffHost(target.Path) {
		return
	}
	isFolder := by.Find(target.Path + "/.").Exists
	for _, source := range sources {
		from, to := by.Find(hostfs.Absolute(dir, source)), target.Path
		if isFolder {
			to = filepath.Join(to, filepath.Base(source))
		}
		if from.Exists && l.spec.Decide(from.Path).Access == policy.Writable {
			l.addMove(move{Rename: event.Rename{From: from.Path, To: to}, program: "cp", isCopy: true})
		}
	}
}

// addMove keeps a move. Past maxMoves it keeps only the private folder, so that the note still leads to the file.
func (l *Recorder) addMove(m move) {
	if len(l.moves) >= maxMoves {
		folder, isPrivate := l.spec.PrivateFolder(m.To)
		if !isPrivate {
			folder = l.spec.Decide(m.To)
		}
		if m.isCopy || !l.store.Keeps(m.To) {
			return
		}
		m = move{Rename: event.Rename{To: folder.Path}, program: "a process", sourceRemoved: true}
	}
	if !slices.Contains(l.moves, m) {
		l.moves = append(l.moves, m)
	}
}

// removing takes an attempt to remove a path that exists.
func (l *Recorder) removing(path string) {
	for i := range l.moves {
		if m := &l.moves[i]; hostfs.Within(path, m.From) {
			m.sourceRemoved = true
		}
	}
	// Once the run is over, nobody can look whether a file was still in a folder that ended with it.
	l.moves = slices.DeleteFunc(l.moves, func(m move) bool {
		if m.To != path || !m.sourceRemoved || l.store.Keeps(m.To) {
			return false
		}
		l.withdraw(denialKey{event.KindWrite, m.From})
		return true
	})
}

// writingPrivately takes a write to a private folder. With no workspace, one in the working directory is the user's work.
func (l *Recorder) writingPrivately(by event.Process, path string) {
	if l.spec.Workspace != "" || len(l.leftovers) >= event.MaxItems {
		return
	}
	inner, inDir := strings.CutPrefix(path, l.realDir()+"/")
	if !inDir {
		return
	}
	name, _, _ := strings.Cut(inner, "/")
	top := l.realDir() + "/" + name
	if !slices.ContainsFunc(l.leftovers, func(known leftover) bool { return known.path == top }) {
		l.leftovers = append(l.leftovers, leftover{path: top, program: event.ProgramOf(by.Argv())})
	}
}

// privateWorktrees finds the worktrees of the host's repositories that the run has made in a private folder.
func (l *Recorder) privateWorktrees() (found []leftover) {
	for _, path := range l.written.Items {
		if filepath.Base(path) != "gitdir" || filepath.Base(filepath.Dir(filepath.Dir(path))) != "worktrees" {
			continue
		}
		if tree := filepath.Dir(gitrepo.WorktreePointer(filepath.Dir(path))); l.isPrivate(tree) {
			parent := filepath.Dir(l.spec.UsualPath(tree))
			found = append(found, leftover{tree, "git", l.grantFor(policy.GrantWrite, parent)})
		}
	}
	return found
}

// reportPrivateWork comes once no process is left.
func (l *Recorder) reportPrivateWork() {
	for _, m := range l.moves {
		d := event.Denial{Kind: event.KindWrite, Target: m.From, Program: m.program, Rule: "default"}
		switch {
		case !m.sourceRemoved || m.isCopy && hostfs.Exists(m.From):
		case !l.store.Keeps(m.To):
			d.Reason, d.Detail = event.ReasonLost, m.To
			l.replace(d)
		case hostfs.Exists(l.store.HostPath(m.To)):
			d.Target, d.Reason, d.Detail = l.spec.UsualPath(m.To), event.ReasonMoved, l.store.HostPath(m.To)
			l.replace(d)
		}
	}
	for _, left := range slices.Concat(l.leftovers, l.privateWorktrees()) {
		d := event.Denial{Kind: event.KindWrite, Target: l.spec.UsualPath(left.path), Program: left.program, Reason: event.ReasonPrivate, Rule: "default"}
		d.Grant, d.Fix = left.grant, config.FlagFor(left.grant, l.spec)
		isThere := true
		d.Ended = !l.store.Keeps(left.path)
		if !d.Ended {
			d.Detail = l.store.HostPath(left.path)
			isThere = hostfs.Exists(d.Detail)
		}
		if isThere && !l.hints().Harmless(string(d.Kind), d.Target, l.Gone(left.program).Argv) {
			l.Found(d)
		}
	}
}

// replace records d in the place of any other denial for its target.
func (l *Recorder) replace(d event.Denial) {
	l.withdraw(denialKey{d.Kind, d.Target})
	l.Found(d)
}
