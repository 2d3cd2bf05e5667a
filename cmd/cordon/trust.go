package main

import "github.com/spf13/cobra"

func trustCommand() *cobra.Command {
	var opts options
	var remove bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Accept this project's .cordon.toml as it is now",
		Long: "Accept this project's .cordon.toml, and all that it extends, as it is now.\n" +
			"Until then, and after any change, the file can only narrow the policy.\n" +
			"An identical file is accepted in all the repository's worktrees and branches.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if remove {
				return opts.withdrawTrust()
			}
			return opts.trustProject()
		},
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "withdraw the trust, in all the repository's worktrees and branches")
	opts.addRootFlag(cmd.Flags())
	return cmd
}

// trustProject accepts the project's policy, and prints the settings that needed trust.
func (o *options) trustProject() error {
	project, err := o.findProject()
	if err != nil {
		return err
	}
	name, granted, err := project.Trust(project.Workspace, project.Base)
	if err != nil {
		return err
	}
	var out table
	out.row("trusted " + name)
	for _, setting := range granted {
		out.row("", setting.Value, setting.Origin.String())
	}
	return out.print()
}

func (o *options) withdrawTrust() error {
	project, err := o.findProject()
	if err != nil {
		return err
	}
	wasTrusted, err := project.WithdrawTrust(project.RepositoryID)
	if err != nil {
		return err
	}
	var out table
	if wasTrusted {
		out.row("withdrew the trust in " + project.Short(project.Base) + ", in all its worktrees and branches")
	} else {
		out.row("nothing was trusted in " + project.Short(project.Base))
	}
	return out.print()
}
