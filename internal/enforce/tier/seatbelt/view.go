package seatbelt

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/relocate"
	"cordon/policies"
)

// adapt changes view to what a profile can give. Unlike Landlock, Seatbelt can hide any path anywhere.
func adapt(view *policy.View, to *policy.Relocation) {
	relocate.DropMaskedCopies(view)
	relocate.Environment(view, to, policy.TierSeatbelt, policies.MacOSBase.Seatbelt.Options)
	for _, entry := range policies.MacOSBase.Seatbelt.Temporary {
		name, file, _ := strings.Cut(entry.Value, " ")
		if _, isGiven := view.Getenv(name); !isGiven {
			value := to.TemporaryName + "/" + file
			view.SetVariable(policy.Variable{Name: name, Value: value, Origin: policy.BuiltinOrigin(entry)})
		}
	}
	// Apple's own tools ignore $TMPDIR. They use the directory of this name in the ones that macOS has for the user.
	if len(to.Shared) > 0 {
		view.SetVariable(policy.Variable{
			Name:   "DIRHELPER_USER_DIR_SUFFIX",
			Value:  filepath.Base(to.Shared[0]),
			Origin: policy.TierOrigin(policy.TierSeatbelt),
		})
	}

	asked := &policy.Spec{Rules: slices.Clone(view.Rules)}
	for i, rule := range asked.Rules {
		switch {
		case relocate.HostFilesWillDo(asked, rule):
			rule = relocate.AsReadOnly(rule)
		case !rule.Access.ShowsHost() || rule.Access == policy.Cached:
			rule.Access, rule.Content = policy.Hidden, ""
		}
		view.Rules[i] = rule
	}
	relocate.AddRules(view, to)
	dropHiddenFromPath(view)
}

// dropHiddenFromPath takes the hidden directories out of $PATH. A search for a program would end with EPERM at one.
func dropHiddenFromPath(view *policy.View) {
	at := slices.IndexFunc(view.Env, func(v policy.Variable) bool { return v.Name == "PATH" })
	if at < 0 {
		return
	}
	open := slices.DeleteFunc(filepath.SplitList(view.Env[at].Value), func(dir string) bool {
		return filepath.IsAbs(dir) && view.Decide(hostfs.RealPath(dir)).Access == policy.Hidden
	})
	if len(open) > 0 { // An empty $PATH would mean the working directory.
		view.Env[at].Value = strings.Join(open, string(filepath.ListSeparator))
	}
}

// pointAtProxy has the proxy variables name the port at which the proxy really listens.
// The Spec gives each run an address of its own on the loopback, but macOS has only 127.0.0.1.
func pointAtProxy(view *policy.View, port uint16) {
	planned := "://" + netip.AddrPortFrom(view.Network.Gateway, policy.PortProxy).String()
	actual := "://" + netip.AddrPortFrom(policy.Loopbacks()[0], port).String()
	for i := range view.Env {
		if scheme, namesProxy := strings.CutSuffix(view.Env[i].Value, planned); namesProxy {
			view.Env[i].Value = scheme + actual
		}
	}
}
