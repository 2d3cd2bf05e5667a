package consent

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/display"
	"cordon/internal/front/review"
)

// A Project is a repository that has held changes.
type Project struct {
	// ID is the repository's, and Dir is where its workspace last was.
	ID, Dir string
	// IsStray is set if the workspace has been moved, deleted or replaced.
	IsStray bool
	Changes []Pending
}

// Projects returns all of the user's projects that have held changes.
func Projects(here *policy.Spec) (projects []Project) {
	for _, store := range held.All(here) {
		changes, _ := pendingIn(store, here) // In the project itself, "cordon review" reports what cannot be read.
		if len(changes) > 0 {
			projects = append(projects, Project{
				ID: store.ID(), Dir: store.Project(), IsStray: store.IsStray(), Changes: changes,
			})
		}
	}
	return projects
}

// Everywhere lists the projects with held changes, together with those that have changes under --review.
func Everywhere(here *policy.Spec) *display.Table {
	var out display.Table
	entries := review.List(here.StateDir)
	projects := Projects(here)
	if len(entries)+len(projects) == 0 {
		out.Row("no changes are pending")
		return &out
	}
	place := func(dir string, isStray bool) string {
		if isStray {
			return hostfs.Shorten(dir, here.Home) + " (moved or deleted)"
		}
		return hostfs.Shorten(dir, here.Home)
	}
	out.Row("ID", "SESSION", "PROJECT")
	for _, entry := range entries {
		out.Row(entry.ID, entry.Session, place(entry.Project, entry.IsStray()))
	}
	for _, project := range projects {
		out.Row(project.ID, "(held)", place(project.Dir, project.IsStray))
	}
	out.Row("next: cordon review --id ID, with diff, apply --root DIR or discard")
	return &out
}

// strayNotes returns a line for each other project that was moved or deleted with changes held.
func strayNotes(here *policy.Spec) (notes []string) {
	for _, project := range Projects(here) {
		if project.IsStray && project.ID != here.Repository {
			notes = append(notes, hostfs.Shorten(project.Dir, here.Home)+
				" was moved or deleted with changes held; see: cordon review --id "+shell.Quote(project.ID))
		}
	}
	return notes
}

// Meant returns the held changes that "cordon review" is about, given its --id and its paths. It returns none if that
// may be about the changes under --review instead. Those go first, so that discarding them never takes held ones along.
func Meant(here *policy.Spec, id string, paths []string, namesSession bool) []Pending {
	if id == "" {
		if namesSession {
			return nil
		}
		if len(paths) > 0 {
			found, _ := Find(here, paths) // The review reports a path that names nothing.
			return found
		}
		if review.Of(here).Exists() {
			return nil
		}
		all, _ := Here(here) // The listing reports what cannot be read.
		return slices.DeleteFunc(all, func(p Pending) bool { return p.isInOtherWorktree() })
	}
	var meant []Pending
	for _, project := range Projects(here) {
		if project.ID != id {
			continue
		}
		if len(paths) == 0 {
			return project.Changes
		}
		for _, path := range paths {
			meant = append(meant, within(project.Changes, filepath.Clean(hostfs.Absolute(here.Dir, path)))...)
		}
	}
	return meant
}

// isInOtherWorktree is false of the git directory, which all worktrees share.
func (p Pending) isInOtherWorktree() bool {
	return !hostfs.Within(p.Path, p.here.Workspace) && !p.isGits()
}

func (p Pending) isGits() bool { return p.Kind == held.Settings || strings.Contains(p.Path, ".git/") }

// Overview returns the lines that follow the list of a review: what is held here, and in projects that have gone.
func Overview(here *policy.Spec) ([]string, error) {
	changes, err := Here(here)
	return append(Lines(changes, ""), strayNotes(here)...), err
}

// Lines lists changes, and says what can be done with them. id is the value of --id, or "".
func Lines(changes []Pending, id string) []string {
	if len(changes) == 0 {
		return nil
	}
	lines := []string{"held: commands see these changes to protected files, and the host does not"}
	for _, p := range changes {
		line := p.Line()
		if !p.CanApply() && p.Stored != "" {
			line += "; its text is in " + shell.Quote(p.Stored)
		}
		lines = append(lines, line)
	}
	command := "cordon review"
	if id != "" {
		command += " --id " + shell.Quote(id)
	}
	next := command + " diff [PATH], or " + command + " discard [PATH]"
	if id == "" && slices.ContainsFunc(changes, Pending.CanApply) {
		next = "cordon allow --change PATH, " + next
	}
	return append(lines, "next: "+next)
}

// Decline returns the error of "cordon review apply" where all the changes are held ones, which it never applies.
func Decline([]Pending) error {
	return &policy.Error{
		Cause: "nothing was applied: the changes here are held, and were not made under --review",
		Hint:  "cordon review diff shows them, and cordon allow --change PATH applies them",
	}
}

// WriteDifferences shows changes. screen must escape what it is given.
func WriteDifferences(screen io.Writer, changes []Pending) error {
	for _, p := range changes {
		text := display.Printable(p.Line()) + "\n"
		var err error
		if p.Refusal == "" {
			text, err = p.Difference()
		}
		if err == nil {
			_, err = io.WriteString(screen, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Discard drops changes. The lines tell what it did, even if the rest has failed.
func Discard(changes []Pending) (lines []string, err error) {
	mayBeInGit := false
	for _, p := range changes {
		if discardErr := p.store.Discard(p.Change); discardErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot discard the change to %s: %w", p.Name(), discardErr))
			continue
		}
		lines = append(lines, "discarded the change to "+p.Name())
		mayBeInGit = mayBeInGit || !p.IsConflict && !p.isGits()
	}
	if mayBeInGit {
		lines = append(lines, "commits and git's index are as they were: where they have a discarded version, git status "+
			"shows the file as changed, git commit -a records your version, and git restore brings the discarded one back")
	}
	return lines, err
}
