package main

import (
	"io"
	"os"

	"cordon/internal/front/consent"
	"cordon/internal/front/terminal"
)

// orHeld runs ofHeld if the flags and the paths name only held changes, and otherwise ofReview.
func (r *reviewer) orHeld(paths []string, ofHeld func([]consent.Pending) error, ofReview func() error) error {
	here, err := r.sketch()
	if err != nil {
		return err
	}
	if changes := consent.Meant(here, r.id, paths, r.request.Session != ""); len(changes) > 0 {
		return ofHeld(changes)
	}
	return ofReview()
}

func (r *reviewer) listHeld(changes []consent.Pending) error {
	return printDone(consent.Lines(changes, r.id), nil)
}

func diffHeld(changes []consent.Pending) error {
	write := func(screen io.Writer) error { return consent.WriteDifferences(screen, changes) }
	if isTerminal(os.Stdout) {
		return terminal.PagePatch(os.Stdout, os.Stderr, write)
	}
	return write(terminal.PatchScreen(os.Stdout, false))
}

// heldLines returns the lines that list the held changes, after those of the review.
func (r *reviewer) heldLines() []string {
	lines, err := consent.Overview(r.spec)
	if err != nil {
		printError(err)
		*r.status = 1
	}
	return lines
}

func (r *reviewer) discardReview(paths []string) error {
	switch {
	case len(paths) > 0:
		return usageError("only held changes can be discarded by path, and none is held there", "cordon review lists them")
	case r.id != "":
		return r.discardByID()
	}
	return r.withReview(false, r.discard)
}

func discardHeld(changes []consent.Pending) error { return printDone(consent.Discard(changes)) }
