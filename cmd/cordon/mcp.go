package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"cordon/internal/front/mcp"
)

func mcpCommand(status *int) *cobra.Command {
	var opts options
	var isCall bool
	cmd := &cobra.Command{
		Use:   "mcp [flags]",
		Short: "Serve a confined shell to an MCP client, on stdin and stdout",
		Long: "Serve the tool execute_isolated_bash to an MCP client, on stdin and stdout.\n" +
			"The policy is fixed when the server starts. --timeout is the most that a call may ask for.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			// The server starts cordon anew for each tool call, with this hidden flag.
			if isCall {
				call, err := mcp.ReadCall(os.Stdin)
				if err != nil {
					return fmt.Errorf("cannot read the server's call: %w", err)
				}
				callOpts := options{request: call.Request, labels: call.Labels, script: true, json: true}
				*status = callOpts.run([]string{call.Script})
				return nil
			}
			server, err := mcp.New(opts.requestHere(), opts.labels)
			if err != nil {
				return err
			}
			opts.printNotes(server.Notes)
			stopSignals := []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE}
			ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
			defer stop()
			return server.Serve(ctx, version)
		},
	}
	cmd.Flags().SortFlags = false
	opts.addPolicyFlags(cmd.Flags())
	opts.addLabelFlag(cmd.Flags())
	cmd.Flags().BoolVar(&isCall, mcp.CallFlag, false, "")
	cmd.Flags().Lookup(mcp.CallFlag).Hidden = true
	return cmd
}
