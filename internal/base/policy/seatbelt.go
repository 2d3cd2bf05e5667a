package policy

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/policies"
)

// ForSeatbelt is [Spec.Reduce] for the seatbelt tier, which can hide anything anywhere.
func ForSeatbelt(s *View, to *Relocation) error {
	known := policies.Read(MacOSFile)
	if err := move(s, to, TierSeatbelt, known["seatbelt.options"]); err != nil {
		return err
	}
	for _, e := range known["seatbelt.temporary"] {
		name, file, _ := strings.Cut(e.Value, " ")
		if _, isGiven := s.Getenv(name); !isGiven {
			s.SetVariable(Variable{name, to.TemporaryName + "/" + file, BuiltinOrigin(e)})
		}
	}
	if len(to.Shared) > 0 {
		s.SetVariable(Variable{"DIRHELPER_USER_DIR_SUFFIX", filepath.Base(to.Shared[0]), TierOrigin(TierSeatbelt)})
	}
	full := &Spec{Rules: slices.Clone(s.Rules)}
	for i := range s.Rules {
		switch rule := &s.Rules[i]; {
		case full.staysReadable(*rule):
			rule.Access, rule.Downloads = ReadOnly, rule.Access == Cached
		case !rule.Access.ShowsHost() || rule.Access == Cached:
			rule.Access, rule.Content = Hidden, ""
		}
	}
	s.addMoved(to)
	s.pruneSearchPath()
	return nil
}

// pruneSearchPath leaves out hidden folders, at which a search for a program would end with an error.
func (s *View) pruneSearchPath() {
	at := slices.IndexFunc(s.Env, func(v Variable) bool { return v.Name == "PATH" })
	if at < 0 {
		return
	}
	open := slices.DeleteFunc(filepath.SplitList(s.Env[at].Value), func(dir string) bool {
		return filepath.IsAbs(dir) && s.Decide(hostfs.RealPath(dir)).Access == Hidden
	})
	if len(open) > 0 { // an empty one would stand for the working directory
		s.Env[at].Value = strings.Join(open, string(filepath.ListSeparator))
	}
}

// MoveProxy has the variables name the proxy where it really listens. macOS has only one address on its loopback.
func (s *View) MoveProxy(to netip.AddrPort) {
	from := "://" + netip.AddrPortFrom(s.Network.Gateway, PortProxy).String()
	for i := range s.Env {
		if scheme, names := strings.CutSuffix(s.Env[i].Value, from); names {
			s.Env[i].Value = scheme + "://" + to.String()
		}
	}
}

// UsualServerPorts are those that development servers take unasked.
func UsualServerPorts() (ports []uint16) {
	known := policies.Read(MacOSFile)
	for _, e := range known["seatbelt.ports"] {
		port, _ := ParsePort(e.Value)
		ports = append(ports, port)
	}
	return ports
}
