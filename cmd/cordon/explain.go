package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
	"cordon/internal/explain/describe"
	"cordon/internal/front/review"
	"cordon/internal/supervise/run"
)

// explainOptions holds the flags of "cordon explain".
type explainOptions struct {
	options
	steps, seatbelt bool
}

func explainCommand() *cobra.Command {
	var opts explainOptions
	cmd := &cobra.Command{
		Use:   "explain [flags] [PATH|HOST...]",
		Short: "Show the policy in force, or the verdict on a path or a host",
		Example: "  cordon explain\n" +
			"  cordon explain --read ~ ~/.ssh/id_ed25519\n" +
			"  cordon explain --net '*.example.com' api.example.com:443\n" +
			"  cordon explain --steps",
		RunE: func(_ *cobra.Command, words []string) error { return opts.explain(words) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&opts.steps, "steps", false, "list the system calls that set the sandbox up")
	flags.BoolVar(&opts.seatbelt, "seatbelt", false, "print the profile for macOS and its parameters, on any system")
	opts.addPolicyFlags(flags)
	return cmd
}

func (o *explainOptions) explain(words []string) error {
	switch {
	case o.steps && len(words) > 0:
		return usageError("--steps takes no path", "ask for one or the other")
	case o.seatbelt && (o.steps || len(words) > 0 || o.request.Tier != ""):
		return usageError("--seatbelt takes no path, no --steps and no --tier", "ask for one or the other")
	case o.seatbelt:
		o.request.Tier = string(macOSTier())
	}
	spec, err := o.load()
	if err != nil {
		return err
	}
	chosen := run.Choose(spec)
	view, err := chosen.View(spec)
	if err != nil {
		return err
	}
	o.printNotes(spec.Notes)
	switch {
	case o.steps || o.seatbelt:
		return printPlan(chosen, spec)
	case len(words) > 0:
		return describe.Verdicts(os.Stdout, view, words)
	}
	return describe.Policy(os.Stdout, view, chosen.Name())
}

func macOSTier() policy.Tier {
	at := slices.IndexFunc(policy.Tiers, func(t policy.TierTraits) bool { return t.System == policy.MacOS })
	return policy.Tiers[at].Name
}

// printPlan prints the plan that a run in this tier would carry out.
func printPlan(chosen tier.Tier, spec *policy.Spec) error {
	var reviewLayer string
	if spec.Review {
		reviewLayer = review.Of(spec).Layer()
	}
	plan, err := run.Plan(chosen, spec, reviewLayer)
	if err != nil {
		return err
	}
	if _, err := fmt.Print(plan.Profile); err != nil {
		return err
	}
	var out table
	for _, child := range plan.Children {
		out.row(child.Name + ":")
		for i, step := range child.Steps {
			if i == 0 || step.Purpose != child.Steps[i-1].Purpose {
				out.row("  " + step.Purpose)
			}
			out.row("    " + step.String())
		}
	}
	return out.print()
}
