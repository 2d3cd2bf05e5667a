package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
	"cordon/internal/explain/audit"
	"cordon/internal/front/review"
	"cordon/internal/supervise/run"
)

func explainCommand() *cobra.Command {
	var opts options
	var steps, seatbelt bool
	cmd := &cobra.Command{
		Use:   "explain [flags] [PATH|HOST...]",
		Short: "Show the policy in force, or the verdict on a path or a host",
		Example: "  cordon explain\n" +
			"  cordon explain --read ~ ~/.ssh/id_ed25519\n" +
			"  cordon explain --net '*.example.com' api.example.com:443\n" +
			"  cordon explain --steps",
		RunE: func(_ *cobra.Command, paths []string) error {
			switch {
			case steps && len(paths) > 0:
				return usageError("--steps takes no path", "ask for one or the other")
			case seatbelt && (steps || len(paths) > 0 || opts.request.Tier != ""):
				return usageError("--seatbelt takes no path, no --steps and no --tier", "ask for one or the other")
			case seatbelt:
				opts.request.Tier = string(policy.TierSeatbelt)
			}
			spec, err := opts.load()
			if err != nil {
				return err
			}
			chosen := run.Choose(spec)
			view, err := chosen.View(spec)
			if err != nil {
				return err
			}
			opts.printNotes(spec.Notes)
			if steps || seatbelt {
				return explainPlan(chosen, spec)
			}
			var out table
			if len(paths) == 0 {
				explainPolicy(&out, view, chosen.Name())
			}
			for _, path := range paths {
				explainWord(&out, view, path)
			}
			return out.print()
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&steps, "steps", false, "list the system calls that set the sandbox up")
	cmd.Flags().BoolVar(&seatbelt, "seatbelt", false, "print the profile for macOS and its parameters, on any system")
	opts.addPolicyFlags(cmd.Flags())
	return cmd
}

// explainPlan prints the plan that a run in this tier would carry out.
func explainPlan(chosen tier.Tier, spec *policy.Spec) error {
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
	for _, stage := range plan.Stages {
		out.row(stage.Process + ":")
		for i, step := range stage.Steps {
			if i == 0 || step.Purpose != stage.Steps[i-1].Purpose {
				out.row("  " + step.Purpose)
			}
			out.row("    " + step.String())
		}
	}
	return out.print()
}

// explainPath prints the verdict on the host's file: hidden, read-only or writable.
func explainPath(out *table, spec *policy.View, path string) {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		path = spec.Home + "/" + rest
	}
	end, rule := spec.Explain(path)
	verdict, remark := policy.Hidden, ""
	if i := slices.IndexFunc(spec.Absent, func(r policy.Rule) bool { return hostfs.Within(end, r.Path) }); i >= 0 {
		rule, remark = spec.Absent[i], "it does not exist, and the command may not create it"
	} else if rule.GitConfig && spec.Tier.Traits().System == policy.Linux {
		remark = "git can still change harmless settings in it"
	}
	switch rule.Access {
	case policy.ReadOnly, policy.Writable:
		if verdict = rule.Access; slices.Contains(spec.Unmovable, end) {
			remark = "it cannot be renamed or removed"
		}
	case policy.Device:
		verdict, remark = policy.Writable, "a device"
	case policy.Socket:
		verdict, remark = policy.ReadOnly, "a socket that the command can connect to"
	case policy.Processes, policy.Terminals:
		remark = "the command has a private folder there"
	case policy.Private:
		remark = "the command has a private folder there, " + keeping(spec, rule.Lifetime)
	case policy.Cached:
		verdict, remark = policy.ReadOnly, "a cache: the command can write to a layer over it, "+keeping(spec, policy.ForSession)
	case policy.Replaced:
		verdict, remark = policy.ReadOnly, "the command reads an adapted copy"
	case policy.Hidden:
	}
	out.row(hostfs.Shorten(end, spec.Home) + ": " + verdict.String())
	out.row("", "rule", hostfs.Shorten(rule.Path, spec.Home)+" ("+rule.Origin.String()+")")
	if remark != "" {
		out.row("", "note", remark)
	}
}

func keeping(spec *policy.View, lifetime policy.Lifetime) string {
	switch {
	case spec.Session.Ephemeral || lifetime == policy.ForRun:
		return "discarded after the run"
	case lifetime == policy.UntilReboot:
		return "kept in the session until a reboot"
	}
	return "kept in the session"
}

func explainPolicy(out *table, spec *policy.View, tierName policy.Tier) {
	workspace, timeout := "none", "none"
	if spec.Workspace != "" {
		workspace = hostfs.Shorten(spec.Workspace, spec.Home)
	}
	if spec.Timeout != 0 {
		timeout = spec.Timeout.String() + " (" + spec.TimeoutOrigin.String() + ")"
	}
	out.row("workspace: " + workspace)
	out.row("tier: " + string(tierName))
	out.row("session: " + cmp.Or(spec.Session.Name, "ephemeral"))
	if spec.Review {
		out.row("review: changes to the workspace go to a copy")
	}
	explainNetwork(out, &spec.Network)
	explainCommands(out, &spec.Commands)
	out.row("timeout: " + timeout)
	explainLimits(out, spec)
	out.row("watch: " + spec.Watch.String())
	if spec.Log {
		out.row("log: " + hostfs.Shorten(audit.Folder(&spec.Spec), spec.Home))
	} else {
		out.row("log: off")
	}

	out.row("policies, later on top:")
	for _, source := range spec.Sources {
		if source.NarrowsOnly {
			source.Name += " (can only narrow)"
		}
		out.row("", source.Name)
	}
	out.row("files, of which the most specific rule wins:")
	for _, rule := range spec.Rules {
		out.row("", rule.Access.String(), hostfs.Shorten(rule.Path, spec.Home), rule.Origin.String())
	}
	// Values stay out: this text gets pasted into bug reports and prompts.
	out.row("environment:")
	for _, variable := range spec.Env {
		out.row("", variable.Name, variable.Origin.String())
	}
}

func explainCommands(out *table, rules *policy.Commands) {
	if !rules.IsEmpty() {
		out.row("commands:")
	}
	for _, list := range rules.Allow {
		out.row("", "only", cmp.Or(strings.Join(list.Patterns, ", "), "the shell's builtins"), list.Origin.String())
	}
	for _, rule := range rules.Deny {
		out.row("", "denied", rule.Pattern, rule.Origin.String())
	}
	for _, rule := range rules.Approvals {
		out.row("", "by approval", rule.Pattern, rule.Origin.String())
	}
}

func explainLimits(out *table, spec *policy.View) {
	for _, resource := range policy.Resources {
		limit := spec.Limits[resource]
		var bounds []string
		if limit.Amount != 0 {
			bounds = append(bounds, resource.Format(limit.Amount)+" ("+limit.Origin.String()+")")
		}
		if limit.Auto {
			bounds = append(bounds, "auto ("+limit.AutoOrigin.String()+")")
		}
		if bounds == nil && !limit.Origin.IsZero() {
			bounds = append(bounds, "none ("+limit.Origin.String()+")")
		}
		out.row(string(resource) + ": " + cmp.Or(strings.Join(bounds, " and "), "none"))
	}
	if spec.NoPtrace {
		out.row("ptrace: refused")
	}
	if spec.Tripwires {
		out.row("tripwires: a raw socket or a burst of refused connections ends the run")
	}
}
