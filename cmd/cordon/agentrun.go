package main

import (
	"context"

	"github.com/spf13/cobra"

	"cordon/internal/base/policy"
	"cordon/internal/explain/seen"
	"cordon/internal/front/agent"
	"cordon/internal/front/desktop"
	"cordon/internal/front/outside"
	"cordon/internal/front/question"
	"cordon/internal/front/record"
	"cordon/internal/front/terminal"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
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
			opts.wholeAgent = a
			end := opts.confine(argv, notes...)
			if end.spec != nil {
				// If these fail, the grants and the questions concern no other run, and are swept later.
				_ = grants.RemoveConversation(end.spec.StateDir, end.spec.Conversation)
				_ = question.Of(end.spec).End(end.spec.Conversation)
			}
			*status = opts.finish(end)
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().SortFlags = false
	opts.addPolicyFlags(cmd.Flags())
	opts.addLabelFlag(cmd.Flags())
	return cmd
}

// holdWarnings lets the user read the warnings that have just been printed, before a whole agent takes the screen.
// It waits only for those that the user has not acknowledged in this project.
func (o *options) holdWarnings(spec *policy.Spec, warnings []string) {
	if o.quiet || !canAsk() {
		return
	}
	if where := (seen.Message{Text: outside.Where}); spec.TakesGrants && where.IsNew(spec.StateDir) {
		printNote(where.Text)
		where.Mark(spec.StateDir)
	}
	var unread []seen.Message
	for _, text := range warnings {
		if warning := (seen.Message{Project: spec.Repository, Text: text}); warning.IsNew(spec.StateDir) {
			unread = append(unread, warning)
		}
	}
	if len(unread) == 0 {
		return
	}
	screen, err := terminal.Open()
	if err != nil {
		return
	}
	defer screen.Close()
	_, err = screen.Ask(context.Background(), "start "+o.wholeAgent.Title()+"? Ctrl-C cancels [Enter]")
	if err != nil {
		return
	}
	for _, warning := range unread {
		warning.Mark(spec.StateDir)
	}
}

// notifyDesktop has the desktop say when there is a question about a whole agent's run.
func (o *options) notifyDesktop(spec *policy.Spec, rec *record.Record, request *run.Request) {
	notifier := &desktop.Notifier{Find: func(argv []string) (policy.UnconfinedCommand, error) {
		return loader.UnconfinedBeside(spec, o.requestHere(), argv)
	}}
	bell := &outside.Bell{Spec: spec, Show: notifier.Show}
	rec.AfterDenial = bell.Denied
	request.Asker = bell.Wrap(request.Asker)
}
