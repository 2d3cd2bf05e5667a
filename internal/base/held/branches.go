package held

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// This file notices that the user's own git has left the branch to which a held change belongs. The host's file need
// not show that: it is missing both while its addition is held, and on a branch that lacks it. If commands still saw
// the change, their next commit would carry it over to the other branch.

const branchesFile = "/branches"

// A position is where git stands with a path.
type position struct {
	// head is the text of HEAD, and staged describes what the index has for the path.
	head, staged string
}

// RecordBranches notes where git stands with each held change. It is for the last run that ends, so that whatever
// differs at the start of the next is not a command's doing.
func (s Store) RecordBranches() error {
	changes, _ := s.Changes() // What cannot be read is not shown to commands.
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !c.CanApply() || c.Kind == Settings })
	positions := s.positionsOf(changes)
	var text []byte
	for _, c := range changes {
		if at, ok := positions[c.Path]; ok {
			text = append(text, store.Line(c.Digest, at.head, at.staged)...)
		}
	}
	if len(text) == 0 {
		return nil
	}
	return hostfs.Replace(s.dir+branchesFile, text)
}

// FollowBranches lets the host's version win wherever git has changed both HEAD and the path's entry in the index
// since [Store.RecordBranches]. The entry alone would not do, as unstaging a change must not end it.
// Each run calls it before its command sees a unit.
func (s Store) FollowBranches() error {
	const maxSize = 1 << 26
	text, readErr := hostfs.Read(s.dir+branchesFile, maxSize)
	if hostfs.IsMissing(readErr) {
		return nil
	}
	// From here on a command may move HEAD, so the record must not be used again.
	if err := errors.Join(readErr, os.Remove(s.dir+branchesFile)); err != nil {
		return err
	}
	recorded := map[string]position{}
	for line := range strings.Lines(text) {
		var digest string
		var at position
		if err := store.ParseLine(line, &digest, &at.head, &at.staged); err != nil {
			return err
		}
		recorded[digest] = at
	}
	changes, err := s.Changes()
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		before, isRecorded := recorded[c.Digest]
		return !isRecorded || before.head == headOf(gitDirOf(s.checkoutOf(c.Path)))
	})
	positions := s.positionsOf(changes)
	for _, c := range changes {
		if now, ok := positions[c.Path]; ok && now.staged != recorded[c.Digest].staged {
			err = errors.Join(err, s.putAside(c, recorded[c.Digest]))
		}
	}
	return err
}

// putAside shows commands the host's version of a path. It keeps the text of theirs, unless git had that.
func (s Store) putAside(change Change, before position) error {
	_, after, err := s.Diff(change)
	if err != nil {
		return err
	}
	wasStaged := func(object string) bool { return strings.Contains(before.staged, ":"+object+";") }
	if change.Kind == Removed || slices.ContainsFunc(gitindex.ObjectNames(after.Text), wasStaged) {
		return s.Discard(change)
	}
	if change.IsConflict {
		return nil // The host's version has won already, as git has removed the directory.
	}
	return s.edit(change, func(c *comparison, name string) error {
		if err := s.overrule(c, name); err != nil {
			return err
		}
		return c.forget(name)
	})
}

// positionsOf leaves out the paths that git cannot track, and those of a checkout whose files cannot be read.
func (s Store) positionsOf(changes []Change) map[string]position {
	namesByCheckout := map[string][]string{}
	for _, c := range changes {
		checkout := s.checkoutOf(c.Path)
		name, isInside := strings.CutPrefix(c.Path, checkout+"/")
		if isInside && !strings.HasPrefix(name, gitrepo.DotGit+"/") {
			namesByCheckout[checkout] = append(namesByCheckout[checkout], name)
		}
	}
	positions := map[string]position{}
	for checkout, names := range namesByCheckout {
		gitDir := gitDirOf(checkout)
		head := headOf(gitDir)
		entries, err := gitindex.Find(gitDir, names)
		if head == "" || err != nil {
			continue
		}
		staged := map[string]string{}
		for _, e := range entries {
			staged[e.Name] += fmt.Sprintf("%d:%o:%x;", e.Stage, e.Mode, e.Hash)
		}
		for _, name := range names {
			positions[checkout+"/"+name] = position{head: head, staged: staged[name]}
		}
	}
	return positions
}

func gitDirOf(checkout string) string {
	if target := gitrepo.GitFileTarget(checkout); target != "" {
		return target
	}
	return checkout + "/" + gitrepo.DotGit
}

// headOf returns "" if there is no HEAD to read.
func headOf(gitDir string) string {
	const maxSize = 4096
	head, _ := hostfs.Read(gitDir+"/HEAD", maxSize)
	return head
}
