package seatbelt

import (
	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
	"cordon/internal/resolve/session"
)

// Tier is the seatbelt tier. See [tier.Tier] for its methods.
type Tier struct{}

// Name returns "seatbelt".
func (Tier) Name() policy.Tier { return policy.TierSeatbelt }

// Check always succeeds, as every Mac has Seatbelt.
func (Tier) Check() error { return nil }

// View has the private directories in the session.
func (Tier) View(spec *policy.Spec) (*policy.View, error) {
	relocation, err := anyMac{spec}.relocation()
	if err != nil {
		return nil, err
	}
	view := policy.NewView(spec)
	adapt(view, relocation)
	return view, nil
}

// Plan assumes that every port is free, and that there is no terminal.
func (Tier) Plan(spec *policy.Spec, options tier.Options) (*tier.Plan, error) {
	plan, _, err := makePlan(spec, options, anyMac{spec})
	return plan, err
}

// anyMac is the machine of a plan that is only printed.
type anyMac struct{ spec *policy.Spec }

func (m anyMac) relocation() (*policy.Relocation, error) {
	layout, err := session.LayoutOf(m.spec)
	return layout.RelocatedDirs(), err
}

func (anyMac) openPorts(view *policy.View) (uint16, []uint16, error) {
	return firstProxyPort, serverPorts(view, 0), nil
}

func (anyMac) makePrivateDirs(*policy.View) error { return nil }
func (anyMac) terminal() string                   { return "" }
func (anyMac) tag() string                        { return "cordon-run" }

// Conditions has the guarantees that depend on other things on macOS than they do on Linux.
func (Tier) Conditions() guarantee.Conditions {
	exceptions := map[string]guarantee.Need{}
	set := func(need guarantee.Need, names ...string) {
		for _, name := range names {
			exceptions[name] = need
		}
	}
	set(guarantee.Always, "hidden_in_workspace", "outside_metadata", "protected_paths", "protected_paths_race",
		"host_signals", "signals_through_terminal", "process_list", "own_devices", "moves_across_folders")
	set(guarantee.Never("macOS has no namespaces"), "file_names", "ends_with_cordon", "private_paths", "cache_overlay")
	set(guarantee.Never("macOS has no watch"), "unsaved_work", "net_steering",
		"watch", "watch_programs", "watch_connections", "watch_files", "watch_system_calls")
	set(guarantee.Never("macOS has no watch; protected paths cannot be created, but nested repositories go unchecked"),
		"new_protected_paths")
	set(guarantee.Never("Seatbelt cannot tell whose a socket in a writable folder is"), "sockets_in_granted_folders")
	set(guarantee.Never("System V objects and UDP would be the host's too, and are closed; servers on TCP work"),
		"own_sockets", "own_datagrams")

	sharedLoopback := &guarantee.Lack{
		Why: "macOS has one loopback: for its own servers the command can reach some ports that were free at its " +
			"start, and any machine can reach those",
		Fix: "start your own services first; the strict policy closes all ports",
	}
	set(func(guarantee.Conditions) *guarantee.Lack { return sharedLoopback }, "private_loopback")
	set(func(c guarantee.Conditions) *guarantee.Lack {
		if c.NoServers {
			return nil
		}
		return sharedLoopback
	}, "later_host_ports")
	return guarantee.Conditions{Exceptions: exceptions}
}
