package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/front/consent"
	"cordon/internal/front/review"
	"cordon/internal/front/terminal"
)

// A reviewer holds the flags of "cordon review", and the review that they name.
type reviewer struct {
	options
	*review.Review
	spec   *policy.Spec
	status *int
	// id is the value of --id.
	id string
	// isPreview is set if the project is gone, and the changes are compared with an empty directory.
	isPreview bool
}

func reviewCommand(status *int) *cobra.Command {
	r := &reviewer{status: status}
	var skip, force bool
	cmd := &cobra.Command{
		Use: "review", Short: "List held changes, and those made under --review", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list := func() error { return r.withReview(true, r.list) }
			if r.id == "" {
				return list()
			}
			return r.orHeld(nil, r.listHeld, list)
		},
	}
	apply := &cobra.Command{
		Use: "apply [PATH]...", Short: "Make the changes, or those at these paths, in the real files",
		RunE: func(_ *cobra.Command, paths []string) error {
			onConflict := review.Refuse
			if skip {
				onConflict = review.Skip
			} else if force {
				onConflict = review.Overwrite
			}
			apply := func() error { return r.apply(paths, onConflict) }
			// A path may have changes of both kinds, and then those under --review are meant.
			return r.orHeld(nil, consent.Decline, func() error { return r.withReview(false, apply) })
		},
	}
	apply.Flags().BoolVar(&skip, "skip", false, "leave the files that you have changed too, and apply the rest")
	apply.Flags().BoolVar(&force, "force", false, "overwrite the files that you have changed too")
	apply.MarkFlagsMutuallyExclusive("skip", "force")
	cmd.AddCommand(apply, &cobra.Command{
		Use: "diff [PATH]...", Short: "Print the changes as a patch for git apply",
		RunE: func(_ *cobra.Command, paths []string) error {
			diff := func() error { return r.diff(paths) }
			return r.orHeld(paths, diffHeld, func() error { return r.withReview(true, diff) })
		},
	}, &cobra.Command{
		Use: "discard [PATH]...", Short: "Drop all changes under --review, or else the held ones, or those at these paths",
		RunE: func(_ *cobra.Command, paths []string) error {
			return r.orHeld(paths, discardHeld, func() error { return r.discardReview(paths) })
		},
	}, &cobra.Command{
		Use: "list", Short: "List every project's pending reviews, with their ids", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return r.listAll() },
	})
	flags := cmd.PersistentFlags()
	r.addRootFlag(flags)
	flags.Var((*onceValue)(&r.request.Session), "session", "take the changes of the project's session `NAME`")
	flags.Var((*onceValue)(&r.id), "id", "take the changes with this `ID`, even if their project was moved or deleted")
	return cmd
}

// withReview runs do on the review that the flags name. mayPreview is set if do changes nothing.
func (r *reviewer) withReview(mayPreview bool, do func() error) error {
	if r.id != "" {
		return r.withID(mayPreview, do)
	}
	if err := r.loadWorkspace(); err != nil {
		return err
	}
	r.Review = review.Of(r.spec)
	return do()
}

// loadWorkspace loads the policy, which says where the workspace is and which of its paths are protected.
func (r *reviewer) loadWorkspace() (err error) {
	r.spec, err = r.load()
	if err != nil {
		return err
	}
	if r.spec.Workspace == "" {
		r.printNotes(review.StrayNotes(r.spec))
		return usageError(hostfs.Shorten(r.spec.Dir, r.spec.Home)+" is in no project",
			"change to its folder, or name it with --root; cordon review list shows what is pending anywhere")
	}
	return nil
}

// resolve makes paths absolute. It follows no symlink inside the workspace, because the link may be the change.
func (r *reviewer) resolve(paths []string) (resolved []string) {
	for _, path := range paths {
		path = filepath.Clean(hostfs.Absolute(r.spec.Dir, path))
		if !hostfs.Within(path, r.spec.Workspace) {
			path = hostfs.RealPath(path)
		}
		resolved = append(resolved, path)
	}
	return resolved
}

func (r *reviewer) pending() (*review.Pending, error) {
	progress, erase := terminal.NewProgress(os.Stderr)
	defer erase()
	return r.Pending(progress)
}

// nothingPending returns the lines which say that this review has no changes, and where else some are pending.
func (r *reviewer) nothingPending() []string {
	lines := []string{"no changes are pending"}
	if r.id != "" {
		return lines
	}
	if held := r.heldLines(); len(held) > 0 {
		lines = held
	}
	for _, entry := range review.List(r.spec.StateDir) {
		if entry.Session != r.spec.Session.Name && entry.BelongsTo(r.spec.Workspace) {
			lines = append(lines, "another session has some: "+review.Command(entry.Session))
		}
	}
	return append(lines, review.StrayNotes(r.spec)...)
}

func (r *reviewer) list() error {
	p, err := r.pending()
	if err != nil {
		return err
	}
	var out table
	if len(p.Changes) == 0 {
		out.lines(r.nothingPending())
		return out.print()
	}
	// A commit adds many git objects, so they share one row.
	objects := 0
	for _, c := range p.Changes {
		if r.isPreview {
			c.Conflict = false // Every file that the project had would seem to be deleted on the host.
		}
		if strings.HasPrefix(c.Path, ".git/objects/") && c.Verb() == "added" && c.Refusal == "" && !c.Conflict {
			objects++
		} else {
			out.row(c.Line())
		}
	}
	if objects > 0 {
		out.row(fmt.Sprintf("%-9s .git/objects/  (%d entries)", "added", objects))
	}
	out.row(review.Count(len(p.Changes), "change") + " pending; next: " + r.Command() + " diff, apply or discard")
	if r.id == "" {
		out.lines(append(r.heldLines(), review.StrayNotes(r.spec)...))
	}
	return out.print()
}

func (r *reviewer) diff(paths []string) error {
	p, err := r.pending()
	if err != nil {
		return err
	}
	changes, err := p.Select(r.resolve(paths))
	if err != nil {
		return err
	}
	var inGitDir int
	for _, c := range changes {
		if c.Refusal != "" {
			printNote(c.Line())
		} else if c.IsGits() {
			inGitDir++
		}
	}
	if len(changes) == 0 {
		for _, note := range r.nothingPending() {
			printNote(note)
		}
	}
	if inGitDir > 0 {
		printNote(review.Count(inGitDir, "change") + " in .git, such as commits, which no patch can carry; " +
			"apply makes those too")
	}
	// A change that "review apply" refuses stays out of the patch too, or "git apply" would make it.
	changes = slices.DeleteFunc(slices.Clone(changes), func(c review.Change) bool { return c.Refusal != "" })
	if !isTerminal(os.Stdout) {
		return p.Diff(os.Stdout, changes, false)
	}
	write := func(screen io.Writer) error { return p.Diff(screen, changes, true) }
	return terminal.PagePatch(os.Stdout, os.Stderr, write)
}

func (r *reviewer) apply(paths []string, onConflict review.OnConflict) error {
	progress, erase := terminal.NewProgress(os.Stderr)
	outcome, err := r.Apply(r.resolve(paths), onConflict, progress)
	erase()
	if err != nil {
		return err
	}
	var out table
	for _, c := range outcome.Held {
		out.row(c.Line())
		*r.status = 1
	}
	hasConflict := slices.ContainsFunc(outcome.Held, func(c review.Change) bool { return c.Refusal == "" })
	switch {
	case outcome.Applied+outcome.Left == 0:
		out.lines(r.nothingPending())
	case onConflict == review.Refuse && hasConflict:
		out.row("nothing was applied; --skip applies the rest, and --force overwrites the host's")
	case outcome.Left == 0:
		out.row(fmt.Sprintf("applied %d", outcome.Applied))
	default:
		out.row(fmt.Sprintf("applied %d; %s still pending", outcome.Applied, review.Count(outcome.Left, "change")))
	}
	return out.print()
}

func (r *reviewer) discard() error {
	var out table
	if r.Exists() {
		out.row("discarded the changes")
		out.lines(r.heldLines())
	} else {
		out.lines(r.nothingPending())
	}
	if err := r.Discard(); err != nil {
		return err
	}
	return out.print()
}
