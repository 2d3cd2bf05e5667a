package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/front/doctor"
	"cordon/internal/resolve/config"
)

func doctorCommand(status *int) *cobra.Command {
	var (
		tier, probe     onceValue
		asJSON, profile bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine enforces, and how to get the rest",
		Long: "Show what this machine enforces, and how to get the rest. Each guarantee is tried on dummies,\n" +
			"first without cordon. The exit status is 1 if no command can be confined, or if a probe\n" +
			"disagrees with what cordon declares.",
		RunE: func(cmd *cobra.Command, args []string) error {
			binary, err := os.Executable()
			switch {
			case err != nil:
				return fmt.Errorf("cannot find cordon's own binary: %w", err)
			case probe != "":
				return doctor.RunProbe(binary, string(probe), args, os.Stdin, os.Stdout)
			case len(args) > 0:
				return usageError("doctor takes no arguments", "see cordon doctor --help")
			case profile && cmd.Flags().NFlag() > 1:
				return usageError("--apparmor-profile goes with no other flag", "see cordon doctor --help")
			case profile:
				_, err = fmt.Print(doctor.AppArmorProfile(binary))
				return err
			}
			report, err := examine(binary, string(tier))
			if err != nil {
				return err
			}
			if !report.OK {
				*status = 1
			}
			if asJSON {
				return printObjects(&report)
			}
			return printExamination(report)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&tier, "tier", "examine the `TIER` "+linuxTiers()+"; otherwise the best that works")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	flags.BoolVar(&profile, "apparmor-profile", false,
		"only print the AppArmor profile that gives this binary the full tier on Ubuntu")
	flags.Var(&probe, doctor.ProbeFlag, "")
	flags.Lookup(doctor.ProbeFlag).Hidden = true
	return cmd
}

// linuxTiers lists the tiers between which --tier chooses, as in "a, b or c".
func linuxTiers() string {
	var names []string
	for _, traits := range policy.Tiers {
		if traits.System == policy.Linux {
			names = append(names, string(traits.Name))
		}
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func examine(binary, tier string) (doctor.Report, error) {
	if tier != "" {
		var err error
		if tier, err = config.ParseTierFlag(tier); err != nil {
			return doctor.Report{}, err
		}
	}
	// Catching these signals lets doctor remove its dummies before it exits.
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer stop()
	report, err := doctor.Examine(ctx, binary, tier)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	return report, err
}

func printExamination(r doctor.Report) error {
	var out table
	out.row("tier " + cmp.Or(string(r.Tier), "none") + ", " + r.System())
	if r.Caveat != "" {
		out.row(r.Caveat)
	}
	if r.Error != "" {
		out.section("no command can be confined: " + r.Error)
		if o := r.Obstacle; o != nil {
			out.row("  " + o.Why)
			r.Hint = o.Fix
		}
		out.fix(r.Hint)
		return out.print()
	}

	var enforced []string
	var unprobed, lacking, disputed []doctor.Entry
	for _, e := range r.Guarantees {
		switch {
		case e.Disagrees():
			disputed = append(disputed, e)
		case e.Declared == doctor.NotEnforced:
			lacking = append(lacking, e)
		case e.Found == doctor.NotProbed:
			unprobed = append(unprobed, e)
		default:
			enforced = append(enforced, e.Name)
		}
	}
	out.section("enforced")
	out.wrapped(enforced)
	if len(unprobed) > 0 {
		out.section("declared to be enforced, but not probed")
	}
	for _, e := range unprobed {
		out.row("", e.Name, e.Detail)
	}
	out.byFix(lacking)
	if len(disputed) > 0 {
		out.section("the probes disagree with what cordon declares; please report this")
	}
	for _, e := range disputed {
		said := "declared to be enforced, but " + e.Detail
		if e.Declared == doctor.NotEnforced {
			said = "declared not to be enforced, but it held"
		}
		out.row("", e.Name, said)
	}
	return out.print()
}

// byFix lists guarantees that are not enforced, in one section for each cause and fix.
func (t *table) byFix(lacking []doctor.Entry) {
	for len(lacking) > 0 {
		first := lacking[0]
		t.section("not enforced: " + first.Why)
		var others []doctor.Entry
		for _, e := range lacking {
			if e.Why != first.Why || e.Fix != first.Fix {
				others = append(others, e)
				continue
			}
			if e.Found == doctor.NotProbed {
				e.Promise += " (not probed)"
			}
			t.row("", e.Name, e.Promise)
		}
		t.fix(first.Fix)
		lacking = others
	}
}

func (t *table) section(heading string) {
	t.row("")
	t.row(heading)
}

func (t *table) fix(text string) {
	if text != "" {
		t.row("  fix: " + text)
	}
}

func (t *table) wrapped(words []string) {
	const width = 100
	line := " "
	for _, word := range words {
		if len(line)+len(word) >= width {
			t.row(line)
			line = " "
		}
		line += " " + word
	}
	t.row(line)
}
