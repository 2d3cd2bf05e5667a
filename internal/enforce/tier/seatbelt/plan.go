package seatbelt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cordon/darwin"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/enforce/tier"
	"cordon/policies"
)

// A machine is what a plan needs of the Mac. For a plan that is only printed, it is made up.
type machine interface {
	// relocation returns where the private directories are to be, and makePrivateDirs makes them.
	relocation() (*policy.Relocation, error)
	makePrivateDirs(view *policy.View) error
	// openPorts returns the proxy's port, and those at which the command can reach servers of its own.
	openPorts(view *policy.View) (proxy uint16, servers []uint16, err error)
	// terminal returns the path of the caller's terminal, or "".
	terminal() string
	// tag marks this run's denials in the system's log.
	tag() string
}

// makePlan is the whole set-up of the seatbelt tier, in order.
func makePlan(spec *policy.Spec, options tier.Options, mac machine) (*tier.Plan, darwin.Profile, error) {
	view := policy.NewView(spec)
	if err := options.TrustBroker(view); err != nil {
		return nil, darwin.Profile{}, err
	}

	// 1. Nothing can be mounted. So the private directories move into the session, $HOME and $TMPDIR lead there,
	// and the real home and /tmp become hidden.
	relocation, err := mac.relocation()
	if err != nil {
		return nil, darwin.Profile{}, err
	}
	adapt(view, relocation)
	if err := mac.makePrivateDirs(view); err != nil {
		return nil, darwin.Profile{}, err
	}

	// 2. The profile refuses every file but those that a rule grants. So opening the real ~/.ssh fails with EPERM.
	// The command's $HOME is its private home, so $HOME/.ssh is another path, and gives ENOENT.
	rules, err := fileRules(view)
	if err != nil {
		return nil, darwin.Profile{}, err
	}
	rules.Terminal, rules.Tag = mac.terminal(), mac.tag()

	// 3. It refuses every connection too, but to some ports on this machine. The proxy's is the only way out.
	proxy, servers, err := mac.openPorts(view)
	if err != nil {
		return nil, darwin.Profile{}, err
	}
	pointAtProxy(view, proxy)
	rules.Network = networkRules(view, proxy, servers)

	profile, err := rules.Profile()
	return &tier.Plan{View: view, Profile: printable(profile)}, profile, err
}

// fileRules returns the part of the profile that is about files.
func fileRules(view *policy.View) (*darwin.Policy, error) {
	binary, err := ownBinary()
	if err != nil {
		return nil, err
	}
	p := &darwin.Policy{Unmovable: view.Unmovable, Names: protectedNames(view)}
	for _, rule := range slices.Concat(view.Rules, view.Absent) {
		if rule.Path != binary {
			p.Files = append(p.Files, darwin.Rule{Path: rule.Path, Access: rightsOf(rule.Access)})
		}
	}
	// cordon's own binary is the first process under the profile: see package macinit.
	p.Files = append(p.Files, darwin.Rule{Path: binary, Access: darwin.Read})

	p.Links = slices.Concat([]string{view.Relocation.TemporaryName, view.Dir}, view.Relocation.Shared)
	for _, link := range view.Links {
		if !hostfs.Within(link.Path, "/dev") {
			p.Links = append(p.Links, link.Path)
		}
	}
	// Claude Code does not start unless it can list the directories above its project.
	if view.IsWholeAgent {
		for dir := filepath.Dir(view.Dir); dir != "/"; dir = filepath.Dir(dir) {
			p.Listed = append(p.Listed, dir)
		}
	}
	return p, nil
}

// protectedNames returns what [policy.Spec.Protection] protects by name.
func protectedNames(view *policy.View) darwin.Names {
	names := darwin.Names{Except: slices.Clone(view.Pruned)}
	for _, rule := range view.Rules {
		if rule.Access == policy.Writable && rule.IsDir && view.ProtectsNamesIn(rule.Path) {
			names.In = append(names.In, rule.Path)
		}
	}
	for _, name := range view.ProtectedInFolders() {
		names.Protected = append(names.Protected, "**/"+name)
	}
	for _, rule := range view.ProtectedNames {
		if filepath.IsAbs(rule.Path) {
			names.Protected = append(names.Protected, rule.Path)
		}
	}
	for _, e := range policies.Base.Survey.Skip {
		names.Except = append(names.Except, "**/"+e.Value+"/*")
	}
	for _, e := range policies.Base.Survey.Shallow {
		names.Except = append(names.Except, "**/"+e.Value+"/*/*")
	}
	return names
}

func rightsOf(access policy.Access) darwin.Access {
	switch access {
	case policy.ReadOnly:
		return darwin.Read
	case policy.Writable, policy.Private:
		return darwin.Read | darwin.Write | darwin.Connect
	case policy.Socket:
		return darwin.Read | darwin.Connect
	case policy.Device:
		return darwin.Read | darwin.Write | darwin.Control
	default:
		return 0
	}
}

func ownBinary() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	return hostfs.RealPath(binary), nil
}

// printable returns the profile, with its parameters in a comment at the end.
func printable(profile darwin.Profile) string {
	text := profile.Text + "\n; The parameters, quoted for a shell.\n"
	for _, parameter := range profile.Parameters {
		text += "; -D" + shell.Quote(parameter) + "\n"
	}
	return text
}
