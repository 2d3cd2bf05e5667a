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
	return consent.Everywhere(here).Print(os.Stdout)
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
