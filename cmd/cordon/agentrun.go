package main

import (
	"github.com/spf13/cobra"

	"cordon/internal/front/agent"
)

func agentRunCommand(status *int) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "run [flags] NAME [ARG...]",
		Short: "Run the agent itself confined, with its file tools and MCP servers",
		Args:  checkAgentName, ValidArgs: agent.Names,
		RunE: func(_ *cobra.Command, args []string) error {
			a, err := agent.Open(args[0])
			if err != nil {
				return err
			}
			argv, notes, err := a.Whole(&opts.request, args[1:])
			if err != nil {
				return err
			}
			if err := opts.labels.Set("agent=" + a.Name); err != nil {
				return err
			}
			opts.printNotes(notes)
			opts.wholeAgent = a
			*status = opts.run(argv)
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().SortFlags = false
	opts.addPolicyFlags(cmd.Flags())
	opts.addLabelFlag(cmd.Flags())
	return cmd
}
