package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/display"
	"cordon/internal/front/review"
	"cordon/internal/resolve/session"
)

func sessionCommand() *cobra.Command {
	var opts options
	var all bool
	list := &cobra.Command{
		Use: "list", Short: "List every project's sessions", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return opts.listSessions() },
	}
	remove := &cobra.Command{
		Use: "rm [NAME | ID]...", Short: "Remove this project's default session, or those named",
		RunE: func(_ *cobra.Command, names []string) error { return opts.removeSessions(names, all) },
	}
	remove.Flags().BoolVar(&all, "all", false, "remove every project's sessions")
	opts.addRootFlag(remove.Flags())

	cmd := &cobra.Command{
		Use:   "session",
		Short: "See or remove what commands have kept",
		Long: fmt.Sprintf("A session holds a project's private home, its /tmp and what its commands added to caches.\n"+
			"One that is not used for %d days is removed.", session.Expiry/(24*time.Hour)),
		RunE: func(*cobra.Command, []string) error {
			return usageError("session needs list or rm", "see cordon session --help")
		},
	}
	cmd.AddCommand(remove, list)
	return cmd
}

// storedSessions returns the sessions of all projects.
func (o *options) storedSessions() (here *policy.Spec, stored []session.Entry, err error) {
	here, err = o.sketch()
	if err != nil {
		return nil, nil, err
	}
	stored, err = session.List(here.StateDir)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the sessions: %w", err)
	}
	return here, stored, nil
}

func (o *options) listSessions() error {
	here, stored, err := o.storedSessions()
	if err != nil {
		return err
	}
	var out table
	out.row("ID", "NAME", "SIZE", "LAST USE", "PROJECT")
	for _, s := range stored {
		lastUse := s.LastUse.Local().Format(time.DateTime)
		if s.InUse {
			lastUse = "in use"
		}
		size := display.Size(session.Size(here.StateDir, s.ID))
		out.row(s.ID, cmp.Or(s.Name, "?"), size, lastUse, hostfs.Shorten(cmp.Or(s.Project, "?"), here.Home))
	}
	o.printNotes(review.StrayNotes(here))
	return out.print()
}

// removeSessions goes on after a session that cannot be removed.
func (o *options) removeSessions(names []string, all bool) error {
	here, chosen, err := o.storedSessions()
	if err != nil {
		return err
	}
	if all && len(names) > 0 {
		return usageError("--all takes no name", "ask for one or the other")
	}
	session.RemoveLeftovers(here.StateDir)
	if !all {
		chosen, err = chooseSessions(here, chosen, names)
		if err != nil {
			return err
		}
	}

	var out table
	var failures []error
	for _, s := range chosen {
		name := fmt.Sprintf("session %q of %s", s.Name, hostfs.Shorten(s.Project, here.Home))
		if err := session.Remove(here.StateDir, s.ID); err != nil {
			failures = append(failures, fmt.Errorf("cannot remove %s: %w", name, err))
		} else {
			out.row("removed " + name)
		}
	}
	return errors.Join(append(failures, out.print())...)
}

// chooseSessions returns the named sessions. A name is looked up in this project, and an id in any.
func chooseSessions(here *policy.Spec, stored []session.Entry, names []string) ([]session.Entry, error) {
	if len(names) == 0 {
		names = []string{cmp.Or(here.Session.Name, policy.DefaultSession)}
	}
	isNamed := func(s session.Entry, name string) bool {
		return s.ID == name || s.Project == here.Session.Project && s.Name == name
	}
	for _, name := range names {
		if !slices.ContainsFunc(stored, func(s session.Entry) bool { return isNamed(s, name) }) {
			cause := fmt.Sprintf("%s has no session %q", hostfs.Shorten(here.Session.Project, here.Home), name)
			return nil, usageError(cause, "cordon session list shows them all; name any of them by its ID")
		}
	}
	return slices.DeleteFunc(stored, func(s session.Entry) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return isNamed(s, name) })
	}), nil
}
