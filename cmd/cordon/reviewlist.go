package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/front/consent"
	"cordon/internal/front/review"
)

// listAll prints every project's pending reviews.
func (r *reviewer) listAll() error {
	here, err := r.sketch()
	if err != nil {
		return err
	}
	var out table
	entries := review.List(here.StateDir)
	projects := consent.Projects(here)
	if len(entries)+len(projects) == 0 {
		out.row("no changes are pending")
		return out.print()
	}
	place := func(dir string, isStray bool) string {
		if isStray {
			return hostfs.Shorten(dir, here.Home) + " (moved or deleted)"
		}
		return hostfs.Shorten(dir, here.Home)
	}
	out.row("ID", "SESSION", "PROJECT")
	for _, entry := range entries {
		out.row(entry.ID, entry.Session, place(entry.Project, entry.IsStray()))
	}
	for _, project := range projects {
		out.row(project.ID, "(held)", place(project.Dir, project.IsStray))
	}
	out.row("next: cordon review --id ID, with diff, apply --root DIR or discard")
	return out.print()
}

// strayNotes returns a line for each pending review whose project was moved or deleted, unless it was moved here.
func strayNotes(here *policy.Spec) []string {
	var notes []string
	for _, entry := range review.List(here.StateDir) {
		if entry.IsStray() && !entry.BelongsTo(here.Workspace) {
			project := hostfs.Shorten(entry.Project, here.Home)
			notes = append(notes, project+" was moved or deleted with changes pending; see: "+entry.Command())
		}
	}
	return notes
}

// findByID returns the review that --id names, and a sketch of the policy here.
func (r *reviewer) findByID() (review.Entry, *policy.Spec, error) {
	if r.request.Session != "" {
		return review.Entry{}, nil, usageError("--id takes no --session", "ask for one or the other")
	}
	here, err := r.sketch()
	if err != nil {
		return review.Entry{}, nil, err
	}
	entries := review.List(here.StateDir)
	at := slices.IndexFunc(entries, func(entry review.Entry) bool { return entry.ID == r.id })
	if at < 0 {
		cause := fmt.Sprintf("no pending review has the id %q", r.id)
		return review.Entry{}, nil, usageError(cause, "cordon review list shows them all")
	}
	return entries[at], here, nil
}

// withID runs do on the review that --id names. Its changes are compared with the directory that --root names, or
// else with their own project. If that cannot be found, they can only be looked at, and only if mayPreview is set.
func (r *reviewer) withID(mayPreview bool, do func() error) (err error) {
	entry, here, err := r.findByID()
	if err != nil {
		return err
	}
	lost := hostfs.Shorten(entry.Project, here.Home) + " was moved or deleted"
	switch {
	case r.request.Root != "", entry.BelongsTo(here.Workspace):
		// The flags lead to the right workspace as they are.
	case !entry.IsStray():
		r.request.Dir, r.request.Root = entry.Project, "."
	case !mayPreview:
		return usageError(lost, "name the folder that is to get the changes: "+entry.Command()+" apply --root DIR")
	default:
		// An empty directory takes the place of the project, so that the policy still says what is protected.
		empty, makeErr := os.MkdirTemp("", "cordon-review-")
		if makeErr != nil {
			return fmt.Errorf("cannot make an empty folder to compare the changes with: %w", makeErr)
		}
		defer func() { err = errors.Join(err, os.Remove(empty)) }()
		r.request.Dir, r.request.Root = empty, "."
		r.isPreview = true
		printNote(lost + ", so each file shows as added, and no deletion shows; --root DIR compares with a folder")
	}
	if err := r.loadWorkspace(); err != nil {
		return err
	}
	r.Review = entry.On(r.spec)
	return do()
}

func (r *reviewer) discardByID() error {
	entry, here, err := r.findByID()
	if err != nil {
		return err
	}
	if err := entry.On(here).Discard(); err != nil {
		return err
	}
	var out table
	out.row("discarded the changes")
	return out.print()
}
