package main

import (
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/explain/author"
)

func initCommand() *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a .cordon.toml for this project",
		Long: "Write a short .cordon.toml for the toolchains that this project uses.\n" +
			"It hides the secrets that cordon would not find by itself, and needs no trust.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return opts.initProject() },
	}
	opts.addRootFlag(cmd.Flags())
	return cmd
}

// initProject writes the project's first policy, and prints what went into it.
func (o *options) initProject() error {
	project, err := o.findProject()
	if err != nil {
		return err
	}
	found, err := author.Init(project)
	if err != nil {
		return err
	}
	o.printNotes(found.Notes)
	var out table
	out.row("wrote " + found.File)
	if len(found.Toolchains) > 0 {
		out.row("", "found", strings.Join(found.Toolchains, ", "))
	}
	for _, path := range found.Hidden {
		out.row("", "hides", path)
	}
	for _, mirror := range found.Mirrors {
		out.row("", "offers", string(mirror.Key)+" "+mirror.Value+", in a comment")
	}
	return out.print()
}
