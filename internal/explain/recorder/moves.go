package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// A move takes a file from the host into a private directory, which looks like the host's but does not last.
// The recorder follows it, so that a note can say where the file really is.
//
// The kernel refuses such a rename with EXDEV. A program such as mv then copies the file and removes the source.
type move struct {
	event.Rename
	program string
	// sourceRemoved is set once a process has tried to remove From, or something beneath it.
	sourceRemoved bool
	// isCopy is set if the command asked for a copy. That is a move only if its source is gone at the end of the run.
	isCopy bool
}

// maxMoves leaves room for other denials in the list of refused writes.
const maxMoves = event.MaxItems / 2

// Moving records an attempt to rename a path, whether or not it is refused.
func (r *Recorder) Moving(by event.Process, from, to event.Place) {
	if !from.Exists || !r.view.IsOffHost(to.Path) {
		return
	}
	if r.isWritable(from.Path) {
		r.addMove(move{Rename: event.Rename{From: from.Path, To: to.Path}, program: event.ProgramOf(by.Argv())})
		return
	}
	// A file that was moved in may be moved on. Both places are kept, as it is not known whether this rename works.
	for _, m := range slices.Clone(r.moves) {
		switch {
		case hostfs.Within(m.To, from.Path): // the file itself is renamed, or a directory above it
			m.To = to.Path + strings.TrimPrefix(m.To, from.Path)
			r.addMove(m)
		case hostfs.Within(from.Path, m.To): // a part is taken out of a directory that was moved
			m.From += strings.TrimPrefix(from.Path, m.To)
			m.To = to.Path
			r.addMove(m)
		}
	}
}

// trackCopy looks at a program that starts in dir. A cp whose source is later removed amounts to a move.
func (r *Recorder) trackCopy(by event.Process, dir string) {
	if event.ProgramOf(by.Argv()) != "cp" {
		return
	}
	operands := slices.DeleteFunc(slices.Clone(by.Argv()[1:]), isOption)
	if len(operands) < 2 {
		return
	}
	last := len(operands) - 1
	target := by.Find(hostfs.Absolute(dir, operands[last])).Path
	if !r.view.IsOffHost(target) {
		return
	}
	targetIsDir := by.Find(target + "/.").Exists
	for _, source := range operands[:last] {
		from := by.Find(hostfs.Absolute(dir, source))
		to := target
		if targetIsDir {
			to = filepath.Join(target, filepath.Base(source))
		}
		if from.Exists && r.isWritable(from.Path) {
			r.addMove(move{Rename: event.Rename{From: from.Path, To: to}, program: "cp", isCopy: true})
		}
	}
}

// addMove keeps a move. Past maxMoves it keeps only the private directory, so that the note still leads to the file.
func (r *Recorder) addMove(m move) {
	if len(r.moves) >= maxMoves {
		if m.isCopy || !r.store.Keeps(m.To) {
			return
		}
		dir, isPrivate := r.view.PrivateDir(m.To)
		if !isPrivate {
			dir = r.view.Decide(m.To) // a cache
		}
		m = move{Rename: event.Rename{To: dir.Path}, program: event.ProgramOf(nil), sourceRemoved: true}
	}
	if !slices.Contains(r.moves, m) {
		r.moves = append(r.moves, m)
	}
}

// updateMovesAfterRemoval is called for each attempt to remove a path that exists.
func (r *Recorder) updateMovesAfterRemoval(path string) {
	remaining := r.moves[:0]
	for _, m := range r.moves {
		if hostfs.Within(path, m.From) {
			m.sourceRemoved = true
		}
		// The command has deleted the moved file on purpose, so nothing is lost. If its directory ends with the run,
		// that cannot be checked afterwards, and the move has to be dropped now.
		if m.To == path && m.sourceRemoved && !r.store.Keeps(m.To) {
			r.denials.withdraw(event.KindWrite, m.From)
			continue
		}
		remaining = append(remaining, m)
	}
	r.moves = remaining
}

// reportMoves adds a denial for each file that has left the host.
// It must be called only after the command's last process is gone.
func (r *Recorder) reportMoves() {
	for _, m := range r.moves {
		sourceIsGone := m.sourceRemoved && (!m.isCopy || !hostfs.Exists(m.From))
		if !sourceIsGone {
			continue
		}
		d := event.Denial{Kind: event.KindWrite, Program: m.program, Rule: defaultRule}
		switch {
		case !r.store.Keeps(m.To):
			d.Reason = event.ReasonLost
			d.Target = m.From
			d.Detail = m.To
			r.denials.replace(d)
		case hostfs.Exists(r.store.HostPath(m.To)):
			d.Reason = event.ReasonMoved
			d.Target = r.view.UsualPath(m.To)
			d.Detail = r.store.HostPath(m.To)
			r.denials.replace(d)
		}
	}
}
