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
	"cordon/internal/resolve/session"
)

func sessionCommand() *cobra.Command {
	var opts options
	var all bool
	// withSessions runs do on the stored sessions.
	withSessions := func(do func(here *policy.Spec, stored []session.Entry, args []string) error) func(*cobra.Command, []string) error {
		return func(_ *cobra.Command, args []string) error {
			here, err := opts.sketch()
			if err != nil {
				return err
			}
			stored, err := session.List(here.StateDir)
			if err != nil {
				return fmt.Errorf("cannot list the sessions: %w", err)
			}
			return do(here, stored, args)
		}
	}

	remove := &cobra.Command{
		Use:   "rm [NAME | ID]...",
		Short: "Remove this project's default session, or those named",
		RunE: withSessions(func(here *policy.Spec, stored []session.Entry, names []string) error {
			if all && len(names) > 0 {
				return usageError("--all takes no name", "ask for one or the other")
			}
			session.RemoveLeftovers(here.StateDir)
			if !all {
				var err error
				if stored, err = chooseSessions(here, stored, names); err != nil {
					return err
				}
			}
			return removeSessions(here, stored)
		}),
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
	cmd.AddCommand(remove, &cobra.Command{Use: "list", Short: "List every project's sessions", Args: cobra.NoArgs, RunE: withSessions(listSessions)})
	return cmd
}

func listSessions(here *policy.Spec, stored []session.Entry, _ []string) error {
	var out table
	out.row("ID", "NAME", "SIZE", "LAST USE", "PROJECT")
	for _, s := range stored {
		lastUse := s.LastUse.Local().Format(time.DateTime)
		if s.InUse {
			lastUse = "in use"
		}
		out.row(s.ID, cmp.Or(s.Name, "?"), sizeText(session.Size(here.StateDir, s.ID)), lastUse, hostfs.Shorten(cmp.Or(s.Project, "?"), here.Home))
	}
	for _, note := range strayNotes(here) {
		printNote(note)
	}
	return out.print()
}

func sizeText(bytes int64) string {
	size, units := float64(bytes)/1e3, []string{"kB", "MB", "GB", "TB"}
	for size >= 999.95 && len(units) > 1 {
		size, units = size/1e3, units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

func chooseSessions(here *policy.Spec, stored []session.Entry, names []string) ([]session.Entry, error) {
	if len(names) == 0 {
		names = []string{cmp.Or(here.Session.Name, policy.DefaultSession)}
	}
	named := func(s session.Entry, name string) bool {
		return s.ID == name || s.Project == here.Session.Project && s.Name == name
	}
	for _, name := range names {
		if !slices.ContainsFunc(stored, func(s session.Entry) bool { return named(s, name) }) {
			return nil, usageError(fmt.Sprintf("%s has no session %q", hostfs.Shorten(here.Session.Project, here.Home), name),
				"cordon session list shows them all; name any of them by its ID")
		}
	}
	return slices.DeleteFunc(stored, func(s session.Entry) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return named(s, name) })
	}), nil
}

func removeSessions(here *policy.Spec, chosen []session.Entry) error {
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
